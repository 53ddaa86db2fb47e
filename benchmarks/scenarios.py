"""The labelled sets, encoded once, and rearranged as real streams are."""

import hashlib
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance
from sets import IMAGE_SETS, TEXT_SETS, load_set

from tagstream.items.item import Item, Kind
from tagstream.labels.vocabulary import Label, Vocabulary
from tagstream.methods.protocol import Encoded
from tagstream.methods.registry import create_method
from tagstream.options import Options

CACHE = Path("runs/vectors")
BURST, BURST_VARIANTS = 2000, 100  # Each variant is encoded once, and comes 20 times with new keys.
TOPICS = 4  # The commonest labels, each of which makes a file on one topic.
DRAWS = {1: 200, 10: 50, 100: 6}  # How many files of each size.
# Everyday labels, and the sets that they are true of.
BROAD = {"business": "reuters", "films": "movies", "politics": "", "science": "aapd", "sports": ""}
VOC_ANIMALS = ("bird", "cat", "cow", "dog", "horse", "sheep")


@dataclass(frozen=True)
class Run:
    """One file. The last len(truth) of its items are scored."""

    vocabulary: Vocabulary
    items: Sequence[Encoded]
    truth: np.ndarray


def kind_of(name: str) -> Kind:
    return "text" if name in TEXT_SETS else "image"


def _cached(name: str, part: str, make: Callable[[], list]) -> list[Encoded]:
    kind = kind_of(name)
    method = create_method(load_set(name, 1).vocabulary, kind, Options(method="static"))
    path = CACHE / f"{name}-{part}-{hashlib.sha256(method.fingerprint.encode()).hexdigest()[:8]}"
    if not path.exists():
        items = list(map(Item.from_text if kind == "text" else Item.from_image, make()))
        starts = range(0, len(items), method.batch_size)
        found = [one for i in starts for one in method.encode(items[i : i + method.batch_size])]
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps([(one.item.key, one.arrays) for one in found]))
    return [Encoded(Item(key, kind), arrays) for key, arrays in pickle.loads(path.read_bytes())]


@cache
def encoded_set(name: str) -> list[Encoded]:
    """Every row of a set as the default model encodes it, kept on disk."""
    return _cached(name, "rows", lambda: load_set(name).values)


def _variants(value: str | Path) -> list:
    """One ticket from many customers, or many frames of one scene."""
    rng = np.random.default_rng(0)
    if isinstance(value, str):
        words = value.split()[:40]
        kept = rng.random((BURST_VARIANTS, len(words))) > 0.05
        return [f"{' '.join(np.array(words)[k])} (ref {rng.integers(10**5)})" for k in kept]
    image = Image.open(value).convert("RGB")
    cuts = rng.random((BURST_VARIANTS, 4)) * (0.08, 0.08, -0.08, -0.08) + (0, 0, 1, 1)
    frames = [image.crop(tuple(cut * (image.size * 2))) for cut in cuts]
    return [ImageEnhance.Brightness(frame).enhance(rng.uniform(0.9, 1.1)) for frame in frames]


def _burst(name: str) -> list[Encoded]:
    variants = _cached(name, "burst", lambda: _variants(load_set(name, 1).values[0]))
    keys = (hashlib.sha256(b"%d" % number).hexdigest() for number in range(BURST))
    return [
        Encoded(Item(key, kind_of(name)), variants[number % BURST_VARIANTS].arrays)
        for number, key in enumerate(keys)
    ]


def _absent(name: str, vocabulary: Vocabulary) -> list[Label]:
    """As many labels again, from other fields. Past the supply, they are compounds of two."""
    sources = {"text": TEXT_SETS, "image": ("reuters", "stackexchange")}[kind_of(name)]
    taken = {text.casefold() for label in vocabulary for text in (label.name, label.text)}
    pool = {
        label.name: label
        for source in sources
        for label in load_set(source, 1).vocabulary
        if taken.isdisjoint((label.name.casefold(), label.text.casefold()))
    }
    rng = np.random.default_rng(0)
    labels = [pool[key] for key in rng.permutation(list(pool))]
    texts = [label.text for label in labels]
    while len(labels) < len(vocabulary):
        labels.append(Label(f"absent {len(labels)}", ", ".join(rng.choice(texts, 2))))
    return labels[: len(vocabulary)]


def scenarios(name: str) -> Iterator[tuple[str, list[Run]]]:
    """Each scenario's files, whose rows are scored together."""
    data, items = load_set(name), encoded_set(name)
    everything = np.arange(len(items))
    commonest = np.argsort(-data.truth.sum(axis=0), kind="stable")

    def run(rows: np.ndarray, labels: Sequence[Label] = (), before: Sequence[Encoded] = ()) -> Run:
        vocabulary = Vocabulary(labels) if labels else data.vocabulary
        truth = np.zeros((len(rows), len(vocabulary)), bool)
        for column, label in enumerate(vocabulary):
            if label.id in data.vocabulary.columns:
                truth[:, column] = data.truth[rows, data.vocabulary.columns[label.id]]
        return Run(vocabulary, [*before, *(items[row] for row in rows)], truth)

    yield "shuffled", [run(everything)]
    yield "sorted", [run(np.argsort(data.truth.argmax(axis=1), kind="stable"))]
    for rank, column in enumerate(commonest[:TOPICS], 1):
        yield f"topic {rank}", [run(np.flatnonzero(data.truth[:, column]))]
    yield "burst", [run(everything, before=_burst(name))]
    yield "absent labels", [run(everything, [*data.vocabulary, *_absent(name, data.vocabulary)])]
    rng = np.random.default_rng(0)
    for size, draws in DRAWS.items():
        yield f"{size} rows", [run(rng.choice(everything, size, False)) for _ in range(draws)]

    if name in BROAD.values():
        sources = list(BROAD.values())
        mixed = [
            (one, source) for source in filter(None, sources) for one in encoded_set(source)[:200]
        ]
        truth = np.array([[source == own for source in sources] for _, own in mixed])
        yield "broad labels", [Run(Vocabulary(BROAD), [one for one, _ in mixed], truth)]

    # Short lists: one that covers the file, and ones that most of the file is not about.
    six = commonest[:12:2]
    covered = np.flatnonzero(data.truth[:, six].any(axis=1))
    yield "6 labels", [run(covered, [data.vocabulary[column] for column in six])]
    for size in (1, 2):
        lists = np.split(rng.permutation(commonest[:8]), 8 // size)
        yield (
            f"{size} labels",
            [run(everything[:400], [data.vocabulary[c] for c in some]) for some in lists],
        )


def off_topic(name: str) -> Iterator[tuple[str, list[Run]]]:
    """Items that no label fits, alone and among items that some do."""
    data, items = load_set(name), encoded_set(name)
    vocabulary = data.vocabulary
    if name in ("aapd", "banking", "reuters"):
        on, off = items, encoded_set("movies")[:500]
    elif name == "stackexchange":
        vocabulary = Vocabulary(label for label in BROAD if label != "science")
        on, off = encoded_set("reuters")[:1000], items[:500]
    elif name == "voc":
        vocabulary = Vocabulary(VOC_ANIMALS)
        animals = data.truth[:, [data.vocabulary.find(name) for name in VOC_ANIMALS]].any(axis=1)
        on, off = ([items[row] for row in np.flatnonzero(rows)] for rows in (animals, ~animals))
    else:
        return
    nothing = np.zeros((len(off), len(vocabulary)), bool)
    yield "off topic, alone", [Run(vocabulary, off, nothing)]
    yield "off topic, mixed", [Run(vocabulary, [*on, *off], nothing)]


def truth_of(runs: Sequence[Run], arrays: Sequence[np.ndarray] = ()) -> np.ndarray:
    """The files' truth, or one array for each file, in the columns of all their labels."""
    ids = sorted({label.id for run in runs for label in run.vocabulary})
    columns = {label: column for column, label in enumerate(ids)}
    blocks = []
    for run, array in zip(runs, arrays or [run.truth for run in runs], strict=True):
        blocks.append(np.zeros((len(array), len(ids)), array.dtype))
        blocks[-1][:, [columns[label.id] for label in run.vocabulary]] = array
    return np.concatenate(blocks)


SETS = {"text": TEXT_SETS, "image": IMAGE_SETS}
