"""The public class."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import fields
from pathlib import Path
from typing import Any, Self

from tagstream.errors import ItemError, TagstreamError, did_you_mean
from tagstream.items.item import Item, Kind
from tagstream.labels.formats import LabelSource, read_labels
from tagstream.labels.vocabulary import Vocabulary
from tagstream.methods.protocol import Encoded, Explanation, Method
from tagstream.methods.registry import parse_settings
from tagstream.options import Options
from tagstream.results import Result, Scored, to_results
from tagstream.state.corrections import Correction
from tagstream.state.profile import Profile
from tagstream.state.store import Store
from tagstream.tagger import correcting, learning, tagging
from tagstream.tagger.correcting import Answer
from tagstream.tagger.learner import Learner
from tagstream.tagger.learning import Progress, no_progress
from tagstream.tagger.reviser import Reviser
from tagstream.tagger.scoring import encode_rows
from tagstream.tagger.values import Value, keys_of, to_slots


class Tagger:
    """Tags texts or images with every label that fits, and gets better as it reads.

        tagger = Tagger(["billing", "login", "shipping"])
        tagger.tag(["I was charged twice", "My password fails"])[0].tags

    The keywords are the fields of `Options`. With `state`, all that is learnt is kept in that
    folder as it happens, and without `labels` the state supplies them and the options too.
    `language` picks among the names of a multilingual thesaurus.
    Strings are texts; Paths, PIL images and the bytes of image files are images.
    Any thread may use a tagger, but one at a time.
    """

    def __init__(
        self,
        labels: LabelSource | None = None,
        *,
        state: str | Path | None = None,
        language: str | None = None,
        **options: Any,
    ) -> None:
        chosen = _options(options)
        vocabulary = None if labels is None else read_labels(labels, language)
        folder = None if state is None else Path(state).expanduser()
        store = Store(folder, create=vocabulary is not None and not chosen.frozen)
        self._start(store, vocabulary, options)

    def _start(self, store: Store, vocabulary: Vocabulary | None, options: dict[str, Any]) -> None:
        try:
            if vocabulary is None:
                vocabulary = Vocabulary(store.read_labels())
                options = store.read_profile().options | options
            self._learner = Learner(store, vocabulary, _options(options))
        except TagstreamError:
            store.database.close()
            raise
        self._reviser = Reviser(self._learner)

    @property
    def vocabulary(self) -> Vocabulary:
        return self._learner.vocabulary

    @property
    def options(self) -> Options:
        return self._learner.options

    @property
    def kind(self) -> Kind | None:
        """What it tags. None until the first item."""
        return self._learner.profile.kind

    def tag(self, values: Iterable[Value]) -> list[Result]:
        """Learn from the items, then tag them."""
        return list(self.run(list(to_slots(values))))

    def learn(self, values: Iterable[Value], progress: Progress | None = None) -> None:
        """Learn from the items, and tag none."""
        self._refuse_if_frozen("learn")
        learning.learn(self._learner, self._reviser, to_slots(values), progress or no_progress)

    def predict(self, values: Iterable[Value]) -> list[Result]:
        """Tag the items, and change nothing."""
        return [result for batch in self.predict_scores(values) for result in self.results(batch)]

    def stream(self, feed: Iterable[Value], *, read_ahead: bool = False) -> Iterator[Result]:
        """Tag each item from those before it, then learn from it. No item waits for the next.

        With `read_ahead`, a thread draws on `feed`, and the items that are ready share a batch.
        """
        return tagging.stream(self._learner, self._reviser, to_slots(feed), read_ahead)

    def run(self, values: Iterable[Value], progress: Progress | None = None) -> Iterator[Result]:
        """`tag` in bounded memory, for values that can be iterated over twice.

        With a state, a run that was cut short resumes, and still yields every row.
        """
        return tagging.run(self._learner, self._reviser, values, progress or no_progress)

    def correct(
        self, values: Iterable[Value], answers: Iterable[Answer], *, replace: bool = False
    ) -> None:
        """Give each item's right labels: its whole set as a list, or some as {name: bool}.

        The latter is added to what was said of the item before, unless `replace` is set.
        """
        slots = list(to_slots(values))
        correcting.correct(self._learner, self._reviser, slots, list(answers), replace)

    def retract(self, values: Iterable[Value]) -> None:
        """Take back all corrections of these items."""
        correcting.retract(self._learner, self._reviser, keys_of(values))

    def corrections(self, values: Iterable[Value]) -> list[list[str] | dict[str, bool] | None]:
        """What has been said of each item, in the form that `correct` takes, or None."""
        keys = keys_of(values)
        found = self._learner.store.corrections.get(keys)
        return [found[key].answer if key in found else None for key in keys]

    def all_corrections(self) -> list[Correction]:
        """Every correction, with its item's text or path. This loads no model."""
        stored = self._learner.store.corrections
        return list(stored.get(stored.table.all_keys()).values())

    def worth_checking(self, values: Iterable[Value] | Scored, n: int) -> list[int]:
        """The positions of up to n uncorrected items whose correction would teach the most."""
        if isinstance(values, Scored):
            rows = self._reviser.pool(values.keys, n)
            return self._reviser.worth_checking(rows, [values.take(rows)], n)
        slots = list(to_slots(values))
        rows = self._reviser.pool(keys_of(slots), n)
        batches = self.predict_scores([slots[row] for row in rows], revised=False)
        return self._reviser.worth_checking(rows, batches, n)

    def explain(self, value: Value, label: str) -> Explanation:
        """Where in the item the label is found: a passage, or a heat map."""
        column = self.vocabulary.find(label)
        (encoded,) = self.encode([value])
        if isinstance(encoded, ItemError):
            raise encoded
        return self._learner.method.explain(encoded, column) if encoded else Explanation()

    def nearest_corrections(self, value: Value, k: int = 3) -> list[Correction]:
        """The corrections of the k items most like this one, nearest first."""
        if not self._learner.store.corrections.table:
            return []
        return self._reviser.nearest(next(self.predict_scores([value], revised=False)), k)

    def relabel(self, labels: LabelSource, language: str | None = None) -> None:
        """Change the labels. What was learnt and corrected stays, and nothing is encoded again."""
        self._learner.relabel(read_labels(labels, language))

    def forget(self, values: Iterable[Value]) -> int:
        """Erase all that is held of these items, and count those that were known."""
        self._refuse_if_frozen("forget")
        slots = list(to_slots(values))
        if failure := next((slot for slot in slots if isinstance(slot, ItemError)), None):
            raise TagstreamError(f"Nothing was forgotten. {failure}")
        return len(self._learner.forget(set(keys_of(slots)) - {""}))

    def save(self, folder: str | Path) -> None:
        """Write the whole state to a folder, in place of any state that is there."""
        self._learner.save(Path(folder).expanduser())

    @classmethod
    def load(cls, folder: str | Path, **options: Any) -> Self:
        """A tagger as it was saved. The folder stays as it is until the next `save`."""
        store = Store(Path(folder).expanduser(), create=False)
        if not options.get("frozen"):
            with closing(store.database):
                store = store.private_copy()
        tagger = cls.__new__(cls)
        tagger._start(store, None, options)
        return tagger

    def close(self) -> None:
        """Write what is outstanding, and let another tagger have the state."""
        with closing(self._learner.store.database):
            self._learner.checkpoint()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> tuple[bytes, Vocabulary, Options, Profile]:
        """A copy in memory, such as scikit-learn or Ray makes, is detached from any folder."""
        return self._learner.to_bytes(), self.vocabulary, self.options, self._learner.profile

    def __setstate__(self, state: tuple[bytes, Vocabulary, Options, Profile]) -> None:
        content, vocabulary, options, profile = state
        store = Store()
        store.database.copy_from(content)
        self._start(store, vocabulary, vars(options))
        self._learner.profile = profile  # The model may have been chosen, and not yet stored.

    # The same jobs on arrays, with every label's score. `revised=False` leaves out corrections
    # and an LLM's answers, so that `revise` can lay later ones over scores that the caller keeps.

    def run_scores(
        self, values: Iterable[Value], progress: Progress | None = None, *, revised: bool = True
    ) -> Iterator[Scored]:
        reviser = self._reviser if revised else None
        for slots in tagging.passes(self._learner, self._reviser, values, progress or no_progress):
            yield tagging.scores_of(self._learner, reviser, slots, self.options.online)

    def predict_scores(self, values: Iterable[Value], *, revised: bool = True) -> Iterator[Scored]:
        for slots in tagging.batches(self._learner, to_slots(values)):
            scored = tagging.predict_batch(self._learner, slots)
            yield self.revise(scored) if revised else scored

    def step_scores(self, values: Iterable[Value], *, revised: bool = True) -> Scored:
        """Part of a stream. What it learns reaches the state with the next checkpoint."""
        batches = list(tagging.batches(self._learner, to_slots(values))) or [[]]
        scored = Scored.join(tagging.scores_of(self._learner, None, one, True) for one in batches)
        return self.revise(scored) if revised else scored

    def revise(self, scored: Scored) -> Scored:
        return self._reviser.revise(scored)

    def results(self, scored: Scored) -> list[Result]:
        return to_results(scored, self.vocabulary, self.options)

    @property
    def version(self) -> object:
        """Changes whenever the unrevised scores do."""
        return self._learner.version

    def sample(self, values: Iterable[Value]) -> list[Item]:
        """The items that `learn` would pick from these."""
        items, _ = learning.pick_sample(self._learner, to_slots(values))
        return items and items[: self._learner.method.sample_size]

    def encode(self, values: Iterable[Value]) -> list[Encoded | ItemError | None]:
        """Run just the encoder. The results stand for the values in any other call."""
        batches = tagging.batches(self._learner, to_slots(values))
        return [row for slots in batches for row in encode_rows(self._learner, slots)]

    def method(self, kind: Kind) -> Method:
        """The method itself, loaded now if no item has come yet."""
        return self._learner.open([Item("", kind)])

    def _refuse_if_frozen(self, verb: str) -> None:
        if self.options.frozen:
            raise TagstreamError(f"A frozen tagger cannot {verb}: make it without frozen=True.")


def _options(given: dict[str, Any]) -> Options:
    known = [field.name for field in fields(Options)]
    for name in given.keys() - set(known):
        raise TagstreamError(f"There is no option {name!r}. {did_you_mean(name, known)}")
    options = Options(**given)
    parse_settings(options.method, options.settings)
    if options.ask and options.online:
        raise TagstreamError(
            "--ask picks its items from a whole file: give a file, and leave out --online."
        )
    return options
