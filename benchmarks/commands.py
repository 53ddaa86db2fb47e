"""Run and time tagstream in processes of its own, as its users do."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode

from tagstream.labels.vocabulary import Label

TAGSTREAM = ("-m", "tagstream")


def python(*arguments: object) -> bytes:
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return done.stdout


def seconds(work: Callable, *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def write_input(values: Sequence[str | Path], folder: Path) -> Path:
    column, path = "text" if isinstance(values[0], str) else "image", folder / "input.jsonl"
    path.write_text("".join(json.dumps({column: str(value)}) + "\n" for value in values))
    return path


def write_labels(labels: Iterable[Label], folder: Path) -> Path:
    rows = ({"name": label.name, "description": label.description} for label in labels)
    (path := folder / "labels.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def tag_seconds(values: Sequence[str | Path], labels: Iterable[Label], *options: object) -> float:
    """`tagstream tag`, from process start to written file."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        files = write_input(values, folder), "--labels", write_labels(labels, folder)
        return seconds(python, *TAGSTREAM, "tag", *files, "-o", folder / "tags.jsonl", *options)


class Client(HTTPConnection):
    """The standard library's client, which takes the least CPU from the service."""

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        kind = "multipart/form-data; boundary=PART" if type(body) is bytes else "application/json"
        content = body if body is None or type(body) is bytes else json.dumps(body).encode()
        self.request(method, f"/api/{path}?{urlencode(query)}", content, {"Content-Type": kind})
        response = self.getresponse()
        answer = json.load(response)
        assert response.status == 200, answer
        return answer

    def tag(self, values: Sequence[Any], frozen: bool = False) -> None:
        if isinstance(values[0], str):
            self.call("POST", "tag", {"texts": values, "frozen": frozen})
            return
        part = b"--PART\r\nContent-Disposition: form-data; name=%s\r\n\r\n%s\r\n"
        form = [part % (b'"images"; filename="image"', path.read_bytes()) for path in values]
        form += [part % (b'"frozen"', b"%d" % frozen), b"--PART--\r\n"]
        self.call("POST", "tag/images", b"".join(form))

    def settle(self, pause: float) -> dict[str, Any]:
        while not (overview := self.call("GET", "review"))["settled"]:
            time.sleep(pause)
        assert not overview["error"], overview["error"]
        return overview


@contextmanager
def serving(*arguments: object) -> Iterator[tuple[int, int]]:
    """The service's port and process id."""
    command = [sys.executable, *TAGSTREAM, "serve", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            ports = (re.search(r"Serving on \S+:(\d+)", line) for line in process.stderr or ())
            yield int(next(filter(None, ports))[1]), process.pid
        finally:
            process.terminate()
