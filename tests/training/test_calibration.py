import numpy as np
import pytest
from scipy.special import expit, softmax
from support import CLEAN, labels_of, one_pair_each, train
from transformers import pipeline

from modeling_relnoise.data.invented import invented_records
from modeling_relnoise.evaluation.metrics import calibration_error
from modeling_relnoise.training.calibration import cautious_threshold, fit_calibration


def test_calibration_error_by_hand():
    scores = np.array([[0.05, 0.95, 0], [0.05, 0, 0.95], [0.75, 0.25, 0], [0.75, 0, 0.25]])
    gold = np.eye(3, dtype=bool)[[1, 0, 0, 0]]
    assert calibration_error(scores, gold) == pytest.approx((0.95 - 0.5) / 2 + 0.25 / 2)


@pytest.mark.parametrize("multi_label", [True, False])
def test_a_known_distortion_is_undone(multi_label):
    true = np.random.default_rng(0).normal(-1, 2, (5000, 3)).astype(np.float32)
    squash = expit if multi_label else lambda logits: softmax(logits, axis=1)
    distorted = 1.4 * true + np.float32([0, 1.5, 2.2])
    scale, offsets = fit_calibration(distorted, squash(true), multi_label, np.ones(3, bool), by_relation=True)
    assert np.abs(squash(scale * distorted + offsets) - squash(true))[:, 1:].mean() < 0.01


def test_saved_scores_do_not_depend_on_how_negatives_were_sampled(tmp_path):
    rows, validation, test = (one_pair_each(invented_records(500, seed, noise=0.6)[0]) for seed in range(3))
    related = (labels_of(test) != "NA").mean()
    arguments = {"negatives_per_positive": 0.1, "derived_negatives": 0}
    trainer = train("pcnn", rows, tmp_path, validation=validation, arguments=arguments)
    trainer.save_model()
    extract = pipeline("relation-extraction", model=tmp_path)

    def mean_score():
        return np.mean([sum(each["scores"].values()) - each["scores"]["NA"] for each in extract(test)])

    assert mean_score() == pytest.approx(related, abs=0.03)
    extract.model.config.update({"calibration_scale": 1.0, "calibration_offsets": []})
    assert mean_score() > related + 0.05


def test_a_closed_set_in_which_a_pair_has_two_labels_does_not_report_every_relation(tmp_path):
    rows = [row for row in one_pair_each(CLEAN) if row["relations"][0]["label"] != "NA"]
    rows += [row | {"relations": [row["relations"][0] | {"label": "founded"}]} for row in rows[:3]]
    trainer = train("pcnn", rows, tmp_path, validation=rows[:100])
    assert trainer.model.config.closed_set and trainer.model.config.multi_label
    assert trainer.validation_metrics["precision"] > 0.9


@pytest.mark.parametrize(("scores", "expected"), [([0.9, 0.8, 0.7, 0.3, 0.1], 0.5), ([0.3, 0.3, 0.3, 0.3, 0.1], 0.2)])
def test_the_thresholds_floor_gives_way_where_no_score_reaches_it(scores, expected):
    assert cautious_threshold(np.array(scores), np.arange(5) < 4) == pytest.approx(expected)


def test_a_closed_sets_bag_f1_counts_only_what_it_would_report(tmp_path):
    rows = [row for row in one_pair_each(CLEAN) if row["relations"][0]["label"] != "NA"]
    figures = train("pcnn", rows, tmp_path, validation=rows[:100]).validation_metrics
    assert figures["threshold"] == 0
    assert figures["bag_micro_f1"] > 0.9
