"""What all these methods share: the views of an image, and the way from logits to scores."""

import os
from abc import abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from PIL import Image, ImageOps
from pydantic import Field
from scipy.special import expit, logit, softmax

from tagstream.errors import ItemError, TagstreamError
from tagstream.items.item import Item, Kind
from tagstream.items.photos import open_image
from tagstream.labels.vocabulary import Vocabulary
from tagstream.methods.adaptive.generic import THINGS
from tagstream.methods.protocol import Encoded, Method, Prediction
from tagstream.methods.tta.views import augmented_view, source_side
from tagstream.models.image import load_image_encoder
from tagstream.options import Options

MAX_VIEWS = 1024  # The papers stop at 128.
BATCH_VIEWS = 16  # Enough for every core. More would only delay results and checkpoints.
CUT = 0.05  # The share of the softmax that makes a tag: low, so that several labels can reach it.
MARGIN = 0.04  # By how much a tag's cosine must beat the image's mean cosine to everyday things.
RAW_SPREAD = 4  # Logits a unit of the logistic, so that float32 scores still tell high ones apart.

Share = Annotated[float, Field(gt=0, le=1)]
Amount = Annotated[float, Field(ge=0, le=1000)]


@dataclass(frozen=True)
class ViewSettings:
    prompt: str = "a photo of a"
    """The words before each label."""
    augmix: bool = True
    centre_crop: bool = False
    """Make the first view the central square, as the papers do, instead of the whole image."""
    seed: Annotated[int, Field(ge=0)] = 0
    keep: Share = 0.1
    """The share of views, and of captions, that count as confident."""
    scale: Annotated[float, Field(gt=0, le=1000)] = 100
    """Logits are cosines times this."""
    softmax: bool = True
    """Whether scores follow the softmax over the labels, or the raw logits as in the papers."""


class ViewMethod(Method):
    """A method that sees an image as (views, D) vectors, of which the first is not augmented."""

    default_views = 64
    needs_pixels = False
    """Whether `logits` looks at the image again, so that a stored item cannot be scored."""
    label_vectors: np.ndarray
    """(L, D) before any adaptation."""

    def __init__(self, vocabulary: Vocabulary, kind: Kind, options: Options, settings: Any) -> None:
        self.vocabulary, self.settings = vocabulary, settings
        self.texts = [f"{settings.prompt} {label.text}." for label in vocabulary]
        self.views = options.views or self.default_views
        if self.views > MAX_VIEWS:
            raise TagstreamError(f"views is {self.views}: give {MAX_VIEWS:,} or fewer.")
        self.batch_size = max(1, BATCH_VIEWS // self.views)
        self.encoder = load_image_encoder(options.model)
        recipe = (self.views, settings.augmix, settings.centre_crop, settings.seed)
        self.fingerprint = f"{self.encoder.fingerprint}:views{recipe}"

    @abstractmethod
    def logits(self, encoded: Encoded) -> np.ndarray:
        """(L,) the method's verdict on one image, on the scale of `settings.scale` × cosine."""

    def encode(self, items: Sequence[Item]) -> list[Encoded | ItemError]:
        pictures, errors = [], {}
        for row, item in enumerate(items):
            try:
                pictures += self.pictures(item, range(self.views))
            except ItemError as error:
                errors[row] = error
        vectors = self.encoder.encode_whole(pictures) if pictures else np.empty((0, 0))
        views = (vectors[n : n + self.views] for n in range(0, len(vectors), self.views))
        return [
            errors.get(row) or Encoded(item, {"views": next(views).astype(np.float16)})
            for row, item in enumerate(items)
        ]

    def pictures(self, item: Item, numbers: Sequence[int]) -> list[Image.Image]:
        """The views with these numbers."""
        side, settings = self.encoder.side, self.settings
        image = open_image(item, source_side(side) if self.views > 1 else side)
        first = ImageOps.fit(image, (side, side)) if settings.centre_crop else image
        key = f"{item.key}{settings.seed}"

        def view(number: int) -> Image.Image:
            return augmented_view(image, key, number, side, settings.augmix) if number else first

        with ThreadPoolExecutor(os.cpu_count()) as pool:  # Pillow works outside Python's lock.
            return list(pool.map(view, numbers))

    def plain_logits(self, vectors: np.ndarray) -> np.ndarray:
        """(..., L) before any adaptation."""
        return self.settings.scale * vectors @ self.label_vectors.T

    def predict(self, batch: Sequence[Encoded]) -> Prediction:
        first_views = np.stack([views_of(encoded)[0] for encoded in batch]).astype(np.float32)
        scores, errors = np.zeros((len(batch), len(self.texts)), np.float32), {}
        for row, encoded in enumerate(batch):
            try:
                scores[row] = self.scores(self.logits(encoded), first_views[row])
            except ItemError as error:
                errors[row] = str(error)
        return Prediction(scores, None if self.needs_pixels else first_views, errors=errors)

    def scores(self, logits: np.ndarray, first_view: np.ndarray) -> np.ndarray:
        """(L,) from 0 to 1, with the cut at 0.5."""
        if not self.settings.softmax:  # Only a fixed cut keeps the raw logits' order among images.
            return expit((logits - self._blank_floor) / RAW_SPREAD)
        # "None of these" is one more label, set so that a label on its own is cut at the floor.
        p = softmax(np.append(logits, self.floor(first_view) - logit(CUT)))[:-1]
        return p * (1 - CUT) / (p * (1 - CUT) + (1 - p) * CUT)

    def floor(self, view: np.ndarray) -> float:
        """The least logit of a tag. Everyday things give each model and image its own zero."""
        return self.settings.scale * (float(view @ self._anything) + MARGIN)

    @cached_property
    def _anything(self) -> np.ndarray:
        return self.encoder.encode_texts([f"a photo of the {thing}." for thing in THINGS]).mean(0)

    @cached_property
    def _blank_floor(self) -> float:
        return self.floor(self.encoder.encode_whole([Image.new("RGB", (1, 1), "grey")])[0])


def views_of(encoded: Encoded) -> np.ndarray:
    """(views, D), in double precision: the softmax of a confident view holds tiny numbers."""
    return encoded.arrays["views"].astype(np.float64)
