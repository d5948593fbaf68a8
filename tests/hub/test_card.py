import html
import json

import pytest
import torch
from huggingface_hub import ModelCard
from support import CLEAN, pair, small_model, train
from transformers import AutoModel

from modeling_relnoise import add_to_card, model_card


def table(card, heading):
    lines = card.partition(f"## {heading}\n\n")[2].partition("\n\n")[0].splitlines()
    return [[html.unescape(cell.strip(" `")) for cell in line.split("|")[1:-1]] for line in lines[2:]]


def test_the_card_reports_the_run(tmp_path):
    rows = [pair(f"A{n} met B{n}.", f"A{n}", f"B{n}", "met" if n < 20 else "NA") for n in range(30)]
    arguments = {"num_train_epochs": 1, "denoiser_settings": {"share": 0.25}}
    trainer = train("pcnn", rows, tmp_path, "random", validation=rows[18:22], arguments=arguments)
    trainer.create_model_card(license="mit", dataset="meetings", tags="people")
    card = ModelCard.load(tmp_path / "README.md")
    assert (card.data.license, card.data.datasets, card.data.library_name) == ("mit", "meetings", "transformers")
    assert card.data.tags == ["relation-extraction", "relnoise", "people"]
    results = {each.metric_type: each.metric_value for each in card.data.eval_results}
    assert results["f1"] == pytest.approx(trainer.validation_metrics["f1"], abs=1e-4)
    assert table(card.text, "Labels") == [["NA", "10"], ["met", "20"]]
    assert table(card.text, "Denoising") == [["dropped", "5"], ["kept", "25"], ["relabelled", "0"]]
    assert ["Validation sentences", "4"] in table(card.text, "Training data")
    assert ["denoiser_settings.share", "0.25"] in table(card.text, "Recipe")


def test_the_card_names_no_file_or_pattern_of_the_users(tmp_path):
    patterns = tmp_path / "secret.json"
    patterns.write_text(json.dumps({"born_in": ["a secret"]}))
    arguments = {"num_train_epochs": 1, "denoiser_settings": {"patterns": str(patterns)}}
    trainer = train("bilstm", CLEAN[:100], tmp_path / "model", "arnor", arguments=arguments)
    trainer.save_model()
    assert [file.name for file in (tmp_path / "model").iterdir() if b"secret" in file.read_bytes()] == []


def test_labels_stay_text():
    labels = ["/a/b_c", "<script>x</script>", "[a](b)", "a | b", "a\n# b", "x`y", "出生于"]
    model, _ = small_model("pcnn", [pair(f"Ada met Bob {n}.", "Ada", "Bob", each) for n, each in enumerate(labels)])
    add_to_card(model, results={"a: b\n---\n<i>": {"f1": 0.5, "p@100": None}})
    card = ModelCard(model_card(model))
    assert [name for name, _ in table(card.text, "Labels")] == ["NA", *sorted(labels)]
    assert [mark for mark in ("<", "](", "\n# b") if mark in card.text] == []
    assert [each.dataset_name for each in card.data.eval_results] == ["a: b\n---\n<i>"]


def test_added_results_survive_saving_but_not_further_training(saved, tmp_path):
    model = AutoModel.from_pretrained(saved("pcnn"))
    add_to_card(model, results={"test": {"f1": 0.125}}, metadata={"license": "mit"})
    model.save_pretrained(tmp_path)
    model = AutoModel.from_pretrained(tmp_path)
    assert ["f1", "0.125"] in [row[:2] for row in table(model_card(model), "Results")]
    with torch.no_grad():
        model.classifier.weight += 0.1
    model.save_pretrained(tmp_path)
    card = ModelCard.load(tmp_path / "README.md")
    assert (card.data.eval_results, card.data.license) == (None, "mit")
    assert "Results" not in card.text


def test_a_card_that_was_edited_is_kept(saved, tmp_path):
    model, readme = AutoModel.from_pretrained(saved("pcnn")), tmp_path / "README.md"
    model.save_pretrained(tmp_path)
    generated = readme.read_text()
    readme.write_text(edited := generated.replace("## Usage", "## How to use it"))
    model.save_pretrained(tmp_path)
    assert (readme.read_text(), (tmp_path / "MODEL_CARD.md").read_text()) == (edited, generated)
