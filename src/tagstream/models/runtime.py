"""Run a network: in 8 bits through OpenVINO on a CPU, and in torch on a GPU."""

from __future__ import annotations

import ctypes
import logging
import sys
import threading
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from tagstream.errors import TagstreamError, first_line
from tagstream.models.hub import converted

log = logging.getLogger("tagstream")

Arrays = Sequence[np.ndarray]

# Activations are rounded to 8 bits as they arise, in groups of this many values, so no data is
# needed for calibration. Vectors keep a cosine of 0.999 to float32, and every common width is a
# multiple. Left to itself, OpenVINO takes bfloat16 where the CPU has it, which is slower.
INT8 = {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": "128"}


class Network(Protocol):
    def __call__(self, batches: Sequence[Arrays]) -> list[Arrays]:
        """The outputs for each batch of inputs."""


@cache
def has_gpu() -> bool:
    """Whether torch can use a CUDA GPU. It imports slowly, so the driver is asked first."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return bool(torch.cuda.is_available())


def compile_model(path: Path, **config: Any) -> Any:
    """Threads are not pinned: one on a busy core would hold up the others at every layer."""
    import openvino

    return openvino.Core().compile_model(path, "CPU", INT8 | {"ENABLE_CPU_PINNING": False} | config)


class Int8Network:
    """Gives each core a batch of its own, which is faster than sharing one batch among them."""

    def __init__(self, path: Path) -> None:
        import openvino

        self._queue = openvino.AsyncInferQueue(compile_model(path, PERFORMANCE_HINT="THROUGHPUT"))
        self._queue.set_callback(
            lambda request, outputs: outputs.extend(t.data.copy() for t in request.output_tensors)
        )
        self._lock = threading.Lock()

    def __call__(self, batches: Sequence[Arrays]) -> list[Arrays]:
        results: list[Arrays] = [[] for _ in batches]
        with self._lock:
            try:
                for inputs, outputs in zip(batches, results, strict=True):
                    self._queue.start_async(list(inputs), outputs)
            finally:
                self._queue.wait_all()
        return results


class TorchNetwork:
    def __init__(self, module: Any) -> None:
        self._device = "cuda" if has_gpu() else "cpu"
        self._module = module.to(self._device).eval()

    def __call__(self, batches: Sequence[Arrays]) -> list[Arrays]:
        import torch

        results: list[Arrays] = []
        with torch.inference_mode(), torch.autocast("cuda", enabled=self._device == "cuda"):
            for inputs in batches:
                outputs = self._module(*(torch.from_numpy(x).to(self._device) for x in inputs))
                results.append([output.float().cpu().numpy() for output in outputs])
        return results


def load_network(name: str, part: str, build: Callable[[], Any]) -> Network:
    """One part of a model, on the fastest path that works. `build` makes its torch module."""
    if has_gpu():
        return TorchNetwork(build())

    def convert(folder: Path) -> None:
        from tagstream.models.conversion import save_int8

        log.info("Converting %s to 8 bits, once.", name)
        save_int8(build(), folder / "network.xml")

    try:
        return Int8Network(converted(name, f"{part}-int8", convert) / "network.xml")
    except TagstreamError:
        raise
    except Exception as error:  # Tracing runs the model's own code, which may raise anything.
        reason = first_line(error)
        log.warning("%s runs in torch, which is slower: conversion failed (%s).", name, reason)
        return TorchNetwork(build())


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale the last axis to unit length. A zero vector stays zero."""
    lengths = np.sqrt(np.einsum("...d,...d->...", vectors, vectors))[..., None]
    return vectors / np.maximum(lengths, 1e-12)
