"""The entailment model, as a transformers model and through the commands."""

import json

import numpy as np
import pytest
import torch
from readers import TEMPLATES, direct_log_odds
from scipy.special import expit
from support import CLEAN, UNSEEN, one_pair_each, train
from transformers import (
    AutoModelForSequenceClassification,
    DebertaV2Config,
    DebertaV2ForSequenceClassification,
    pipeline,
)

from modeling_relnoise import InputError, as_records, build_model
from modeling_relnoise.data.writing import write_jsonl
from modeling_relnoise.evaluation.scoring import LabelledSet
from modeling_relnoise.models.deberta import ShortDeberta, is_deberta_v3
from modeling_relnoise.models.precision import gains_from_bf16
from modeling_relnoise.models.quick_linear import Bf16Linear, Int8Linear, gains_from_low_precision
from relnoise_cli import main

TYPED = {
    "born_in": {"templates": ["{head} was born in {tail}.", "{head} died in {tail}."], "head_types": ["PERSON"]},
    "based_in": {"templates": "{head} is based in {tail}.", "head_types": "ORGANIZATION"},
}
ADA = {"text": "Ada lives in Leeds.", "head": "Ada", "tail": "Leeds"}


@pytest.fixture
def zero_shot(tiny_nli, tmp_path):
    (templates := tmp_path / "templates.json").write_text(json.dumps(TYPED))
    flags = ["--templates", str(templates), "--backbone", tiny_nli, "--output_dir", str(tmp_path / "zero")]
    main(["train", "--model", "entailment", *flags])
    return str(tmp_path / "zero")


def test_with_no_data_a_score_is_the_backbones_for_the_best_template(zero_shot, tiny_nli):
    born, died, based = (
        direct_log_odds(tiny_nli, ADA["text"], f"Ada {verb} in Leeds.") for verb in ("was born", "died", "is based")
    )
    scores = pipeline("relation-extraction", model=zero_shot)(ADA)["scores"]
    assert [scores["born_in"], scores["based_in"]] == pytest.approx(
        expit(np.array([max(born, died), based]) / 2), abs=1e-4
    )


def test_only_the_relations_that_the_types_allow_are_read(zero_shot, reader):
    scores = pipeline("relation-extraction", model=zero_shot)(ADA | {"head_type": "PER"})["scores"]
    assert [hypothesis for _, hypothesis in reader.asked] == ["Ada was born in Leeds.", "Ada died in Leeds."]
    assert scores["based_in"] < 1e-6


def test_a_symmetric_relation_scores_the_same_both_ways(tiny_nli):
    model, _ = build_model(
        "entailment", backbone=tiny_nli, templates={"r": {"templates": "{head} and {tail}", "symmetric": True}}
    )
    there, back = pipeline("relation-extraction", model=model)([ADA, ADA | {"head": "Leeds", "tail": "Ada"}])
    assert there["scores"] == pytest.approx(back["scores"])


def test_it_is_called_as_any_sequence_classifier(zero_shot):
    model = AutoModelForSequenceClassification.from_pretrained(zero_shot)
    inputs = model.processor(ADA["text"], entity_spans=[(0, 3), (13, 18)], return_tensors="pt")
    output = model(**inputs, labels=torch.tensor([1]))
    scores = pipeline("relation-extraction", model=model)(ADA)["scores"]
    assert (output.logits[0, 1] / 2).sigmoid().item() == pytest.approx(scores["born_in"], abs=1e-5)
    assert output.loss.requires_grad


@pytest.mark.parametrize(
    ("settings", "message"),
    [({}, "training data, --templates, or both"), ({"templates": {"R7": ""}}, "'R7' does not say what it means")],
)
def test_it_needs_words_for_its_relations(tiny_nli, settings, message):
    with pytest.raises(InputError, match=message):
        build_model("entailment", backbone=tiny_nli, **settings)


def test_fine_tuning_learns_types_and_relations_and_survives_saving(tiny_nli, tmp_path):
    rows, unseen = one_pair_each(CLEAN), one_pair_each(UNSEEN)
    arguments = {"num_train_epochs": 5, "backbone_learning_rate": 0.01, "per_device_train_batch_size": 16}
    settings = {"backbone": tiny_nli, "templates": TEMPLATES, "frozen_layers": 0.0}
    before = build_model("entailment", rows, **settings)[0]
    trainer = train("entailment", rows, tmp_path, arguments=arguments, **settings)
    trainer.save_model()
    extract = pipeline("relation-extraction", model=tmp_path)
    assert extract.processor.templates["based_in"] == {
        "templates": [TEMPLATES["based_in"]],
        "head_types": ["ORGANIZATION"],
        "tail_types": ["LOCATION"],
    }
    assert extract(unseen) == pipeline("relation-extraction", model=trainer.model)(unseen)

    def average_precision(model):
        return LabelledSet(as_records(unseen), model.processor).evaluate(model.predictor()).metrics["average_precision"]

    assert average_precision(extract.model) > average_precision(before) + 0.05
    assert torch.equal(extract.model.get_input_embeddings().weight, before.get_input_embeddings().weight)
    assert "entailment model" in (tmp_path / "README.md").read_text(encoding="utf-8")


def test_a_saved_one_is_fine_tuned_and_gains_relations(zero_shot, tmp_path):
    write_jsonl(one_pair_each(CLEAN[:60]), data := tmp_path / "train.jsonl")
    main(["train", "--model", zero_shot, "--train_file", str(data), "--output_dir", str(tmp_path / "tuned")])
    extract = pipeline("relation-extraction", model=tmp_path / "tuned")
    assert extract.model.config.relations == ["NA", "born_in", "based_in", "founded", "lives_in", "works_for"]
    assert extract.processor.templates["born_in"]["templates"] == TYPED["born_in"]["templates"]


def test_it_is_fine_tuned_on_data_that_lacks_one_of_its_relations(zero_shot, tmp_path):
    rows = [row for row in one_pair_each(CLEAN[:60]) if row["relations"][0]["label"] != "based_in"]
    model = train(zero_shot, rows, tmp_path / "tuned", arguments={"num_train_epochs": 1}).model
    assert model.config.relations[2] == "based_in" and model.config.calibration_scale == 0.5


@pytest.fixture
def deberta():
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 2}
    relative = {
        "relative_attention": True,
        "share_att_key": True,
        "pos_att_type": ["p2c", "c2p"],
        "position_buckets": 16,
    }
    config = DebertaV2Config(
        vocab_size=50,
        pooler_hidden_size=32,
        initializer_range=0.2,
        norm_rel_ebd="layer_norm",
        position_biased_input=False,
        **sizes,
        **relative,
    )
    return DebertaV2ForSequenceClassification(config).eval()


@pytest.mark.parametrize("width", [1, 7, 40])
def test_the_short_deberta_gives_the_logits_and_gradients_of_transformers_own(deberta, width):
    assert is_deberta_v3(deberta)
    ids, mask = (
        torch.randint(50, (3, width)),
        (torch.arange(width) < torch.tensor([[width], [width // 2 + 1], [1]])).long(),
    )
    theirs, ours = deberta(ids, mask).logits, ShortDeberta(deberta, width=width)(ids, mask)
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)
    weight = deberta.deberta.encoder.layer[0].attention.self.key_proj.weight
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), weight) for each in (ours, theirs)), atol=1e-3, rtol=0)


@pytest.mark.skipif(not gains_from_low_precision(torch.device("cpu")), reason="needs an x86 processor")
def test_eight_bit_arithmetic_is_close_and_no_row_depends_on_its_batch():
    layer, inputs = torch.nn.Linear(64, 32), torch.randn(9, 64) * torch.logspace(-2, 2, 9)[:, None]
    quick, exact = Int8Linear(layer.weight, layer.bias), layer(inputs)
    assert ((quick(inputs) - exact).norm(dim=1) / exact.norm(dim=1)).max() < 0.02
    assert torch.equal(quick(inputs)[:2], quick(inputs[:2]))


@pytest.mark.parametrize(
    ("linear", "dtype", "runs_here", "tolerance"),
    [(Int8Linear, None, gains_from_low_precision, 0.15), (Bf16Linear, torch.bfloat16, gains_from_bf16, 0.05)],
)
def test_the_short_deberta_stays_close_in_low_precision(deberta, linear, dtype, runs_here, tolerance):
    if not runs_here(torch.device("cpu")):
        pytest.skip("needs other instructions")
    ids, mask = torch.randint(50, (8, 9)), (torch.arange(9) < torch.arange(2, 10)[:, None]).long()
    with torch.inference_mode():
        exact, quick = deberta(ids, mask).logits, ShortDeberta(deberta, linear, dtype=dtype)(ids, mask)
    assert 0 < (quick - exact).norm() / exact.norm() < tolerance
