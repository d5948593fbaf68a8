"""Each paper's formulas, against values worked out by hand."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import layout_of
from torch.testing import assert_close

from modeling_relnoise.denoising import arnor, clustering, dcre, reinforce
from modeling_relnoise.denoising.patterns import Mention, words_between
from modeling_relnoise.models.priors import mix_names

T = torch.tensor


def test_bag_attention_is_a_softmax_of_the_bags_own_relation():
    logits = T([[9.0, 0.0, 5.0], [9.0, math.log(3), -5.0], [0.0, 1.0, 2.0]])
    labels = T([[False, True, False], [False, True, False], [False, False, True]])
    alpha = dcre.bag_attention(logits, labels, layout_of(2, 1))
    assert_close(alpha, T([0.25, 0.75, 1.0]))
    assert dcre.best_of_each_bag(alpha, layout_of(2, 1)).tolist() == [False, True, True]


def test_a_bag_with_two_labels_attends_by_their_mean():
    alpha = dcre.bag_attention(T([[0.0, 0.0, 0.0], [0.0, math.log(2), math.log(8)]]), T([[0, 1, 1]] * 2), layout_of(2))
    assert_close(alpha, T([0.2, 0.8]))


def test_soft_assignment_is_students_t():
    # Squared distances of 1 and 4 give 1/2 and 1/5.
    assert_close(clustering.soft_assignment(T([[0.0, 0.0]]), T([[1.0, 0.0], [0.0, 2.0]])), T([[5 / 7, 2 / 7]]))


def test_target_distribution_squares_and_divides_by_cluster_size():
    # The columns sum to 1.2 and 0.8: 0.64 / 1.2 against 0.04 / 0.8, and 0.16 / 1.2 against 0.36 / 0.8.
    assert_close(clustering.target_distribution(T([[0.8, 0.2], [0.4, 0.6]])), T([[32 / 35, 3 / 35], [8 / 35, 27 / 35]]))


def test_clustering_loss_is_kl_of_the_target_from_the_assignment():
    expected = 0.5 * math.log(0.5 / 0.25) + 0.5 * math.log(0.5 / 0.75)
    assert clustering.clustering_loss(T([[0.5, 0.5]] * 2), T([[0.25, 0.75]] * 2)).item() == pytest.approx(expected)


def test_k_means_finds_the_means_and_leaves_an_empty_cluster_alone():
    points = T([[0.0], [2.0], [10.0], [14.0]])
    assert_close(clustering.k_means(points, T([[0.0], [3.0], [99.0]])), T([[1.0], [12.0], [99.0]]))


def test_refinement_lowers_the_divergence():
    points, centres = T([[0.0], [0.2], [3.0], [3.2]]), T([[1.0], [2.0]])
    target = clustering.target_distribution(clustering.soft_assignment(points, centres))
    before = clustering.clustering_loss(target, clustering.soft_assignment(points, centres))
    assert clustering.clustering_loss(target, clustering.refine(points, centres).assign(points)) < before / 2


def test_anchors_teach_the_projection_which_directions_count():
    # The clusters differ a little in the first direction, and their points a great deal in the second.
    points, anchors = T([[0.0, 0.0], [0.0, 3.0], [1.0, 3.0], [1.0, 0.0]]), T([0, 0, 1, 1])
    centres = T([[0.0, 1.0], [1.0, 2.0]])
    assert clustering.soft_assignment(points, centres).argmax(dim=1).tolist() == [0, 1, 1, 0]
    assert clustering.refine(points, centres, anchors).assign(points).argmax(dim=1).tolist() == [0, 0, 1, 1]


def test_confidence():
    assert arnor.confidence(np.array([0.0, 0.25, 1.0])).tolist() == [1.0, 0.8, 0.5]


def test_commonest_respects_each_relations_limit_and_skips_the_unseen():
    counts = np.array([[5, 0], [9, 2], [1, 0]])
    assert arnor.commonest(counts, np.array([1, 2])).tolist() == [[False, False], [True, True], [False, False]]


def test_a_pattern_holds_order_and_types():
    text, ada, leeds = "Ada, Born in Leeds", Mention(0, 3, "PERSON"), Mention(13, 18, None)
    assert words_between(text, ada, leeds) == "<head:PERSON> , born in <tail>"
    assert words_between(text, leeds, ada) == "<tail:PERSON> , born in <head>"


def test_the_state_holds_the_running_mean_of_the_kept_sentences():
    # Column 0 is a sentence's own term, and column 1 what it adds to the memory once kept.
    projected, episodes = T([[1.0, -4.0], [2.0, 50.0], [5.0, 2.0], [0.0, 0.0], [0.0, 0.0]]), layout_of(4, 1)
    kept = reinforce.play(projected, T(0.5), episodes, np.zeros((1, 5)))
    assert kept.tolist() == [[True, False, True, False, True]]
    assert_close(reinforce.policy_logits(projected, T(0.5), kept, episodes), T([[1.5, -1.5, 1.5, -0.5, 0.5]]))


@given(st.lists(st.integers(1, 6), min_size=1, max_size=5), st.integers(0, 100))
def test_played_actions_agree_with_the_differentiable_policy(lengths, seed):
    rng, episodes = np.random.default_rng(seed), layout_of(*lengths)
    projected, thresholds = T(rng.normal(size=(sum(lengths), 2))).float(), rng.normal(size=(3, sum(lengths)))
    kept = reinforce.play(projected, T(0.1), episodes, thresholds)
    assert torch.equal(kept, reinforce.policy_logits(projected, T(0.1), kept, episodes) > T(thresholds))


def test_the_reward_is_the_mean_of_the_kept_or_else_of_everything():
    scores, kept = T([-1.0, -3.0, -8.0, -4.0]), T([[True, True, False, False]])
    assert reinforce.mean_reward(scores, kept, layout_of(3, 1)).tolist() == [[-2.0, -4.0]]
    assert reinforce.total_reward(scores, kept, layout_of(3, 1)).tolist() == [[-4.0, 0.0]]


def test_reinforce_pushes_every_action_by_its_episodes_advantage():
    logits = torch.zeros(2, 2, requires_grad=True)
    reinforce.reinforce_loss(logits, T([[True, False], [False, False]]), T([[3.0], [1.0]]), layout_of(2)).backward()
    # Advantages of +1 and -1, times (sigmoid(0) - action), over two trajectories.
    assert logits.grad.tolist() == [[-0.25, 0.25], [-0.25, -0.25]]


def test_a_long_bag_is_played_in_parts_that_hold_no_other_bag():
    bags = np.array([0] * 40 + [1] * 2)
    examples, episodes = reinforce.deal_episodes(np.arange(42), bags, np.random.default_rng(0))
    assert episodes.lengths.tolist() == [16, 16, 8, 2]
    assert sorted(examples[:40]) == list(range(40))


def test_the_two_opinions_meet_in_a_geometric_mean():
    sentence, names = T([[0.9, 0.1]]), T([[0.4, 0.6]])
    means = T([[0.36, 0.06]]).sqrt()
    assert_close(mix_names(sentence.logit(), names.logit(), 0.5, multi_label=True).sigmoid(), means)
    assert_close(mix_names(sentence.log(), names.log(), 0.5, multi_label=False).softmax(dim=1), means / means.sum())
