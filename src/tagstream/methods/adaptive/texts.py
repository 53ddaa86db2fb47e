"""How the default method reads texts: by meaning and by shared words, a chunk at a time."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from tagstream.errors import ItemError
from tagstream.items.item import Item
from tagstream.labels.vocabulary import Vocabulary
from tagstream.methods.adaptive.fusion import log_sum_exp
from tagstream.methods.adaptive.generic import TOPICS
from tagstream.methods.adaptive.reading import Piece, Reading, wholes_of
from tagstream.methods.adaptive.weights import TEXT_WEIGHTS
from tagstream.methods.adaptive.wordings import Wordings, spoken
from tagstream.methods.adaptive.words import count_words, inverse_frequency, tf_idf
from tagstream.methods.protocol import Encoded, Explanation
from tagstream.models.runtime import unit
from tagstream.models.text import load_text_encoder

TEMPLATES = ("{}", "Topic: {}")
# Encoders spread their cosines very differently. These two are in units of the usual distance,
# 1 − cosine, between two unrelated topics, which is 0.6 for MPNet and far less for E5.
SHARPNESS = 11.4
DUPLICATE_DISTANCE = 0.17

PLAIN_CUT = -2  # Log units from the usual cosine of two topics: 0.3 for MPNet.
WORDS = 11  # Log units for a text that has all of a label's words and no others.
NONE = float(np.log(0.1))  # The generic topics overlap real labels, so as rivals they count less.
# A name joins its description as far as the two agree: "direct debit" does, "cs.IT" does not.
NAME_AGREEMENT = (0.25, 0.5)
NARROW = -1  # Labels of less breadth than this all pass the gate alike.
CHANCE = 0.3  # The best of c chunks is high by chance too, so its margin falls by this times log c.

SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|[。！？]|$)")
MOST_PASSAGES = 64  # Encoded to explain one tag. In a longer text, sentences are taken in runs.


class TextReader:
    batch_size = 1024
    sample_size = 4000
    pieces_learnt = 3  # So that a book does not outweigh a hundred tickets.
    weights = TEXT_WEIGHTS

    def __init__(self, vocabulary: Vocabulary, model: str | None) -> None:
        self.encoder = load_text_encoder(model)
        self.fingerprint = self.encoder.fingerprint
        self._wordings = wordings = Wordings(vocabulary)
        self.cost = len(wordings.texts)

        topics = unit(self._embed(TOPICS))
        self._centre = centre = topics.mean(axis=0)
        distance = max(1 - float(centre @ centre), 1e-3)
        self._scale = SHARPNESS / distance
        self.duplicate = 1 - DUPLICATE_DISTANCE * distance

        labels = self._label_vectors(vocabulary)
        self._topics = self._scale * (topics - centre)
        self._labels = self._scale * (labels - centre)
        self._breadth = wordings.best(self._labels @ centre)  # Broad labels apply more often.

        names = [label.name if label.description else "" for label in vocabulary]
        self._label_counts = [count_words(text) for text in wordings.with_names(names)]
        for counts in self._label_counts:
            counts[1] = 1
        self.prepare([])

    def encode(self, items: Sequence[Item]) -> list[Encoded | ItemError]:
        results: list[Encoded | ItemError] = []
        all_chunks = self.encoder.encode_chunks([item.text for item in items])
        for item, chunks in zip(items, all_chunks, strict=True):
            counts = [count_words(item.text[start:end]) for start, end in chunks.spans]
            arrays = {
                "chunks": chunks.vectors.astype(np.float16),
                "words": np.ascontiguousarray(np.concatenate(counts, axis=1)),
                "word_ends": np.cumsum([c.shape[1] for c in counts], dtype=np.int32),
            }
            results.append(Encoded(item, arrays))
        return results

    def pieces(self, encoded: Encoded) -> list[Piece]:
        words, ends = encoded.arrays["words"], encoded.arrays["word_ends"].tolist()
        return [
            {"whole": whole, "words": words[:, start:end]}
            for whole, start, end in zip(encoded.arrays["chunks"], [0, *ends], ends, strict=False)
        ]

    def prepare(self, sample: Sequence[Piece]) -> None:
        self._rarity = inverse_frequency(self._label_counts + [piece["words"] for piece in sample])
        self._label_words = WORDS * tf_idf(self._label_counts, self._rarity).T.tocsr()

    def read(self, pieces: Sequence[Piece]) -> Reading:
        wholes = wholes_of(pieces)
        counts = tf_idf([piece["words"] for piece in pieces], self._rarity)
        meaning = self._wordings.best(wholes @ self._labels.T)
        words = self._wordings.best((counts @ self._label_words).toarray())
        strength = meaning + words
        background = log_sum_exp(wholes @ self._topics.T)
        belief = np.exp(strength - np.logaddexp(log_sum_exp(strength), background + NONE))
        terms = {"meaning": meaning, "words": words, "breadth": self._breadth}
        # A broad label lies close to the generic topics, so it never stands far above them.
        best = (strength + np.maximum(self._breadth, NARROW)).max(axis=1, keepdims=True)
        parts = wholes[:, None]
        return Reading(
            terms, strength, background, best, belief, parts, lambda: belief[:, None] ** 2
        )

    def pool(self, margins: np.ndarray, starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(margins, starts) - CHANCE * np.log(counts, dtype="f4")[:, None]

    def words(self, batch: Sequence[Encoded]) -> csr_array:
        return tf_idf([encoded.arrays["words"] for encoded in batch], self._rarity)

    def similarity(self, wholes: np.ndarray) -> np.ndarray:
        labels, cut = self._plain
        return self._scale * (wholes @ labels.T - cut)

    def explain(self, encoded: Encoded, column: int) -> Explanation:
        text = encoded.item.text
        sentences = [found.span() for found in SENTENCE.finditer(text)]
        runs = np.array_split(sentences, min(len(sentences), MOST_PASSAGES))
        spans = [(int(run[0, 0]), int(run[-1, 1])) for run in runs]
        passages = [text[start:end] for start, end in spans]
        pieces = [
            {"whole": whole, "words": count_words(passage)}
            for whole, passage in zip(self.encoder.encode(passages), passages, strict=True)
        ]
        return Explanation(passage=spans[self.read(pieces).strength[:, column].argmax()])

    @cached_property
    def _plain(self) -> tuple[np.ndarray, float]:
        """The labels' own vectors, and the cosine that makes a tag."""
        as_items = self.encoder.encode([t.format(topic) for t in TEMPLATES for topic in TOPICS])
        as_items = unit(as_items.reshape(len(TEMPLATES), len(TOPICS), -1).sum(axis=0))
        usual = float(as_items.mean(axis=0) @ self._centre)
        return self.encoder.encode_labels(self._wordings.main), usual + PLAIN_CUT / self._scale

    def _embed(self, texts: Sequence[str]) -> np.ndarray:
        forms = [self.encoder.encode_labels(list(map(t.format, texts))) for t in TEMPLATES]
        return np.sum(forms, axis=0)

    def _label_vectors(self, vocabulary: Vocabulary) -> np.ndarray:
        vectors = self._embed(self._wordings.texts)
        if described := [column for column, label in enumerate(vocabulary) if label.description]:
            names = [spoken(vocabulary[column].name) for column in described]
            descriptions = [vocabulary[column].description for column in described]
            plain = map(self.encoder.encode_labels, (names, descriptions))
            shares = np.interp(np.einsum("ld,ld->l", *plain), NAME_AGREEMENT, (0, 1))
            vectors[described] += shares[:, None] * self._embed(names)
        return unit(vectors)
