"""The learner that texts and images share.

It learns from the prior's beliefs and never from its own output, so mistakes do not compound.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, vstack

from tagstream.errors import ItemError
from tagstream.items.item import Item
from tagstream.methods.adaptive.discriminant import Discriminant, Moments
from tagstream.methods.adaptive.fusion import Clues, margins
from tagstream.methods.adaptive.neighbours import distinct, largest, votes
from tagstream.methods.adaptive.reading import Piece, Reader, best_parts, wholes_of
from tagstream.methods.protocol import Encoded, Explanation, Prediction
from tagstream.models.runtime import unit

BLOCK_NUMBERS = 1 << 21  # Read at once, which bounds memory whatever the count of labels.
BLOCK_PIECES = 512
BELIEFS_KEPT = 24  # Of a remembered piece. The rest are too small to sway a neighbour.
FAINT = 0.002  # A belief under this is as good as none.
FEW_ITEMS = 4  # The mean of so few vectors is mostly the vectors themselves, so it is shrunk.


@dataclass(frozen=True)
class Lesson:
    """What was learnt from m pieces."""

    mean: np.ndarray
    """(D,)"""
    remembered: np.ndarray
    """(m, D) centred unit vectors."""
    beliefs: csr_array
    """(m, L)"""
    best: np.ndarray
    """(m, 1)"""
    support: np.ndarray
    """(L,) the summed belief."""
    level: np.ndarray
    """(L,) how strongly a label matches its own pieces, against how strongly labels do."""
    discriminant: Discriminant


class Learner:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self._lesson: Lesson | None = None

    def encode(self, items: Sequence[Item]) -> list[Encoded | ItemError]:
        return self.reader.encode(items)

    def explain(self, encoded: Encoded, column: int) -> Explanation:
        return self.reader.explain(encoded, column)

    def fit(self, sample: Sequence[Encoded]) -> None:
        most = self.reader.pieces_learnt
        pieces = [piece for one in sample for piece in self.reader.pieces(one)[:most]]
        if pieces:
            pieces = [pieces[row] for row in distinct(wholes_of(pieces), self.reader.duplicate)]
        self.reader.prepare(pieces)
        self._lesson = self._learn(pieces) if pieces else None

    def predict(self, batch: Sequence[Encoded]) -> Prediction:
        by_item = [self.reader.pieces(encoded) for encoded in batch]
        counts = np.array([len(pieces) for pieces in by_item])
        starts = np.cumsum(counts) - counts
        pieces = [piece for own in by_item for piece in own]

        margin = np.concatenate([self.margins(block) for block in self._blocks(pieces)])
        if len(pieces) > len(batch):
            margin = self.reader.pool(margin, starts, counts)
        vectors = unit(np.add.reduceat(wholes_of(pieces), starts))
        if self._lesson:
            vectors = unit(vectors - self._lesson.mean)
        # Clipped where float32 would round to 0 or 1, so that corrections can recover the margin.
        scores = 1 / (1 + np.exp(-margin.clip(-60, 15), dtype=np.float32))
        return Prediction(scores, vectors, self.reader.words(batch))

    def margins(self, pieces: Sequence[Piece]) -> np.ndarray:
        return margins(self.clues(pieces), self.reader.weights)

    def clues(self, pieces: Sequence[Piece]) -> Clues:
        reading, lesson = self.reader.read(pieces), self._lesson
        labels = reading.belief.shape[1]
        best = reading.best
        if lesson is None:
            return Clues(reading.terms, reading.background, best, best, np.zeros(labels), 0, labels)

        own, others = votes(unit(wholes_of(pieces) - lesson.mean), lesson.remembered)
        nearby = own * reading.belief + (others @ lesson.beliefs).toarray()
        items = len(lesson.remembered)
        share = lesson.support / items
        terms = reading.terms | {
            "nearby": nearby,
            "log nearby": np.log(nearby + FAINT),
            "share": share,
            "log share": np.log(share + 0.02 / labels),
            "level": lesson.level,
            "discriminant": best_parts(lesson.discriminant(reading.parts)),
        }
        best_nearby = own * best + others @ lesson.best
        return Clues(terms, reading.background, best, best_nearby, lesson.support, items, labels)

    def _learn(self, pieces: Sequence[Piece]) -> Lesson:
        moments = Moments()
        beliefs, best, sums = [], [], np.float32(0)
        for block in self._blocks(pieces):
            reading = self.reader.read(block)
            belief, sure = reading.belief, reading.belief**2
            moments.add(reading.parts, reading.weigh_parts())
            beliefs.append(largest(belief, BELIEFS_KEPT))
            best.append(reading.best)
            sums = sums + np.stack([x.sum(axis=0) for x in (belief, sure, sure * reading.strength)])

        support, sureness, strength = np.asarray(sums) + np.float32(1e-30)
        wholes = wholes_of(pieces)
        mean = wholes.sum(axis=0) / (len(wholes) + FEW_ITEMS)
        return Lesson(
            mean=mean,
            remembered=unit(wholes - mean),
            beliefs=vstack(beliefs, format="csr"),
            best=np.concatenate(best),
            support=support,
            level=strength / sureness - strength.sum() / sureness.sum(),
            discriminant=moments.solve(),
        )

    def _blocks(self, pieces: Sequence[Piece]) -> Iterator[Sequence[Piece]]:
        size = min(BLOCK_PIECES, 1 + BLOCK_NUMBERS // self.reader.cost)
        return (pieces[start : start + size] for start in range(0, len(pieces), size))
