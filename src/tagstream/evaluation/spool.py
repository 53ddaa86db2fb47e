"""Encode items once for all the runs that share an encoder."""

import os
import pickle
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from time import perf_counter
from typing import IO

from tagstream.items.item import Kind
from tagstream.models.hub import cache_folder
from tagstream.tagger import Tagger
from tagstream.tagger.learning import Progress
from tagstream.tagger.values import Value, batched

DISK_SHARE = 0.5  # Of what is free.

Encoder = Callable[[Tagger, Kind, Sequence[Value]], Iterable[list[Value]]]
"""Gives `tagger.encode(values)` in parts."""


def encode_here(tagger: Tagger, kind: Kind, values: Sequence[Value]) -> Iterable[list[Value]]:
    return map(tagger.encode, batched(values, tagger.method(kind).batch_size))


class Spool:
    """An exam's values, which come back encoded, from a file: an image's regions take 400 kB.

    Once they have taken their share of the disk, the remaining values come back as they are.
    """

    def __init__(
        self,
        values: Sequence[Value],
        encoded: Iterable[list[Value]],
        file: IO[bytes],
        progress: Progress,
    ) -> None:
        self._values, self._file = values, file
        self._starts: list[int] = []
        self._rows = 0
        self.seconds = 0.0
        """What the encoding took. Each run that reads the spool is charged for it."""
        end = file.seek(0, os.SEEK_END) + DISK_SHARE * shutil.disk_usage(cache_folder()).free
        parts = iter(encoded)
        while file.tell() < end:
            progress("encoding", self._rows, len(self))
            start = perf_counter()
            if (part := next(parts, None)) is None:
                break
            self.seconds += perf_counter() - start
            self._starts.append(file.tell())
            pickle.dump(part, file, pickle.HIGHEST_PROTOCOL)
            self._rows += len(part)

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator[Value]:
        for start in self._starts:
            self._file.seek(start)
            yield from pickle.load(self._file)
        yield from self._values[self._rows :]
