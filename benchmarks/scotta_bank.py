"""Which memory shows a text the most useful examples? This needs no LLM, so it runs whole sets.

    python benchmarks/scotta_bank.py

True labels stand in for the answers, with random confidences. A cell is the share of a text's true
labels that its examples show: over all of them, and then as the mean over labels.
"""

import numpy as np
from scenarios import encoded_set
from sets import TEXT_SETS, LabelledSet, load_set

from tagstream.items.item import Item
from tagstream.methods.protocol import Encoded
from tagstream.methods.registry import create_method
from tagstream.methods.scotta.fixed import Verdict
from tagstream.models.runtime import unit
from tagstream.options import Options

MEMORIES = {
    "frequency=stream": {"frequency": "stream"},
    "frequency=bank": {"frequency": "bank"},
    "memory=fifo": {"memory": "fifo"},
}


def shown(data: LabelledSet, settings: dict) -> tuple[float, float]:
    settings = settings | {"hold_off": 0, "second_opinion": False}
    method = create_method(data.vocabulary, "text", Options("scotta", settings=settings))
    found, chance = np.zeros_like(data.truth), np.random.default_rng(0)
    for row, one in enumerate(encoded_set(data.name)):
        vector = unit(one.arrays["chunks"].mean(axis=0, dtype=np.float32))
        encoded = Encoded(Item(one.item.key, "text"), {"vector": vector})
        found[row, [c for example in method.examples(encoded) for c in example.columns]] = True
        written = dict.fromkeys(np.flatnonzero(data.truth[row]).tolist(), chance.random())
        method.remember(encoded, Verdict(data.truth[row], written))
    hits, true = (found & data.truth).sum(0), data.truth.sum(0)
    return hits.sum() / true.sum(), (hits[true > 0] / true[true > 0]).mean()


if __name__ == "__main__":
    print("| Capacity |", " | ".join(MEMORIES), "|")
    for name, size in (("16", {"capacity": 16}), ("Default", {})):
        means = (
            100 * np.mean([shown(load_set(one), size | memory) for one in TEXT_SETS], axis=0)
            for memory in MEMORIES.values()
        )
        print(f"| {name} |", " | ".join("{:.1f}/{:.1f}".format(*mean) for mean in means), "|")
