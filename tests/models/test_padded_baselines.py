"""The fast models equal their plain, padded forms, which the speed benchmark times them against."""

import pytest
import torch
from padded_baselines import BASELINES, padded
from support import CLEAN, small_model
from torch.testing import assert_close

from modeling_relnoise.models.columns import Columns

PLAIN = {"name_weight": 0, "mask_entities": False, "hidden_classifier_size": 0, "distance_penalty": 0}


def model_baseline_and_batch(name, **settings):
    model, processor = small_model(name, **settings)
    if not model.predictor_class.needs_entities:
        torch.nn.init.normal_(model.crf.transitions)
        torch.nn.init.normal_(model.emissions.weight)
    corpus = processor.prepare(Columns.of(CLEAN[:40]))
    batch = processor.batch(corpus, processor.units(corpus)) | {"labels": torch.from_numpy(corpus.labels).float()}
    return model.eval(), BASELINES[name](model).eval(), batch


@pytest.mark.parametrize(("name", "settings"), [("bilstm", PLAIN), ("joint", {"span_size": 0})])
def test_the_loss_and_the_word_gradient_are_the_same(name, settings):
    model, baseline, batch = model_baseline_and_batch(name, **settings)
    ours, theirs = model(**batch).loss, baseline(padded(batch))
    assert_close(ours, theirs)
    assert_close(
        torch.autograd.grad(ours, model.embedder.adjustments),
        torch.autograd.grad(theirs, baseline.layers.embedder.adjustments),
        atol=1e-4,
        rtol=1e-4,
    )


def test_extraction_finds_and_scores_the_same_pairs():
    model, baseline, batch = model_baseline_and_batch("joint")
    found = model.extract(*(batch[name] for name in ("input_ids", "lengths", "spellings", "spelling_ids")))
    assert len(found.pairs) > 40
    assert_close(found.logits, baseline.predict(padded(batch)))
