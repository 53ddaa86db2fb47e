"""The default method's weights, from benchmarks/calibrate.py.

The guards (the gates, vetoes, "none" and the doubt about short lists) are then set by hand, on the
cautious side of the fit. That costs about 0.3 points of F1, and learning does less harm.
"""

from tagstream.methods.adaptive.fusion import Weights

TEXT_WEIGHTS = Weights(
    prior={
        "meaning": 1.16,
        "words": 1.68,
        "breadth": 0.8,
        "rivalry": 0.62,
        "none": -1.6,
        "bias": -0.07,
        "gate": 1.8,
    },
    adapted={
        "meaning": 0.33,
        "words": 1.25,
        "breadth": 0.63,
        "discriminant": 0.35,
        "nearby": 3.06,
        "log nearby": 0.74,
        "share": 4.45,
        "log share": 0.76,
        "level": -0.61,
        "rivalry": 0.39,
        "none": -1.0,
        "bias": 4.14,
        "gate": 1.6,
        "nearby gate": 2.2,
        "veto": 1.4,
    },
    doubt={"support": 0.64, "items": 4.72, "labels": 12.0},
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
