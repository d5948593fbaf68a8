"""Training and scoring that could damage a model, or misreport it."""

import copy

import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score, precision_recall_curve
from support import CLEAN, QUICK, UNSEEN, one_pair_each, small_model, train
from torch.testing import assert_close
from transformers import AutoModel, pipeline
from user_files import flat, write

from modeling_relnoise import RelNoiseTrainer, RelNoiseTrainingArguments
from modeling_relnoise.data.invented import invented_records

ROWS = flat(one_pair_each(UNSEEN))


@pytest.mark.parametrize("model", ["pcnn", "bilstm", "joint"])
def test_fine_tuning_keeps_the_relations_that_the_new_data_lacks(saved, tmp_path, model):
    new = [
        row
        for row in invented_records(900, seed=2, noise=0)[0]
        if {r["label"] for r in row["relations"]} <= {"founded"}
    ]
    tuned = train(
        saved(model), new, tmp_path / "tuned", arguments={"num_train_epochs": 15, "eval_strategy": "no"}
    ).model
    absent = [row for row in ROWS if row["relation"] not in ("NA", "founded")]

    def recall(model, rows):
        found = pipeline("relation-extraction", model=model)(rows)
        return np.mean([row["relation"] in each["relations"] for row, each in zip(rows, found, strict=True)])

    assert recall(tuned, absent) > 0.85 * recall(saved(model), absent) > 0.5
    assert recall(tuned, [row for row in ROWS if row["relation"] == "founded"]) > 0.8


def test_relations_that_the_new_data_leaves_unmarked_are_not_unlearned(saved, tmp_path):
    rows = flat(one_pair_each(invented_records(500, seed=2, noise=0)[0]))
    new = [row if row["relation"] == "founded" else row | {"relation": "NA"} for row in rows]
    old = saved("pcnn")
    tuned = train(old, new, tmp_path / "tuned", arguments={"num_train_epochs": 10}).model
    absent = [row for row in ROWS if row["relation"] not in ("NA", "founded")]
    found = pipeline("relation-extraction", model=tuned)(absent)
    assert np.mean([row["relation"] in each["relations"] for row, each in zip(absent, found, strict=True)]) > 0.7
    assert tuned.config.threshold == AutoModel.from_pretrained(old).config.threshold


def test_a_closed_set_model_learns_what_is_unrelated_from_data_that_lacks_a_relation(tmp_path):
    rows = flat(one_pair_each(CLEAN))
    train("pcnn", [row for row in rows if row["relation"] != "NA"], tmp_path / "closed").save_model()
    tuned = train(tmp_path / "closed", [row for row in rows if row["relation"] != "founded"], tmp_path / "open").model
    found = pipeline("relation-extraction", model=tuned)([row for row in ROWS if row["relation"] == "NA"])
    assert np.mean([not each["relations"] for each in found]) > 0.9


def test_an_absent_relation_survives_the_first_pairs_with_two_relations(saved, tmp_path):
    new = [row for row in flat(one_pair_each(CLEAN)) if row["relation"] != "based_in"]
    new += [row | {"relation": "lives_in"} for row in new if row["relation"] == "born_in"][:20]
    tuned = train(saved("pcnn"), new, tmp_path / "tuned", arguments={"num_train_epochs": 10}).model
    found = pipeline("relation-extraction", model=tuned)([row for row in ROWS if row["relation"] == "based_in"])
    assert tuned.config.multi_label and np.mean(["based_in" in each["relations"] for each in found]) > 0.7


@pytest.mark.parametrize("denoiser", ["crossfit", "dcre", "rl"])
def test_making_a_trainer_leaves_the_model_as_it_is(saved, tmp_path, denoiser):
    model = AutoModel.from_pretrained(saved("pcnn", "dcre"), distance_penalty=0.0)
    config, weights = model.config.to_dict(), copy.deepcopy(model.state_dict())
    RelNoiseTrainer(model, RelNoiseTrainingArguments(str(tmp_path), denoiser=denoiser), CLEAN, model.processor)
    assert model.config.to_dict() == config | {"use_cache": False}
    assert_close(model.state_dict(), weights, rtol=0, atol=0)


def test_a_denoiser_changes_no_setting_of_the_model(tmp_path):
    learned = ["threshold", "calibration_scale", "calibration_offsets", "card", "denoising_head"]

    def settings(denoiser):
        trainer = train(
            "pcnn", CLEAN[:80], tmp_path / denoiser, denoiser, arguments={"max_steps": 2}, distance_penalty=0
        )
        return trainer.model.config.to_dict() | dict.fromkeys(learned)

    assert settings("dcre") == settings("none")
    assert settings("rl")["distance_penalty"] == 0


def test_compute_metrics_is_called_and_can_choose_the_round(tmp_path):
    def accuracy(predicted):
        return {"accuracy": (predicted.predictions.argmax(axis=1) == predicted.label_ids).mean()}

    model, processor = small_model("pcnn")
    flags = QUICK | {"load_best_model_at_end": True, "metric_for_best_model": "accuracy"}
    args = RelNoiseTrainingArguments(str(tmp_path), denoiser="none", **flags)
    trainer = RelNoiseTrainer(model, args, CLEAN, processor, ROWS, compute_metrics=accuracy)
    trainer.train()
    found = pipeline("relation-extraction", model=model)(ROWS)
    right = [
        max(each["scores"], key=each["scores"].get) == row["relation"] for each, row in zip(found, ROWS, strict=True)
    ]
    assert trainer.state.best_metric == trainer.evaluate()["eval_accuracy"] == pytest.approx(np.mean(right))


def test_a_model_trained_on_bags_is_scored_on_pooled_bags(relnoise):
    torch.manual_seed(0)
    small_model("pcnn", bag_pooling="mean")[0].save_pretrained("model")
    rows = list({(row["sentence"], row["head"], row["tail"]): row for row in ROWS}.values())
    write("test.jsonl", rows)
    bags = {}
    for row in rows:
        bags.setdefault((row["head"], row["tail"]), []).append(row)
    pooled = pipeline("relation-extraction", model="model")([{"sentences": bag} for bag in bags.values()])
    candidates = [
        (name in {row["relation"] for row in bag}, score)
        for bag, found in zip(bags.values(), pooled, strict=True)
        for name, score in found["scores"].items()
        if name != "NA"
    ]
    precision, recall, _ = precision_recall_curve(*zip(*candidates, strict=True))
    figures = relnoise("evaluate model test.jsonl")
    assert figures["max_micro_f1"] == pytest.approx(max(2 * precision * recall / (precision + recall + 1e-20)))
    assert figures["average_precision"] == pytest.approx(average_precision_score(*zip(*candidates, strict=True)), 1e-3)
    assert {"micro_f1", "macro_f1", "max_macro_f1", "avg_p300"} <= set(figures)
