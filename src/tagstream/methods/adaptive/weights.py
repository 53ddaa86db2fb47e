"""The default method's weights, from benchmarks/calibrate.py.

The guards (the gates, vetoes, "none" and the doubt about short lists) are set by hand, on the
cautious side, and the fit leaves them alone.
"""

from tagstream.methods.adaptive.fusion import Weights

TEXT_WEIGHTS = Weights(
    prior={
        "meaning": 1.16,
        "words": 1.59,
        "breadth": 0.86,
        "rivalry": 0.6,
        "none": -1.6,
        "bias": -0.07,
        "gate": 1.8,
    },
    adapted={
        "meaning": 0.58,
        "words": 1.57,
        "breadth": 0.78,
        "discriminant": 0.24,
        "nearby": 0.72,
        "log nearby": 0.96,
        "share": 23.42,
        "log share": 0.68,
        "level": -0.7,
        "pull": -0.56,
        "rivalry": 0.52,
        "none": -1.0,
        "bias": 4.42,
        "gate": 1.6,
        "nearby gate": 2.2,
        "veto": 1.4,
    },
    doubt={"support": 0.38, "items": 5.46, "labels": 15.0},
)

IMAGE_WEIGHTS = Weights(
    prior={
        "whole": 0.53,
        "patches": 0.81,
        "windows": 0.56,
        "patches match": 0.3,
        "rivalry": 0.47,
        "none": -1.0,
        "bias": 0.92,
        "gate": 0.5,
    },
    adapted={
        "whole": 0.24,
        "patches match": 0.21,
        "discriminant": 0.9,
        "log nearby": 0.01,
        "log share": 3.2,
        "level": -0.92,
        "rivalry": 0.0,
        "none": -1.0,
        "bias": 1.81,
        "gate": 0.5,
        "nearby gate": 0.49,
        "veto": 2.5,
    },
    doubt={"support": 3.83, "items": 21.53, "labels": 1.05},
)
