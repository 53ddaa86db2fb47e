import json
import random
import time

import numpy as np
import pytest
from stand_in_server import completion, failure, offered, texts, token

from tagstream import Tagger
from tagstream.errors import TagstreamError
from tagstream.methods.protocol import Snapshot
from tagstream.methods.scotta.method import ScottaSettings

TOPICS = ("billing", "login", "shipping", "login and billing", "nothing")
STREAM = [f"ticket {n} on {TOPICS[n * n % 7 % 5]}" for n in range(30)]


def remembered(method):
    return [member.example.text for member in method.bank.members.values()]


def answer_with_confidence(prompt, body):
    """The text is the confidence."""
    sure = float(texts(prompt)[-1])
    return completion("login", [token("login", sure, billing=1 - sure)])


def test_confident_answers_become_examples(create, batch, server):
    method = create("scotta", in_flight=1, tau=0.7)
    server.reply = answer_with_confidence
    scores = method.step(batch(method, ["0.6", "0.9", "0.2"])).scores
    assert [texts(prompt) for prompt in server.prompts] == [["0.6"], ["0.9"], ["0.9", "0.2"]]
    np.testing.assert_allclose(scores[:, 1], [0.8, 0.95, 0.6], atol=1e-6)
    np.testing.assert_allclose(scores[:, 0], 0.499 * np.array([0.4, 0.1, 0.8]), atol=1e-6)


def test_holding_off_keeps_a_poor_first_answer_from_being_copied(create, batch, server):
    method = create("scotta", in_flight=1, hold_off=4)
    server.reply = answer_with_confidence
    method.step(batch(method, ["0.2", "0.9", "0.5", "0.6", "0.7"]))
    assert [texts(prompt)[:-1] for prompt in server.prompts] == [[], [], [], [], ["0.9"]]


def test_a_label_that_the_encoder_doubts_is_output_but_not_remembered(
    create, batch, server, text_model
):
    method = create("scotta", model=text_model, in_flight=1, second_opinion=True)
    tokens = [token("login", 0.9, billing=0.1), token(","), token("billing", 0.9, shipping=0.1)]
    server.fail_with(completion("login,billing", tokens))
    scores = method.step(batch(method, ["I cannot sign in with my password"])).scores
    assert (scores[0] >= 0.5).tolist() == [True, True, False]
    (member,) = method.bank.members.values()
    assert (member.example.columns, member.confidence) == ((1,), pytest.approx(0.45))


def test_a_single_label_passes_the_second_opinion(create, batch):
    method = create("scotta", ["login"], in_flight=1, second_opinion=True)
    method.step(batch(method, ["my login"]))
    assert remembered(method) == ["my login"]


def test_the_running_percentile_admits_its_share(create, batch, server):
    method = create("scotta", keep=0.25, k=0, capacity=100)
    server.reply = answer_with_confidence
    method.step(batch(method, map(str, np.random.default_rng(0).uniform(0.01, 0.99, 96))))
    assert 18 <= len(remembered(method)) <= 32
    assert min(map(float, remembered(method)[5:])) > 0.6


def test_empty_failed_and_unmeasured_answers_are_not_remembered(create, batch, server):
    method = create("scotta", in_flight=1, tau=0)
    server.fail_with(None, failure(400, code="content_filter"), completion("Labels: login"))
    prediction = method.step(batch(method, ["nothing", "billing one", "two", "billing three"]))
    assert list(prediction.errors) == [1]
    assert (prediction.scores >= 0.5).sum(1).tolist() == [0, 0, 1, 1]
    assert remembered(method) == ["billing three"]


@pytest.mark.parametrize("in_flight", [1, 4])
def test_results_depend_on_neither_timing_nor_batches_nor_a_reload(
    create, batch, server, in_flight
):
    settings = {"in_flight": in_flight, "capacity": 3, "k": 2, "keep": 0.6, "reservoir": 5}
    settings |= {"hold_off": 9}
    server.reply = lambda *_: time.sleep(random.random() / 200)
    whole = create("scotta", **settings)
    expected, scores, snapshot = whole.step(batch(whole, STREAM)).scores, [], Snapshot()
    assert max(len(texts(prompt)) for prompt in server.prompts) == 3
    server.models = [{"id": "not cached"}]
    for start in range(0, len(STREAM), 7):
        part = create("scotta", **settings)
        part.restore(Snapshot(json.loads(json.dumps(snapshot.values)), snapshot.arrays))
        scores.append(part.step(batch(part, STREAM[start : start + 7])).scores)
        snapshot = part.snapshot()
    np.testing.assert_array_equal(np.concatenate(scores), expected)
    assert snapshot.values == whole.snapshot().values


def test_a_prediction_changes_nothing_and_does_not_copy_itself(create, batch, server):
    method = create("scotta", in_flight=1, tau=0)
    method.learn(batch(method, STREAM[:4]))
    before, version = method.snapshot().values, method.version
    method.predict(batch(method, STREAM[:1]))
    assert texts(server.prompts[-1]).count(STREAM[0]) == 1 < len(texts(server.prompts[-1]))
    assert (method.snapshot().values, method.version) == (before, version)


def test_forgetting_drops_texts_from_the_bank_and_from_the_waiting(create, batch):
    method = create("scotta", in_flight=2, tau=0)
    items = batch(method, ["Quill billing", "other login", "Quill login"])
    method.step(items)
    assert json.dumps(method.snapshot().values).count("Quill") == 2
    method.forget({items[0].item.key, items[2].item.key})
    assert "Quill" not in json.dumps(method.snapshot().values)
    assert remembered(method) == ["other login"]


def test_examples_follow_an_edit_of_the_labels(create, batch):
    old, new = create("scotta", in_flight=1, tau=0), create("scotta", ["a", "b", "login"])
    old.step(batch(old, ["billing", "billing login"]))
    new.restore(old.snapshot())
    assert [(m.example.text, m.example.columns) for m in new.bank.members.values()] == [
        ("billing login", (2,))
    ]


def test_the_shortlist_holds_the_nearest_labels_and_the_examples(create, batch, server, text_model):
    labels = ["football", "tennis", "rugby", "piano", "violin", "flute", "soup", "bread"]
    method = create("scotta", labels, text_model, in_flight=1, tau=0, shortlist=3)
    scores = method.step(batch(method, ["a bowl of soup", "a sonata for violin and piano"])).scores
    assert offered(server.prompts[0])[0] == "soup"
    assert set(offered(server.prompts[1])) == {"violin", "piano", "soup"}
    assert [method.vocabulary.names[c] for c in np.flatnonzero(scores[1] >= 0.5)] == [
        "piano",
        "violin",
    ]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [(27, (64, 4, 0.3, 0.35)), (103, (256, 6, 0.3, 0.4)), (12_892, (1024, 8, 0.15, 0.5))],
)
def test_defaults_follow_table_5(labels, expected):
    s = ScottaSettings().for_labels(labels)
    assert (s.capacity, s.k, s.keep, s.coverage) == pytest.approx(expected)


def test_other_weights_keep_their_ratio():
    s = ScottaSettings(coverage=0.87).for_labels(27)
    assert (s.coverage, s.diversity, s.quality) == pytest.approx((0.87, 0.07, 0.06))


@pytest.mark.parametrize(
    "setting", [{"k": "-1"}, {"keep": "30"}, {"capacity": "0"}, {"alpha": "nan"}, {"memory": "lru"}]
)
def test_a_bad_setting_is_named(create, setting):
    with pytest.raises(TagstreamError, match=f"setting {next(iter(setting))} is"):
        create("scotta", **setting)


def test_a_state_of_llm_survives_a_list_that_outgrows_the_prompt(server, text_model, tmp_path):
    options = {"method": "llm", "llm_url": server.url, "model": text_model}
    options |= {"state": tmp_path / "state", "settings": {"shortlist": 2}}
    with Tagger(["piano", "soup"], **options) as tagger:
        tagger.correct(["a sonata"], [["piano"]])
        assert tagger.tag(["hot soup"])[0].tags == ["soup"]
    with Tagger(["piano", "rugby", "soup", "tennis"], **options) as tagger:
        results = tagger.tag(["a sonata", "hot soup"])
    assert [result.tags for result in results] == [["piano"], ["soup"]]
    assert offered(server.prompts[-1])[0] == "soup" and len(offered(server.prompts[-1])) == 2
