"""The pass that tags: rows in, and batches of scores or results out, in order."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import length_hint

from tagstream.items.item import Item
from tagstream.results import Result, Scored, to_results
from tagstream.tagger.feed import waiting
from tagstream.tagger.learner import Learner
from tagstream.tagger.learning import LANGUAGE_SAMPLE, Progress, learn
from tagstream.tagger.reviser import Reviser
from tagstream.tagger.scoring import encode_rows, predict_rows, step_rows
from tagstream.tagger.values import Rereader, Slot, Value, batched, items_in, to_slots

log = logging.getLogger("tagstream")

READ_AHEAD = 256  # Rows of a pipe in one batch: enough for the encoder, and little to wait for.
JOURNALLED_ROWS = 100_000  # A stream may never end, so only its start can be answered again.


def run(
    learner: Learner, reviser: Reviser, values: Iterable[Value], progress: Progress
) -> Iterator[Result]:
    start = 0
    for slots in passes(learner, reviser, values, progress):
        yield from results_of(learner, reviser, slots, start, learner.options.online)
        start += len(slots)


def stream(
    learner: Learner, reviser: Reviser, slots: Iterable[Slot], read_ahead: bool
) -> Iterator[Result]:
    if learner.options.ask and not learner.store.answers.table:
        log.warning("--ask picks its items from a whole file, so a stream puts none to the LLM.")
    start = 0
    try:
        for ready in waiting(slots, READ_AHEAD) if read_ahead else batched(slots, 1):
            for batch in batches(learner, ready):
                place = start if start < JOURNALLED_ROWS else None
                yield from results_of(learner, reviser, batch, place, online=True)
                start += len(batch)
    finally:
        learner.checkpoint()


def passes(
    learner: Learner, reviser: Reviser, values: Iterable[Value], progress: Progress
) -> Iterator[list[Slot]]:
    """Make the first pass if the options call for one, then yield the batches of the second."""
    slots: Iterable[Slot]
    if learner.options.online or learner.options.frozen:
        slots, total = to_slots(values), length_hint(values) or None
    else:
        slots = Rereader(values)
        total = learn(learner, reviser, slots, progress)
    done = 0
    try:
        for batch in batches(learner, slots):
            progress("tagging", done, total)
            yield batch
            done += len(batch)
        progress("tagging", done, done)
        if learner.sample:
            with learner.changing():
                learner.sample = ()
                learner.sweep()
    finally:
        learner.checkpoint()


def batches(learner: Learner, slots: Iterable[Slot]) -> Iterator[list[Slot]]:
    """Batches of the size that the method likes, with the method loaded for them."""
    rest = iter(slots)
    head: list[Slot] = []
    for slot in rest:
        head.append(slot)
        if len(head) == LANGUAGE_SAMPLE or (isinstance(slot, Item) and slot.kind == "image"):
            if items_in(head):
                break
            yield head
            head = []
    if not (items := items_in(head)):
        yield from [head] if head else []
        return
    learner.open(items)
    for batch in learner.batches(chain(head, rest)):
        if items := items_in(batch):
            learner.open(items)
        yield batch


def predict_batch(learner: Learner, slots: Sequence[Slot]) -> Scored:
    return predict_rows(learner, encode_rows(learner, slots))


def scores_of(
    learner: Learner, reviser: Reviser | None, slots: Sequence[Slot], online: bool
) -> Scored:
    """The scores for a batch that is part of no journal. Without a reviser, the method's own."""
    if learner.options.frozen:
        scored = predict_batch(learner, slots)
        return reviser.revise(scored) if reviser else scored
    with learner.changing():
        if online:
            learner.store.journal.clear()
        return _score(learner, reviser, slots, online)


def results_of(
    learner: Learner, reviser: Reviser, slots: Sequence[Slot], start: int | None, online: bool
) -> list[Result]:
    """The results for a batch whose first row is number `start` of its run.

    With a state, they are committed with what was learnt from them, and rows that an earlier run
    got as far as are answered as they were then. Failed rows are tried again.
    """
    vocabulary, options = learner.vocabulary, learner.options
    if options.frozen or learner.store.database.folder is None:
        return to_results(scores_of(learner, reviser, slots, online), vocabulary, options)
    with learner.changing():
        journal = learner.store.journal
        journal.enter(f"{'online' if online else 'file'}:{learner.run_name}")
        numbered = list(enumerate(slots, start or 0))
        keys = {row: slot.key for row, slot in numbered if isinstance(slot, Item)}
        earlier = {} if start is None else journal.read(keys)
        results = {row: Result(**fields) for row, fields in earlier.items()}
        live = [(row, slot) for row, slot in numbered if row not in results]
        scored = _score(learner, reviser, [slot for _, slot in live], online)
        fresh = to_results(scored, vocabulary, options)
        for (row, _), key, result in zip(live, scored.keys, fresh, strict=True):
            results[row] = result
            if key and start is not None:
                journal.write(row, key, vars(result))
    return [results[row] for row, _ in numbered]


def _score(
    learner: Learner, reviser: Reviser | None, slots: Sequence[Slot], online: bool
) -> Scored:
    # A stream may never end, and without a state nobody has agreed to give it disk.
    cache = not online or learner.store.database.folder is not None
    rows = encode_rows(learner, slots, cache=cache)
    score = step_rows if online else predict_rows
    if not (reviser and reviser.has_evidence):
        return score(learner, rows)
    if not (online and reviser.spreads and items_in(slots) and learner.method.sample_size):
        return reviser.revise(score(learner, rows))
    # The evidence is refitted with the method, so no part may reach across a change in the method.
    parts = []
    while rows:
        size = max(1, learner.method.steady - 1)
        parts.append(reviser.revise(score(learner, rows[:size])))
        rows = rows[size:]
    return Scored.join(parts)
