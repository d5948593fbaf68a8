"""The label model on votes drawn from known distributions."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from support import corpus_of, pair

from modeling_relnoise import Source
from modeling_relnoise.evaluation.metrics import binned_gap
from modeling_relnoise.supervision.label_model import LabelModel

LABELS = ["NA", "a", "b", "c"]
CORPUS = corpus_of([pair(f"P{n} in Leeds", f"P{n}", "Leeds", LABELS[n % 4]) for n in range(2000)])
CELLS = CORPUS.labels & [False, True, True, True]


class Witness(Source):
    counts_errors = True


def truth(wrong_share, rng):
    return CELLS & (rng.random((len(CORPUS), 1)) > wrong_share)


def votes(stated, gap, spread, rng):
    return np.where(stated, gap / 2, -gap / 2) + rng.normal(0, spread, stated.shape)


def fitted(*cast):
    model = LabelModel(CORPUS, [Witness() for _ in cast], cast)
    return model, model.pred_probs(cast)


@pytest.mark.parametrize("share", [0, 0.2, 0.6, 0.8])
def test_the_share_of_wrong_labels_is_recovered(share):
    rng = np.random.default_rng(0)
    assert fitted(votes(truth(share, rng), 8, 3, rng))[0].counted_share == pytest.approx(share, abs=0.04)


@pytest.mark.parametrize(("guesses", "whole", "share"), [(True, True, 0), (False, True, 0.3), (True, False, 0.3)])
def test_guessed_templates_count_no_faults_in_sentences_that_people_marked(guesses, whole, share):
    rng, source = np.random.default_rng(0), Witness()
    source.guesses = guesses
    model = LabelModel(replace(CORPUS, marks_all_pairs=whole), [source], [votes(truth(0.3, rng), 8, 3, rng)])
    assert model.counted_share == pytest.approx(share, abs=0.04)


def test_the_probabilities_hold_where_most_labels_are_right():
    rng = np.random.default_rng(0)
    stated = truth(0.2, rng)
    assert binned_gap(fitted(votes(stated, 8, 3, rng))[1][CELLS], stated[CELLS]) < 0.07


def test_a_better_source_gets_more_say_a_random_or_contrary_one_none_and_together_they_beat_each():
    rng = np.random.default_rng(0)
    stated = truth(0.3, rng)
    cast = [votes(stated, gap, 5, rng) for gap in (8, 5, 0, -8)]
    model, pred_probs = fitted(*cast)
    good, fair, random, contrary = (say.weight for say in model.says)
    assert good > fair > random == contrary == 0
    assert roc_auc_score(stated[CELLS], pred_probs[CELLS]) > roc_auc_score(stated[CELLS], cast[0][CELLS]) + 0.015


def test_a_template_that_is_entailed_more_readily_gains_nothing_by_it():
    rng = np.random.default_rng(0)
    stated = truth(0.3, rng)
    pred_probs = fitted(votes(stated, 8, 3, rng) + np.array([0, 2, 0, -2]))[1]
    means = [pred_probs[CELLS[:, column], column].mean() for column in (1, 2, 3)]
    assert means == pytest.approx([0.7] * 3, abs=0.1)


@given(st.integers(0, 2**31), st.floats(0, 1), st.floats(0, 0.95), st.floats(0.1, 200))
def test_any_votes_give_probabilities(seed, wrong_share, abstained, scale):
    rng = np.random.default_rng(seed)
    cast = scale * votes(truth(wrong_share, rng), 2, 1, rng)
    pred_probs = fitted(np.where(rng.random(cast.shape) < abstained, np.nan, cast))[1]
    assert ((pred_probs >= 0) & (pred_probs <= 1 + 1e-6)).all()
    assert (pred_probs.sum(axis=1) > 0.999).all()
