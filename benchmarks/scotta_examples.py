"""What limits SCOTTA with a small model: its use of examples, or the examples that it writes?

    python benchmarks/scotta_examples.py banking --rows 100 --earlier 300

A bank of the default size is filled from other rows, once with the fixed prompt's answers and once
with true labels, which no user has. The first rows are then tagged with it. Answers are cached.
"""

import argparse

import numpy as np
from scotta_ablation import print_table
from sets import load_set

from tagstream.evaluation.metrics import Scorecard
from tagstream.items.item import Item
from tagstream.methods.registry import create_method
from tagstream.methods.scotta.fixed import Verdict
from tagstream.options import Options


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="a text set in TAGSTREAM_DATA")
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--earlier", type=int, default=300)
    asked = parser.parse_args()
    data, rows = load_set(asked.name, asked.rows + asked.earlier), asked.rows

    def scotta(**settings):
        return create_method(data.vocabulary, "text", Options("scotta", settings=settings))

    methods = {
        "fixed prompt": scotta(),  # It learns nothing, so it shows no examples.
        "its own answers": scotta(hold_off=asked.earlier),
        "true labels": scotta(second_opinion=False, tau=0),
    }
    items = methods["fixed prompt"].encode([Item.from_text(text) for text in data.values])
    methods["its own answers"].learn(items[rows:])
    for encoded, truth in zip(items[rows:], data.truth[rows:], strict=True):
        written = dict.fromkeys(np.flatnonzero(truth).tolist(), 1.0)
        methods["true labels"].remember(encoded, Verdict(truth, written))

    scores = {name: method.predict(items[:rows]).scores for name, method in methods.items()}
    print_table({name: Scorecard(data.truth[:rows], one) for name, one in scores.items()}, scores)
    row_of = {encoded.item.key: row for row, encoded in enumerate(items)}
    members = methods["its own answers"].bank.members.values()
    truths = [(data.truth[row_of[one.key]], list(one.example.columns)) for one in members]
    right = np.concatenate([truth[columns] for truth, columns in truths])
    print(
        f"Its own {len(truths)} examples: {right.mean():.0%} of their labels are right, and they "
        f"have {right.sum() / sum(truth.sum() for truth, _ in truths):.0%} of the true ones."
    )


if __name__ == "__main__":
    main()
