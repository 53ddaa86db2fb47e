"""The choices that the library, the command and the service share."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real

from tagstream.errors import TagstreamError


@dataclass(frozen=True)
class Options:
    """How to tag. Each field is a keyword of `Tagger` and an option of `tagstream tag`."""

    method: str = "adaptive"
    model: str | None = None
    """The encoder, as a hub name or a folder. None picks one for the items and their language."""
    threshold: float = 0.5
    max_tags: int | None = None
    ancestors: bool = False
    """Also output the broader labels of each tag."""
    online: bool = False
    """Tag each item from what came before it, with no first pass to learn."""
    frozen: bool = False
    """Tag with what was learnt before, and change nothing."""
    llm: str | None = None
    llm_url: str | None = None
    ask: int = 0
    """How many items to put to the LLM, to learn from its answers."""
    views: int | None = None
    """Crops of each image to encode, the whole image included. None is the method's default."""
    settings: Mapping[str, object] = field(default_factory=dict)
    """The method's own settings, by name. A string is parsed to the setting's type."""

    def __post_init__(self) -> None:
        for name in ("model", "llm"):
            if isinstance(folder := getattr(self, name), str | os.PathLike):
                object.__setattr__(self, name, os.path.expanduser(folder))  # noqa: PTH111
        if not isinstance(self.settings, Mapping):
            raise TagstreamError(f"settings is {self.settings!r}: give a dict.")
        if not (isinstance(self.threshold, Real) and 0 <= float(self.threshold) <= 1):
            raise TagstreamError(f"The threshold is {self.threshold!r}: give one from 0 to 1.")
        for name, least in (("max_tags", 1), ("views", 1), ("ask", 0)):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Integral) and int(value) >= least):
                raise TagstreamError(
                    f"{name} is {value!r}: give {least} or more, with no fraction."
                )
