"""`tagstream tag`."""

from __future__ import annotations

import os
import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from tagstream.cli.options import (
    Corrections,
    Input,
    InputOptions,
    LabelOptions,
    Ray,
    Scores,
    State,
    TaggingOptions,
    other_inputs,
)
from tagstream.cli.progress import ProgressBar, progress_bar, summarise
from tagstream.cli.terminal import say
from tagstream.errors import ItemError, TagstreamError
from tagstream.items.tally import Tally
from tagstream.methods.registry import asks_llm
from tagstream.options import Options

if TYPE_CHECKING:
    from tagstream.items.output import Output
    from tagstream.items.source import Row, Source, Value
    from tagstream.items.xmp import Sidecars
    from tagstream.results import Result
    from tagstream.tagger import Tagger

    Pairs = Iterator[tuple[Row, Result]]

SOME_FAILED = 1
PIPE_CLOSED = 141  # What a shell reports for any program whose reader, such as `head`, has left.

OUTPUT_HELP = "A .csv, .tsv, .xlsx, .parquet, .json or .jsonl file. Standard output by default."
XMP_HELP = "Write photos' keywords for lightroom, digikam or darktable."


def tag(
    source: Input,
    labels: LabelOptions,
    reading: InputOptions,
    tagging: TaggingOptions,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help=OUTPUT_HELP)
    ] = None,
    scores: Scores = False,
    state: State = None,
    corrections: Corrections = None,
    xmp: Annotated[str | None, Option(metavar="APP", help=XMP_HELP)] = None,
    ray: Ray = None,
) -> None:
    """Tag each row of a table, or each file in a folder."""
    from tagstream.items.output import Output
    from tagstream.items.truth import read_corrections
    from tagstream.tagger import Tagger

    started = time.monotonic()
    options = Options(**tagging.keywords())
    vocabulary, rows = labels.read(), reading.open(source)
    options = replace(options, online=options.online or rows.is_pipe)
    if tagging.dry_run:
        from tagstream.methods.dry_run import report

        print(report(vocabulary, options, (text for text in rows.values if isinstance(text, str))))
        return

    _note_idle_options(options, state, rows.kind)
    output = None if output == Path("-") else output
    inputs = other_inputs(labels, corrections, tagging)
    target = Output(output, rows, vocabulary, scores, inputs)
    corrected = read_corrections(corrections or (), vocabulary, rows)
    target.ticked = corrected.whole_sets(vocabulary)
    sidecars = None
    if xmp:
        if rows.kind != "image" or ray:
            raise TagstreamError("--xmp writes beside image files on this machine: leave it out.")
        from tagstream.items.xmp import Sidecars

        sidecars = Sidecars(xmp, vocabulary)

    with Tagger(vocabulary, state=state, **vars(options)) as tagger, progress_bar() as progress:
        if corrected.values:
            tagger.correct(*corrected)
        if ray:
            from tagstream.cluster import tag_on_cluster

            tally = tag_on_cluster(ray, tagger, target, progress)
        else:
            tally = Tally()
            pairs = _counted(_with_keywords(_tagged(tagger, rows, progress), sidecars), tally)
            if output is None and sys.stdout.isatty():
                _show(rows, pairs, scores, progress)
            else:
                _write(target, pairs)
    if sidecars:
        sidecars.report()
    summarise(tally, time.monotonic() - started)
    raise Exit(SOME_FAILED if tally.failed else 0)


def _note_idle_options(options: Options, state: Path | None, kind: str | None) -> None:
    """Say where an option does nothing, since its user expects other tags than they will get."""
    if (options.llm or options.llm_url) and not asks_llm(options):
        say(f"{options.method} uses no LLM: add --ask N, or --method scotta.")
    if options.frozen and not state:
        say("--frozen has no --state to tag with, so nothing that was learnt is used.")
    if options.views and kind == "text":
        say("--views does nothing for texts.")


def _tagged(tagger: Tagger, source: Source, progress: ProgressBar) -> Pairs:
    if not source.is_pipe:
        yield from source.beside(tagger.run(source.values, progress))
        return
    waiting: deque[Row] = deque()  # The tagger reads ahead in a thread of its own.

    def feed() -> Iterator[Value]:
        for row in source:
            waiting.append(row)
            yield row.value

    for done, result in enumerate(tagger.stream(feed(), read_ahead=True), 1):
        progress("tagging", done, None)
        yield waiting.popleft(), result


def _with_keywords(pairs: Pairs, sidecars: Sidecars | None) -> Pairs:
    for row, result in pairs:
        if sidecars and row.value and not result.error:
            try:
                sidecars.write(
                    row.value,
                    [uri or tag for tag, uri in zip(result.tags, result.uris, strict=True)],
                )
            except ItemError as error:
                result = replace(result, error=str(error))
        yield row, result


def _counted(pairs: Pairs, tally: Tally) -> Pairs:
    for row, result in pairs:
        tally.add(row.number, result.tags, result.error)
        yield row, result


def _write(target: Output, pairs: Pairs) -> None:
    try:
        target.write(pairs)
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise Exit(PIPE_CLOSED) from None


def _show(
    source: Source, pairs: Iterable[tuple[Row, Result]], scores: bool, progress: ProgressBar
) -> None:
    from tagstream.cli.listing import listing

    for line in listing(source, pairs, scores):
        progress.close()  # From here on, the rows themselves show the progress.
        print(line, flush=True)
