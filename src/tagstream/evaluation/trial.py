"""Run each method on an exam's items, as `tag` would, and time it."""

import logging
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tagstream.errors import TagstreamError
from tagstream.evaluation.curves import Point, learning_sizes
from tagstream.evaluation.exam import Exam
from tagstream.evaluation.metrics import Scorecard
from tagstream.evaluation.plan import Run
from tagstream.evaluation.spool import Encoder, Spool, encode_here
from tagstream.items.truth import Corrections
from tagstream.labels.vocabulary import Vocabulary
from tagstream.methods.registry import asks_llm
from tagstream.models.hub import cache_folder
from tagstream.options import Options
from tagstream.results import Result, Scored, choose_tags
from tagstream.tagger import Tagger
from tagstream.tagger.learning import Progress, no_progress
from tagstream.tagger.values import Value, keys_of

log = logging.getLogger("tagstream")

Opener = Callable[[Options], AbstractContextManager[Tagger]]


@dataclass(frozen=True)
class Outcome:
    run: Run
    card: Scorecard
    seconds: float
    """From the first item to the last result, encoding included, loading the models not."""
    untagged: int
    errors: dict[int, str]
    """Why rows failed, by row. They count as rows with no tags."""
    results: list[Result]
    """Every row's, if they were asked for."""
    curve: list[Point] | None = None


@dataclass(frozen=True)
class Procedure:
    """How the runs are made."""

    opener: Opener
    progress: Progress = no_progress
    encoder: Encoder | None = None
    """Where the items are encoded, if not in this process."""
    curves: bool = False
    keep_results: bool = False


@contextmanager
def fresh_tagger(
    vocabulary: Vocabulary, state: Path | None, corrections: Corrections, options: Options
) -> Iterator[Tagger]:
    """A tagger that starts from the state and the corrections, and leaves no trace in either."""
    keywords = vars(options)
    with Tagger.load(state, **keywords) if state else Tagger(vocabulary, **keywords) as tagger:
        if list(tagger.vocabulary) != list(vocabulary):
            tagger.relabel(vocabulary)
        if corrections.values:
            tagger.correct(*corrections)
        yield tagger


def corrected_rows(
    values: Sequence[Value], state: Path | None, corrections: Corrections
) -> list[bool]:
    """Whether each row holds an item that has a correction. A copy of such an item has it too."""
    keys = set(keys_of(corrections.values)) - {""}
    if state:
        with Tagger.load(state, frozen=True) as tagger:
            keys |= {correction.key for correction in tagger.all_corrections()}
    return [key in keys for key in keys_of(values)] if keys else [False] * len(values)


def run_trials(exam: Exam, runs: Sequence[Run], how: Procedure) -> list[Outcome]:
    """The outcomes up to the first run that cannot go on. Those before it may have taken hours."""
    outcomes: list[Outcome] = []
    try:
        outcomes.extend(_trials(exam, runs, how))
    except TagstreamError as error:
        if not outcomes:
            raise
        log.warning(f"Only the runs before {runs[len(outcomes)].name} are reported. {error}")
    return outcomes


def _trials(exam: Exam, runs: Sequence[Run], how: Procedure) -> Iterator[Outcome]:
    # A learning curve tags the file at each point, which nobody wants to pay an LLM for.
    curves = how.curves and not any(
        run.options.online or run.options.frozen or asks_llm(run.options) for run in runs
    )
    spools: dict[str, Spool] = {}
    cache_folder().mkdir(parents=True, exist_ok=True)
    # The system's temporary folder may lie in memory.
    with tempfile.TemporaryFile(dir=cache_folder()) as file:
        for run in runs:
            report = _named(how.progress, run.name) if len(runs) > 1 else how.progress
            with how.opener(run.options) as tagger:
                if exam.kind == "text":  # The texts' language may decide which model is loaded.
                    tagger.sample(exam.values)
                method = tagger.method(exam.kind)
                ahead = how.encoder or curves or run is not runs[-1]
                if ahead and method.fingerprint not in spools:
                    encoded = (how.encoder or encode_here)(tagger, exam.kind, exam.values)
                    spools[method.fingerprint] = Spool(exam.values, encoded, file, report)
                spool = spools.get(method.fingerprint)
                outcome = _trial(exam, run, tagger, spool, report, how.keep_results)
            if curves and spool and method.sample_size:
                outcome = replace(outcome, curve=_curve(exam, outcome, how.opener, spool, report))
            elif curves:
                level = [{"items": n, **outcome.card.overall()} for n in (0, len(exam.values))]
                outcome = replace(outcome, curve=level)
            yield outcome


def _trial(
    exam: Exam, run: Run, tagger: Tagger, spool: Spool | None, progress: Progress, keep: bool
) -> Outcome:
    results: list[Result] = []

    def batches() -> Iterator[Scored]:
        for batch in tagger.run_scores(spool or exam.values, progress):
            results.extend(tagger.results(batch) if keep else ())
            yield batch

    start = time.perf_counter()
    scores, tags, errors = _collect(exam, tagger, batches())
    seconds = time.perf_counter() - start + (spool.seconds if spool else 0)
    if errors:
        row, reason = min(errors.items())
        if len(errors) == len(exam.values):
            raise TagstreamError(f"Every row failed with {run.name}. The first: {reason}")
        log.warning(
            f"{len(errors):,} of {len(exam.values):,} rows failed with {run.name}, and count as "
            f"rows with no tags. The first is row {exam.numbers[row]}: {reason}"
        )
    untagged = np.count_nonzero(~tags.any(1) & ~np.isin(exam.scored, list(errors)))
    card = Scorecard(exam.truth, scores, tags)
    return Outcome(run, card, seconds, int(untagged), errors, results)


def _collect(
    exam: Exam, tagger: Tagger, batches: Iterable[Scored]
) -> tuple[np.ndarray, np.ndarray, dict[int, str]]:
    """The (m, L) scores and tags of the rows that count, and every row's error."""
    scores, tags = np.zeros(exam.truth.shape, np.float32), np.zeros_like(exam.truth)
    errors: dict[int, str] = {}
    start = 0
    for batch in batches:
        first, last = np.searchsorted(exam.scored, [start, start + len(batch.keys)])
        rows = exam.scored[first:last] - start
        scores[first:last] = batch.scores[rows]
        chosen = choose_tags(batch, tagger.vocabulary, tagger.options)
        for place, row in enumerate(rows, first):
            tags[place, chosen[row]] = True
        errors |= {start + row: reason for row, reason in batch.errors.items()}
        start += len(batch.keys)
    return scores, tags, errors


def _curve(
    exam: Exam, outcome: Outcome, opener: Opener, spool: Spool, progress: Progress
) -> list[Point]:
    """The metrics on the whole file after learning from more and more of its sample."""
    points: list[Point] = []
    with opener(outcome.run.options) as tagger:
        sample = tagger.sample(spool)
        sizes = learning_sizes(len(sample))
        for size in sizes[:-1]:
            progress("drawing", len(points), len(sizes) - 1)
            tagger.learn(sample[:size])  # It skips the items that it has learnt already.
            scores, tags, _ = _collect(exam, tagger, tagger.predict_scores(spool))
            points.append(Scorecard(exam.truth, scores, tags).overall())
    points.append(outcome.card.overall())
    return [{"items": size, **point} for size, point in zip(sizes, points, strict=True)]


def _named(progress: Progress, name: str) -> Progress:
    return lambda stage, done, total: progress(f"{stage} ({name})", done, total)
