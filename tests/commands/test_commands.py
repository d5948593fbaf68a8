import json
import logging
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import CLEAN, UNSEEN, one_pair_each

from modeling_relnoise import RelNoiseTrainer
from modeling_relnoise.commands import predict
from modeling_relnoise.hub.loading import load_model
from relnoise_cli import main

pytestmark = pytest.mark.usefixtures("offline")

TRAIN = ["train", "--model", "pcnn", "--denoiser", "none", "--train_file", "train.jsonl", "--output_dir", "out"]
GOOD_ROW = {"text": "Ada of Leeds", "h": {"pos": [0, 3]}, "t": {"pos": [7, 12]}, "relation": "born_in"}


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return name


def read(name):
    return [json.loads(line) for line in Path(name).read_text(encoding="utf-8").splitlines()]


def relnoise(*words):
    main([str(word) for word in words])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("train.jsonl", CLEAN[:200])
    write("test.jsonl", UNSEEN)


@pytest.fixture
def refusal(monkeypatch, capsys):
    """Runs a command that has to stop before any training or output, and gives its one line."""

    def run(*words):
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as stop:
            patch.setattr(RelNoiseTrainer, "train", lambda *_, **__: pytest.fail("training started"))
            relnoise(*words)
        (line,) = stop.value.code.splitlines()
        assert line.startswith(f"relnoise {words[0]}: ")
        assert capsys.readouterr().out == ""
        return line

    return run


def test_train_saves_the_model_that_it_reports_on(capsys):
    flags = ["--num_train_epochs", 4, "--learning_rate", 0.02, "--per_device_train_batch_size", 16]
    settings = '{"filters": 24, "dropout": 0, "context_tokens": 3}'
    relnoise(*TRAIN, "--validation_file", "test.jsonl", "--model_settings", settings, *flags)
    reported = json.loads(capsys.readouterr().out)
    relnoise("evaluate", "out", "test.jsonl")
    assert json.loads(capsys.readouterr().out)["f1"] == reported["f1"] > 0.6
    loaded = load_model("out").predictor()
    assert (loaded.config.filters, loaded.processor.context_tokens) == (24, 3)


def test_train_continues_a_saved_model(saved):
    relnoise(*TRAIN, "--model", saved("bilstm"), "--num_train_epochs", 1)
    assert load_model("out").predictor().config.model_type == "relnoise-bilstm"


def test_predict_writes_a_line_for_each_unlabelled_row_in_order(saved, monkeypatch):
    monkeypatch.setattr(predict, "RECORDS_AT_ONCE", 3)
    born = '"Adela Alvorn, who was born in Arnwick, gave a speech.",Adela Alvorn,Arnwick,PERSON,LOCATION'
    works = "Elin Esmark works for Veldt Labs.,Elin Esmark,Veldt Labs,PERSON,ORGANIZATION"
    idle = "Elin Esmark criticised Arnwick.,Elin Esmark,Arnwick,PERSON,LOCATION"
    Path("rows.csv").write_text("\n".join(["sentence,head,tail,head_type,tail_type", born, works, born, idle]))
    relnoise("predict", saved("pcnn"), "rows.csv", "--output_file", "found/rows.jsonl")
    found = read("found/rows.jsonl")
    assert [each["relations"] for each in found] == [["born_in"], ["works_for"], ["born_in"], []]
    assert [max(each["scores"], key=each["scores"].get) for each in found] == ["born_in", "works_for", "born_in", "NA"]


def test_predict_finds_triples_in_bare_text_and_writes_readable_utf8(saved):
    texts = ["Elin Esmärk works for Veldt Labs.", "Adela Alvorn was born in Arnwick."]
    relnoise("predict", saved("joint"), write("texts.jsonl", [{"text": t} for t in texts]), "--output_file", "o.jsonl")
    assert "Esmärk" in Path("o.jsonl").read_text(encoding="utf-8")
    best = read("o.jsonl")[1]["triples"][0]
    assert best["head"] == {"text": "Adela Alvorn", "start": 0, "end": 12, "type": "PERSON"}
    assert (best["relation"], best["tail"]["text"]) == ("born_in", "Arnwick")


def test_evaluate_agrees_with_counting_the_predictions(saved, capsys):
    rows = one_pair_each(list({record["text"]: record for record in UNSEEN}.values()))
    relnoise("predict", saved("bilstm"), write("rows.jsonl", rows), "--output_file", "found.jsonl")
    relnoise("evaluate", saved("bilstm"), "rows.jsonl")
    said = {(row, name) for row, each in enumerate(read("found.jsonl")) for name in each["relations"]}
    true = {(row, label) for row, each in enumerate(rows) if (label := each["relations"][0]["label"]) != "NA"}
    assert json.loads(capsys.readouterr().out)["f1"] == pytest.approx(2 * len(said & true) / (len(said) + len(true)))


@pytest.mark.parametrize("model", ["pcnn", "joint"])
def test_evaluate_prints_one_object_and_draws_the_curve(model, saved, capsys):
    folder = saved(model)
    capsys.readouterr()
    relnoise("evaluate", folder, "test.jsonl", "--output_dir", "report")
    metrics = json.loads(capsys.readouterr().out)
    assert 0.6 < metrics["f1"] <= 1 and 0.5 < metrics["auc"] <= 1
    assert read("report/metrics.json") == [metrics]
    assert Path("report/pr_curve.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "line",
    ['{"text": "Ada of', json.dumps(GOOD_ROW | {"t": {"pos": [7, 99]}}), json.dumps(GOOD_ROW | {"h": None})],
    ids=["malformed", "span outside the text", "no head"],
)
def test_a_bad_row_is_named_by_file_and_line(line, refusal, saved):
    Path("bad.jsonl").write_text("\n".join([json.dumps(GOOD_ROW)] * 2 + [line, json.dumps(GOOD_ROW)]))
    for words in (
        [*TRAIN, "--train_file", "bad.jsonl"],
        [*TRAIN, "--validation_file", "bad.jsonl"],
        ["predict", saved("pcnn"), "bad.jsonl", "--output_file", "out"],
        ["evaluate", saved("pcnn"), "bad.jsonl", "--output_dir", "out"],
    ):
        assert "bad.jsonl, line 3" in refusal(*words)
        assert not Path("out").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--model", "pcn"], "pcn: there is no such folder"),
        (["--train_file", "missing.jsonl"], "missing.jsonl"),
        (["--word_vectors", "missing.txt"], "missing.txt"),
        (["--backbone", "./missing"], "cannot load an encoder from ./missing: there is no such folder"),
        (["--output_dir", "test.jsonl"], "test.jsonl"),
        (["--epochs", "3"], "did you mean --num_train_epochs?"),
        (["--model_settings", '{"filter": 8}'], "no setting 'filter'; it has"),
        (["--model_settings", '{"seed": 8}'], "no setting 'seed'"),
        (["--model_settings", '{"filters": "many"}'], "filters of the model must be int, not 'many'"),
        (["--model_settings", '{"filters": 2.5}'], "must be int"),
        (["--model_settings", '{"piecewise": "false"}'], "must be bool"),
        (["--model_settings", '{"max_length": null}'], "must be int"),
        (["--model_settings", '{"filters": 0}'], "filters must be at least 1"),
        (["--model_settings", '{"dropout": 50}'], "dropout must be from 0 to 1"),
        (["--model_settings", '{"bag_pooling": "max"}'], "bag_pooling must be one of"),
        (["--model_settings", '{"problem_type": "regression"}'], "multi_label_classification"),
        (["--model", "joint", "--model_settings", '{"graph_heads": 7, "lstm_size": 8}'], "must divide lstm_size"),
        (["--denoiser", "arnor"], "use bilstm"),
        (["--denoiser", "dcre", "--denoiser_settings", '{"psi": 1}'], "no setting 'psi'"),
        (["--denoiser", "dcre", "--denoiser_settings", '{"phi": "low"}'], "must be float"),
        (["--learning_rate", "-1"], "learning_rate"),
        (["--per_device_train_batch_size", "-1"], "per_device_train_batch_size"),
        (["--negatives_per_positive", "-1"], "negatives_per_positive"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_a_mistaken_flag_gets_one_clear_line(flags, message, refusal):
    assert message in refusal(*TRAIN, *flags)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "the file is empty"),
        ([GOOD_ROW], "too little data"),
        ([GOOD_ROW | {"relation": "NA"}], "no row labelled with a relation"),
        ([{"text": "Ada of Leeds"}], "no row labelled with a relation"),
    ],
)
def test_data_that_cannot_train_a_model_is_refused(rows, message, refusal):
    write("train.jsonl", rows)
    assert message in refusal(*TRAIN)


@pytest.mark.parametrize("model", ["pcnn", "joint"])
def test_evaluate_needs_labels(model, refusal, saved):
    folder, unlabelled = saved(model), {name: GOOD_ROW[name] for name in ("text", "h", "t")}
    assert "no relation label" in refusal("evaluate", folder, write("pairs.jsonl", [unlabelled]))
    assert "nothing to score against" in refusal("evaluate", folder, write("texts.jsonl", [{"text": "Ada of Leeds"}]))


def test_predict_never_overwrites_its_input_or_leaves_half_an_output(refusal, saved):
    assert "is an input" in refusal("predict", saved("pcnn"), "test.jsonl", "--output_file", "./test.jsonl")
    texts = write("texts.jsonl", [{"text": "Ada of Leeds"}])
    assert "needs the entities" in refusal(
        "predict", saved("pcnn"), texts, "--output_file", "test.jsonl", "--overwrite"
    )
    assert read("test.jsonl") == UNSEEN


def test_a_folder_that_holds_no_model_of_ours_is_named(refusal, tiny_bert, tmp_path):
    Path("empty").mkdir()
    for model, message in [
        (tmp_path / "missing", "there is no such folder"),
        ("missing", "there is no such folder"),
        ("empty", "cannot load a model from empty"),
        ("test.jsonl", "cannot load a model from test.jsonl"),
        (tiny_bert, "is a bert model, not one that relnoise trained"),
    ]:
        assert message in refusal("predict", model, "test.jsonl", "--output_file", "out")
        assert message in refusal("evaluate", model, "test.jsonl")
        assert message in refusal(*TRAIN, "--model", model)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "processor_config.json", "tokenizer.json"])
@pytest.mark.parametrize(
    "damage", [Path.unlink, lambda file: file.write_bytes(file.read_bytes()[:50])], ids=["lost", "cut"]
)
def test_a_half_copied_model_gets_one_line(name, damage, refusal, saved):
    damage(Path(shutil.copytree(saved("pcnn"), "copy"), name))
    assert "cannot load a model from copy" in refusal("evaluate", "copy", "test.jsonl")


@pytest.mark.parametrize("words", [["--help"], ["train", "--help"]])
def test_help_does_not_import_torch(words):
    command = [sys.executable, "-X", "importtime", "-m", "relnoise_cli", *words]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert run.stdout.startswith("usage: relnoise")
    assert "argparse" in run.stderr and "torch" not in run.stderr


def test_a_table_as_output_or_a_folder_as_input_is_refused(refusal):
    assert "predictions are JSON Lines" in refusal("predict", "any", "test.jsonl", "--output_file", "found.CSV")
    assert "is a folder; name one file" in refusal(*TRAIN, "--train_file", ".")


def test_a_model_that_learned_from_types_says_once_that_the_input_has_none(saved, caplog, monkeypatch):
    monkeypatch.setattr(predict, "RECORDS_AT_ONCE", 1)
    logging.Logger.warning_once.cache_clear()
    relnoise("predict", saved("pcnn"), "test.jsonl", "--output_file", "found.jsonl")
    assert "head_type" not in caplog.text
    relnoise("predict", saved("pcnn"), write("untyped.jsonl", [GOOD_ROW] * 2), "--output_file", "found.jsonl")
    assert caplog.text.count("(LOCATION, ORGANIZATION, PERSON), and is surer") == 1


def test_a_mistaken_path_is_refused_without_importing_torch():
    command = [sys.executable, "-X", "importtime", "-m", "relnoise_cli", *TRAIN, "--train_file", "lost.csv"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode and "No such file" in run.stderr and "torch" not in run.stderr


def test_an_interrupted_run_says_how_to_go_on(monkeypatch, capsys, refusal):
    def interrupt(*_):
        Path("out/checkpoint-1").mkdir(parents=True)
        raise KeyboardInterrupt

    monkeypatch.setattr(RelNoiseTrainer, "train", interrupt)
    with pytest.raises(SystemExit, match="130"):
        relnoise(*TRAIN)
    assert "--resume_from_checkpoint true" in capsys.readouterr().err
    assert "--resume_from_checkpoint true" in refusal("evaluate", "out", "test.jsonl")


OWN_DENOISER = """
from __future__ import annotations
from dataclasses import dataclass
from modeling_relnoise import Denoiser

@dataclass
class DropFirst(Denoiser):
    count: int = 1

    def plan(self, evidence, previous):
        return previous.drop(evidence.corpus.positives[: self.count], "came first")
"""


def test_a_denoiser_is_imported_from_the_working_directory(monkeypatch, refusal):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("own_denoisers.py").write_text(OWN_DENOISER)
    assert "cannot import the denoiser" in refusal(*TRAIN, "--denoiser", "own_denoisers:Misspelled")
    flags = ["--denoiser_settings", '{"count": 3}', "--num_train_epochs", 2, "--audit_file", "trail.jsonl"]
    relnoise(*TRAIN, "--denoiser", "own_denoisers:DropFirst", *flags)
    dropped = {(row["text"], *row["h"]["pos"], *row["t"]["pos"]) for row in read("trail.jsonl") if row["noise_score"]}
    assert len(dropped) == 3
