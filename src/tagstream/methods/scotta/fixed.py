"""The `llm` method: the same prompt for every text. SCOTTA and ICXML build on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np

from tagstream.errors import ItemError, TagstreamError
from tagstream.items.item import Item, Kind
from tagstream.labels.vocabulary import Vocabulary
from tagstream.methods.protocol import Encoded, Method, Prediction
from tagstream.methods.scotta.confidence import ALPHA, EPSILON, l3r_confidence, token_confidence
from tagstream.methods.scotta.prompt import Example, Prompter, shorten
from tagstream.models.llm.choice import open_llm
from tagstream.models.llm.protocol import Llm, Pick, Request
from tagstream.models.llm.settings import LlmSettings
from tagstream.models.text import TextEncoder, load_text_encoder
from tagstream.options import Options

UNWRITTEN = 0.499  # The most that a label can score unless the model wrote it.


@dataclass(frozen=True)
class PromptSettings(LlmSettings):
    confidence: Literal["l3r", "token"] = "l3r"
    """L3R, or the mean probability of a label's tokens."""
    alpha: float = ALPHA
    """How strongly L3R favours a label's most contested positions."""
    epsilon: float = EPSILON
    example_characters: int = 500
    """How much of an example's text is shown."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check(0, "alpha")
        self.check(1e-300, "epsilon")
        self.check(1, "example_characters")


@dataclass(frozen=True)
class FixedSettings(PromptSettings):
    examples: str | None = None
    """A table of texts and their labels, to show in every prompt (C.6)."""


@dataclass
class Verdict:
    """The model's answer on one text."""

    scores: np.ndarray
    """(L,), at least 0.5 for exactly the written labels."""
    written: dict[int, float] = field(default_factory=dict)
    """The confidence of each, by column, in the order of writing."""
    error: str = ""


def to_prediction(verdicts: Sequence[Verdict]) -> Prediction:
    """It has no vectors: spreading corrections by them would ask the LLM about old items again."""
    errors = {row: verdict.error for row, verdict in enumerate(verdicts) if verdict.error}
    scores = np.stack([verdict.scores for verdict in verdicts])
    scores[list(errors)] = 0
    return Prediction(scores, errors=errors)


def highest(scores: np.ndarray, count: int) -> list[int]:
    """The positions of the highest scores, best first."""
    top = np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))
    return top[np.lexsort((top, -scores[top]))].tolist()


class PromptMethod(Method):
    """Offers each text its labels and some examples, and scores what the model writes."""

    needs_probabilities: ClassVar[bool] = False
    retrieves: ClassVar[bool] = True
    """Whether it keeps each text's vector. If not, one is made where a shortlist needs it."""

    def __init__(self, vocabulary: Vocabulary, kind: Kind, options: Options, settings: Any) -> None:
        self.vocabulary = vocabulary
        self.settings = settings
        self.options = options
        self.in_flight = settings.at_once(served=bool(options.llm_url))
        self.fingerprint = f"{self.encoder.fingerprint}:whole" if self.retrieves else "no vectors"
        self.batch_size = 4 * self.in_flight  # A slow answer then leaves few workers idle.

    @cached_property
    def llm(self) -> Llm:
        """Opened on first use, so that a state can be read or erased with the server down."""
        return open_llm(self.options, self.settings, self.needs_probabilities)

    @cached_property
    def prompter(self) -> Prompter:
        return Prompter(self.vocabulary, self.llm)

    @cached_property
    def encoder(self) -> TextEncoder:
        return load_text_encoder(self.options.model)

    @cached_property
    def label_vectors(self) -> np.ndarray:
        return self.encoder.encode_labels([label.text for label in self.vocabulary])

    def encode(self, items: Sequence[Item]) -> list[Encoded | ItemError]:
        if not self.retrieves:
            return [Encoded(item, {}) for item in items]
        vectors = self.encoder.encode([item.text for item in items])
        return [Encoded(item, {"vector": v}) for item, v in zip(items, vectors, strict=True)]

    def predict(self, batch: Sequence[Encoded]) -> Prediction:
        return to_prediction(self.verdicts(batch))

    def examples(self, encoded: Encoded) -> Sequence[Example]:
        return ()

    def rehearse(self, text: str, row: int) -> Iterator[Request]:
        """Requests about as large as those that a file's row would cause, for a dry run."""
        yield from self.prompter.requests(text, self.sample_columns)

    @cached_property
    def sample_columns(self) -> range:
        """As many labels as a prompt holds, from all over the vocabulary."""
        step = max(1, len(self.vocabulary) // self.settings.shortlist)
        return range(0, len(self.vocabulary), step)[: self.settings.shortlist]

    def offer(self, encoded: Encoded) -> tuple[Sequence[int], Sequence[Example]]:
        """The labels and the examples for one prompt. Many labels are shortlisted (B.3)."""
        examples = self.examples(encoded)
        if len(self.vocabulary) <= self.settings.shortlist:
            return range(len(self.vocabulary)), examples
        stored = encoded.arrays.get("vector")
        vector = self.encoder.encode([encoded.item.text])[0] if stored is None else stored
        similarity = self.label_vectors @ vector
        favoured = similarity.copy()
        favoured[[c for example in examples for c in example.columns]] += 2  # Above any cosine.
        columns = highest(favoured, self.settings.shortlist)
        return sorted(columns, key=lambda column: -similarity[column]), examples

    def verdicts(self, batch: Sequence[Encoded]) -> list[Verdict]:
        return self.ask(batch, [self.offer(encoded) for encoded in batch])

    def ask(
        self, batch: Sequence[Encoded], offers: Sequence[tuple[Sequence[int], Sequence[Example]]]
    ) -> list[Verdict]:
        verdicts = [Verdict(np.zeros(len(self.vocabulary), np.float32)) for _ in batch]
        asked = []
        for encoded, verdict, (columns, examples) in zip(batch, verdicts, offers, strict=True):
            try:
                requests = self.prompter.requests(encoded.item.text, columns, examples)
                asked += [(request, verdict, list(columns)) for request in requests]
            except ItemError as error:
                verdict.error = str(error)
        answers = self.llm.ask([request for request, _, _ in asked])
        for (_, verdict, columns), answer in zip(asked, answers, strict=True):
            if answer.error:
                verdict.error = answer.error
                continue
            scores = UNWRITTEN * np.clip(answer.chances, 0, 1)
            for pick in answer.picks:
                column, confidence = columns[pick.label], self._confidence(pick)
                verdict.written[column] = max(confidence, verdict.written.get(column, 0))
                scores[pick.label] = (1 + confidence) / 2
            # A long text has a label if any of its parts has.
            verdict.scores[columns] = np.maximum(verdict.scores[columns], scores)
        return verdicts

    def _confidence(self, pick: Pick) -> float:
        if self.settings.confidence == "token":
            return token_confidence(pick)
        return l3r_confidence(pick, self.settings.alpha, self.settings.epsilon)


class FixedPrompt(PromptMethod):
    Settings = FixedSettings
    retrieves = False

    def __init__(self, vocabulary: Vocabulary, kind: Kind, options: Options, settings: Any) -> None:
        super().__init__(vocabulary, kind, options, settings)
        self._examples = self._read_examples(Path(settings.examples)) if settings.examples else []

    def examples(self, encoded: Encoded) -> Sequence[Example]:
        return self._examples

    def rehearse(self, text: str, row: int) -> Iterator[Request]:
        yield from self.prompter.requests(text, self.sample_columns, self._examples)

    def _read_examples(self, path: Path) -> list[Example]:
        from tagstream.items.truth import read_corrections

        examples = []
        for text, names in zip(*read_corrections(path, self.vocabulary), strict=True):
            if not isinstance(text, str) or not isinstance(names, list):
                raise TagstreamError(f"Each row of {path} needs a text and all of its labels.")
            columns = tuple(map(self.vocabulary.find, names))
            examples.append(Example(shorten(text, self.settings.example_characters), columns))
        return examples
