"""Which runs to compare: methods, their own settings, and sweeps."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import product
from typing import Any

from tagstream.errors import TagstreamError
from tagstream.methods.registry import asks_llm, method_class, parse_settings
from tagstream.options import Options

# The options that may differ between runs, like a method's settings, and how to read them.
RUN_OPTIONS: dict[str, type] = {"model": str, "llm": str, "llm_url": str, "threshold": float}
RUN_OPTIONS |= {"max_tags": int, "views": int, "ask": int}

# A colon starts a setting only before "name=": model names and addresses hold colons too.
_NEXT_SETTING = re.compile(r":(?=[\w-]+=)")


@dataclass(frozen=True)
class Run:
    method: str
    """The method as it was written, with its own settings."""
    swept: Mapping[str, str]
    options: Options

    @property
    def name(self) -> str:
        return ":".join([self.method, *(f"{key}={value}" for key, value in self.swept.items())])


def plan_runs(options: Options, sweeps: Sequence[str] = ()) -> list[Run]:
    """A run for each method and each combination of the swept values, all checked.

    `options.method` is a list such as "llm,scotta:bank=16", and a sweep reads "examples=2,4,8".
    A shared or swept setting goes to the methods that have it.
    """
    specs = [_NEXT_SETTING.split(spec) for spec in _values(options.method)]
    if not specs:
        raise TagstreamError("--method is empty: name a method, such as adaptive.")
    grid = {key: _values(values) for key, values in _pairs(sweeps).items()}
    if not all(grid.values()):
        raise TagstreamError("A sweep has no values: write --sweep NAME=A,B,C.")
    shared = {key.replace("-", "_"): value for key, value in options.settings.items()}
    taken = {name: {f.name for f in fields(method_class(name).Settings)} for name, *_ in specs}
    for key in [*shared, *(key for key in grid if key not in RUN_OPTIONS)]:
        if not any(key in settings for settings in taken.values()):
            richest = max(taken, key=lambda name: len(taken[name]))
            parse_settings(richest, {key: ""})  # Raises, and lists the settings that there are.

    runs = {}
    for name, *written in specs:
        own = _pairs(written)
        axes = [key for key in grid if key in {*taken[name], *RUN_OPTIONS} - own.keys()]
        common = {key: value for key, value in shared.items() if key in taken[name]}
        base = replace(options, method=name, settings=common)
        for values in product(*(grid[key] for key in axes)):
            swept = dict(zip(axes, values, strict=True))
            run = Run(":".join([name, *written]), swept, _changed(base, swept | own))
            parse_settings(name, run.options.settings)
            runs[run.name] = run
    return _share_tokens(list(runs.values())) if "max_tokens" in shared else list(runs.values())


def _share_tokens(runs: list[Run]) -> list[Run]:
    """A cap on spending holds for the whole command, so its runs get equal shares."""
    paying = [run for run in runs if asks_llm(run.options)]
    for run in paying:
        cap = parse_settings(run.options.method, run.options.settings).max_tokens
        share = {**run.options.settings, "max_tokens": max(1, cap // len(paying))}
        runs[runs.index(run)] = replace(run, options=replace(run.options, settings=share))
    return runs


def _values(text: str) -> list[str]:
    return [value.strip() for value in text.split(",") if value.strip()]


def _pairs(texts: Sequence[str]) -> dict[str, str]:
    parts = (text.partition("=") for text in texts)
    return {key.strip().replace("-", "_"): value.strip() for key, _, value in parts}


def _changed(options: Options, given: Mapping[str, str]) -> Options:
    changes: dict[str, Any] = {}
    settings = dict(options.settings)
    for key, text in given.items():
        if key not in RUN_OPTIONS:
            settings[key] = text
            continue
        try:
            changes[key] = RUN_OPTIONS[key](text)
        except ValueError as error:
            wanted = "a whole number" if RUN_OPTIONS[key] is int else "a number"
            raise TagstreamError(f"{key} is {text!r}: give {wanted}.") from error
    return replace(options, settings=settings, **changes)
