"""Each method through the command, the library and the service, on one item and on a file.

    python benchmarks/interfaces.py text 500 adaptive static zero-shot
    python benchmarks/interfaces.py image 3 ml-tta tpt

A cell holds the seconds from process start to the first item's result, and then the items a second
beyond that. The service gets requests of 64 from one client. Texts are captions, which no weight
was fitted on, and images are coco's; both have voc's 20 labels. Each run draws other items, so that
no cached answer of an LLM is timed. Run a method once before, to convert its models.
"""

import argparse
import random
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from commands import Client, python, seconds, serving, tag_seconds, write_input
from sets import data_folder, load_set

from tagstream.tagger.values import batched

REQUEST_ITEMS = 64
LIBRARY = """
import json, sys, time
from pathlib import Path
from tagstream import Tagger

rows, labels, method, *state = sys.argv[1:]
first, *rest = (row.get("text") or Path(row["image"]) for row in map(json.loads, open(rows)))
with Tagger(labels, method=method, state=state[0] if state else None) as tagger:
    tagger.tag([first])
    print(time.time())
    tagger.tag(rest)
print(time.time())
"""


def command(values: Sequence, method: str, work: Path, keep: bool) -> tuple[float, float]:
    def run(some: Sequence, state: str) -> float:
        options = ["--method", method, *["--state", work / state] * keep]
        return tag_seconds(some, load_set("voc", 1).vocabulary, *options)

    one = run(values[-1:], "one")
    return one, run(values[:-1], "all") - one


def library(values: Sequence, method: str, work: Path, keep: bool) -> tuple[float, float]:
    files = write_input(values[:-1], work), load_set("voc", 1).labels_file
    start = time.time()
    first, last = map(float, python("-c", LIBRARY, *files, method, *[work / "s"] * keep).split())
    return first - start, last - first


def service(values: Sequence, method: str, work: Path, keep: bool) -> tuple[float, float]:
    options = "--labels", load_set("voc", 1).labels_file, "--method", method
    start = time.perf_counter()
    with serving(*options, "--state", work / "state") as (port, _):
        client = Client("127.0.0.1", port)
        client.tag(values[:1])
        first = time.perf_counter() - start
        return first, sum(seconds(client.tag, s) for s in batched(values[1:-1], REQUEST_ITEMS))


COLUMNS = {
    "command": (command, False),
    "command, state": (command, True),
    "library": (library, False),
    "library, state": (library, True),
    "service": (service, True),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["text", "image"])
    parser.add_argument("items", type=int)
    parser.add_argument("methods", nargs="+")
    parser.add_argument("--columns", nargs="+", choices=COLUMNS, default=list(COLUMNS))
    asked = parser.parse_args()
    captions = (data_folder() / "captions.txt").read_text(encoding="utf-8").splitlines()
    pool = captions if asked.kind == "text" else load_set("coco").values
    print("| Method | Items |", " | ".join(asked.columns), "|")
    for method in asked.methods:
        cells = []
        for run, keep in map(COLUMNS.get, asked.columns):
            with TemporaryDirectory() as work:
                first, rest = run(random.sample(pool, asked.items + 1), method, Path(work), keep)
            cells.append(f"{first:.1f} s, {(asked.items - 1) / rest:.3g}")
        print(f"| `{method}` | {asked.items:,} {asked.kind}s |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
