import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import average_precision_score, f1_score

from tagstream import Tagger
from tagstream.evaluation import spool
from tagstream.methods.adaptive.method import Static

METRICS = ("micro_f1", "macro_f1", "map", "p@1")


@pytest.fixture
def rows(examples):
    with (examples / "tickets.csv").open(encoding="utf-8-sig", newline="") as file:
        return [{**row, "labels": row["labels"].split("; ")} for row in csv.DictReader(file)]


@pytest.fixture
def labelled(rows):
    return [row for row in rows if row["labels"] not in ([""], ["none"])]


@pytest.fixture
def options(examples, text_model):
    return ["--labels", examples / "labels.csv", "--model", text_model]


@pytest.fixture
def evaluate(run, options, tmp_path):
    def evaluate(rows, *more, status=0):
        code, out, err = run("eval", save(tmp_path / "rows.jsonl", rows), *options, "--json", *more)
        assert code == status, err
        return json.loads(out) | {"said": err}

    return evaluate


@pytest.fixture
def encoded(monkeypatch):
    """The items that reach the encoder."""
    seen, encode = [], Static.encode
    monkeypatch.setattr(Static, "encode", lambda self, i: seen.extend(i) or encode(self, i))
    return seen


def save(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def figures(report, method="adaptive"):
    return [report["methods"][method][metric] for metric in METRICS]


@pytest.mark.parametrize("mode", [[], ["--online"], ["--max-tags", "1", "--threshold", "0.3"]])
def test_the_figures_are_those_of_what_tag_writes(run, evaluate, labelled, options, tmp_path, mode):
    report = evaluate(labelled, *mode)
    bare = save(tmp_path / "bare.jsonl", [{"text": row["text"]} for row in labelled])
    tagged = list(map(json.loads, run("tag", bare, *options, "--scores", *mode)[1].splitlines()))
    names = list(tagged[0]["scores"])
    truth = [[name in row["labels"] for name in names] for row in labelled]
    tags = [[name in row["tags"] for name in names] for row in tagged]
    scores = [[row["scores"][name] for name in names] for row in tagged]
    expected = [f1_score(truth, tags, average=average) for average in ("micro", "macro")]
    expected.append(average_precision_score(truth, scores))
    assert figures(report)[:3] == pytest.approx(expected, abs=2e-3)
    assert expected[0] > 0.4


def test_methods_share_one_encoding_and_each_is_charged_for_it(
    evaluate, labelled, encoded, monkeypatch
):
    alone = evaluate(labelled)
    encoded.clear()
    monkeypatch.setattr(spool, "perf_counter", iter(range(0, 10**6, 1000)).__next__)
    both = evaluate(labelled, "--method", "static,adaptive")
    assert len(encoded) == len(labelled)
    assert figures(both) == pytest.approx(figures(alone), abs=2e-3)
    assert all(run["items_per_second"] < len(labelled) / 1000 for run in both["methods"].values())
    lead = both["methods"]["adaptive"]["lead"]["map"]
    assert lead["value"] == pytest.approx(figures(both)[2] - figures(both, "static")[2])


def test_a_full_disk_only_costs_time(evaluate, labelled, encoded, monkeypatch):
    monkeypatch.setattr(spool, "DISK_SHARE", 0)
    report = evaluate(labelled, "--method", "static,adaptive")
    assert len(encoded) == 2 * len(labelled)
    assert figures(report)[0] > 0.4


def test_a_run_that_cannot_start_does_not_cost_those_before_it(evaluate, labelled, tmp_path):
    report = evaluate(labelled[:5], "--method", f"static,static:model={tmp_path}/absent", status=1)
    assert list(report["methods"]) == ["static"]
    assert "Only the runs before static:model=" in report["said"]


def test_corrected_rows_and_their_copies_are_not_scored(evaluate, labelled, tmp_path):
    given = save(tmp_path / "given.jsonl", labelled[:10])
    copy = {**labelled[0], "id": "copy", "text": f" {labelled[0]['text']} "}
    report = evaluate([*labelled, copy], "--corrections", given)
    assert (report["scored"], report["left_out"]["corrected"]) == (len(labelled) - 10, 11)


@pytest.mark.parametrize("mode", [[], ["--frozen"], ["--online"]])
def test_a_state_is_used_and_left_as_it_was(evaluate, labelled, options, tmp_path, mode):
    state, first = tmp_path / "state", labelled[:20]
    with Tagger(options[1], model=options[3], state=state) as tagger:
        tagger.correct([row["text"] for row in first], [row["labels"] for row in first])
    before = {file.name: file.read_bytes() for file in state.iterdir()}
    given = save(tmp_path / "given.jsonl", labelled[20:22])
    report = evaluate(labelled, "--state", state, "--corrections", given, *mode)
    assert report["left_out"]["corrected"] == 22
    stateless = evaluate(labelled, "--corrections", save(given, labelled[:22]), *mode)
    assert figures(report) == pytest.approx(figures(stateless), abs=0.01)
    assert {file.name: file.read_bytes() for file in state.iterdir()} == before


def test_odd_rows_are_accounted_for(evaluate, labelled):
    name = labelled[0]["labels"][0]
    odd = [
        {"text": "Nobody has labelled this."},
        {"text": "No label fits this.", "labels": []},
        {"text": "One label is misspelt.", "labels": [name + "x", name.upper()]},
        {"labels": [name]},
    ]
    report = evaluate(labelled[:5] + odd, status=1)
    assert (report["rows"], report["scored"], report["left_out"]["unlabelled"]) == (9, 8, 1)
    assert report["unknown_labels"] == {name + "x": 1}
    assert f"The nearest is {name!r}" in report["said"]
    assert "count as rows with no tags. The first is row 9" in report["said"]
    found = report["methods"]["adaptive"]
    assert found["failed"] == 1
    true = {label["label"]: label["true"] for label in found["per_label"]}
    assert true[name] == 2 + sum(name in row["labels"] for row in labelled[:5])


def test_the_learning_curve_runs_from_no_learning_to_the_result(evaluate, labelled, tmp_path):
    report = evaluate(labelled, "--method", "static,adaptive", "--plot", tmp_path / "curve.png")
    first, *_, last = report["methods"]["adaptive"]["curve"]
    assert (report["curve"], first["items"], last["items"]) == ("learning", 0, len(labelled))
    assert [first[m] for m in METRICS] == pytest.approx(figures(report, "static"), abs=0.01)
    assert [last[m] for m in METRICS] == figures(report)
    with Image.open(tmp_path / "curve.png") as picture:
        assert picture.format == "PNG"


def test_a_point_of_a_stream_curve_is_the_score_of_the_rows_so_far(evaluate, labelled):
    point = evaluate(labelled, "--online")["methods"]["adaptive"]["curve"][9]
    start = evaluate(labelled[: point["items"]], "--online")
    assert [point[metric] for metric in METRICS] == pytest.approx(figures(start), abs=2e-3)


def test_a_sweep_is_drawn_along_its_setting(evaluate, labelled, tmp_path):
    plot = tmp_path / "sweep.svg"
    report = evaluate(labelled, "--sweep", "threshold=0.1,0.9", "--sample", 20, "--plot", plot)
    low, high = (sum(x["tagged"] for x in run["per_label"]) for run in report["methods"].values())
    assert list(report["methods"]) == ["adaptive:threshold=0.1", "adaptive:threshold=0.9"]
    assert report["rows"] == 20
    assert low > high
    assert "threshold" in plot.read_text(encoding="utf-8")


def test_the_tables_show_labels_as_text(run, text_model, tmp_path):
    names = ["[bold]cat", "dog\x1b[2J"]
    rows = save(tmp_path / "rows.jsonl", [{"text": name, "labels": [name]} for name in names])
    flags = "--per-label", "--by-label-count", "--method", "static,zero-shot"
    code, out, _ = run("eval", rows, "--labels", ",".join(names), "--model", text_model, *flags)
    assert code == 0
    assert "\x1b" not in out
    for words in ("Scored 2 of 2 rows", "Lead over static", "[bold]cat", "mAP by true labels"):
        assert words in out


def test_coco_brings_its_own_labels_and_is_broken_down(run, tiny_siglip, tmp_path):
    random, names = np.random.default_rng(0), ["cat", "dog", "bus"]
    for image in range(4):
        Image.fromarray(random.integers(256, size=(9, 9, 3), dtype="u1")).save(
            tmp_path / f"{image}.png"
        )
    found = [(0, 0), (1, 1), (1, 0), (2, 0), (2, 1), (2, 2)]
    data = {
        "images": [{"id": image, "file_name": f"{image}.png"} for image in range(4)],
        "annotations": [{"image_id": image, "category_id": kind} for image, kind in found],
        "categories": [{"id": kind, "name": name} for kind, name in enumerate(names)],
    }
    (tmp_path / "set.json").write_text(json.dumps(data))
    arguments = "eval", tmp_path / "set.json", "--model", tiny_siglip
    report = json.loads(run(*arguments, "--json")[1])
    groups = report["methods"]["adaptive"]["by_label_count"]
    assert {name: group["rows"] for name, group in groups.items()} == {"1-2": 2, "3-4": 1}
    assert (report["labels"], groups["3-4"]["map"]) == (3, 1)
    assert "one of the images" in run(*arguments, "--plot", tmp_path / "0.png")[2]


@pytest.mark.parametrize(
    ("row", "more", "message"),
    [
        ({"text": "a"}, [], "no column 'labels'"),
        ({"text": "a", "labels": None}, [], "No row has labels"),
        ({"text": "a", "labels": "cot"}, [], "The nearest is 'cat'"),
        ({"text": "a", "labels": "cat"}, ["--column", "text,labels"], "holds the answers"),
        ({"text": "a", "labels": "cat"}, ["--corrections", "rows.jsonl"], "is a correction"),
        ({"text": "a", "labels": "cat"}, ["--method", "static,statik"], "no method 'statik'"),
        ({"text": "a", "labels": "cat"}, ["--method", "static,tpt"], "does not tag texts"),
        ({"text": "a", "labels": "cat"}, ["--plot", "rows.jsonl"], "end its name in .png"),
        ({"text": "a", "labels": "cat"}, ["--plot", "absent/a.png"], "Cannot write"),
        ({"text": "a", "labels": "cat"}, ["--state", "absent"], "absent"),
        ({"text": "a", "labels": "cat"}, ["--images", "."], "--images is for"),
    ],
)
def test_a_mistake_stops_the_command_before_any_work(run, encoded, row, more, message):
    code, out, err = run("eval", save(Path("rows.jsonl"), [row]), "--labels", "cat,dog", *more)
    assert (code, out, encoded) == (2, "", [])
    assert message in err.splitlines()[-1]
    assert list(Path().iterdir()) == [Path("rows.jsonl")]


def test_the_output_is_that_of_tag(run, options, examples, tmp_path):
    for command in ("tag", "eval"):
        arguments = (command, examples / "tickets.csv", *options, "--scores")
        assert run(*arguments, "-o", f"{command}.csv")[0] == 0
    assert (tmp_path / "eval.csv").read_bytes() == (tmp_path / "tag.csv").read_bytes()


@pytest.mark.parametrize("more", [("--sample", "5"), ("--method", "static,adaptive")])
def test_an_output_needs_one_run_on_every_row(run, options, examples, tmp_path, more):
    status, _, said = run("eval", examples / "tickets.csv", *options, *more, "-o", "out.csv")
    assert status == 2 and "one run on a whole table" in said
    assert not (tmp_path / "out.csv").exists()
