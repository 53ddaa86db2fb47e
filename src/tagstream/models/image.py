"""Image-text encoders (SigLIP and CLIP), run without torch once they are converted."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from types import ModuleType

import numpy as np
from PIL import Image
from tokenizers import Tokenizer

from tagstream.models.hub import converted, model_identity
from tagstream.models.phrases import cached_vectors
from tagstream.models.records import DEFAULT_MODELS
from tagstream.models.runtime import Network, has_gpu, load_network, unit

RECIPE = "image-1"
# Images, and prompts, in one batch. A CPU gains nothing from more than fits a core's cache.
CPU_BATCH = (1, 4)
GPU_BATCH = (64, 256)


@dataclass(frozen=True)
class ImageVectors:
    """Unit vectors of n images, all in the space of the model's texts. Regions run row by row."""

    whole: np.ndarray
    """(n, D)"""
    patches: np.ndarray
    """(n, P, D)"""
    windows: np.ndarray
    """(n, W, D), each of 2×2 patches."""


def _in_torch() -> ModuleType:
    from tagstream.models import image_torch

    return image_torch


class ImageEncoder:
    def __init__(self, name: str) -> None:
        self.name = name
        self.fingerprint = f"{model_identity(name)}:{RECIPE}"
        self._converted = converted(name, RECIPE, lambda out: _in_torch().describe(name, out))
        self._spec = json.loads((self._converted / "spec.json").read_text(encoding="utf-8"))
        self.side: int = self._spec["side"]

    def resize(self, image: Image.Image) -> Image.Image:
        """Squeeze an RGB image to the model's square. A crop would lose labels at its edges."""
        return image.resize((self.side, self.side), Image.Resampling.BICUBIC, reducing_gap=3)

    def encode(self, images: Sequence[Image.Image]) -> ImageVectors:
        return ImageVectors(*_run(self._vision, self._pixels(images), tower=0))

    def encode_whole(self, images: Sequence[Image.Image]) -> np.ndarray:
        """(n, D), without the work on regions, which is a twelfth of a pass."""
        return _run(self._whole_vision, self._pixels(images), tower=0)[0]

    def _pixels(self, images: Sequence[Image.Image]) -> np.ndarray:
        return np.stack([np.asarray(self.resize(image)) for image in images])

    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        """(n, D) unit vectors of prompts, kept on disk for later runs."""
        return unit(cached_vectors(self.fingerprint, texts, self._encode_texts))

    def _encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        encodings = self.tokenizer.encode_batch([text.lower() for text in texts])
        ids = np.array([encoding.ids for encoding in encodings], np.int64)
        return _run(self._text, ids, tower=1)[0]

    @cached_property
    def tokenizer(self) -> Tokenizer:
        """Pads and cuts to the model's length."""
        tokenizer = Tokenizer.from_file(str(self._converted / "tokenizer.json"))
        tokenizer.encode_special_tokens = True
        return tokenizer

    @cached_property
    def _vision(self) -> Network:
        return load_network(self.name, f"{RECIPE}-vision", lambda: _in_torch().Vision(self.name))

    @cached_property
    def _whole_vision(self) -> Network:
        return load_network(self.name, f"{RECIPE}-whole", lambda: _in_torch().Whole(self.name))

    @cached_property
    def _text(self) -> Network:
        return load_network(self.name, f"{RECIPE}-text", lambda: _in_torch().Text(self.name))


def _run(network: Network, inputs: np.ndarray, tower: int) -> list[np.ndarray]:
    size = (GPU_BATCH if has_gpu() else CPU_BATCH)[tower]
    outputs = network([(inputs[start : start + size],) for start in range(0, len(inputs), size)])
    return [np.concatenate(output) for output in zip(*outputs, strict=True)]


@lru_cache(maxsize=2)
def load_image_encoder(name: str | None = None) -> ImageEncoder:
    return ImageEncoder(name or DEFAULT_MODELS["image"])
