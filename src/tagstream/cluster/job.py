"""The passes of `tag`, with the encoder's work spread over a cluster."""

from __future__ import annotations

import io
import math
import pickle
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tagstream.cluster.session import connected, spread, workers
from tagstream.errors import TagstreamError
from tagstream.items.source import Row, Source
from tagstream.items.tally import Tally
from tagstream.models import runtime
from tagstream.tables.writing import replacing
from tagstream.tagger import Tagger
from tagstream.tagger.learning import LANGUAGE_SAMPLE, Progress
from tagstream.tagger.values import Slot, Value, batched, to_slots

if TYPE_CHECKING:
    from pyarrow import RecordBatch, Schema

    from tagstream.items.added import Added
    from tagstream.items.item import Kind
    from tagstream.items.output import Output

METHODS = ("adaptive", "static", "zero-shot")
PART_ROWS = {"text": 4096, "image": 256}  # Seconds of work: little to redo, and few to schedule.
PARTS_PER_WORKER = 4  # Of a small job, so that none waits long for the last.

Part = tuple[list[Row], "RecordBatch | None"]
"""Some rows and, if they come from Parquet, their columns as they were stored."""


@dataclass(frozen=True)
class Broadcast:
    """A tagger in Ray's object store, which each worker fetches and loads once."""

    reference: Any
    kind: Kind
    fingerprint: str

    @classmethod
    def of(cls, tagger: Tagger, kind: Kind) -> Broadcast:
        import ray

        return cls(ray.put(pickle.dumps(tagger)), kind, tagger.method(kind).fingerprint)


def tag_on_cluster(address: str, tagger: Tagger, output: Output, progress: Progress) -> Tally:
    """Learn from the output's source, tag it and write it, with the results of one process."""
    source, options = output.source, tagger.options
    if output.path is None or output.format != "parquet":
        raise TagstreamError("--ray writes Parquet: give an output such as -o tagged.parquet.")
    if source.is_pipe or options.online:
        raise TagstreamError("--ray splits a whole file: give a file, and leave out --online.")
    if options.method not in METHODS or options.ask:
        raise TagstreamError(f"--ray asks no LLM, and runs only {', '.join(METHODS)}: choose one.")
    with connected(address):
        _learn(tagger, source, progress)
        return _tag(tagger, output, output.path, progress)


def encode_on_cluster(tagger: Tagger, kind: Kind, values: Sequence[Value]) -> Iterator[list[Value]]:
    """`tagger.encode(values)` in parts, on the cluster that is connected."""
    parts = partial(batched, list(map(_portable, values)), _size(len(values), kind))
    return spread(parts, partial(_encoded, Broadcast.of(tagger, kind)))


def _learn(tagger: Tagger, source: Source, progress: Progress) -> None:
    kind, count = source.kind, source.count or 0
    if tagger.options.frozen or tagger.options.method != "adaptive":
        tagger.sample(islice(source.values, LANGUAGE_SAMPLE))  # Just to choose the model.
        return
    values: Iterable[Value] = source.values
    if kind == "image":  # A key is a hash of the whole file. A text is quicker hashed than sent.
        values = chain.from_iterable(spread(partial(_parts, source, _size(count, kind)), _keyed))
    sample = tagger.sample(_reported(values, "reading", count, progress))
    if sample:
        encoded = chain.from_iterable(encode_on_cluster(tagger, kind, sample))
        tagger.learn(_reported(encoded, "learning", len(sample), progress))


def _tag(tagger: Tagger, output: Output, path: Path, progress: Progress) -> Tally:
    import pyarrow.parquet as pq

    source, total = output.source, Tally()
    schema, added = output.parquet_layout(source.columns, source)
    read = partial(_parts, source, _size(source.count or 0, source.kind))
    work = partial(_tagged, Broadcast.of(tagger, source.kind), schema, added)
    with replacing(path) as file, pq.ParquetWriter(file, schema) as writer:
        progress("tagging", 0, source.count)
        for content, tally in spread(read, work):
            writer.write_table(pq.read_table(io.BytesIO(content)).cast(schema))
            total += tally
            progress("tagging", total.rows, source.count)
        if total.rows != source.count:
            raise TagstreamError(
                f"Ray returned {total.rows:,} rows of {source.count:,}: run this again."
            )
    return total


def _size(rows: int, kind: Kind) -> int:
    return min(PART_ROWS[kind], math.ceil(rows / (PARTS_PER_WORKER * workers()[0])) or 1)


def _portable(value: Value) -> Value:
    """A worker has a working folder of its own."""
    return value.absolute() if isinstance(value, Path) else value


def _reported(values: Iterable[Value], stage: str, total: int, progress: Progress) -> Iterator[Any]:
    for done, value in enumerate(values):
        progress(stage, done, total)
        yield value


# What follows runs on the cluster.


def _parts(source: Source, size: int) -> Iterator[Part]:
    from tagstream.tables.parquet import ParquetTable

    rows = (row._replace(value=_portable(row.value)) for row, _ in source.beside(repeat(None)))
    if isinstance(source.table, ParquetTable):
        for stored in source.table.batches():
            for some in batched(range(len(stored)), size):
                # Unlike a slice, what is taken is pickled without the rest of its batch.
                yield (
                    [row._replace(fields={}) for row in islice(rows, len(some))],
                    stored.take(some),
                )
    yield from zip(batched(rows, size), repeat(None))


def _keyed(part: Part) -> list[Slot]:
    return list(to_slots(row.value for row in part[0]))


def _encoded(broadcast: Broadcast, items: list[Value]) -> list[Value]:
    return _loaded(broadcast).encode(items)


def _tagged(broadcast: Broadcast, schema: Schema, added: Added, part: Part) -> tuple[bytes, Tally]:
    from tagstream.tables.parquet import write_parquet

    (rows, stored), tally, file = part, Tally(), io.BytesIO()
    pairs = list(zip(rows, _loaded(broadcast).predict([row.value for row in rows]), strict=True))
    for row, result in pairs:
        tally.add(row.number, result.tags, result.error)
    records = (row.fields | added.fields(result) for row, result in pairs)
    write_parquet(file, schema, records, None if stored is None else [stored])
    return file.getvalue(), tally


@lru_cache(maxsize=1)
def _loaded(broadcast: Broadcast) -> Tagger:
    import ray

    # Left to itself, OpenVINO takes every core of a machine that other workers share.
    cores = int(ray.get_runtime_context().get_assigned_resources()["CPU"])
    runtime.INT8["INFERENCE_NUM_THREADS"] = str(cores)
    tagger: Tagger = pickle.loads(ray.get(broadcast.reference))
    if tagger.method(broadcast.kind).fingerprint != broadcast.fingerprint:
        raise TagstreamError(
            "A worker's encoder differs from this machine's: install the same tagstream and the "
            "same model on every machine."
        )
    return tagger
