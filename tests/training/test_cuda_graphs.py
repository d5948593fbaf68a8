import numpy as np
import pytest
import torch
from support import CLEAN, small_model
from torch.testing import assert_close

from modeling_relnoise import Plan
from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.models.columns import Columns
from modeling_relnoise.training.batches import RoundBatches, Sampling
from modeling_relnoise.training.cuda_graphs import Capacity, GraphedSteps, padded

VARIANTS = pytest.mark.parametrize(
    "settings", [{}, {"bag_pooling": "attention", "name_weight": 0, "type_size": 0}, {"bag_pooling": "best"}]
)


def model_and_batches(settings):
    model, processor = small_model("pcnn", dropout=0, type_dropout=0, word_dropout=0, **settings)
    if model.names:
        model.names.dropout.p = 0
    corpus = Corpus.read(Columns.of(CLEAN), processor)
    batches = RoundBatches(model, processor, corpus, 16, Sampling(np.inf, derived_negatives=0.3))
    batches.follow(Plan.by_bag(corpus), seed=0)
    return model.train(), [batches[index] for index in range(12)]


def loss_and_gradients(model, batch):
    loss = model(**{name: torch.as_tensor(values, device=model.device) for name, values in batch.items()}).loss
    return loss.detach(), torch.autograd.grad(loss, list(model.parameters()))


@VARIANTS
def test_padding_changes_neither_loss_nor_gradients(settings):
    model, batches = model_and_batches(settings)
    for batch in batches:
        capacity = Capacity.of(batch).widened("bag_sizes" in batch)
        assert capacity.holds(Capacity.of(batch))
        assert_close(loss_and_gradients(model, padded(batch, capacity)), loss_and_gradients(model, batch))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@VARIANTS
def test_a_replayed_step_equals_a_plain_one(settings):
    model, batches = model_and_batches(settings)
    steps = GraphedSteps(model.cuda())
    for batch in batches:
        replayed = steps(batch), tuple(parameter.grad for parameter in model.parameters())
        assert_close(replayed, loss_and_gradients(model, batch), atol=1e-4, rtol=1e-4)
    assert len(steps.steps) < len(batches)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_replayed_step_clips_its_gradients():
    model, batches = model_and_batches({})
    steps = GraphedSteps(model.cuda(), max_norm=0.01)
    for batch in batches:
        steps(batch)
        gradients = loss_and_gradients(model, batch)[1]
        norm = torch.nn.utils.get_total_norm(gradients)
        assert_close(steps.gradient_norm, norm, atol=1e-4, rtol=1e-4)
        assert_close([each.grad for each in model.parameters()], [each * 0.01 / norm for each in gradients])
