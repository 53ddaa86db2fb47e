"""Failures that a user can mend. Each message is one line: the cause, then the remedy."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class TagstreamError(ValueError):
    """The job cannot go on."""


class ItemError(TagstreamError):
    """One item cannot be tagged. The others can."""


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Turn a failed import of an optional library into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise TagstreamError(
            f"{feature} needs {error.name}, which is not installed: "
            f'run pip install ".[{extra}]" in the tagstream checkout.'
        ) from error


def first_line(error: Exception) -> str:
    """A library's reason, without the pages of detail that may follow it."""
    return str(error).strip().partition("\n")[0]


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the choice nearest to a misspelt word."""
    folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(word.casefold(), folded, n=1, cutoff=0)
    return f"The nearest is {folded[nearest[0]]!r}." if nearest else ""
