"""From scores to tags."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from tagstream.errors import needs_extra
from tagstream.labels.vocabulary import Vocabulary
from tagstream.methods.protocol import Prediction
from tagstream.options import Options

if TYPE_CHECKING:
    from pandas import DataFrame

BEST_SCORES = 100  # More than anyone reads, and it keeps a row small beside 30,000 labels.
ARRAYS = ("scores", "vectors", "words", "probabilities")
PRECISION = 1e6  # Six decimals are all that float32 holds.


@dataclass(frozen=True)
class Result:
    """What was found in one item."""

    tags: list[str] = field(default_factory=list)
    """The names of the labels that fit, best first."""
    scores: dict[str, float] = field(default_factory=dict)
    """Every label's score, or the best 100, best first. Empty for an empty or failed item."""
    probabilities: dict[str, float] | None = None
    """Calibrated probabilities of the labels in `scores`, once there are enough corrections."""
    uris: list[str] = field(default_factory=list)
    """The URI of each tag, or "" where its label has none."""
    error: str | None = None
    """Why the item could not be tagged."""


@dataclass(frozen=True)
class Scored(Prediction):
    """A prediction with a row for each value given. Empty and failed rows hold zeros."""

    keys: Sequence[str] = ()
    """Each row's `Item.key`, or "" where the row is empty or failed."""
    confirmed: Mapping[int, Sequence[int]] = field(default_factory=dict)
    """The columns that a correction says yes to, by row."""

    def take(self, rows: Sequence[int]) -> Scored:
        """These rows, in this order."""
        index = np.asarray(rows, np.intp)
        places = list(enumerate(index.tolist()))
        arrays = {name: getattr(self, name) for name in ARRAYS}
        return Scored(
            **{name: array[index] for name, array in arrays.items() if array is not None},
            errors={new: self.errors[old] for new, old in places if old in self.errors},
            keys=[self.keys[old] for _, old in places],
            confirmed={new: self.confirmed[old] for new, old in places if old in self.confirmed},
        )

    @staticmethod
    def join(batches: Iterable[Scored]) -> Scored:  # type: ignore[override]
        """The rows of one or more batches, end to end. A batch that lacks an array gets zeros."""
        parts = list(batches)
        arrays = {name: a for p in parts for name in ARRAYS if (a := getattr(p, name)) is not None}
        padded = []
        keys: list[str] = []
        confirmed: dict[int, Sequence[int]] = {}
        for part in parts:
            lacking = [name for name in arrays if getattr(part, name) is None]
            padded.append(replace(part, **{n: _zeros(arrays[n], len(part.keys)) for n in lacking}))
            confirmed |= {len(keys) + row: yes for row, yes in part.confirmed.items()}
            keys += part.keys
        rows = Prediction.join(padded)
        return (
            rows
            if isinstance(rows, Scored)
            else Scored(**vars(rows), keys=keys, confirmed=confirmed)
        )


def reaches(scores: np.ndarray, threshold: float) -> np.ndarray:
    """A score of 0 is a correction's "no", or a row without scores: no threshold lets it in."""
    return scores >= max(threshold, 1 / PRECISION)


def choose_tags(scored: Scored, vocabulary: Vocabulary, options: Options) -> list[list[int]]:
    """The columns to output for each row, best first."""
    passing = reaches(scored.scores, options.threshold)
    chosen = []
    for row, scores in enumerate(scored.scores):
        columns = np.flatnonzero(passing[row])
        found = columns[np.argsort(-scores[columns], kind="stable")].tolist()
        chosen.append(pick_tags(found, scored.confirmed.get(row, ()), vocabulary, options))
    return chosen


def pick_tags(
    found: Sequence[int], confirmed: Sequence[int], vocabulary: Vocabulary, options: Options
) -> list[int]:
    """One row's tags, from the columns that reach the threshold, best first."""
    if any(vocabulary.parents[column] for column in found):
        found = vocabulary.most_specific(found)
    # What a person has confirmed comes back, even if it is broad or one too many.
    room = None if options.max_tags is None else max(options.max_tags - len(confirmed), 0)
    tags = [*confirmed, *[column for column in found if column not in confirmed][:room]]
    return vocabulary.with_ancestors(tags) if options.ancestors else tags


def to_results(scored: Scored, vocabulary: Vocabulary, options: Options) -> list[Result]:
    best = best_columns(scored.scores)
    scores = _printable(scored.scores, best)
    calibrated = None if scored.probabilities is None else _printable(scored.probabilities, best)
    results = []
    for row, tags in enumerate(choose_tags(scored, vocabulary, options)):
        if not scored.keys[row]:
            results.append(Result(error=scored.errors.get(row)))
            continue
        names = [vocabulary.names[column] for column in best[row].tolist()]
        results.append(
            Result(
                tags=[vocabulary.names[column] for column in tags],
                scores=_by_name(names, scores[row]),
                probabilities=_by_name(names, calibrated[row]) if calibrated else None,
                uris=[vocabulary[column].uri for column in tags],
            )
        )
    return results


def to_frame(results: Iterable[Result]) -> DataFrame:
    """A pandas data frame with a row for each result and a column for each of its fields."""
    with needs_extra("sklearn", "A data frame"):
        import pandas
    return pandas.DataFrame(map(vars, results), columns=list(vars(Result())))


def best_columns(scores: np.ndarray) -> np.ndarray:
    """(n, L) scores -> (n, at most BEST_SCORES) columns, best first."""
    if scores.shape[1] <= BEST_SCORES:
        return np.argsort(-scores, kind="stable")
    columns = np.sort(np.argpartition(scores, -BEST_SCORES)[:, -BEST_SCORES:])
    order = np.argsort(-np.take_along_axis(scores, columns, 1), kind="stable")
    return np.take_along_axis(columns, order, 1)


def _printable(values: np.ndarray, columns: np.ndarray) -> list[list[float]]:
    # Rounded down, so that a score under the threshold is never shown as reaching it.
    picked = np.take_along_axis(values, columns, 1).astype(float)
    return (np.floor(picked * PRECISION) / PRECISION).tolist()


def _by_name(names: list[str], values: list[float]) -> dict[str, float]:
    named = dict(zip(names, values, strict=True))
    if len(named) < len(names):  # Labels with distinct URIs may share a name: the best counts.
        named.update(zip(names[::-1], values[::-1], strict=True))
    return named


def _zeros(like: Any, rows: int) -> Any:
    make = np.zeros if isinstance(like, np.ndarray) else type(like)
    return make((rows, like.shape[1]), dtype=like.dtype)
