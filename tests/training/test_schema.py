"""A relation's types and symmetry: in the labels that are made, in the model, and in its scores."""

import json

import numpy as np
import pytest
from transformers import pipeline

from modeling_relnoise import InputError, RelNoiseTrainer, RelNoiseTrainingArguments, as_records, build_model
from modeling_relnoise.data.alignment import label_documents
from modeling_relnoise.evaluation import metrics
from modeling_relnoise.evaluation.scoring import LabelledSet
from relnoise_cli import main

PEOPLE = [f"P{letter}{other}" for letter in "abcde" for other in "fghijk"]
COUPLES = list(zip(PEOPLE[::2], PEOPLE[1::2], strict=True))
TOWNS = {person: f"Town{number}" for number, person in enumerate(PEOPLE)}


def fact(head, relation, tail, tail_type):
    return {"head": head, "relation": relation, "tail": tail, "head_type": "PERSON", "tail_type": tail_type}


MARRIED = [fact(one, "married", other, "PERSON") for one, other in COUPLES]
BORN = [fact(person, "born_in", town, "TOWN") for person, town in TOWNS.items()]
TEXTS = [f"{one} married {other}." for one, other in COUPLES]
TEXTS += [f"{one} met {other}." for one, other in zip(PEOPLE, PEOPLE[3:], strict=False)]
TEXTS += [f"{person} was born in {town}, not Town0." for person, town in TOWNS.items()]


def labels(splits):
    rows = []
    for record in (record for split in splits.values() for record in split):
        ends = [(record["text"][each["start"] : each["end"]], each["type"]) for each in record["entities"]]
        rows += [(ends[each["head"]], each["label"], ends[each["tail"]]) for each in record["relations"]]
    return rows


def test_negatives_are_drawn_only_from_pairs_that_could_be_related():
    splits, coverage = label_documents(BORN, TEXTS, 100)
    assert {(head[1], tail[1]) for head, label, tail in labels(splits) if label == "NA"} == {("PERSON", "TOWN")}
    assert "kept as NA: 29 of 29" in str(coverage)


@pytest.mark.parametrize("declared", [True, False])
def test_a_symmetric_fact_labels_both_directions_and_counts_once(declared):
    reversed_too = [fact(other, "married", one, "PERSON") for one, other in COUPLES]
    table, wordings = (MARRIED, {"Married": {"symmetric": True}}) if declared else (MARRIED + reversed_too, {})
    splits, coverage = label_documents(table, TEXTS, wordings=wordings)
    married = {(head[0], tail[0]) for head, label, tail in labels(splits) if label == "married"}
    assert married == {*COUPLES, *(couple[::-1] for couple in COUPLES)}
    assert "Facts matched: 15 of 15" in str(coverage)


@pytest.mark.parametrize(("strangers", "kept"), [(0, 30), (9, 0)])
def test_neighbouring_sentences_are_labelled_only_where_they_often_hold_a_fact(strangers, kept):
    texts = TEXTS + [f"{person} sang. It was in {town}." for person, town in TOWNS.items()]
    texts += [f"{person} sang. It was in Town{number}." for person in PEOPLE[10:] for number in range(strangers)] * 3
    splits, coverage = label_documents(BORN, texts)
    assert coverage.drawn.related_across == kept
    assert build_model("pcnn", splits["train"])[0].config.across_sentences == bool(kept)


@pytest.fixture(scope="module")
def corpus():
    return label_documents(MARRIED + BORN, TEXTS, wordings={"married": {"symmetric": True}})[0]["train"]


@pytest.mark.parametrize("name", ["pcnn", "joint"])
def test_a_model_learns_them_and_keeps_to_them_whatever_its_weights(corpus, name, tmp_path):
    model, processor = build_model(name, corpus, problem_type="multi_label_classification")
    assert processor.templates == {
        "born_in": {"head_types": ["PERSON"], "tail_types": ["TOWN"]},
        "married": {"head_types": ["PERSON"], "tail_types": ["PERSON"], "symmetric": True},
    }
    model.save_pretrained(tmp_path)
    types = ["PERSON", "PERSON", "TOWN"]
    entities = [{"start": start, "end": start + 2, "type": kind} for start, kind in zip((0, 3, 6), types, strict=True)]
    found = pipeline("relation-extraction", model=tmp_path)("Al Bo Ur", entities=entities, threshold=1e-9)
    triples = sorted((each["head"]["text"], each["relation"], each["tail"]["text"]) for each in found["triples"])
    assert triples == [("Al", "born_in", "Ur"), ("Al", "married", "Bo"), ("Bo", "born_in", "Ur")]


def test_a_model_that_saw_no_impossible_pair_reads_the_direction_without_types(tmp_path):
    records = label_documents(BORN, TEXTS)[0]["train"]
    model, processor = build_model("pcnn", records)
    args = RelNoiseTrainingArguments(
        str(tmp_path), denoiser="none", max_steps=150, eval_strategy="no", save_strategy="no", disable_tqdm=True
    )
    RelNoiseTrainer(model, args, records, processor, records).train()
    extract = pipeline("relation-extraction", model=model)
    ways = [("Zed", "Hull"), ("Hull", "Zed")]
    forward, backward = (extract("Zed was born in Hull.", head=head, tail=tail)["scores"] for head, tail in ways)
    assert forward["born_in"] > 0.5 > backward["born_in"]


def test_a_catch_all_type_that_related_entities_bear_may_take_any_role():
    rows = [{"sentence": "Al left Ur.", **fact("Al", *each)} for each in [("a", "Ur", "TOWN"), ("b", "Ur", "Misc")]]
    assert build_model("pcnn", rows)[1].templates["a"]["tail_types"] == ["Misc", "TOWN"]


def test_declared_types_win_and_fine_tuning_never_narrows(corpus, tmp_path):
    model, processor = build_model("pcnn", corpus, templates={"Born in": {"tail_types": ["TOWN", "SHIP"]}})
    assert processor.templates["born_in"]["tail_types"] == ["TOWN", "SHIP"]
    model.save_pretrained(tmp_path)
    rows = [{"sentence": "Al left Ur.", **fact("Al", label, "Ur", "FARM")} for label in ("born_in", "NA")]
    assert build_model(tmp_path, rows)[1].templates["born_in"]["tail_types"] == ["FARM", "SHIP", "TOWN"]


def test_a_symmetric_fact_is_scored_once_whichever_way_it_is_labelled_or_found(corpus):
    model, processor = build_model("pcnn", corpus)
    entities = [{"start": 0, "end": 2, "type": "PERSON"}, {"start": 7, "end": 9, "type": "PERSON"}]
    relations = [{"head": 1, "tail": 0, "label": "married"}]
    rows = [
        {"text": text, "entities": entities, "relations": relations} for text in ("Al wed Bo", "Bo wed Al", "Cy wed Di")
    ]
    logits = np.tile(np.float32([9, -9, -9]), (6, 1))
    logits[0] = -9, -9, 9
    figures = LabelledSet(as_records(rows), processor).evaluate(model.predictor(), 0.5, logits).metrics
    assert (figures["precision"], figures["recall"], figures["baseline_f1"]) == (1, 1 / 3, 1)
    assert figures["bag_micro_f1"] == 2 / 3


def test_the_baseline_guesses_the_commonest_possible_relation():
    possible = np.array([[1, 1, 1], [1, 1, 1], [1, 1, 1], [1, 1, 0], [1, 0, 0]], bool)
    gold = np.eye(3, dtype=bool)[[2, 2, 1, 0, 0]]
    assert metrics.baseline_f1(possible, gold) == 2 * 2 / (4 + 3)


def test_a_precise_threshold_is_the_lowest_that_holds_and_parts_no_tie():
    scores, gold = np.array([0.9, 0.8, 0.6, 0.6, 0.3]), np.array([0, 1, 1, 0, 0], bool)
    assert metrics.precise_threshold(scores, gold, 0.5) == 0.3
    with pytest.raises(InputError, match=r"the most is 0\.50"):
        metrics.precise_threshold(scores, gold, 0.6)


def test_training_meets_a_precision_target_and_only_on_trusted_labels(corpus, tmp_path, capsys):
    args = RelNoiseTrainingArguments(str(tmp_path / "out"), target_precision=0.5)
    with pytest.raises(InputError, match="human"):
        RelNoiseTrainer(build_model("pcnn", corpus)[0], args, corpus)
    corpus.to_parquet(tmp_path / "rows.parquet")
    files = ["--train_file", f"{tmp_path}/rows.parquet", "--validation_file", f"{tmp_path}/rows.parquet"]
    main(
        [
            "train",
            "--model",
            "pcnn",
            *files,
            "--output_dir",
            f"{tmp_path}/m",
            "--denoiser",
            "none",
            "--target_precision",
            "0.6",
        ]
    )
    figures = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert 0.6 <= figures["precision"] < 0.7 and figures["recall"] == 1


def test_declared_types_that_no_row_has_are_refused():
    records = label_documents(BORN, TEXTS)[0]["train"]
    with pytest.raises(InputError, match="rule out all its rows, which have PERSON to TOWN"):
        build_model("pcnn", records, word_vectors="none", templates={"born_in": {"head_types": ["Human"]}})


def test_templates_of_a_relation_that_the_table_lacks_are_named(caplog):
    label_documents(MARRIED, TEXTS, wordings={"spouse": {"symmetric": True}})
    assert "templates for spouse, which no fact has" in caplog.text
