"""What the learner needs to know of texts, or of images."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from tagstream.errors import ItemError
from tagstream.items.item import Item
from tagstream.methods.adaptive.fusion import Weights
from tagstream.methods.protocol import Encoded, Explanation

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Piece = dict[str, np.ndarray]
"""A chunk of a text or a view of an image, which is scored on its own. "whole" is its vector."""


@dataclass(frozen=True)
class Reading:
    """What the labels' wording alone says of n pieces."""

    terms: dict[str, np.ndarray]
    """Kinds of evidence by name, each (n, L) or (L,), in log units."""
    strength: np.ndarray
    """(n, L) how well each label matches, with no regard to the others."""
    background: np.ndarray
    """(n, 1) the same for the generic subjects together."""
    best: np.ndarray
    """(n, 1) how plainly the piece is about any of the labels."""
    belief: np.ndarray
    """(n, L) the prior, from 0 to 1."""
    parts: np.ndarray
    """(n, R, D) the vectors that the discriminant works on: a chunk's own, or a view's patches."""
    weigh_parts: Callable[[], np.ndarray]
    """(n, R, L) how much each part speaks for each label. Only learning asks."""


class Reader(Protocol):
    fingerprint: str
    batch_size: int
    sample_size: int
    pieces_learnt: int
    """How many of an item's first pieces are learnt from."""
    weights: Weights
    duplicate: float
    """The cosine above which two pieces say the same."""
    cost: int
    """How many numbers reading one piece holds at once."""

    def encode(self, items: Sequence[Item]) -> list[Encoded | ItemError]: ...

    def pieces(self, encoded: Encoded) -> list[Piece]: ...

    def prepare(self, sample: Sequence[Piece]) -> None:
        """Take from the sample whatever `read` needs of it."""

    def read(self, pieces: Sequence[Piece]) -> Reading: ...

    def pool(self, margins: np.ndarray, starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """The margins of n items from those of their pieces, which lie in runs."""

    def words(self, batch: Sequence[Encoded]) -> csr_array | None: ...

    def similarity(self, wholes: np.ndarray) -> np.ndarray:
        """(n, L) plain cosines, scaled to log units and shifted so that 0 is the cut."""

    def explain(self, encoded: Encoded, column: int) -> Explanation: ...


def wholes_of(pieces: Sequence[Piece]) -> np.ndarray:
    return np.array([piece["whole"] for piece in pieces], np.float32)


def best_parts(scores: np.ndarray, count: int = 3) -> np.ndarray:
    """(n, R, L) -> (n, L): the mean of each label's best parts. The one best is too often noise."""
    if scores.shape[1] <= count:
        return scores.mean(axis=1)
    return np.sort(scores.transpose(0, 2, 1), axis=2)[..., -count:].mean(axis=2)
