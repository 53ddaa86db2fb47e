"""Sentence encoders, run without torch once they are converted."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from tagstream.models.hub import converted, model_identity
from tagstream.models.phrases import cached_vectors
from tagstream.models.records import DEFAULT_MODELS
from tagstream.models.runtime import Network, has_gpu, load_network, unit

RECIPE = "text-1"
# A text that is too long for the encoder is cut this short, or one paragraph's topic would fade.
CHUNK_TOKENS = 128
# A chunk is padded by its own length alone, so its vector does not depend on its neighbours.
PAD_TO = 4
CPU_BATCH_TOKENS = 512  # Enough to reuse the weights, and few enough to stay in a core's cache.
GPU_BATCH_TOKENS = 32_768


@dataclass(frozen=True)
class Chunks:
    """A text in c pieces, each short enough for the encoder."""

    vectors: np.ndarray
    """(c, D) unit vectors."""
    spans: np.ndarray
    """(c, 2) character offsets."""

    @property
    def whole(self) -> np.ndarray:
        return unit(self.vectors.mean(axis=0))


class TextEncoder:
    """Any sentence-transformers model, with its own pooling and prefixes."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.fingerprint = f"{model_identity(name)}:{RECIPE}"
        folder = converted(name, RECIPE, self._describe)
        self._spec = json.loads((folder / "spec.json").read_text(encoding="utf-8"))
        self.dimension: int = self._spec["dimension"]
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.encode_special_tokens = True  # "[SEP]" in a ticket is just text.

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """(n, D) unit vectors. A long text is the mean of its chunks."""
        return self._wholes(texts, "item")

    def encode_labels(self, texts: Sequence[str]) -> np.ndarray:
        """(n, D) unit vectors of what is searched for, kept on disk for later runs."""
        return unit(cached_vectors(self.fingerprint, texts, lambda new: self._wholes(new, "label")))

    def encode_chunks(self, texts: Sequence[str], role: str = "item") -> list[Chunks]:
        before, after = self._spec["before"][role], self._spec["after"]
        room = self._spec["max_tokens"] - len(before) - len(after)
        sequences, spans = [], []
        for encoding in self.tokenizer.encode_batch(list(texts), add_special_tokens=False):
            ids, offsets = encoding.ids, encoding.offsets or [(0, 0)]
            count = 1 if len(ids) <= room else -(-len(ids) // min(room, CHUNK_TOKENS))
            cuts = list(pairwise(len(ids) * k // count for k in range(count + 1)))
            sequences += [before + ids[start:end] + after for start, end in cuts]
            spans.append(
                np.array([(offsets[start][0], offsets[end - 1][1]) for start, end in cuts])
            )
        vectors = np.split(self._embed(sequences), np.cumsum([len(s) for s in spans], dtype=int))
        return [Chunks(*pair) for pair in zip(vectors[:-1], spans, strict=True)]

    def _wholes(self, texts: Sequence[str], role: str) -> np.ndarray:
        wholes = [chunks.whole for chunks in self.encode_chunks(texts, role)]
        return np.array(wholes, np.float32).reshape(len(texts), self.dimension)

    def _embed(self, sequences: Sequence[list[int]]) -> np.ndarray:
        by_width = defaultdict(list)
        for row, sequence in enumerate(sequences):
            width = min(len(sequence) + -len(sequence) % PAD_TO, self._spec["max_tokens"])
            by_width[width].append(row)

        budget = GPU_BATCH_TOKENS if has_gpu() else CPU_BATCH_TOKENS
        groups = []
        for width, rows in by_width.items():
            parts = np.array_split(rows, min(len(rows), -(-len(rows) * width // budget)))
            groups += [(part, width) for part in parts]
        # The largest first, so that the small ones even out the cores' work at the end.
        groups.sort(key=lambda group: -len(group[0]) * group[1])
        batches = [self._padded([sequences[row] for row in part], width) for part, width in groups]

        vectors = np.empty((len(sequences), self.dimension), np.float32)
        for (part, _), outputs in zip(groups, self._network(batches), strict=True):
            vectors[part] = outputs[0]
        return unit(vectors)

    def _padded(self, sequences: Sequence[list[int]], width: int) -> tuple[np.ndarray, np.ndarray]:
        """(n, width) each: the ids, and 1 where they are no padding."""
        mask = np.arange(width) < np.array([[len(sequence)] for sequence in sequences])
        ids = np.full(mask.shape, self._spec["pad"], np.int64)
        ids[mask] = np.concatenate(sequences)
        return ids, mask.astype(np.int64)

    @cached_property
    def _network(self) -> Network:
        return load_network(self.name, RECIPE, self._module)

    def _module(self) -> Any:
        from tagstream.models.text_torch import SentenceModule

        return SentenceModule(self.name)

    def _describe(self, folder: Path) -> None:
        self._module().describe(folder)


@lru_cache(maxsize=2)
def load_text_encoder(name: str | None = None) -> TextEncoder:
    return TextEncoder(name or DEFAULT_MODELS["text"])
