"""The current verdict on every row of the input, small enough to scan on each request."""

import threading
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from tagstream.labels.vocabulary import Vocabulary
from tagstream.options import Options
from tagstream.results import BEST_SCORES, Scored, best_columns, pick_tags, reaches


class Board:
    """Each row's best labels and their scores. One thread writes it while others read."""

    def __init__(self, rows: int, vocabulary: Vocabulary, options: Options) -> None:
        self._vocabulary, self._options = vocabulary, options
        width = min(len(vocabulary), BEST_SCORES)
        self.columns = np.zeros((rows, width), np.int32)
        self.scores = np.zeros((rows, width), np.float32)
        self.keys = np.zeros(rows, "S64")
        self.corrected = np.zeros(rows, bool)
        self.errors: dict[int, str] = {}
        self._confirmed: dict[int, Sequence[int]] = {}
        self.filled = 0
        """The rows before this one have been scored."""
        self.version = 0
        self._given: tuple[tuple[int, float], csr_array] | None = None
        self._found = np.zeros((rows, width), np.int32)
        self._tags: list[Sequence[int]] = [()] * rows
        self._lock = threading.Lock()

    def write(self, start: int, scored: Scored) -> None:
        stop = start + len(scored.keys)
        best = best_columns(scored.scores)
        self.columns[start:stop] = best
        self.scores[start:stop] = np.take_along_axis(scored.scores, best, 1)
        self.keys[start:stop] = scored.keys
        self.corrected[start:stop] = [row in scored.confirmed for row in range(stop - start)]
        _overwrite(self.errors, range(start, stop), scored.errors)
        _overwrite(self._confirmed, range(start, stop), scored.confirmed)
        self.filled = max(self.filled, stop)
        self.version += 1

    def rows_of(self, *keys: str) -> np.ndarray:
        """The rows that hold these items. A file may repeat one."""
        return np.flatnonzero(np.isin(self.keys, np.array(keys, self.keys.dtype)))

    def tags(self, row: int, threshold: float) -> list[int]:
        """The columns that an export gives this row, best first."""
        found = self.columns[row][reaches(self.scores[row], threshold)].tolist()
        return pick_tags(found, self._confirmed.get(row, ()), self._vocabulary, self._options)

    def given(self, threshold: float) -> csr_array:
        """(rows, labels), true where the row has the tag."""
        with self._lock:
            mark = self.version, threshold
            if self._given is None or self._given[0] != mark:
                counts, columns = self._choose(threshold)
                parts = np.ones(len(columns), bool), columns, np.r_[0, counts.cumsum()]
                self._given = mark, csr_array(parts, shape=(len(counts), len(self._vocabulary)))
            return self._given[1]

    def _choose(self, threshold: float) -> tuple[np.ndarray, np.ndarray]:
        """How many tags each row has, and all their columns, end to end."""
        passing = reaches(self.scores, threshold)
        if self._options.max_tags is None and not any(self._vocabulary.parents):
            return np.count_nonzero(passing, axis=1), self.columns[passing]
        # These rules take a row at a time, so only rows whose passing labels differ are redone.
        found = (self.columns + 1) * passing
        for row in np.flatnonzero((found != self._found).any(axis=1) | self.corrected).tolist():
            self._tags[row] = self.tags(row, threshold)
        self._found = found
        self._found[self.corrected] = -1  # Redone again when the correction is taken back.
        return np.fromiter(map(len, self._tags), int), np.fromiter(
            chain.from_iterable(self._tags), np.int32
        )

    def listed(self, view: str, threshold: float) -> np.ndarray:
        """The rows that are untagged, failed or corrected, or else all that have been scored."""
        if view == "corrected":
            return np.flatnonzero(self.corrected)
        failed = np.array(sorted(self.errors), int)
        if view == "untagged":
            bare = np.flatnonzero(np.diff(self.given(threshold).indptr)[: self.filled] == 0)
            return np.setdiff1d(bare, failed, assume_unique=True)
        return failed if view == "failed" else np.arange(self.filled)

    def ranked(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows that have this label among their best, and its scores there, best first."""
        rows, places = np.divmod(np.flatnonzero(self.columns == column), self.columns.shape[1])
        scores = self.scores[rows, places]
        order = np.argsort(-scores, kind="stable")
        order = order[self.keys[rows[order]] != b""]
        return rows[order], scores[order]


def _overwrite(held: dict[int, Any], rows: range, news: Mapping[int, Any]) -> None:
    held.update({rows[row]: value for row, value in news.items()})
    for row in held.keys() & rows:
        if row - rows.start not in news:
            del held[row]
