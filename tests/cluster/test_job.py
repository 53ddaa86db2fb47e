import csv
import ipaddress
import json
import os
import signal
import socket
from contextlib import nullcontext, suppress

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from tagstream.cli import main
from tagstream.cluster import job, session
from tagstream.errors import TagstreamError
from tagstream.models.text import TextEncoder


@pytest.fixture(scope="module")
def cluster():
    """The processes of one real cluster, which these tests share because it is slow to start."""
    earlier = set(psutil.Process().children(recursive=True))
    with session.connected("local"), pytest.MonkeyPatch.context() as patch:
        if session.workers()[0] < 2:
            pytest.skip("two workers need two cores")
        patch.setattr(job, "connected", nullcontext)
        yield lambda: set(psutil.Process().children(recursive=True)) - earlier


def tag(*arguments):
    with pytest.raises(SystemExit) as stopped:
        main(["tag", *map(str, arguments)])
    return stopped.value.code


def both_ways(folder, *arguments):
    """The exit status and the rows, once they are seen to be those of a single process."""
    one, many = folder / "one.parquet", folder / "many.parquet"
    status = tag(*arguments, "--scores", "-o", one)
    assert tag(*arguments, "--scores", "-o", many, "--ray", "local") == status
    expected, got = pq.read_table(one), pq.read_table(many)
    assert got.schema == expected.schema
    assert got.drop_columns(["scores", "probabilities", "tags"]) == expected.drop_columns(
        ["scores", "probabilities", "tags"]
    )
    for row, wanted in zip(got.to_pylist(), expected.to_pylist(), strict=True):
        assert set(row["tags"]) == set(wanted["tags"])
        assert dict(row["scores"]) == pytest.approx(dict(wanted["scores"]), abs=1e-3)
    return status, got.to_pylist()


def test_a_killed_worker_loses_and_doubles_no_row(
    cluster, examples, text_model, tmp_path, monkeypatch, capsys
):
    with (examples / "tickets.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    (tmp_path / "given.jsonl").write_text("\n".join(map(json.dumps, rows[:8])))
    rows += [{"id": "empty", "text": ""}, {"id": "no text", "late field": 1}, rows[0]]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    attempts = tmp_path / "attempts"

    def spread_with_a_death(read, work):
        def work_and_die_once(part):
            done = work(part)
            if isinstance(part, tuple) and any(row.number == len(rows) // 2 for row in part[0]):
                with attempts.open("a") as file:
                    print(os.getpid(), file=file)
                if len(attempts.read_text().split()) == 1:
                    os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
            return done

        return session.spread(read, work_and_die_once)

    monkeypatch.setattr(job, "spread", spread_with_a_death)
    monkeypatch.chdir(tmp_path)
    options = "--labels", examples / "labels.csv", "--model", text_model
    status, got = both_ways(tmp_path, "rows.jsonl", *options, "--corrections", "given.jsonl")
    assert len(set(attempts.read_text().split())) == 2
    assert [row["id"] for row in got] == [row["id"] for row in rows]
    assert sum(bool(row["tags"]) for row in got) > len(rows) / 2
    assert status == 1
    summaries = [line.partition(" s: ")[2] for line in capsys.readouterr().err.splitlines()]
    one, many = filter(None, summaries)
    assert one == many


def test_images_listed_in_parquet_keep_their_columns(cluster, tiny_siglip, tmp_path):
    random, names = np.random.default_rng(0), [f"{number}.png" for number in range(10)]
    for name in names[1:]:
        Image.fromarray(random.integers(256, size=(9, 9, 3), dtype="u1")).save(tmp_path / name)
    taken = pa.array(range(0, 10_000, 1000), pa.timestamp("ns", "UTC"))
    pq.write_table(pa.table({"image": names, "taken": taken}), tmp_path / "rows.parquet")
    options = "--labels", "cat,dog,bus", "--model", tiny_siglip
    _, got = both_ways(tmp_path, tmp_path / "rows.parquet", *options)
    assert [bool(row["error"]) for row in got] == [True] + [False] * 9


def test_eval_on_a_cluster_gives_the_figures_of_one_process(
    cluster, examples, text_model, monkeypatch, capsys
):
    monkeypatch.setattr("tagstream.cluster.connected", nullcontext)
    arguments = ["eval", examples / "tickets.csv", "--labels", examples / "labels.csv", "--json"]
    figures = []
    for more in ([], ["--ray", "local"]):
        with pytest.raises(SystemExit, match=r"^0$"):
            main([*map(str, arguments), "--model", text_model, *more])
        figures.append(json.loads(capsys.readouterr().out)["methods"]["adaptive"]["map"])
        monkeypatch.setattr(TextEncoder, "encode_chunks", None)  # From now, only workers can.
    assert figures[1] == pytest.approx(figures[0], abs=1e-3)


def test_a_refusal_on_a_worker_arrives_as_its_own_message(cluster):
    def refuse(part):
        raise TagstreamError(f"Mend part {part}.")

    with pytest.raises(TagstreamError, match=r"^Mend part 7\.$"):
        list(session.spread(lambda: [7], refuse))


def test_a_local_cluster_keeps_to_itself(cluster):
    def reports_usage(_):
        from ray._common.usage.usage_lib import usage_stats_enabled

        return usage_stats_enabled()

    assert list(session.spread(lambda: [0], reports_usage)) == [False]
    hosts, programs = set(), []
    for process in cluster():
        with suppress(psutil.NoSuchProcess):
            programs += process.cmdline()
            hosts |= {
                end.ip for c in process.net_connections() for end in (c.laddr, c.raddr) if end
            }
    assert hosts
    assert all(ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback for host in hosts)
    # That is the API server, which would ask the clouds' metadata services.
    assert not any(word.endswith("dashboard.py") for word in programs)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["-o", "out.csv"], "writes Parquet"),
        (["-o", "out.parquet", "--online"], "leave out --online"),
        (["-o", "out.parquet", "--method", "llm"], "asks no LLM"),
    ],
)
def test_what_cannot_be_spread_is_refused(examples, tmp_path, monkeypatch, capsys, more, message):
    monkeypatch.chdir(tmp_path)
    assert tag(examples / "tickets.csv", "--labels", "a,b", "--ray", "local", *more) == 2
    assert message in capsys.readouterr().err


def test_a_wrong_address_is_refused_at_once():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        closed = f"127.0.0.1:{deaf.getsockname()[1]}"
        for address, message in ((closed, "No Ray cluster answers"), ("locl", "give local, auto")):
            with pytest.raises(TagstreamError, match=message), session.connected(address):
                pass
