"""What the routes share: one tagger, its worker, and the review of the input."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import Depends, Request

from tagstream.errors import TagstreamError
from tagstream.items.item import Item, Kind
from tagstream.items.source import Source
from tagstream.labels.vocabulary import Vocabulary
from tagstream.models.language import load_identifier
from tagstream.results import Result, Scored
from tagstream.tagger import Tagger
from tagstream.tagger.values import Value, to_slots
from tagstream.web.descriptions import Descriptions
from tagstream.web.review import Review
from tagstream.web.worker import Worker

Answer = list[str] | dict[str, bool] | None
"""Every label that fits, a yes or no on some labels, or None to take a correction back."""


class Service:
    def __init__(self, labels: Vocabulary, state: Path, **options: Any) -> None:
        self._state, self._descriptions = state, Descriptions(labels, state)
        self.tagger = Tagger(self._descriptions.vocabulary(), state=state, **options)
        # This takes the state's lock and loads its model, so that a refusal comes before serving.
        self.tagger.relabel(self.tagger.vocabulary)
        self.worker = Worker()
        self.review: Review | None = None

    def open_input(self, source: Source) -> None:
        """Tag the source in the background, for the review page."""
        if source.is_pipe:
            raise TagstreamError("The page cannot show a pipe: save it to a file, and give that.")
        self._expect(source.kind)
        self.review = Review(self.tagger, self.worker, source, self._state)

    def warm_up(self) -> None:
        """Load now what the first short text would otherwise keep every client waiting for."""
        if self.kind != "image":
            self.worker.soon(load_identifier)

    @property
    def kind(self) -> Kind | None:
        return self.review.source.kind if self.review else self.tagger.kind

    async def tag(self, kind: Kind, values: list[Value], frozen: bool) -> Sequence[Result]:
        return await self._batch(kind, values, frozen, self.tagger.results)

    async def scores(self, texts: list[str]) -> Sequence[np.ndarray]:
        """(L,) scores of each text, which is not learnt from."""
        return await self._batch("text", texts, True, _score_rows)

    async def correct(self, kind: Kind, values: list[Value], answers: list[Answer]) -> None:
        self._expect(kind)
        await self.worker.call(partial(self.store, values, answers))

    def store(self, values: list[Value], answers: list[Answer], replace: bool = False) -> None:
        """Keep corrections, on the worker's thread. They are on disk when this returns."""
        self._expect_writable()
        items = []
        for slot in to_slots(values):
            if not isinstance(slot, Item):  # The tagger would skip it, and the client never know.
                raise slot or TagstreamError("An empty text takes no correction: leave it out.")
            items.append(slot)
        for answer in answers:  # A misspelt label refuses the whole request, not just its end.
            for name in answer or ():
                self.tagger.vocabulary.find(name)
        pairs = zip(items, answers, strict=True)
        for retracted, run in groupby(pairs, lambda pair: pair[1] is None):
            some, given = zip(*run, strict=True)
            if retracted:
                self.tagger.retract(some)
            else:
                self.tagger.correct(some, given, replace=replace)
        if self.review:
            self.review.revise([item.key for item in items])

    def describe(self, column: int, description: str) -> None:
        """Reword a label and tag the input again, on the worker's thread."""
        self._expect_writable()
        self._descriptions.edit(column, description)
        self.tagger.relabel(self._descriptions.vocabulary())
        if self.review:
            self.review.restart()

    def close(self) -> None:
        # A step that goes on and on, such as a download, is left behind: the state survives a kill.
        if self.worker.close():
            self.tagger.close()

    def _expect_writable(self) -> None:
        if self.tagger.options.frozen:
            raise TagstreamError("The state is frozen: to change it, serve it without --frozen.")

    def _expect(self, kind: Kind) -> None:
        if self.kind not in (None, kind):
            raise TagstreamError(f"This state is for {self.kind}s: serve another for {kind}s.")

    async def _batch(
        self, kind: Kind, values: list[Any], frozen: bool, finish: Callable[[Scored], Sequence[Any]]
    ) -> Sequence[Any]:
        def run(batch: list[Value]) -> list[Any]:
            self._expect(kind)
            still = frozen or self.tagger.options.frozen
            parts = self.tagger.predict_scores(batch) if still else [self.tagger.step_scores(batch)]
            return [row for scored in parts for row in finish(scored)]

        return await self.worker.batch((kind, frozen, finish), run, values) if values else []


def _score_rows(scored: Scored) -> list[np.ndarray]:
    if scored.errors:
        raise TagstreamError(next(iter(scored.errors.values())))
    return list(scored.scores)


async def _service(request: Request) -> Service:
    return request.app.state.service


Served = Annotated[Service, Depends(_service)]
