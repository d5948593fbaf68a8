"""A user's sources, and an entailment model that cannot read the data or cannot afford all of it."""

import csv
import json
import re

import numpy as np
import pytest
from readers import TEMPLATES
from sklearn.metrics import roc_auc_score
from support import labels_of, one_pair_each, pair

from modeling_relnoise import InputError, Source, audit
from modeling_relnoise.data.invented import invented_records
from relnoise_cli import main

NOISY, TRUE = map(one_pair_each, invented_records(600))
GIVEN, TRUTH = labels_of(NOISY), labels_of(TRUE)
STATED = GIVEN != "NA"


def auroc(rows):
    return roc_auc_score((GIVEN != TRUTH)[STATED], np.array([float(row["noise_score"]) for row in rows])[STATED])


def small_talk(text, head, tail):
    return "NA" if re.search("criticised|report on|surprised|comment on|mentioned|gift|dispute", text) else None


def test_a_rule_is_heard_and_named_in_the_reason():
    rows = list(audit(NOISY, sources=[small_talk]))
    doubted = [row for row in rows if row["relation"] != "NA" and small_talk(row["text"], None, None)]
    assert all(row["reason"].startswith("Doubted by the rule small_talk") for row in doubted)
    assert doubted and all(row["scores"]["small_talk"] < 0.1 for row in doubted)


@pytest.fixture
def sheet(tmp_path):
    """With another system's labels: right ones on most rows, and none on the others."""
    with (path := tmp_path / "data.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["sentence", "head", "tail", "relation", "old_model"])
        for index, row in enumerate(NOISY):
            names = [row["text"][each["start"] : each["end"]] for each in row["entities"]]
            writer.writerow([row["text"], *names, GIVEN[index], TRUTH[index].upper() if index % 10 else ""])
    return str(path)


def test_a_column_of_another_systems_labels_improves_the_audit(sheet, tmp_path):
    scores = []
    for flags in ([], ["--sources", "column:old_model"]):
        main(["audit", sheet, "--output_file", str(output := tmp_path / "audit.jsonl"), *flags])
        scores.append(auroc(map(json.loads, output.read_bytes().splitlines())))
    assert scores[0] < scores[1] > 0.98


def test_training_hears_a_users_sources_too(sheet, tmp_path, caplog):
    flags = ["--sources", "column:old_model", f"{__name__}:small_talk", "--num_train_epochs", "1"]
    main(["train", "--model", "pcnn", "--train_file", sheet, "--output_dir", str(tmp_path / "model"), *flags])
    assert "the column old_model: weight" in caplog.text
    assert "the rule small_talk: weight" in caplog.text


class Fixed(Source):
    name = "fixed"

    def __init__(self, votes):
        self.votes = votes

    def vote(self, corpus):
        return self.votes


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("column:absent", "absent"),
        ("nowhere:rule", "cannot import the source nowhere:rule"),
        (lambda text, head, tail: "bron_in", "'bron_in', which is no label"),
        (Fixed(np.zeros(3)), "gave .3,. votes"),
        (3, "must be a function or a Source"),
    ],
)
def test_a_faulty_source_is_named(source, message):
    with pytest.raises(InputError, match=message):
        audit(NOISY[:200], sources=[source])


def relabelled(names):
    return [
        row | {"relations": [row["relations"][0] | {"label": names.get(label, label)}]}
        for row, label in zip(NOISY, GIVEN, strict=True)
    ]


def test_labels_that_are_codes_cost_no_claim_and_no_download(reader, caplog, offline):
    codes = {name: f"R{number}" for number, name in enumerate(TEMPLATES)}
    with caplog.at_level("INFO"):
        rows = list(audit(relabelled(codes), entailment_model="nobody/nothing"))
    assert "the entailment model: no say, as labels such as 'R0' do not say what they mean" in caplog.text
    assert [row["noise_score"] for row in rows] == pytest.approx(
        [row["noise_score"] for row in audit(relabelled(codes))]
    )


def test_text_in_another_script_costs_no_claim(tiny_nli, reader, caplog):
    verbs = {"出生地": "出生于", "居住地": "一直住在"}
    rows = [pair(f"李{n}{verb}杭州", f"李{n}", "杭州", label) for n in range(40) for label, verb in verbs.items()]
    with caplog.at_level("INFO"):
        found = list(audit(rows, entailment_model=tiny_nli))
    assert "no say, as it cannot read Chinese text" in caplog.text
    assert (reader.asked, list(found[0]["scores"])) == ([], ["fold_models"])


def test_a_model_that_reads_at_random_is_found_out_on_a_sample(tiny_nli, reader, caplog):
    meaningless = {name: f"{{head}} does thing {number} to {{tail}}." for number, name in enumerate(TEMPLATES)}
    with caplog.at_level("INFO"):
        rows = list(audit(NOISY, entailment_model=tiny_nli, templates=meaningless))
    assert "no say, as it scores a sample of the labels no higher" in caplog.text
    assert len(reader.asked) <= 3 * 48 * len(TEMPLATES)
    assert "entailment" not in rows[0]["scores"]


def test_past_the_budget_a_quick_model_carries_the_teachers_opinion(tiny_nli, reader, caplog):
    with caplog.at_level("INFO"):
        rows = list(audit(NOISY, entailment_model=tiny_nli, templates=TEMPLATES, max_claims=400))
    assert len(reader.asked) <= 400 * 1.1
    assert "a quick model carries its opinion" in caplog.text
    read = " ".join(premise for premise, _ in reader.asked)
    unread = [index for index in np.flatnonzero(STATED) if rows[index]["text"][:-1] not in read]
    carried = [-rows[index]["scores"]["entailment"] for index in unread]
    assert roc_auc_score((GIVEN != TRUTH)[unread], carried) > 0.8
