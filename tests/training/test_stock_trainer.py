import numpy as np
import pytest
from support import CLEAN, QUICK, UNSEEN, bare, one_pair_each, pair, small_model
from transformers import Trainer, TrainingArguments

from modeling_relnoise import as_records
from modeling_relnoise.evaluation.scoring import LabelledSet
from modeling_relnoise.hub.loading import load_model

MODELS = ["pcnn", "bilstm", "joint"]


def stock_trainer(model, processor, folder, **arguments):
    args = TrainingArguments(str(folder), **QUICK | arguments)
    return Trainer(model, args, processor, as_records(CLEAN), as_records(UNSEEN), processing_class=processor)


@pytest.mark.parametrize("name", MODELS)
def test_the_stock_trainer_trains_evaluates_and_saves(name, tmp_path):
    trainer = stock_trainer(*small_model(name), tmp_path, remove_unused_columns=False)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    trainer.save_model()
    assert trainer.evaluate()["eval_loss"] < before / 2
    loaded = load_model(tmp_path).predictor()
    assert LabelledSet(as_records(UNSEEN), loaded.processor).evaluate(loaded).metrics["f1"] > 0.6


@pytest.mark.parametrize("name", MODELS)
def test_the_stock_trainer_predicts_a_row_of_logits_for_each_pair(name, saved, tmp_path):
    loaded, records = load_model(saved(name)).predictor(), one_pair_each(UNSEEN)[:20]
    trainer = stock_trainer(loaded.model.cpu(), loaded.processor, tmp_path, remove_unused_columns=False)
    output = trainer.predict(as_records(records))
    assert output.predictions.shape == (20, 6)
    classes = output.label_ids.argmax(1) if loaded.config.multi_label else output.label_ids
    assert [loaded.config.relations[row] for row in classes] == [r["relations"][0]["label"] for r in records]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    "record",
    [bare("Nobody came."), pair("Ada adores Leeds", "Ada", "Leeds", "admires")],
    ids=["no pairs", "unknown label"],
)
def test_any_labelled_batch_has_a_finite_loss(name, record):
    model, processor = small_model(name)
    loss = model(**processor([record])).loss
    loss.backward()
    assert all(weight.grad.isfinite().all() for weight in model.parameters() if weight.grad is not None)
    assert np.isfinite(loss.item())
