"""The options that the commands share, each declared once.

A command takes a whole group of them through a parameter whose type is one of the dataclasses here.
"""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from tagstream.errors import TagstreamError
from tagstream.methods.registry import METHODS
from tagstream.options import Options

if TYPE_CHECKING:
    from tagstream.items.source import Source
    from tagstream.labels.vocabulary import Vocabulary

INPUT_HELP = "A table, a folder of images or text files, or - for standard input."
Input = Annotated[str, Argument(metavar="INPUT", help=INPUT_HELP, show_default=False)]
State = Annotated[
    Path | None, Option(metavar="DIR", help="Keep what is learnt here, and resume from it.")
]
Scores = Annotated[bool, Option("--scores", help="Add the labels' scores to the output.")]
Ray = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Run on a Ray cluster: its address, auto, or local."),
]
Corrections = Annotated[
    list[Path] | None,
    Option(
        metavar="FILE",
        help="Learn from a table with a labels column, or from a tagged sheet that was corrected.",
    ),
]


def _option(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=text, rich_help_panel=panel)


_reading = functools.partial(_option, "Reading INPUT")
_tagging = functools.partial(_option, "Tagging")
_asking = functools.partial(_option, "LLM")


@dataclass(frozen=True)
class LabelOptions:
    labels: Annotated[
        str, Option("--labels", metavar="LABELS", help="A file of labels, or a list with commas.")
    ]
    language: Annotated[
        str | None, Option(metavar="CODE", help="The language to take from a SKOS vocabulary.")
    ] = None

    def read(self) -> Vocabulary:
        from tagstream.labels.formats import read_labels

        return read_labels(self.labels, language=self.language)


@dataclass(frozen=True)
class InputOptions:
    column: Annotated[
        list[str] | None,
        _reading("NAME", "The column with the text or the image. Repeat it to join several."),
    ] = None
    sheet: Annotated[str | None, _reading("NAME", "The sheet of a workbook.")] = None
    encoding: Annotated[str | None, _reading("NAME", "Such as utf-8 or cp1250.")] = None
    delimiter: Annotated[str | None, _reading("CHAR", "Such as ';' or tab.")] = None
    format: Annotated[
        str | None, _reading("NAME", "csv, tsv, jsonl, json, excel, parquet or lines.")
    ] = None

    def open(self, source: str) -> Source:
        from tagstream.items.source import open_source
        from tagstream.tables.table import Reading

        delimiter = "\t" if self.delimiter in ("tab", "\\t") else self.delimiter
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            raise TagstreamError(f"The delimiter is {delimiter!r}: give one character, or tab.")
        reading = Reading(self.format, self.encoding, delimiter, self.sheet)
        return open_source(source, self.column or (), reading)


@dataclass(frozen=True)
class TaggingOptions:
    method: Annotated[str, _tagging("NAME", f"One of {', '.join(METHODS)}.")] = Options.method
    model: Annotated[str | None, _tagging("ID", "The encoder: a hub name or a folder.")] = None
    threshold: Annotated[float, _tagging("P", "The least score of a tag.")] = Options.threshold
    max_tags: Annotated[int | None, _tagging("N", "The most tags for one item.")] = None
    ancestors: Annotated[bool, _tagging(None, "Add each tag's broader labels.", "--ancestors")] = (
        False
    )
    online: Annotated[
        bool, _tagging(None, "Tag each item from those before it, in one pass.", "--online")
    ] = False
    frozen: Annotated[
        bool, _tagging(None, "Tag with the stored state, and change nothing.", "--frozen")
    ] = False
    views: Annotated[int | None, _tagging("N", "Crops of each image to look at.")] = None
    captions: Annotated[Path | None, _tagging("FILE", "Captions for ml-tta, one a line.")] = None
    settings: Annotated[
        list[str] | None, _tagging("NAME=VALUE", "Any setting of the method.", "--set")
    ] = None
    llm: Annotated[str | None, _asking("MODEL", "The LLM, local or at --llm-url.")] = None
    llm_url: Annotated[str | None, _asking("URL", "An OpenAI-compatible server.")] = None
    ask: Annotated[int, _asking("N", "Put N items to the LLM, and learn from it.")] = Options.ask
    dry_run: Annotated[
        bool, _asking(None, "Count the calls and tokens, and send nothing.", "--dry-run")
    ] = False
    max_tokens: Annotated[int | None, _asking("N", "Stop before using more tokens.")] = None

    def keywords(self) -> dict[str, Any]:
        """The fields of `Options`, which `Tagger` takes as keywords."""
        given = vars(self).copy()
        # These options are short ways to spell a setting.
        spelt = {name: given.pop(name) for name in ("captions", "dry_run", "max_tokens")}
        settings = {name: str(v) for name, v in spelt.items() if v is not None and v is not False}
        for assignment in self.settings or ():
            name, equals, value = assignment.partition("=")
            if not equals:
                raise TagstreamError(f"--set {assignment} has no value: write {name}=VALUE.")
            settings[name.strip()] = value
        return given | {"settings": settings}


def other_inputs(
    labels: LabelOptions, corrections: list[Path] | None, tagging: TaggingOptions
) -> list[Path]:
    """The files beside INPUT that a run reads, and that its output must not replace."""
    return [Path(labels.labels), *(corrections or ()), *filter(None, [tagging.captions])]


def with_groups(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command as Typer needs it, with a parameter for each option in each of its groups."""
    own = inspect.signature(command, eval_str=True).parameters.values()
    groups: dict[str, Any] = {
        p.name: p.annotation for p in own if dataclasses.is_dataclass(p.annotation)
    }
    flat = [
        member.replace(kind=member.KEYWORD_ONLY)
        for parameter in own
        for member in (
            _members(groups[parameter.name]) if parameter.name in groups else [parameter]
        )
    ]

    @functools.wraps(command)
    def call(**given: Any) -> Any:
        filled = {
            name: group(
                **{field.name: given.pop(field.name) for field in dataclasses.fields(group)}
            )
            for name, group in groups.items()
        }
        return command(**given, **filled)

    call.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return call


def _members(group: type) -> list[inspect.Parameter]:
    return list(inspect.signature(group, eval_str=True).parameters.values())
