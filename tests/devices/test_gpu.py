"""Every model and denoiser on a GPU, in full and in half precision."""

import numpy as np
import pytest
import torch
from support import CLEAN, UNSEEN, scores, train
from transformers import pipeline

from modeling_relnoise.hub.loading import load_model

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

PAIRINGS = {
    "pcnn": ["none", "dcre", "rl", "crossfit"],
    "bilstm": ["none", "dcre", "arnor", "rl", "crossfit"],
    "joint": ["none", "rl", "crossfit"],
}


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize(("model", "denoiser"), [(model, each) for model in PAIRINGS for each in PAIRINGS[model]])
def test_it_learns_and_scores_as_on_a_cpu(model, denoiser, precision, tmp_path):
    arguments = {"use_cpu": False, "bf16": precision == "bf16", "num_train_epochs": 12}
    trainer = train(model, CLEAN, tmp_path, denoiser, validation=UNSEEN, arguments=arguments)
    assert trainer.model.device.type == "cuda"
    assert trainer.validation_metrics["f1"] > 0.5
    trainer.save_model()
    predictor = load_model(tmp_path).predictor()
    on_gpu = scores(predictor, UNSEEN)
    predictor.model.cpu()
    np.testing.assert_allclose(on_gpu, scores(predictor, UNSEEN), atol=5e-3)
    assert len(pipeline("relation-extraction", model=str(tmp_path), device=0)(UNSEEN)) == len(UNSEEN)


@pytest.mark.parametrize("model", PAIRINGS)
def test_a_backbone_trains_in_half_precision(model, tiny_bert, tmp_path):
    arguments = {"use_cpu": False, "bf16": True, "num_train_epochs": 3}
    history = train(model, CLEAN, tmp_path, arguments=arguments, backbone=str(tiny_bert)).state.log_history
    losses = [entry["loss"] for entry in history if "loss" in entry]
    assert losses[-1] < losses[0]
