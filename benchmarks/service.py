"""How quick the service is: beside the command, and under the review page's requests.

    python benchmarks/service.py clients movies --rows 400
    python benchmarks/service.py page movies --state DIR
    python benchmarks/service.py page coco --captions 100000 --state DIR

`clients` sends one item a request from 16 connections. The command's start-up is taken off its
time. `page` works the queue as the page does, answering with the set's true labels. `--captions`
keeps the set's labels but fills that many rows with captions, over and over, and answers with the
first suggestion. DIR keeps the vectors for the next run. The clients share the service's cores.
"""

import argparse
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from commands import Client, serving, tag_seconds, write_input
from sets import LabelledSet, data_folder, load_set

from tagstream.tagger.values import keys_of

CLIENTS = 16


@contextmanager
def timing(seconds: list[float]) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds.append(time.perf_counter() - start)


def spread(seconds: list[float]) -> str:
    return "p50 {:.0f} ms, p99 {:.0f} ms".format(*np.percentile(seconds, [50, 99]) * 1000)


def send_all(port: int, values: list[Any], frozen: bool) -> list[float]:
    latencies: list[float] = []
    unsent = iter(values)

    def send(_: int) -> None:
        client = Client("127.0.0.1", port)
        for value in unsent:
            with timing(latencies):
                client.tag([value], frozen)

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(send, range(CLIENTS)))
    return latencies


def clients(data: LabelledSet, options: list[str], work: Path) -> None:
    first, *values = data.values
    # The first run may convert the model.
    runs = [first], [first], data.values
    _, start, whole = (tag_seconds(rows, data.vocabulary, *options[2:]) for rows in runs)
    command_rate, walls = len(values) / (whole - start), []
    print(
        f"tag: {command_rate:.1f} a second after {start:.1f} s of start-up, "
        f"{len(values) / whole:.1f} with it"
    )
    for mode in ("learning", "frozen"):
        with serving(*options, "--state", work / mode) as (port, _):
            send_all(port, [first], False)
            with timing(walls):
                latencies = send_all(port, values, mode == "frozen")
        rate = len(values) / walls[-1]
        print(f"{mode}: {rate:.1f} a second, {rate / command_rate:.0%} of tag, {spread(latencies)}")


def page(data: LabelledSet, options: list[str], work: Path, asked: argparse.Namespace) -> None:
    values, truth = data.values, dict(zip(keys_of(data.values), data.labels, strict=True))
    if asked.captions:
        captions = (data_folder() / "captions.txt").read_text(encoding="utf-8").splitlines()
        values = list(islice(cycle(captions), asked.captions))
    source = write_input(values, work)
    names = ("answer", "all other tags", "next item", "why", "strictness")
    times: dict[str, list[float]] = {name: [] for name in names}
    with serving(source, *options, "--state", asked.state or work / "state") as (port, process):
        client, answered = Client("127.0.0.1", port), []
        overview = client.settle(0.5)
        for turn in range(asked.answers):
            with timing(times["next item"]):
                (key,) = client.call("GET", "review/queue", limit=1)["keys"]
                best = client.call("GET", f"review/items/{key}")["candidates"][0]["label"]
            with timing(times["why"]):
                client.call("GET", f"review/items/{key}/why", label=best)
            answered.append(f"review/items/{key}/correction")
            with timing(times["all other tags"]):
                with timing(times["answer"]):
                    client.call("PUT", answered[-1], {"labels": truth.get(key, [best])})
                client.settle(0.1)
            with timing(times["strictness"]):
                threshold = 0.3 + 0.4 * turn / asked.answers
                client.call("GET", "review", threshold=threshold)
                client.call("GET", "review/items", threshold=threshold, label=best)
        status = Path(f"/proc/{process}/status")
        peak = re.findall(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else []
        for path in answered:
            client.call("PUT", path, {"labels": None})
    print(f"{overview['rows']:,} items, {len(data.vocabulary):,} labels")
    print(*(f"{name}: {spread(seconds)}" for name, seconds in times.items()), sep="\n")
    print(*(f"peak memory: {int(kilobytes) / 1e6:.2f} GB" for kilobytes in peak))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=["clients", "page"])
    parser.add_argument("set")
    parser.add_argument("--rows", type=int)
    parser.add_argument("--model")
    parser.add_argument("--state", type=Path)
    parser.add_argument("--captions", type=int)
    parser.add_argument("--answers", type=int, default=50)
    asked = parser.parse_args()
    data = load_set(asked.set, asked.rows)
    options = [
        "--labels",
        str(data.labels_file),
        *(["--model", asked.model] if asked.model else []),
    ]
    with TemporaryDirectory() as work:
        if asked.what == "clients":
            clients(data, options, Path(work))
        else:
            page(data, options, Path(work), asked)


if __name__ == "__main__":
    main()
