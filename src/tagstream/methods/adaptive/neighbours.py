"""Which remembered pieces are like a given one."""

import numpy as np
from scipy.sparse import csr_array

NEIGHBOURS = 30
OWN_VOTE = 0.3  # As much as two close neighbours. A piece with none is then judged on its own.
SAME = 0.999  # A piece of the sample finds itself, and must not vote twice.
BLOCK = 512


def distinct(vectors: np.ndarray, duplicate: float) -> np.ndarray:
    """The rows of (n, D) unit vectors that repeat no earlier row, so that a burst counts once."""
    repeats = [
        np.tril(
            vectors[start : start + BLOCK] @ vectors[: start + BLOCK].T > duplicate, start - 1
        ).any(axis=1)
        for start in range(0, len(vectors), BLOCK)
    ]
    return np.flatnonzero(~np.concatenate(repeats))


def largest(values: np.ndarray, count: int) -> csr_array:
    """(n, m) with all but the `count` largest values of each row dropped."""
    count = min(count, values.shape[1])
    columns = np.argpartition(values, -count, axis=1)[:, -count:]
    kept = np.take_along_axis(values, columns, axis=1)
    starts = np.arange(len(values) + 1) * count
    return csr_array((kept.ravel(), columns.ravel(), starts), shape=values.shape)


def votes(vectors: np.ndarray, remembered: np.ndarray) -> tuple[np.ndarray, csr_array]:
    """(n, 1) each piece's own share of the vote on it, and (n, m) the remembered pieces' shares."""
    cosines = vectors @ remembered.T
    cosines[cosines > SAME] = 0
    shares = largest(cosines, NEIGHBOURS)
    shares.data = np.maximum(shares.data, 0) ** 2
    totals = shares.sum(axis=1) + np.float32(OWN_VOTE)
    shares.data /= np.repeat(totals, np.diff(shares.indptr))
    return OWN_VOTE / totals[:, None], shares
