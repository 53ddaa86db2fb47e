"""`tagstream eval`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from tagstream.cli.options import (
    Corrections,
    InputOptions,
    LabelOptions,
    Ray,
    Scores,
    TaggingOptions,
    other_inputs,
)
from tagstream.cli.progress import progress_bar
from tagstream.cli.tag import SOME_FAILED
from tagstream.errors import TagstreamError
from tagstream.methods.registry import METHODS, asks_llm, create_method
from tagstream.options import Options

if TYPE_CHECKING:
    from tagstream.evaluation.exam import Question
    from tagstream.evaluation.report import Report
    from tagstream.evaluation.spool import Encoder
    from tagstream.items.source import Source
    from tagstream.labels.vocabulary import Vocabulary

INPUT_HELP = "A table with a labels column, COCO's instances JSON, or a VOC or NUS-WIDE folder."
LABELS_HELP = "A file of labels, or a list with commas. COCO, VOC and NUS-WIDE bring their own."
SWEEP_HELP = "Run once for each value of a setting, or of an option such as threshold."
OUTPUT_HELP = "Also write the rows with their tags, as tag does."

_report = partial(Option, rich_help_panel="Report")


@dataclass(frozen=True)
class OptionalLabels(LabelOptions):
    labels: Annotated[str, Option("--labels", metavar="LABELS", help=LABELS_HELP)] = ""


@dataclass(frozen=True)
class ReportOptions:
    json: Annotated[bool, _report("--json", help="Print every figure as JSON.")] = False
    per_label: Annotated[bool, _report("--per-label", help="Add a table of the labels.")] = False
    by_label_count: Annotated[
        bool, _report("--by-label-count", help="Add mAP by the number of true labels in a row.")
    ] = False
    plot: Annotated[
        Path | None, _report(metavar="FILE", help="Draw the learning curve, or the sweep.")
    ] = None


def evaluate(
    source: Annotated[str, Argument(metavar="INPUT", help=INPUT_HELP, show_default=False)],
    labels: OptionalLabels,
    reading: InputOptions,
    tagging: TaggingOptions,
    show: ReportOptions,
    sweep: Annotated[list[str] | None, Option(metavar="NAME=A,B", help=SWEEP_HELP)] = None,
    sample: Annotated[
        int | None, Option(metavar="N", min=1, help="Take N rows at random, always the same.")
    ] = None,
    images: Annotated[
        Path | None, Option(metavar="DIR", help="Where the images of COCO, VOC or NUS-WIDE are.")
    ] = None,
    state: Annotated[
        Path | None, Option(metavar="DIR", help="Start from a copy of this state.")
    ] = None,
    corrections: Corrections = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help=OUTPUT_HELP)
    ] = None,
    scores: Scores = False,
    ray: Ray = None,
) -> None:
    """Score the tags against true labels. --method A,B compares methods."""
    from tagstream.evaluation import plot
    from tagstream.evaluation.exam import set_exam
    from tagstream.evaluation.plan import plan_runs
    from tagstream.evaluation.report import build_report
    from tagstream.evaluation.trial import Procedure, corrected_rows, fresh_tagger, run_trials
    from tagstream.items.output import Output
    from tagstream.items.truth import read_corrections

    runs = plan_runs(Options(**tagging.keywords()), sweep or ())
    vocabulary, rows, questions = _read(source, labels, reading, images, sample)
    kind = rows.kind if rows else "image"
    values = [question.value for question in questions]
    for run in runs:
        if kind not in METHODS[run.options.method][2]:
            create_method(vocabulary, kind, run.options)  # Its refusal comes before any run.
    if show.plot:
        plot.check_plot(show.plot, [value for value in values if isinstance(value, Path)])
    if tagging.dry_run:
        from tagstream.methods.dry_run import report as cost

        for run in [run for run in runs if asks_llm(run.options)] or runs:
            texts = (value for value in values if isinstance(value, str))
            print(f"{run.name}: {cost(vocabulary, run.options, texts)}")
        return

    target = None
    if output:
        if not rows or rows.is_pipe or sample or len(runs) > 1:
            raise TagstreamError(
                "--output writes the tags of one run on a whole table: give a file and one "
                "method, with no --sweep or --sample."
            )
        inputs = other_inputs(labels, corrections, tagging)
        target = Output(output, rows, vocabulary, scores, inputs)
    given = read_corrections(corrections or (), vocabulary, rows)
    corrected = corrected_rows(values, state, given)
    exam = set_exam(vocabulary, kind, questions, corrected, tagging.ancestors)
    with progress_bar() as progress, _encoder(ray) as encoder:
        opener = partial(fresh_tagger, vocabulary, state, given)
        how = Procedure(opener, progress, encoder, bool(show.plot and not sweep), bool(target))
        outcomes = run_trials(exam, runs, how)
    report = build_report(exam, outcomes)
    _print(report, show)
    if target:
        target.ticked = given.whole_sets(vocabulary)
        target.write(target.source.beside(outcomes[0].results))
    if show.plot:
        plot.draw(report, show.plot)
    whole = len(outcomes) == len(runs) and not any(outcome.errors for outcome in outcomes)
    raise Exit(0 if whole else SOME_FAILED)


def _read(
    source: str, labels: LabelOptions, reading: InputOptions, images: Path | None, size: int | None
) -> tuple[Vocabulary, Source | None, list[Question]]:
    from tagstream.evaluation.datasets import read_dataset
    from tagstream.evaluation.exam import Question, sample
    from tagstream.items.truth import true_names
    from tagstream.labels.vocabulary import Vocabulary

    if dataset := read_dataset(Path(source), images):
        vocabulary = labels.read() if labels.labels else Vocabulary(dataset.classes)
        count = len(dataset.images)
        questions = map(Question, dataset.images, range(1, count + 1), dataset.labels)
        return vocabulary, None, sample(questions, size)
    if Path(source).is_dir():
        raise TagstreamError(
            f"{source} has no true labels: give a table with a labels column, or a VOC or "
            "NUS-WIDE folder."
        )
    if images:
        raise TagstreamError("--images is for COCO, VOC and NUS-WIDE: a table gives its own paths.")
    rows = reading.open(source)
    if not labels.labels:
        raise TagstreamError("There are no labels to choose from: give --labels.")
    vocabulary, column = labels.read(), rows.table.require("labels")
    if column in rows.item_columns:
        raise TagstreamError(f"{column} holds the answers: name another column with --column.")
    asked = (
        Question(row.value, row.number, true_names(row.fields.get(column), vocabulary))
        for row in rows
    )
    return vocabulary, rows, sample(asked, size)


@contextmanager
def _encoder(ray: str | None) -> Iterator[Encoder | None]:
    if not ray:
        yield None
        return
    from tagstream.cluster import connected, encode_on_cluster

    with connected(ray):
        yield encode_on_cluster


def _print(report: Report, show: ReportOptions) -> None:
    from rich.console import Console

    from tagstream.cli.scoreboard import render

    if show.json:
        print(json.dumps(report))
        return
    console = Console()
    if not console.is_terminal:
        console.width = 10_000  # In a file, no name is folded.
    for part in render(report, per_label=show.per_label, by_label_count=show.by_label_count):
        console.print(part)
