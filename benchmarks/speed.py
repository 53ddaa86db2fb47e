"""`tagstream tag`, from process start to written file, beside the bare float32 encoders.

python benchmarks/speed.py texts|images|start

The bare encoders are timed with the model already loaded, except in `start`.
"""

import sys
from pathlib import Path

from commands import TAGSTREAM, python, seconds, tag_seconds
from sets import LabelledSet, load_set

from tagstream.models.hub import model_folder
from tagstream.models.records import DEFAULT_MODELS

TEXTS = {"aapd": 200, "banking": 1000}  # Long and short. Nearly all fit in one chunk.
IMAGES = {"coco": 200}
TEN_TEXTS = """
import sys
from sentence_transformers import SentenceTransformer
SentenceTransformer(sys.argv[1], device="cpu").encode(sys.argv[2:])
"""


def report(data: LabelledSet, theirs: float) -> None:
    tag_seconds(data.values[:1], data.vocabulary)  # Converts the model, and encodes the labels.
    ours, count = tag_seconds(data.values, data.vocabulary), len(data.values)
    print(
        f"{count} of {data.name}: tagstream {ours:.2f} s ({count / ours:.1f} a second), "
        f"bare encoder {theirs:.2f} s ({count / theirs:.1f} a second): {theirs / ours:.1f}x"
    )


def texts() -> None:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(str(model_folder(DEFAULT_MODELS["text"])), device="cpu")
    model.encode(["warm up"])
    for name, rows in TEXTS.items():
        data = load_set(name, rows)
        report(data, seconds(model.encode, data.values))


def images() -> None:
    import torch
    from PIL import Image
    from transformers import AutoModel, SiglipImageProcessorPil

    folder = model_folder(DEFAULT_MODELS["image"])
    model = AutoModel.from_pretrained(folder)
    processor = SiglipImageProcessorPil.from_pretrained(folder)

    @torch.inference_mode()
    def encode(paths: list[Path]) -> None:
        for start in range(0, len(paths), 8):
            batch = [Image.open(path).convert("RGB") for path in paths[start : start + 8]]
            model.vision_model(**processor(images=batch, return_tensors="pt"))

    for name, rows in IMAGES.items():
        data = load_set(name, rows)
        encode(data.values[:1])
        report(data, seconds(encode, data.values))


def start() -> None:
    data = load_set("movies", 10)
    theirs = ("-c", TEN_TEXTS, model_folder(DEFAULT_MODELS["text"]), *data.values)
    report(data, min(seconds(python, *theirs) for _ in range(2)))
    print(f"--help: {min(seconds(python, *TAGSTREAM, '--help') for _ in range(5)):.2f} s")


if __name__ == "__main__":
    {"texts": texts, "images": images, "start": start}[sys.argv[1]]()
