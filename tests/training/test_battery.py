"""The same checks for every model, each of its variants, and every denoiser that it can take."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from support import CLEAN, UNSEEN, one_pair_each, scores, small_model, train
from torch.testing import assert_close

from modeling_relnoise import InputError
from modeling_relnoise.denoising.base import DENOISERS
from modeling_relnoise.hub.loading import load_model

MODELS = ["pcnn", "bilstm", "joint"]
REFUSALS = {("pcnn", "arnor"): "attention", ("joint", "arnor"): "attention", ("joint", "dcre"): "pcnn or bilstm"}
PAIRINGS = [(model, name, {}) for model in MODELS for name in DENOISERS if (model, name) not in REFUSALS]
VARIANTS = [
    ("pcnn", "none", {"piecewise": False}),
    ("pcnn", "none", {"kernel_size": 4, "problem_type": "multi_label_classification"}),
    ("pcnn", "none", {"bag_pooling": "best"}),
    ("pcnn", "none", {"bag_pooling": "attention"}),
    ("bilstm", "none", {"bag_pooling": "mean"}),
    ("bilstm", "none", {"pooling": "max"}),
    ("joint", "none", {"graph": "gcn"}),
    ("joint", "none", {"graph": "gat"}),
    ("pcnn", "crossfit", {"backbone": "bert"}),
    ("bilstm", "none", {"backbone": "bert"}),
    ("joint", "none", {"backbone": "bert"}),
]
# Guessing from the entity types alone scores about 0.5.
LEARNED_F1 = 0.6


def case_name(case):
    model, denoiser, settings = case
    return "-".join([model, denoiser, *(f"{name}={value}" for name, value in settings.items())])


@pytest.fixture(scope="module", params=PAIRINGS + VARIANTS, ids=case_name)
def trainer(request, tmp_path_factory, tiny_bert):
    model, denoiser, settings = request.param
    folder = tmp_path_factory.mktemp("battery")
    encoder = shutil.copytree(tiny_bert, folder / "encoder")
    if "backbone" in settings:
        settings = settings | {"backbone": str(encoder)}
    arguments = {"backbone_learning_rate": 3e-3}
    if "bag_pooling" in settings:
        arguments |= {"per_device_train_batch_size": 8, "num_train_epochs": 9}
    if denoiser == "none":
        arguments["eval_strategy"] = "no"
    trainer = train(model, CLEAN, folder / "model", denoiser, arguments=arguments, **settings)
    trainer.save_model()
    # A saved model must not need its backbone's folder.
    shutil.rmtree(encoder)
    return trainer


def test_learns_the_clean_task(trainer):
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    assert losses and np.isfinite(losses).all()
    assert all(tensor.isfinite().all() for tensor in trainer.model.state_dict().values())
    assert trainer.evaluate(UNSEEN)["eval_f1"] > LEARNED_F1


def test_reloads_with_its_head_threshold_and_scores(trainer):
    trained = trainer.model.predictor()
    loaded = load_model(trainer.args.output_dir).predictor()
    loaded.model.cpu()
    assert type(loaded.model.denoising_head) is type(trained.model.denoising_head)
    assert_close(loaded.model.state_dict(), trained.model.state_dict(), rtol=0, atol=0)
    assert loaded.config.threshold == trainer.validation_metrics["threshold"]
    assert_close(scores(loaded, UNSEEN), scores(trained, UNSEEN))
    assert [len(each["triples"]) for each in loaded.predict(UNSEEN)] == [
        len(each["triples"]) for each in trained.predict(UNSEEN)
    ]


def test_batched_equals_single(trainer):
    predictor, records = trainer.model.predictor(), UNSEEN[:12]
    assert_close(scores(predictor, records), np.concatenate([scores(predictor, [each]) for each in records]))
    for record, together in zip(records, predictor.predict(records), strict=True):
        (alone,) = predictor.predict([record])
        assert alone["entities"] == together["entities"]
        assert alone["triples"] == [
            each | {"score": pytest.approx(each["score"], abs=1e-5)} for each in together["triples"]
        ]


@pytest.mark.parametrize(
    ("model", "denoiser", "settings", "reason"),
    [(*pairing, {}, reason) for pairing, reason in REFUSALS.items()]
    + [("bilstm", "arnor", {"pooling": "max"}, "attention")],
)
def test_a_pairing_that_cannot_work_is_refused_before_training(model, denoiser, settings, reason, tmp_path):
    with pytest.raises(InputError, match=f"{denoiser} .*{reason}"):
        train(model, CLEAN, tmp_path, denoiser, **settings)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("model", MODELS)
def test_every_weight_gets_a_finite_gradient_in_mixed_precision(model):
    network, processor = small_model(model)
    with torch.autocast("cpu", torch.bfloat16):
        loss = network(**processor(CLEAN[:4])).loss
    loss.backward()
    assert all(weight.grad.isfinite().all() for weight in network.parameters() if weight.requires_grad)


IN_A_NEW_PROCESS = """
import json, sys
import modeling_relnoise
from transformers import AutoConfig, AutoModel, AutoProcessor

records = json.load(sys.stdin)
for folder in sys.argv[1:]:
    config, processor = AutoConfig.from_pretrained(folder), AutoProcessor.from_pretrained(folder)
    logits = AutoModel.from_pretrained(folder)(**processor(records)).logits
    print(json.dumps([config.model_type, logits.tolist()]))
"""


def test_the_auto_classes_load_each_model_in_a_new_process(saved):
    folders, records = [saved(model) for model in MODELS], one_pair_each(UNSEEN[:3])
    command = [sys.executable, "-c", IN_A_NEW_PROCESS, *folders]
    lines = subprocess.check_output(command, input=json.dumps(records), text=True).splitlines()
    for model, folder, line in zip(MODELS, folders, lines, strict=True):
        here, (model_type, logits) = load_model(folder).predictor(), json.loads(line)
        assert model_type == f"relnoise-{model}"
        assert_close(torch.tensor(logits), here.model.cpu()(**here.processor(records)).logits, rtol=1e-4, atol=1e-4)
