"""Audits of invented data whose wrong labels are known, and the round trip through a person's verdicts."""

import csv
import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from support import one_pair_each, pair, small_model

from modeling_relnoise import InputError, audit
from modeling_relnoise.auditing.scores import support
from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.data.invented import invented_records
from modeling_relnoise.data.writing import write_jsonl
from modeling_relnoise.denoising import crossfit
from modeling_relnoise.models.columns import Columns
from relnoise_cli import main

NOISY, TRUE = map(one_pair_each, invented_records(700))
GIVEN, TRUTH = (np.array([row["relations"][0]["label"] for row in rows]) for rows in (NOISY, TRUE))
QUICK = ["--model", "pcnn", "--num_train_epochs", "2", "--disable_tqdm", "true"]


def read_sheet(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_sheet(rows, path):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(rows)


def test_wrong_labels_get_the_highest_scores_and_better_suggestions():
    rows = list(audit(NOISY))
    assert [(row["text"], row["relation"]) for row in rows] == [
        (r["text"], g) for r, g in zip(NOISY, GIVEN, strict=True)
    ]
    noise, suggested = (np.array([row[key] for row in rows]) for key in ("noise_score", "suggested"))
    assert roc_auc_score((GIVEN != TRUTH)[GIVEN != "NA"], noise[GIVEN != "NA"]) > 0.85
    assert (suggested != TRUTH).sum() < (GIVEN != TRUTH).sum()
    assert all(row["reason"] and row["text"][slice(*row["h"]["pos"])] == row["h"]["name"] for row in rows)


def test_more_data_is_learned_from_but_not_audited_or_sent_to_the_entailment_model(monkeypatch):
    asked = []

    class Contrary:
        def __init__(self, *args, **kwargs):
            pass

        def score(self, claims):
            asked.extend(claims)
            return np.full(len(claims), 1e-6)

    monkeypatch.setattr(crossfit, "Entailment", Contrary)
    audited = [NOISY[index] for index in np.flatnonzero((GIVEN == TRUTH) & (GIVEN != "NA"))[:3]]
    rows = list(audit(audited, NOISY[:400], entailment_model="any"))
    assert [(claim.text, claim.relation) for claim in asked] == [(row["text"], row["relation"]) for row in rows]
    assert len(rows) == 3
    assert all(row["noise_score"] > 0.99 and row["suggested"] != row["relation"] for row in rows)
    assert "entailment model gives the label 0%" in rows[0]["reason"]


def test_support_joins_the_sentence_its_bag_and_the_entailment_model():
    records = [pair(f"Ada {verb} Leeds", "Ada", "Leeds", "born") for verb in ("left", "saw")]
    corpus = Corpus.read(Columns.of(records), small_model("pcnn", records)[1])
    beliefs, entailed = np.array([[0, 0.81], [0, 0.01]]), np.array([[np.nan, np.nan], [np.nan, 0.5]])
    # The bag's geometric mean is 0.09.
    expected = [(0.81 * 0.09) ** 0.5, (0.01 * 0.09) ** 0.2 * 0.5**0.6]
    np.testing.assert_allclose(support(corpus, crossfit.Judgement(beliefs, None, entailed, None))[:, 1], expected, 1e-5)


def test_verdicts_come_back_from_the_sheet_and_no_denoiser_overrides_them(tmp_path):
    data, sheet, trail = (tmp_path / name for name in ("data.jsonl", "audit.csv", "trail.jsonl"))
    write_jsonl(NOISY[:600], data)
    main(["audit", str(data), "--output_file", str(sheet)])
    rows = read_sheet(sheet)
    stated = [row for row in rows if row["relation"] != "NA"]
    # Against the judges: their worst label is confirmed, and their best rejected.
    stated[0]["verdict"], stated[-1]["verdict"] = "Correct", "wrong"
    write_sheet(rows, sheet)

    files = ["--train_file", data, "--validation_file", data, "--reviews", sheet, "--audit_file", trail]
    main(["train", *QUICK, *map(str, files), "--output_dir", str(tmp_path / "model")])
    done = [json.loads(line) for line in trail.read_bytes().splitlines()]
    assert len(done) == 600
    reviewed = {(row["text"], row["suggested"]) for row in done if row["reason"] == "a person's verdict"}
    assert reviewed == {(stated[0]["text"], stated[0]["relation"]), (stated[-1]["text"], "NA")}


def test_a_second_audit_builds_on_the_first_and_training_takes_the_verdicts_of_both(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    first, second = tmp_path / "first.csv", tmp_path / "second.csv"
    write_jsonl(NOISY[:100], "data.jsonl")
    main(["audit", "data.jsonl", "--output_file", "first.csv"])
    worst = next(row for row in read_sheet(first) if row["relation"] != "NA")
    write_sheet([worst | {"verdict": "wrong"}], first)

    main(["audit", "data.jsonl", "--reviews", "first.csv", "--output_file", "second.csv"])
    settled = read_sheet(second)[-1]
    assert (settled["text"], settled["relation"], settled["suggested"]) == (worst["text"], "NA", "NA")
    assert (float(settled["noise_score"]), settled["reason"]) == (0, "A person's verdict.")
    write_sheet([settled | {"verdict": "founded"}], second)

    flags = ["--train_file", "data.jsonl", "--reviews", "first.csv", "--reviews", "second.csv", "--denoiser", "none"]
    main(["train", *QUICK, *flags, "--validation_file", "data.jsonl", "--audit_file", "a.csv", "--output_dir", "a"])
    (done,) = (row for row in read_sheet(tmp_path / "a.csv") if row["reason"] == "a person's verdict")
    assert (done["text"], done["relation"]) == (worst["text"], "founded")

    main(["train", *QUICK, *flags, "--audit_file", "b.csv", "--output_dir", "b"])
    assert f"b.csv leaves out the {100 - len(read_sheet(tmp_path / 'b.csv'))} records" in caplog.text


def test_rows_that_all_have_one_label_are_refused_rather_than_all_called_right():
    with pytest.raises(InputError, match="every row has the same label"):
        audit([NOISY[index] for index in np.flatnonzero(GIVEN == "born_in")])


def test_an_audit_never_overwrites_its_input(tmp_path):
    write_jsonl(NOISY[:5], data := tmp_path / "data.jsonl")
    with pytest.raises(SystemExit, match="is an input"):
        main(["audit", str(data), "--output_file", str(data)])


def test_arnor_writes_its_patterns_for_people_to_read(tmp_path):
    write_jsonl(NOISY, data := tmp_path / "data.jsonl")
    flags = [*QUICK, "--model", "bilstm", "--denoiser", "arnor", "--train_file", str(data)]
    main(["train", *flags, "--output_dir", str(tmp_path / "model")])
    patterns = json.loads((tmp_path / "model" / "patterns.json").read_bytes())
    assert any("born" in pattern for pattern in patterns["born_in"])
