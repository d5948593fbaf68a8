"""On invented data whose wrong labels are known, every denoiser must beat no denoiser by changing labels."""

from dataclasses import replace
from functools import cache

import pytest
from readers import TEMPLATES
from support import train

from modeling_relnoise import Plan
from modeling_relnoise.data.invented import invented_records
from modeling_relnoise.denoising import DENOISERS

NOISY = invented_records(1500, noise=0.45)[0]
TEST = invented_records(400, seed=1, noise=0)[0]
# These words only ever occur with related pairs, so their wrong labels do not average out.
HABITS = ("criticised", "published a report", "surprised", "sent a gift")
NOISY = [record for record in NOISY if record["relations"] or not any(each in record["text"] for each in HABITS)]
PAIRINGS = [("pcnn", "crossfit"), ("pcnn", "dcre"), ("pcnn", "rl"), ("bilstm", "arnor"), ("joint", "rl")]


def beats(score, control):
    """By nine tenths of what the control misses. Weighting the bags alone wins back up to seven tenths."""
    return control < 0.9 and score > 1 - (1 - control) / 10


@pytest.fixture(scope="module")
def precision(tmp_path_factory, tiny_nli):
    """Average precision on true labels, which no threshold can help or harm."""

    def score(model, denoiser):
        arguments = {"num_train_epochs": 8, "eval_strategy": "no", "derived_negatives": 0}
        if denoiser != "none":
            arguments["denoiser_settings"] = {"entailment_model": tiny_nli, "templates": TEMPLATES}
        trainer = train(model, NOISY, tmp_path_factory.mktemp(model), denoiser, arguments=arguments)
        return trainer.evaluate(TEST)["eval_average_precision"]

    return cache(score)


def test_no_denoiser_is_left_out():
    assert {denoiser for _, denoiser in PAIRINGS} == {
        name for name, kind in DENOISERS.items() if kind.__module__.startswith("modeling_relnoise")
    } - {"none", "random"}


@pytest.mark.parametrize(("model", "denoiser"), PAIRINGS)
def test_it_beats_no_denoiser(precision, reader, model, denoiser):
    assert beats(precision(model, denoiser), precision(model, "none"))


@pytest.mark.parametrize(("model", "denoiser"), PAIRINGS[1:4])
def test_with_the_labels_left_as_given_it_would_not(precision, reader, model, denoiser, monkeypatch):
    plan = DENOISERS[denoiser].plan

    def unchanged(self, evidence, previous):
        given = Plan.by_bag(evidence.corpus)
        return replace(plan(self, evidence, previous), targets=given.targets, weights=given.weights)

    monkeypatch.setattr(DENOISERS[denoiser], "plan", unchanged)
    assert not beats(precision.__wrapped__(model, denoiser), precision(model, "none"))
