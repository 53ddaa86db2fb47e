"""Choose an encoder that can read the texts and the labels."""

import logging
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from tagstream.items.item import Kind
from tagstream.models.image import load_image_encoder
from tagstream.models.records import DEFAULT_MODELS, MULTILINGUAL_MODELS, record_of
from tagstream.models.text import load_text_encoder

log = logging.getLogger("tagstream")

LETTERS = re.compile(r"[^\W\d_]+")
NOT_LATIN = re.compile(r"[^\x00-\u024f\u1e00-\u1eff]")
# Common in English and in no other language. A text that holds enough of them needs no second look.
ENGLISH = re.compile(
    r"\b(the|and|that|with|this|from|have|not|you|your|it|its|our|were|what|how|why|when|which|who"
    r"|can|could|would|should|please|they|their|there|his|she|been|about|does|than|after|into|said"
    r"|(of|to|in|on|for|is) (a|an|my))\b"
)
SURELY_ENGLISH = 0.05
KNOWN_PIECES = 1.4  # An English tokenizer cuts the words of other languages into more than this.
LEAST_WORDS = 4
EXCERPT = 600  # Characters: plenty to tell a language by.
NO_LANGUAGE = ("en", "zxx", "la")  # Code and the names of species read the same in any encoder.
# Below this share of other languages, only those texts go to the multilingual encoder.
MOSTLY_ENGLISH = 0.2
ENOUGH_TEXTS = 20  # The first few of a stream must not choose the encoder for all the rest.
ENOUGH_LABEL_WORDS = 8  # Fewer, such as four kinds of pasta, are too little to tell a language by.


@cache
def load_identifier() -> Any:
    """It takes half a second to unpack."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def is_foreign(text: str, least_words: int = LEAST_WORDS, doubt: float = 0.001) -> bool:
    """Whether the text is in another language, with a chance under `doubt` that it is English.

    Plain cases are settled without loading the identifier.
    """
    words = LETTERS.findall(text[:EXCERPT].casefold())
    excerpt = " ".join(words)
    if len(NOT_LATIN.findall(excerpt)) > len(excerpt) / 3:
        return True
    if len(words) < least_words or len(ENGLISH.findall(excerpt)) >= SURELY_ENGLISH * len(words):
        return False
    ranking = load_identifier().rank(excerpt)
    return ranking[0][0] not in NO_LANGUAGE and dict(ranking)["en"] < doubt


def _labels_are_foreign(model: str, kind: Kind, labels: Sequence[str]) -> bool:
    """Labels are too short to judge one by one, so an even spread of them is judged together."""
    spread = " ".join(
        LETTERS.findall(" ".join(sorted(labels)[:: 1 + len(labels) // 60]).casefold())
    )
    tokenizer = (load_text_encoder if kind == "text" else load_image_encoder)(model).tokenizer
    pieces = sum(tokenizer.encode(spread[:200], add_special_tokens=False).attention_mask)
    if not NOT_LATIN.search(spread) and pieces <= KNOWN_PIECES * len(spread[:200].split()):
        return False
    return is_foreign(spread, least_words=1, doubt=0.02)


def choose_model(
    kind: Kind, requested: str | None, texts: Sequence[str], labels: Sequence[str]
) -> str:
    """The requested encoder, or else the default one for the language of the texts and labels."""
    model, multilingual = requested or DEFAULT_MODELS[kind], MULTILINGUAL_MODELS[kind]
    if not record_of(model).english_only:
        return model
    foreign = sum(map(is_foreign, texts))
    short = [text for text in texts if len(text.split()) < LEAST_WORDS]
    if len(short) > max(len(texts) / 2, LEAST_WORDS) and is_foreign(" ".join(short)):
        foreign = len(short)  # Subject lines tell their language only together.
    if foreign > MOSTLY_ENGLISH * max(len(texts), ENOUGH_TEXTS):
        reason = "Many of the texts are not in English"
    elif _labels_are_foreign(model, kind, labels):
        reason = "The labels are not in English"
        words = LETTERS.findall(" ".join(labels))
        if not foreign and len(words) < ENOUGH_LABEL_WORDS and not NOT_LATIN.search("".join(words)):
            log.warning("If the labels are not in English, name the model %s.", multilingual)
            return model
    else:
        return model
    if requested:
        log.warning("%s, and %s reads only English: try %s.", reason, model, multilingual)
        return model
    log.warning("%s, so the model is %s.", reason, multilingual)
    return multilingual
