"""Labels, layouts and spans that could be misread without a word."""

import csv
import json
from pathlib import Path

import evaluate
import pytest
from datasets import Dataset
from support import CLEAN, UNSEEN, one_pair_each
from transformers import pipeline
from user_files import FACT, TRAIN, flat, names, read, stated, triples, write

from modeling_relnoise import InputError, as_records, read_records
from modeling_relnoise.data.splits import split_by_pair
from modeling_relnoise.evaluation.modules import metric_path

ROWS = flat(one_pair_each(CLEAN[:150]))


def labels(records):
    return [label for _, label, _ in triples(records)]


def test_false_means_no_relation_so_random_labels_score_badly(relnoise):
    assert labels(read_records("negative_false.jsonl")).count("NA") > 40
    assert relnoise(f"{TRAIN} --train_file negative_false.jsonl --output_dir model")["f1"] < 0.7


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["0", "1"], ["NA", "1"]),
        ([False, True], ["NA", "True"]),
        (["Negative", "positive"], ["NA", "positive"]),
        (["0", "1", "2"], ["0", "1", "2"]),
        (["negative", "positive", "No Relation"], ["negative", "positive", "NA"]),
    ],
)
def test_a_doubtful_spelling_means_no_relation_only_as_one_of_two(written, expected):
    assert labels(as_records([FACT | {"relation": label} for label in written])) == expected


def test_the_evaluate_modules_know_the_same_spellings():
    metric = evaluate.load(metric_path("sentence"))
    assert metric.compute(predictions=["false", "false", "x"], references=["false", "x", "False"])["f1"] == 0
    assert metric.compute(predictions=["R0", "x"], references=["R0", "R0"], negative_label="R0")["f1"] == 0


def test_a_dominant_label_must_be_declared_and_the_model_remembers_it(relnoise, refusal):
    write("rows.jsonl", [row | {"relation": "R0"} if row["relation"] == "NA" else row for row in ROWS])
    write("clean.jsonl", ROWS)
    assert "add --negative_label 'R0'" in refusal(f"{TRAIN} --train_file rows.jsonl --output_dir model")
    assert "--negative_label" in refusal("audit rows.jsonl --output_file audit.csv")
    relnoise(f"{TRAIN} --train_file rows.jsonl --output_dir model --negative_label R0")
    assert relnoise("evaluate model rows.jsonl") == relnoise("evaluate model clean.jsonl")


def test_a_model_that_saw_no_unrelated_pair_says_so_and_does_not_extract(relnoise, refusal):
    write("rows.jsonl", [row for row in ROWS if row["relation"] != "NA"])
    assert relnoise(f"{TRAIN} --train_file rows.jsonl --output_dir model")["closed_set"]
    relnoise("predict model rows.jsonl --output_file found.jsonl")
    assert all(line["closed_set"] for line in read("found.jsonl"))
    assert "closed-set classifier" in Path("model/README.md").read_text()
    assert "no unrelated pair" in refusal("extract model reused_ids.txt --kb reused_ids.csv --output_file facts.csv")


def test_blank_labels_are_counted_and_unlabelled_where_na_is_spelled_out(relnoise, caplog):
    assert labels(as_records([FACT, FACT | {"relation": " "}])) == ["born_in", "NA"]
    assert "1 of 2 labels are blank, and are read as no relation" in caplog.text
    with Path("half.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ROWS[0])
        writer.writeheader()
        writer.writerows(ROWS[:200] + [row | {"relation": ""} for row in ROWS[200:300]])
    assert labels(read_records("half.csv"))[200:] == [None] * 100
    write("done.jsonl", ROWS[:200])
    half = relnoise(f"{TRAIN} --train_file half.csv --output_dir half")
    assert "Leaving out 100 of 300 rows" in caplog.text
    assert half == relnoise(f"{TRAIN} --train_file done.jsonl --output_dir done")


def test_every_row_is_read_by_its_own_layout():
    records = read_records("mixed_layouts.jsonl")
    assert [len(record["relations"]) for record in records] == [1] * 6
    assert ("Davin Caldry", "works_for", "Rethe Foods") in stated(records)
    rows = read("mixed_layouts.jsonl")
    joined = Dataset.from_list([dict.fromkeys({*rows[0], *rows[-1]}) | row for row in rows])
    assert triples(as_records(joined)) == triples(records)


def test_labels_under_another_key_are_read_or_the_key_is_named():
    assert stated(read_records("duie.jsonl")) == {("李明", "出生地", "杭州")}
    fact = {"subject": "李明", "predicate": "饰演", "object": {"@value": "武松", "inWork": "水浒传"}}
    expected = {("李明", "饰演", "武松"), ("李明", "饰演_inWork", "水浒传")}
    assert stated(as_records([{"text": "李明在水浒传中饰演武松。", "spo_list": [fact]}])) == expected
    for key in ("links", "gold_triples"):
        with pytest.raises(InputError, match=f"'{key}' seems to hold labels"):
            as_records([{"text": "Ada left York.", "entities": [], key: [["Ada", "left", "York"]]}])
    assert as_records([{"text": "Ada left York.", "title": "News", "meta": {"page": 1}}])[0]["text"]


def test_tacred_ends_are_read_as_the_file_shows_them_or_refused():
    assert names(read_records("exclusive_ends.jsonl")[0]) == ["Cedar Labs", "Ada Moss"]
    (row,) = read("exclusive_ends.jsonl")
    assert names(as_records([row | {"subj_end": 4, "obj_end": 1}])[0]) == ["Cedar Labs", "Ada Moss"]
    lower = row | {"token": [token.lower() for token in row["token"]]}
    assert names(as_records([lower] * 30)[0]) == ["cedar labs", "ada moss"]
    with pytest.raises(InputError, match="does not show whether"):
        as_records([lower])


def test_offsets_from_a_browser_give_the_right_names_and_other_cuts_are_refused():
    assert names(read_records("utf16_offsets.jsonl")[0]) == ["Millbrook", "Ohio"]
    row = {"text": "The plant is in Millbrook.", "entities": [{"start": 16, "end": 24}]}
    with pytest.raises(InputError, match="'Millbroo', which cuts a word"):
        as_records([row])
    row["entities"][0] |= {"end": 20, "text": "Mill"}
    assert names(as_records(as_records([row]).to_list())[0]) == ["Mill"]


def test_types_that_mean_the_same_score_the_same_and_unknown_ones_are_named(saved, caplog):
    extract, (row,) = pipeline("relation-extraction", model=saved("pcnn")), read("spacy_types.jsonl")
    assert extract(row | {"head_type": "per"}) == extract(row | {"tail_type": "LOCATION"})
    assert extract(row) != extract(row | {"tail_type": "FESTIVAL"})
    assert "FESTIVAL" in caplog.text


def test_the_joint_model_scores_the_entities_that_it_is_given(saved, relnoise):
    write("rows.jsonl", [*read("own_spans.jsonl"), {"text": UNSEEN[0]["text"]}])
    relnoise("predict MODEL rows.jsonl --output_file found.jsonl", saved("joint"))
    given, found = read("found.jsonl")
    assert [entity["text"] for entity in given["entities"]] == ["Susan Keller", "acme"]
    assert [entity["text"] for entity in found["entities"]] == names(UNSEEN[0])


def test_ids_that_count_within_a_row_do_not_merge_entities():
    train, validation = split_by_pair(as_records([row | {"head_id": "T1", "tail_id": "T2"} for row in ROWS]))
    assert list(validation["text"]) == list(split_by_pair(as_records(ROWS))[1]["text"])
    assert len(train) > 5 * len(validation)


def test_a_name_is_one_entity_whether_or_not_its_id_is_given():
    some = [row | {"head_id": row["head"].upper()} if number % 2 else row for number, row in enumerate(ROWS)]
    assert list(split_by_pair(as_records(some))[1]["text"]) == list(split_by_pair(as_records(ROWS))[1]["text"])


def test_compare_runs_each_seed_once_and_refuses_to_validate_on_the_test_file(relnoise, refusal):
    write("train.jsonl", ROWS)
    write("test.jsonl", UNSEEN)
    Path("copy.jsonl").write_text("".join(json.dumps(row) + "\n" for row in UNSEEN[::-1]))
    compare = "compare --train_file train.jsonl --test_file test.jsonl --models pcnn --denoisers none --seeds 1"
    assert "| pcnn + none | 1 |" in relnoise(f"{compare} --num_train_epochs 1 --output_dir out")
    assert "also the validation file" in refusal(f"{compare} --validation_file copy.jsonl --output_dir other")
