import json
import os
import signal
import subprocess
import sys
from importlib.metadata import version

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from sheets import csv_text, load_rows, save, save_rows, save_workbook

COMMAND = [sys.executable, "-m", "tagstream"]
LABELS = "billing,login,shipping"
on_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")


@pytest.fixture
def piped(tiny_text_model, tmp_path):
    """Starts `tagstream tag -` in a process of its own."""
    started = []

    def start(*arguments, **streams):
        command = [*COMMAND, "tag", "-", "--labels", LABELS, "--model", tiny_text_model, *arguments]
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | streams
        started.append(subprocess.Popen(command, cwd=tmp_path, bufsize=0, **streams))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def test_a_support_sheet_is_tagged_corrected_and_tagged_again(run, tmp_path, text_model):
    rows = [
        ["ID", "Subject", "Body"],
        ["00417", "Invoice", "I was billed twice this month."],
        ["00418", "Locked out", "I cannot log in with my password."],
        ["00419", None, None],
        ["00420", "Parcel", "The shipping of my parcel is late."],
    ]
    save_workbook(tmp_path / "tickets.xlsx", Tickets=rows)
    command = ["tag", "tickets.xlsx", "--labels", LABELS, "--model", text_model]
    status, out, err = run(*command, "-o", "tagged.xlsx")
    assert (status, out) == (0, "") and "4 rows" in err and "1 untagged, 0 failed" in err
    tagged = load_rows(tmp_path / "tagged.xlsx")
    assert [row[:3] for row in tagged] == rows
    assert [row[3] for row in tagged] == ["tags", "billing", "login", None, "shipping"]

    tagged[4][3] = "Billing; shipping"
    save_rows(tmp_path / "tagged.xlsx", tagged)
    status, _, err = run(*command, "--corrections", "tagged.xlsx", "-o", "again.xlsx")
    assert status == 0 and "Took 1 correction " in err
    again = load_rows(tmp_path / "again.xlsx")
    assert again[4][3:5] == ["billing; shipping", "x"] and again[1][4] is None


def test_a_bad_row_fails_alone(run, tmp_path, tiny_text_model):
    save(tmp_path / "a.csv", csv_text([["text"], ["first"], ["a" * 1_000_001], ["last"]]))
    status, out, err = run(
        "tag", "a.csv", "--labels", LABELS, "--model", tiny_text_model, "--scores"
    )
    first, long, last = map(json.loads, out.splitlines())
    assert status == 1 and "First failure: row 3" in err
    assert "the limit" in long["error"] and long["tags"] == []
    assert all("error" not in row and len(row["scores"]) == 3 for row in (first, last))


def test_a_folder_of_photos_with_sidecars(run, tmp_path, tiny_siglip):
    (tmp_path / "photos").mkdir()
    Image.new("RGB", (40, 30), "red").save(tmp_path / "photos" / "a.jpg")
    save(tmp_path / "photos" / "b.jpg", b"corrupt")
    options = ["--model", tiny_siglip, "--threshold", "0", "--xmp", "digikam"]
    status, out, _ = run("tag", "photos", "--labels", "cat,dog", *options)
    good, corrupt = map(json.loads, out.splitlines())
    assert status == 1 and corrupt["id"] == "b.jpg" and corrupt["error"]
    (sidecar,) = (tmp_path / "photos").glob("*.xmp")
    assert f">{good['tags'][0]}<" in sidecar.read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.csv --labels a,b", "Cannot read missing.csv"),
        ("a.csv", "Missing option '--labels'"),
        ("a.csv --labels missing.txt", "no label file"),
        ("a.csv --labels a,a", "listed twice"),
        ("a.csv --labels a,b --column txt", "The nearest is 'text'"),
        ("a.csv --labels a,b --treshold 1", "--threshold"),
        ("a.csv --labels a,b --threshold 2", "from 0 to 1"),
        ("a.csv --labels a,b --max-tags few", "--max-tags"),
        ("a.csv --labels a,b --method magic", "no method 'magic'"),
        ("a.csv --labels a,b --set depth", "depth=VALUE"),
        ("a.csv --labels a,b --set depth=1", "no setting 'depth'"),
        ("a.csv --labels a,b --delimiter ab", "one character"),
        ("a.csv --labels a,b --corrections a.csv", "no labels column"),
        ("a.csv --labels a,b --xmp digikam", "--xmp"),
        ("a.csv --labels a,b -o ./a.csv", "is an input"),
    ],
)
def test_a_wrong_call_gets_one_line(run, tmp_path, arguments, cause):
    save(tmp_path / "a.csv", "text\nhello\n")
    earlier = save(tmp_path / "out.csv", "earlier")
    status, out, err = run("tag", "-o", "out.csv", *arguments.split())
    assert (status, out) == (2, "")
    assert err.startswith("Error: ") and err.count("\n") == 1 and cause in err
    assert earlier.read_text() == "earlier"


def test_a_table_without_rows_gives_one(run, tmp_path):
    save(tmp_path / "a.csv", "id,text\n")
    assert run("tag", "a.csv", "--labels", LABELS, "-o", "out.csv")[0] == 0
    assert [row[:3] for row in load_rows(tmp_path / "out.csv")] == [["id", "text", "tags"]]


def test_help_imports_no_numpy():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "tag", "--help"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert "--labels" in done.stdout and "numpy" not in done.stderr


@on_posix
def test_a_pipe_is_answered_row_by_row_until_its_reader_leaves(piped):
    process = piped("--format", "csv")
    process.stdin.write(b"Tickets\nid;text\n")
    for number in "12":
        process.stdin.write(f"{number};café\n".encode())
        row = json.loads(process.stdout.readline())
        assert (row["id"], row["text"]) == (number, "café") and "tags" in row
    process.stdout.close()
    process.stdin.write(b"3;unheard\n")
    assert process.wait() == 141
    assert b"Error" not in process.stderr.read()


@on_posix
def test_ctrl_c_on_a_terminal(piped):
    screen, terminal = os.openpty()
    process = piped(stdout=terminal)
    process.stdin.write(b"red \x1b[31m alert\n")
    shown = b""
    while shown.count(b"\n") < 2:
        shown += os.read(screen, 4096)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert process.stderr.read().endswith(b"Stopped.\n")
    assert shown.split()[:7] == [b"row", b"text", b"tags", b"1", b"red", rb"\x1b[31m", b"alert"]
    os.close(screen), os.close(terminal)


def test_a_pipe_that_breaks_off_keeps_the_rows_that_were_done(piped, tmp_path):
    earlier = save(tmp_path / "out.csv", "earlier")
    process = piped("-o", "out.csv", "--encoding", "utf-8")
    lines = b'{"text": "a"}\n{"text": "b", "late": 1}\n' + b"\n" * 20_000
    _, err = process.communicate(lines + b"\xff")
    assert process.returncode == 2 and b"partial-1-out.csv" in err
    rows = load_rows(tmp_path / "partial-1-out.csv")
    assert [row[:2] for row in rows] == [["text", "late"], ["a", ""], ["b", "1"]]
    assert earlier.read_text() == "earlier"


def test_the_version_is_the_package_s(run):
    assert run("--version")[:2] == (0, f"tagstream {version('tagstream')}\n")


def test_an_image_inside_a_table_says_that_it_gets_no_sidecar(run, tmp_path, tiny_siglip):
    Image.new("RGB", (40, 30), "red").save(tmp_path / "a.png")
    pq.write_table(pa.table({"image": [(tmp_path / "a.png").read_bytes()]}), "rows.parquet")
    options = ["--labels", "cat,dog", "--model", tiny_siglip, "--xmp", "digikam"]
    status, _, said = run("tag", "rows.parquet", *options)
    assert status == 1 and "has no sidecar" in said
