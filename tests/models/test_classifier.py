from math import log

import numpy as np
import pytest
import torch
from support import CLEAN, layout_of, one_pair_each, pair, small_model
from torch.testing import assert_close

from modeling_relnoise.models.classifier import eligible_scores, pool_bags, probabilities, relation_loss
from modeling_relnoise.models.priors import mix_names

# As a softmax these are 1/8, 3/8 and 4/8; as sigmoids 1/2, 3/4 and 4/5.
LOGITS = torch.tensor([[1.0, 3, 4]]).log()


def test_probabilities():
    assert_close(probabilities(LOGITS, multi_label=False), torch.tensor([[1 / 8, 3 / 8, 4 / 8]]))
    assert_close(probabilities(LOGITS, multi_label=True), torch.tensor([[1 / 2, 3 / 4, 4 / 5]]))


@pytest.mark.parametrize(
    ("multi_label", "targets", "expected"),
    [
        (False, [0, 1, 0], -log(3 / 8)),
        (False, [0.25, 0.75, 0], -0.25 * log(1 / 8) - 0.75 * log(3 / 8)),
        (False, [0, 1, 1], -(log(3 / 8) + log(4 / 8)) / 2),
        (False, [0, 0, 0], 0),
        (True, [0, 1, 1], -log(1 / 2) - log(3 / 4) - log(4 / 5)),
        (True, [1, 0.5, 0], -log(1 / 2) - (log(3 / 4) + log(1 / 4)) / 2 - log(1 / 5)),
    ],
)
def test_loss(multi_label, targets, expected):
    assert relation_loss(LOGITS, torch.tensor([targets]).float(), multi_label).item() == pytest.approx(expected)


def test_no_relation_never_contends_and_a_single_label_has_one_contender():
    scores = np.array([[0.5, 0.2, 0.3], [0.1, 0.45, 0.45]])
    assert eligible_scores(scores, multi_label=True).tolist() == [[0, 0.2, 0.3], [0, 0.45, 0.45]]
    assert eligible_scores(scores, multi_label=False).tolist() == [[0, 0, 0.3], [0, 0.45, 0]]


@pytest.mark.parametrize(
    ("pooling", "bag_vector"),
    [
        ("best", lambda vectors, query: vectors[(vectors @ query).argmax()]),
        ("mean", lambda vectors, query: vectors.mean(0)),
        ("attention", lambda vectors, query: (vectors @ query).softmax(0) @ vectors),
    ],
)
def test_pooling_logits_equals_classifying_each_relations_bag_vector(pooling, bag_vector):
    classifier, vectors, sizes = torch.nn.Linear(5, 3), torch.randn(7, 5), [4, 1, 2]
    expected = torch.stack(
        [
            torch.stack([classifier(bag_vector(bag, query))[r] for r, query in enumerate(classifier.weight)])
            for bag in vectors.split(sizes)
        ]
    )
    assert_close(pool_bags(classifier(vectors), layout_of(*sizes), pooling), expected)


def test_a_pair_models_loss_is_the_weighted_mean_over_rows():
    model, processor = small_model("pcnn", name_weight=0)
    batch, weights = processor(one_pair_each(CLEAN)[:4]), torch.tensor([1, 0, 0.5, 2])
    output = model.eval()(**batch, weights=weights)
    assert_close(output.loss, -(weights * output.logits.log_softmax(1)[range(4), batch["labels"]]).sum() / 4)


@pytest.mark.parametrize("multi_label", [False, True])
def test_names_and_sentence_mix_as_a_weighted_geometric_mean(multi_label):
    sentence, names = torch.randn(2, 4, 3)
    mean = probabilities(sentence, multi_label) ** 0.75 * probabilities(names, multi_label) ** 0.25
    expected = mean if multi_label else mean / mean.sum(1, keepdim=True)
    assert_close(probabilities(mix_names(sentence, names, 0.25, multi_label), multi_label), expected)


def test_the_distance_penalty_lowers_relations_by_the_log_of_the_gap_and_leaves_the_loss():
    model, processor = small_model("pcnn", name_weight=0)
    batch = processor([pair("a b c d e", "a", "b", "NA"), pair("a b c d e f", "e f", "a", "NA")])
    plain = model.eval()(**batch)
    model.config.distance_penalty = 2.0
    penalised = model(**batch)
    change = model.apply_priors(penalised, batch) - plain.logits
    assert_close(change[1] - change[0], torch.tensor([0] + [-2 * log(4)] * 5))
    assert penalised.loss == plain.loss and penalised.logits.equal(plain.logits)


def test_a_bag_counts_once_however_many_rows_it_has():
    model, processor = small_model("pcnn", bag_pooling="mean", name_weight=0)
    batch = processor(one_pair_each(CLEAN)[:4]) | {"labels": torch.eye(6)[[2, 2, 2, 5]]}
    output = model.eval()(**batch, bag_sizes=torch.tensor([3, 1]))
    assert_close(output.loss, -(output.logits[:3].mean(0).log_softmax(0)[2] + output.logits[3].log_softmax(0)[5]) / 2)
