"""Load a model in torch, and turn it into an OpenVINO network with 8-bit weights."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import torch
import transformers

from tagstream.errors import TagstreamError, first_line
from tagstream.models.hub import model_folder


@contextmanager
def quietly() -> Iterator[None]:
    """Keep the libraries' tables and progress bars out of the tags on standard output."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        transformers.logging.set_verbosity(verbosity)


@contextmanager
def loading(name: str, what: str) -> Iterator[Path]:
    """Give a model's folder, and report in one line if it cannot be loaded as `what`."""
    folder = model_folder(name)
    try:
        with quietly():
            yield folder
    except TagstreamError:
        raise
    except Exception as error:  # Each architecture fails in its own way.
        raise TagstreamError(
            f"Cannot load {name} as {what} ({first_line(error)}): give a whole model, in "
            "safetensors."
        ) from error


def save_int8(module: Any, path: Path) -> None:
    """The module has `example` inputs to trace, and their `shapes` with -1 for a free axis."""
    import nncf
    import openvino

    logging.getLogger("nncf").setLevel(logging.ERROR)
    with quietly(), torch.no_grad():
        network = openvino.convert_model(
            module.eval(), example_input=module.example, input=module.shapes
        )
        network = nncf.compress_weights(network, mode=nncf.CompressWeightsMode.INT8_ASYM)
    openvino.save_model(network, path)
