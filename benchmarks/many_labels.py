"""What a text costs, and how well it is tagged, when its labels are padded to 30,000.

    python benchmarks/many_labels.py cost banking --rows 1000
    python benchmarks/many_labels.py accuracy stackexchange

The padding is the commonest two-word phrases of the other text sets. Each counts as wrong, even
where it fits. `cost` times `tagstream tag` from start to finish, once the labels are encoded.
"""

import argparse
from itertools import islice

import numpy as np
from commands import tag_seconds
from scenarios import encoded_set
from sets import TEXT_SETS, LabelledSet, load_set
from sklearn.feature_extraction.text import CountVectorizer

from tagstream import Label, Tagger
from tagstream.evaluation.metrics import measure
from tagstream.labels.vocabulary import Vocabulary
from tagstream.methods.adaptive.wordings import spoken

FEW, MANY = 50, 30_000


def labels_of(data: LabelledSet, count: int) -> list[Label]:
    """The set's commonest labels, and then padding."""
    own = [data.vocabulary[column] for column in np.argsort(-data.truth.sum(0), kind="stable")]
    texts = [text for name in TEXT_SETS if name != data.name for text in load_set(name).values]
    counter = CountVectorizer(ngram_range=(2, 2), stop_words="english", token_pattern="[a-z]{3,}")
    counts = counter.fit_transform(texts).sum(0).A1
    phrases = counter.get_feature_names_out()[np.argsort(-counts, kind="stable")]
    taken = {spoken(label.name).casefold() for label in own}
    padding = (Label(phrase) for phrase in phrases if phrase not in taken)
    return [*own[:count], *islice(padding, max(count - len(own), 0))]


def cost(data: LabelledSet) -> None:
    rows, times = len(data.values), []
    for count in (FEW, MANY):
        labels = labels_of(data, count)
        tag_seconds(data.values[:1], labels)  # Encodes the labels.
        one, whole = tag_seconds(data.values[:1], labels), tag_seconds(data.values, labels)
        times.append(np.array([one, whole, 1000 * (whole - one) / (rows - 1)]))
        print("{:,} labels: one text {:.1f} s, the file {:.1f} s, each further text {:.1f} ms"
              .format(count, *times[-1]))  # fmt: skip
    print("Ratios: {:.2f}, {:.2f}, {:.2f}".format(*times[1] / times[0]))


def accuracy(data: LabelledSet) -> None:
    for count in (len(data.vocabulary), MANY):
        vocabulary = Vocabulary(labels_of(data, count))
        truth = np.zeros((len(data.truth), count), bool)
        truth[:, [vocabulary.columns[label.id] for label in data.vocabulary]] = data.truth
        batches = Tagger(vocabulary).run_scores(encoded_set(data.name)[: len(truth)])
        scores = np.concatenate([batch.scores for batch in batches])
        figures = (f"{name} {100 * value:.1f}" for name, value in measure(truth, scores).items())
        print(f"{count:,} labels:", *figures, f"tags a row {(scores >= 0.5).sum(1).mean():.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["cost", "accuracy"])
    parser.add_argument("set", choices=TEXT_SETS)
    parser.add_argument("--rows", type=int)
    asked = parser.parse_args()
    {"cost": cost, "accuracy": accuracy}[asked.what](load_set(asked.set, asked.rows))
