"""The methods by name. A method's module is imported only when it is used."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, get_type_hints

from tagstream.errors import TagstreamError, did_you_mean

if TYPE_CHECKING:
    from tagstream.items.item import Kind
    from tagstream.labels.vocabulary import Vocabulary
    from tagstream.methods.protocol import Method
    from tagstream.options import Options

TEXT, IMAGE, BOTH = ("text",), ("image",), ("text", "image")

# name: (module under tagstream.methods, class, the kinds of item that it tags)
METHODS: dict[str, tuple[str, str, tuple[str, ...]]] = {
    "adaptive": ("adaptive.method", "Adaptive", BOTH),
    "static": ("adaptive.method", "Static", BOTH),
    "zero-shot": ("zero_shot", "ZeroShot", BOTH),
    "scotta": ("scotta.method", "Scotta", TEXT),
    "llm": ("scotta.fixed", "FixedPrompt", TEXT),
    "icxml": ("icxml", "Icxml", TEXT),
    "ml-tta": ("tta.ml_tta", "MlTta", IMAGE),
    "tpt": ("tta.tpt", "Tpt", IMAGE),
    "tda": ("tta.tda", "Tda", IMAGE),
    "dmn": ("tta.dmn", "Dmn", IMAGE),
    "rlcf": ("tta.rlcf", "Rlcf", IMAGE),
}
LLM_METHODS = ("scotta", "llm", "icxml")


def asks_llm(options: Options) -> bool:
    return bool(options.ask) or options.method in LLM_METHODS


def method_class(name: str) -> type[Method]:
    if name not in METHODS:
        raise TagstreamError(f"There is no method {name!r}: choose from {', '.join(METHODS)}.")
    module, class_name, _ = METHODS[name]
    return getattr(import_module(f"tagstream.methods.{module}"), class_name)


def parse_settings(name: str, given: Mapping[str, object]) -> Any:
    """The method's `Settings`, with the given values checked against their declared types."""
    settings = method_class(name).Settings
    if not given:
        return settings()

    from pydantic import TypeAdapter, ValidationError

    known = [field.name for field in dataclasses.fields(settings)]
    types = get_type_hints(settings, include_extras=True)
    values = {}
    for spelling, value in given.items():
        key = spelling.replace("-", "_")
        if key not in known:
            remedy = f"{did_you_mean(key, known)} It has: {', '.join(known)}." if known else ""
            raise TagstreamError(f"{name} has no setting {spelling!r}. {remedy}".strip())
        try:
            values[key] = TypeAdapter(types[key]).validate_python(value)
        except ValidationError as error:
            reason = error.errors()[0]["msg"]
            raise TagstreamError(f"The setting {spelling} is {value!r}. {reason}.") from error
    return settings(**values)


def create_method(vocabulary: Vocabulary, kind: Kind, options: Options) -> Method:
    settings = parse_settings(options.method, options.settings)
    if kind not in METHODS[options.method][2]:
        able = ", ".join(name for name, (_, _, kinds) in METHODS.items() if kind in kinds)
        raise TagstreamError(f"{options.method} does not tag {kind}s: choose from {able}.")
    return method_class(options.method)(vocabulary, kind, options, settings)
