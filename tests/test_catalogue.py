"""A library catalogue's work, and awkward label lists, on a real text model."""

import csv
import json

import pytest

from tagstream import Label, Tagger
from tagstream.cli import main

THESAURUS = """@prefix s: <http://www.w3.org/2004/02/skos/core#> . @prefix : <urn:x:> .
:astronomy s:prefLabel "astronomy"@en .
:planets s:prefLabel "planets"@en ; s:broader :astronomy .
:planet s:prefLabel "Mercury"@en ; s:broader :planets .
:metals s:prefLabel "toxic metals"@en .
:metal s:prefLabel "Mercury"@en ; s:broader :metals .
:bees s:prefLabel "beekeeping"@en .
:old s:prefLabel "apiculture"@en ; <http://www.w3.org/2002/07/owl#deprecated> true .
:opera s:prefLabel "opera"@en .
:tax s:prefLabel "taxation"@en .
"""
ABSTRACTS = [
    "The orbit and craters of Mercury, the planet nearest to the Sun.",
    "Mercury poisoning: a toxic heavy metal in fish and mining waste.",
    "A manual of apiculture: hives, queens, honey and the beekeeper's year.",
]


@pytest.fixture
def tag(tmp_path, text_model, capsys):
    def tag(texts, *arguments):
        (tmp_path / "records.txt").write_text("\n".join(texts), "utf-8")
        with pytest.raises(SystemExit, match="0"):
            main(
                ["tag", str(tmp_path / "records.txt"), "--model", text_model, *map(str, arguments)]
            )
        return list(map(json.loads, capsys.readouterr().out.splitlines()))

    return tag


def test_records_get_the_most_specific_current_concepts_with_their_uris(tag, tmp_path):
    (thesaurus := tmp_path / "subjects.ttl").write_text(THESAURUS)
    rows = tag(ABSTRACTS, "--labels", thesaurus)
    assert [row["tags"][0] for row in rows] == ["Mercury", "Mercury", "beekeeping"]
    assert [row["uris"][0] for row in rows] == ["urn:x:planet", "urn:x:metal", "urn:x:bees"]
    assert not {"planets", "astronomy"} & set(rows[0]["tags"])
    rows = tag(ABSTRACTS, "--labels", thesaurus, "--ancestors", "--max-tags", 1)
    assert rows[0]["tags"] == ["Mercury", "planets", "astronomy"]


def test_labels_that_look_alike_are_told_apart_and_output_whole(tag, tmp_path):
    labels = '11,11111,"Korea, South","Korea, North",machine learning,machine tools'
    texts = {
        "11": "The number 11",
        "11111": "The number 11111",
        "Korea, South": "Seoul is the capital of South Korea",
        "Korea, North": "Pyongyang is the capital of North Korea",
        "machine learning": "Training a neural network by learning from examples",
        "machine tools": "Lathes, drills and milling tools for the workshop",
    }
    tag(texts.values(), "--labels", labels, "--max-tags", 1, "-o", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["tags"] for row in csv.DictReader(file)] == list(texts)


def test_the_labels_in_another_order_give_the_same_scores(text_model):
    labels = ["planets", "poison", "bees", "opera"]
    first, second = (
        Tagger(order, model=text_model).tag(ABSTRACTS) for order in (labels, labels[::-1])
    )
    assert first == second


def test_one_label_can_be_answered_either_way(text_model):
    results = Tagger(["beekeeping"], model=text_model).tag(ABSTRACTS)
    assert [result.tags for result in results] == [[], [], ["beekeeping"]]


def test_a_synonym_finds_what_the_name_alone_would_not(text_model):
    labels = [Label("K-17", synonyms=["beekeeping", "apiculture"]), "planets", "poison", "farming"]
    assert Tagger(labels, model=text_model).tag(ABSTRACTS)[2].tags[:1] == ["K-17"]


def test_the_library_picks_a_language(tmp_path):
    path = tmp_path / "subjects.ttl"
    path.write_text(THESAURUS + ':bees s:prefLabel "Imkerei"@de .')
    assert "Imkerei" in Tagger(path, language="de").vocabulary.names
    assert "Imkerei" not in Tagger(path).vocabulary.names
