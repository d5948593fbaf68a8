import numpy as np
import pytest
from support import CLEAN, QUICK, UNSEEN, bare, one_pair_each, pair, small_model
from transformers import Trainer, TrainingArguments

from modeling_relnoise import InputError, Predictor, as_records
from modeling_relnoise.evaluation.scoring import LabelledSet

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
    loaded = Predictor.from_pretrained(tmp_path)
    assert LabelledSet(as_records(UNSEEN), loaded.processor).evaluate(loaded).metrics["f1"] > 0.6


@pytest.mark.parametrize("name", MODELS)
def test_the_stock_trainer_predicts_a_row_of_logits_for_each_pair(name, saved, tmp_path):
    loaded, records = Predictor.from_pretrained(saved(name)), one_pair_each(UNSEEN)[:20]
    trainer = stock_trainer(loaded.model.cpu(), loaded.processor, tmp_path, remove_unused_columns=False)
    output = trainer.predict(as_records(records))
    assert output.predictions.shape == output.label_ids.shape == (20, 6)
    assert [loaded.config.relations[row] for row in output.label_ids.argmax(1)] == [
        r["relations"][0]["label"] for r in records
    ]


def test_a_stock_trainer_that_strips_the_records_is_told_what_to_set(tmp_path):
    with pytest.raises(ValueError, match="remove_unused_columns=False"):
        stock_trainer(*small_model("pcnn"), tmp_path).train()
    trainer = stock_trainer(*small_model("pcnn"), tmp_path)
    with pytest.raises(InputError, match="remove_unused_columns=False"):
        trainer.evaluate(UNSEEN)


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
