"""Next-token probabilities that reuse the work done on earlier prompts."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from tagstream.models.runtime import compile_model

BLOCK = 512  # Tokens in one pass. More are no faster, and the mask grows with their square.

Branch = tuple[int, ...]
Step = Callable[[Sequence[np.ndarray]], Sequence[np.ndarray]]
"""One pass over T new tokens after P past ones.

In: tokens (T,), positions (P+T,), which tokens each new one sees (T, P+T), the W new tokens whose
logits are wanted, then each layer's past keys and values (P, heads, width).
Out: logits (W, V), then each layer's new keys and values (T, heads, width).
"""


def shared_length(one: Sequence[object], other: Sequence[object]) -> int:
    """How far two sequences begin alike."""
    differences = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


class Reader(Protocol):
    def __call__(self, trunk: list[int], branches: Sequence[Branch]) -> np.ndarray:
        """(branches, V) logits for the token that follows the trunk and each branch."""


class CachedReader:
    """Keeps the keys and values of the last sequence, and computes only where a new one differs.

    All branches share one pass, in which a token sees the trunk and its own ancestors alone.
    """

    def __init__(self, step: Step, shapes: Sequence[Sequence[int]], context: int) -> None:
        self._step = step
        self._tokens: list[int] = []
        # Pages that are never written take no memory.
        self._past = [np.empty((context, *shape), np.float32) for shape in shapes]

    def __call__(self, trunk: list[int], branches: Sequence[Branch]) -> np.ndarray:
        reusable = trunk[:-1] if () in branches else trunk  # Logits are not kept, only keys.
        self._tokens = self._tokens[: shared_length(self._tokens, reusable)]
        while len(trunk) - len(self._tokens) > BLOCK:
            self._extend(trunk[len(self._tokens) :][:BLOCK], [()])
        return self._extend(trunk[len(self._tokens) :], branches)

    def _extend(self, tokens: list[int], branches: Sequence[Branch]) -> np.ndarray:
        nodes = sorted({branch[:n] for branch in branches for n in range(1, len(branch) + 1)})
        row = {node: len(tokens) + index for index, node in enumerate(nodes)}
        past, fresh = len(self._tokens), tokens + [node[-1] for node in nodes]
        trunk = past + len(tokens)
        visible = np.tri(len(fresh), past + len(fresh), past, dtype=bool)
        for node in nodes:
            visible[row[node], trunk:] = False
            visible[row[node], [past + row[node[:n]] for n in range(1, len(node) + 1)]] = True
        positions = [*range(trunk), *(trunk + len(node) - 1 for node in nodes)]
        wanted = [row[branch] if branch else len(tokens) - 1 for branch in branches]
        inputs = [np.array(fresh), np.array(positions), visible, np.array(wanted)]
        logits, *states = self._step([*inputs, *(buffer[:past] for buffer in self._past)])

        # Sorted nodes begin with one unbroken branch, which continues the trunk and is kept.
        kept = len(tokens) + sum(len(node) == index + 1 for index, node in enumerate(nodes))
        for buffer, new in zip(self._past, states, strict=True):
            buffer[past : past + kept] = new[:kept]
        self._tokens += fresh[:kept]
        return logits.copy()


def openvino_reader(path: Path, context: int) -> Reader:
    network = compile_model(path)
    request = network.create_infer_request()
    return CachedReader(
        lambda inputs: request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple(),
        [port.partial_shape.get_min_shape()[1:] for port in network.inputs[4:]],
        context,
    )
