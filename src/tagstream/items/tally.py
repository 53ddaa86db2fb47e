"""What a run came to."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Tally:
    rows: int = 0
    untagged: int = 0
    failed: int = 0
    tags: Counter[str] = field(default_factory=Counter)
    first_error: str = ""

    def add(self, row_number: int, tags: Sequence[str], error: str | None) -> None:
        self.rows += 1
        if error:
            self.failed += 1
            self.first_error = self.first_error or f"row {row_number}: {error}"
        elif tags:
            self.tags.update(tags)
        else:
            self.untagged += 1

    def __add__(self, later: "Tally") -> "Tally":
        return Tally(
            self.rows + later.rows,
            self.untagged + later.untagged,
            self.failed + later.failed,
            self.tags + later.tags,
            self.first_error or later.first_error,
        )
