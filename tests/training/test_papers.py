"""The `paper` preset has none of our additions, and a saved denoising head is put to use."""

import json

import numpy as np
import pytest
import torch
from support import CLEAN, QUICK, SMALL, small_model, train

from modeling_relnoise import InputError, Plan, RelNoiseTrainer, RelNoiseTrainingArguments, build_model
from modeling_relnoise.commands import train as train_command
from modeling_relnoise.data.invented import invented_records
from modeling_relnoise.data.writing import write_jsonl
from modeling_relnoise.denoising import build_denoiser
from modeling_relnoise.training.evidence import ModelEvidence

NOISY = invented_records(300)[0]


@pytest.mark.parametrize(("model", "denoiser"), [("pcnn", "dcre"), ("bilstm", "arnor"), ("joint", "rl")])
def test_a_round_holds_every_row_once_under_the_papers_own_denoiser(model, denoiser, tmp_path):
    network, processor = small_model(model, NOISY, preset="paper")
    trainer = RelNoiseTrainer(network, RelNoiseTrainingArguments(str(tmp_path)), NOISY, processor, CLEAN)
    assert (trainer.denoiser.name, trainer.denoiser.form) == (denoiser, "paper")
    trainer.batches.follow(Plan.as_given(trainer.corpus), 0)
    labels = torch.cat([trainer.batches[index]["labels"] for index in range(len(trainer.batches))])
    assert labels.sum(dim=0).tolist() == trainer.corpus.labels.sum(axis=0).tolist()
    assert processor.possible(np.array([[1, 1]])).all()


@pytest.mark.parametrize("model", ["pcnn", "bilstm"])
def test_the_papers_pair_models_have_no_priors(model):
    for preset, plain in (("paper", True), (None, False)):
        network, processor = small_model(model, NOISY, preset=preset)
        inputs = processor(NOISY[:3])
        outputs = network.eval()(**inputs)
        assert torch.equal(network.apply_priors(outputs, inputs), outputs.logits) == plain
        assert network.config.mask_entities != plain


def test_the_papers_form_brings_its_model_on_the_command_line(tmp_path):
    write_jsonl(NOISY, file := tmp_path / "train.jsonl")
    flags = {"denoiser": "dcre", "denoiser_settings": {"form": "paper"}, "training_flags": ["--max_steps", "2"]}
    train_command.run("pcnn", str(tmp_path / "model"), str(file), **flags)
    config = json.loads((tmp_path / "model/config.json").read_text())
    assert (config["filters"], config["name_weight"], config["type_size"]) == (230, 0, 0)


def test_an_unknown_preset_is_refused():
    with pytest.raises(InputError, match="the only preset is 'paper'"):
        build_model("pcnn", NOISY, preset="best")


def test_the_papers_selector_removes_whole_sentences_and_leaves_the_extractor_as_it_was(tmp_path):
    trainer = train("joint", NOISY, tmp_path, "rl", arguments={"num_train_epochs": 3}, preset="paper")
    corpus, dropped = trainer.corpus, trainer.plan.weights == 0
    assert dropped[corpus.labels[:, 0]].any()
    assert set(trainer.batches.units) == set(corpus.sentences[~dropped]) < set(corpus.sentences)

    before = torch.nn.utils.parameters_to_vector(trainer.model.parameters()).detach()
    evidence = ModelEvidence(corpus, trainer.model, np.random.default_rng(0), progress=1)
    slow = trainer.denoiser.plan(evidence, trainer.plan.remember(extractor=np.zeros(len(before), "f")))
    np.testing.assert_allclose(slow.memory["extractor"], (1 - 0.99**40) * before, atol=1e-6)
    assert torch.equal(torch.nn.utils.parameters_to_vector(trainer.model.parameters()), before)


def fine_tuner(folder, denoiser, records, output):
    network, processor = build_model(folder, records)
    args = RelNoiseTrainingArguments(str(output), denoiser=denoiser, **QUICK | {"num_train_epochs": 1})
    return RelNoiseTrainer(network, args, records, processor, CLEAN)


@pytest.mark.parametrize(("denoiser", "sign"), [("dcre", "by cluster"), ("rl", "by the selector")])
def test_a_fitted_head_works_from_the_first_round_of_fine_tuning(saved, denoiser, sign, tmp_path):
    for folder, used in ((saved("pcnn", denoiser), True), (saved("pcnn"), False)):
        trainer = fine_tuner(folder, denoiser, NOISY, tmp_path)
        trainer.train()
        assert any(sign in text for text in trainer.plan.reason_texts) == used


def test_a_relation_that_the_new_data_lacks_keeps_its_cluster(saved, tmp_path):
    records = [each for each in NOISY if "founded" not in [relation["label"] for relation in each["relations"]]]
    trainer = fine_tuner(saved("pcnn", "dcre"), "dcre", records, tmp_path)
    column = trainer.model.config.relations.index("founded")
    before = trainer.model.denoising_head.centres[column].clone()
    trainer.train()
    assert (trainer.model.denoising_head.centres[column] - before).abs().max() < 2


def test_the_saved_weight_of_the_attention_guide_holds_unless_one_is_given():
    network, processor = build_model("bilstm", NOISY, **SMALL["bilstm"])
    network.set_denoising_head("attention_guide")
    corpus = RelNoiseTrainer(network, None, NOISY, processor).corpus
    for settings, beta in (({"beta": 0.5}, 0.5), ({}, 0.5), ({"beta": 2.0}, 2)):
        build_denoiser("arnor", settings).prepare(network, corpus)
        assert network.denoising_head.beta == beta


@pytest.mark.parametrize("settings", [{}, {"preset": "paper"}])
def test_a_papers_model_stays_one_when_it_is_fine_tuned(settings, tmp_path):
    few = [each for each in NOISY if "founded" not in [relation["label"] for relation in each["relations"]]]
    small_model("pcnn", few, preset="paper", templates={"born_in": "{head} is of {tail}."})[0].save_pretrained(tmp_path)
    settings = settings and settings | SMALL["pcnn"]
    assert build_model(tmp_path, NOISY, **settings)[1].templates == {"born_in": {"templates": ["{head} is of {tail}."]}}


def test_the_papers_joint_model_reads_a_backbone_only_through_its_lstm(tiny_bert):
    models = [small_model("joint", backbone=str(tiny_bert), preset=preset)[0] for preset in ("paper", None)]
    assert [model.emissions.in_features for model in models] == [48, 48 + 24]


def test_the_papers_bilstm_writes_its_patterns(tmp_path):
    write_jsonl(NOISY, file := tmp_path / "train.jsonl")
    flags = {"denoiser_settings": {"form": "paper"}, "training_flags": ["--max_steps", "1"]}
    train_command.run("bilstm", str(tmp_path / "model"), str(file), model_settings=SMALL["bilstm"], **flags)
    assert json.loads((tmp_path / "model/patterns.json").read_text())["born_in"]
