"""Fit the weights in tagstream/methods/adaptive/weights.py, and check them on sets left out.

python benchmarks/calibrate.py text|image [--leave-out]

One set of weights serves all sets of a kind, in all scenarios. The aim is a smoothed mean of micro-
and macro-F1, with a penalty wherever learning does harm or off-topic items are tagged.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from cases import Case, cases_of
from scenarios import SETS
from scipy.optimize import minimize
from scipy.special import expit

from tagstream.methods.adaptive.fusion import Weights, margins
from tagstream.methods.adaptive.weights import IMAGE_WEIGHTS, TEXT_WEIGHTS

SHARPNESS = 4  # Of the sigmoid that stands in for the cut.
MAIN_WEIGHTS = {"shuffled": 1, "broad labels": 0.3}
SIDE_WEIGHT = 0.1  # Of each other scenario.
RANKING_WEIGHT = 2  # Of the log loss, which keeps scores far from the cut in order.
HARM_WEIGHT = 0.5  # Of each point that learning loses.
UNTAGGED = 90  # Per cent of off-topic items.
SIGNED = ("bias", "level", "none", "gate", "nearby gate")


def f1(case: Case, tags: np.ndarray) -> np.ndarray:
    """Micro- and macro-F1 of tags from 0 to 1, or twice the share untagged if nothing is true."""
    if not case.positives.any():
        return np.full(2, 100 - 100 * tags.max(axis=1).mean(dtype=float))
    columns, labels, occur = case.columns.ravel(), len(case.positives), case.positives > 0
    hits = np.bincount(columns, (tags * case.truth).ravel(), labels)
    totals = np.bincount(columns, tags.ravel(), labels) + case.positives
    return 200 * np.array([hits.sum() / totals.sum(), (hits[occur] / totals[occur]).mean()])


def loss(sets: Sequence[dict], weights: Weights, baselines: Sequence[dict] | None) -> float:
    total = 0.0
    for number, cases in enumerate(sets):
        for scenario, pair in cases.items():
            case = pair[baselines is not None]
            margin = margins(case.clues, weights)
            soft = f1(case, expit(SHARPNESS * margin))
            if not case.positives.any():
                total += 0.5 * np.logaddexp(0, UNTAGGED - soft[0])
                continue
            total -= soft.mean() * MAIN_WEIGHTS.get(scenario, SIDE_WEIGHT)
            if scenario == "shuffled":
                errors = np.logaddexp(0, np.where(case.truth, 1 - margin, margin - 1))
                total += RANKING_WEIGHT * errors.sum(dtype=float) / case.truth.sum()
            if baselines:
                harm = baselines[number][scenario] - soft
                total += HARM_WEIGHT * np.logaddexp(0, 2 * (harm - 0.5)).mean()
    return total / len(sets)


def tune(sets: Sequence[dict], start: Weights, parts: Sequence[str], rounds: int) -> Weights:
    """Fit some of the weights' parts. Doubts are fitted as logs, so that they stay positive."""
    names = [(part, name) for part in parts for name in getattr(start, part)]
    baselines = None
    if "adapted" in parts:
        baselines = [
            {k: f1(s, expit(SHARPNESS * margins(s.clues, start))) for k, (s, _) in cases.items()}
            for cases in sets
        ]

    def build(values: np.ndarray) -> Weights:
        fitted: dict[str, dict] = {part: {} for part in parts}
        for (part, name), value in zip(names, values.tolist(), strict=True):
            fitted[part][name] = float(np.exp(value)) if part == "doubt" else value
        return replace(start, **fitted)

    values = [(np.log if p == "doubt" else float)(getattr(start, p)[name]) for p, name in names]
    # Evidence may not count against its label: with so few sets, that would be fitting noise.
    bounds = [(None, None) if p == "doubt" or name in SIGNED else (0, None) for p, name in names]
    found = minimize(
        lambda x: loss(sets, build(x), baselines),
        values,
        method="L-BFGS-B",
        bounds=bounds,
        options={"eps": 2e-3, "maxiter": rounds, "maxls": 4},
    )
    return build(found.x)


def fit(sets: Sequence[dict], start: Weights, rounds: int = 30) -> Weights:
    return tune(sets, tune(sets, start, ["prior"], rounds), ["adapted", "doubt"], rounds)


def report(name: str, cases: dict, weights: Weights) -> None:
    figures = {
        scenario: [f1(case, margins(case.clues, weights) > 0) for case in pair]
        for scenario, pair in cases.items()
    }
    static, adaptive = ("{:.1f}/{:.1f}".format(*pair) for pair in figures["shuffled"])
    harm = [f"{k} {min(a - s):.1f}" for k, (s, a) in figures.items() if min(a - s) < -1]
    none = [f"{min(s[0], a[0]):.0f}% untagged" for k, (s, a) in figures.items() if "off" in k]
    print(f"{name}: static {static}, adaptive {adaptive}", *harm, *none, sep="; ", flush=True)


def main(kind: str, *flags: str) -> None:
    sets = {name: dict(cases_of(name)) for name in SETS[kind]}
    weights = fit(list(sets.values()), TEXT_WEIGHTS if kind == "text" else IMAGE_WEIGHTS)
    for part in ("prior", "adapted", "doubt"):
        print(part, {name: round(value, 2) for name, value in getattr(weights, part).items()})
    for name, cases in sets.items():
        others = [sets[other] for other in sets if other != name]
        report(name, cases, fit(others, weights) if "--leave-out" in flags else weights)


if __name__ == "__main__":
    main(*sys.argv[1:])
