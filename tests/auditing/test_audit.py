"""Audits of invented data whose wrong labels are known, and the round trip through a person's verdicts."""

import csv
import json
import re

import numpy as np
import pytest
from readers import TEMPLATES
from sklearn.metrics import roc_auc_score
from support import labels_of, one_pair_each

from modeling_relnoise import InputError, audit
from modeling_relnoise.data.invented import invented_records
from modeling_relnoise.data.writing import write_jsonl
from relnoise_cli import main

NOISY, TRUE = map(one_pair_each, invented_records(700))
GIVEN, TRUTH = labels_of(NOISY), labels_of(TRUE)
KEYS = ("noise_score", "suggested")
QUICK = ["--model", "pcnn", "--num_train_epochs", "2", "--disable_tqdm", "true"]


def read_sheet(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_sheet(rows, path):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(rows)


def test_wrong_labels_get_the_highest_scores_without_any_download():
    rows = list(audit(NOISY))
    assert [(row["text"], row["relation"]) for row in rows] == [
        (r["text"], g) for r, g in zip(NOISY, GIVEN, strict=True)
    ]
    noise, suggested = (np.array([row[key] for row in rows]) for key in ("noise_score", "suggested"))
    assert roc_auc_score((GIVEN != TRUTH)[GIVEN != "NA"], noise[GIVEN != "NA"]) > 0.85
    assert (suggested == GIVEN)[GIVEN == TRUTH].all()
    assert all(row["reason"] and row["text"][slice(*row["h"]["pos"])] == row["h"]["name"] for row in rows)


def test_the_entailment_model_finds_wrong_missed_and_mistaken_labels(tiny_nli, reader, caplog):
    rows = json.loads(json.dumps(NOISY))
    hidden = np.flatnonzero((GIVEN == TRUTH) & (GIVEN != "NA"))[::10]
    for index in hidden:
        rows[index]["relations"][0]["label"] = "NA"
    with caplog.at_level("INFO"):
        found = list(audit(rows, entailment_model=tiny_nli, templates=TEMPLATES))
    given, (noise, suggested) = labels_of(rows), (np.array([row[key] for row in found]) for key in KEYS)
    wrong, stated = given != TRUTH, given != "NA"
    assert roc_auc_score(wrong[stated], noise[stated]) > 0.99
    assert roc_auc_score(wrong[~stated], noise[~stated]) > 0.95
    for kind in (stated & (TRUTH == "NA"), ~stated & wrong, stated & wrong & (TRUTH != "NA")):
        assert (suggested == TRUTH)[kind].mean() > 0.2
    assert (suggested == TRUTH)[suggested != given].mean() > 0.95
    assert int(re.search(r"About (\d+)%", caplog.text)[1]) == pytest.approx(100 * wrong[stated].mean(), abs=5)
    worst = found[np.argmax(noise * stated)]
    assert worst["reason"].startswith("Doubted by the entailment model")
    assert worst["scores"]["entailment"] < 0.1


def test_more_data_is_learned_from_but_neither_audited_nor_read_in_full(tiny_nli, reader):
    settings = {"entailment_model": tiny_nli, "templates": TEMPLATES}
    assert len(list(audit(NOISY[:30], NOISY[30:], **settings))) == 30
    sparing = len(reader.asked)
    audit(NOISY, **settings)
    assert sparing < len(reader.asked) / 2


def test_data_with_no_class_for_no_relation_gets_only_its_own_labels_suggested(tiny_nli, reader):
    kept = np.flatnonzero((GIVEN != "NA") & (TRUTH != "NA"))
    found = audit([NOISY[index] for index in kept], entailment_model=tiny_nli, templates=TEMPLATES)
    suggested = np.array([row["suggested"] for row in found])
    assert "NA" not in suggested
    assert (suggested == TRUTH[kept]).mean() > 0.98 > (GIVEN == TRUTH)[kept].mean() + 0.02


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
    reviewed = {(row["text"], row["suggested"]) for row in done if "verdict" in row}
    assert reviewed == {(stated[0]["text"], stated[0]["relation"]), (stated[-1]["text"], "NA")}


def test_a_second_audit_builds_on_the_first_and_training_takes_the_verdicts_of_both(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    first, second = tmp_path / "first.csv", tmp_path / "second.csv"
    write_jsonl(NOISY[:100], "data.jsonl")
    main(["audit", "data.jsonl", "--output_file", "first.csv"])
    worst = next(row for row in read_sheet(first) if row["relation"] != "NA")
    write_sheet([worst | {"verdict": "wrong"}], first)

    main(["audit", "data.jsonl", "--reviews", "first.csv", "--output_file", "second.csv"])
    settled = read_sheet(second)[0]
    assert (settled["id"], settled["relation"], settled["suggested"]) == (worst["id"], worst["relation"], "NA")
    assert (float(settled["noise_score"]), settled["reason"], settled["verdict"]) == (1, "A person's verdict.", "wrong")
    write_sheet([settled | {"verdict": "founded"}], second)

    flags = ["--train_file", "data.jsonl", "--reviews", "first.csv", "--reviews", "second.csv", "--denoiser", "none"]
    main(["train", *QUICK, *flags, "--validation_file", "data.jsonl", "--audit_file", "a.csv", "--output_dir", "a"])
    (done,) = (row for row in read_sheet(tmp_path / "a.csv") if row["verdict"])
    assert (done["text"], done["suggested"]) == (worst["text"], "founded")

    main(["train", *QUICK, *flags, "--audit_file", "b.csv", "--output_dir", "b"])
    assert f"b.csv leaves out the {100 - len(read_sheet(tmp_path / 'b.csv'))} records" in caplog.text


def test_a_row_that_the_papers_dcre_has_no_use_for_is_not_called_noise(tmp_path):
    write_jsonl(NOISY, tmp_path / "data.jsonl")
    flags = ["--model", "pcnn", "--preset", "paper", "--num_train_epochs", "2", "--train_file", tmp_path / "data.jsonl"]
    main(list(map(str, ["train", *flags, "--audit_file", tmp_path / "a.csv", "--output_dir", tmp_path / "model"])))
    unused = [row for row in read_sheet(tmp_path / "a.csv") if row["reason"].startswith("not needed")]
    assert {float(row["noise_score"]) for row in unused} == {0}


def test_rows_that_all_have_one_label_are_refused_rather_than_all_called_right():
    with pytest.raises(InputError, match="no source can tell"):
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
