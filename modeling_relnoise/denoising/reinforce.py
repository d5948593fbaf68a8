"""A policy that keeps or rejects sentences one after another, and the REINFORCE that trains it."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from modeling_relnoise.models.arrays import distinct
from modeling_relnoise.models.ragged import Ragged

# A longer bag is played as several episodes, which bounds the steps that cannot run in parallel.
EPISODE_LENGTH = 16


def deal_episodes(examples: np.ndarray, bags: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, Ragged]:
    """The examples, shuffled within their bags, and the episodes that they form."""
    examples = rng.permutation(examples)
    examples = examples[np.argsort(bags[examples], kind="stable")]
    places = np.arange(len(examples)) - np.searchsorted(bags[examples], bags[examples])
    episodes = distinct(bags[examples], places // EPISODE_LENGTH)[1]
    return examples, Ragged(torch.from_numpy(np.bincount(episodes)))


def play(projected: Tensor, bias: Tensor, episodes: Ragged, thresholds: np.ndarray) -> Tensor:
    """[trajectory, sentence] actions: a sentence is kept if W . state + b exceeds its threshold.

    The state is [own vector ; mean vector of those kept so far]. W is linear, so `projected`, each vector's product
    with the two halves of W, is all that is needed. Step t decides for the t-th sentence of every episode.
    """
    own, remembered = (projected + torch.stack([bias, bias * 0])).numpy().T
    starts, lengths = episodes.starts.numpy(), episodes.lengths.numpy()
    kept = np.zeros(thresholds.shape, bool)
    totals, counts = np.zeros((2, len(thresholds), len(starts)))
    for step in range(lengths.max()):
        live = np.flatnonzero(lengths > step)
        now = starts[live] + step
        kept[:, now] = keep = own[now] + totals[:, live] / np.maximum(counts[:, live], 1) > thresholds[:, now]
        totals[:, live] += keep * remembered[now]
        counts[:, live] += keep
    return torch.from_numpy(kept)


def policy_logits(projected: Tensor, bias: Tensor, kept: Tensor, episodes: Ragged) -> Tensor:
    """W . state + b at every step of trajectories already played, in a form that has a gradient."""

    def earlier_sum(values: Tensor) -> Tensor:
        before = values.double().cumsum(dim=1) - values
        return (before - before.index_select(1, episodes.spread(episodes.starts))).float()

    return projected[:, 0] + earlier_sum(kept * projected[:, 1]) / earlier_sum(kept.float()).clamp(min=1) + bias


def total_reward(scores: Tensor, kept: Tensor, episodes: Ragged) -> Tensor:
    """[trajectory, episode]: the sum of the kept sentences' scores."""
    return episodes.sum((scores * kept).T).T


def mean_reward(scores: Tensor, kept: Tensor, episodes: Ragged) -> Tensor:
    """[trajectory, episode]: the mean score of the kept sentences, or of all training sentences if none is kept."""
    totals, counts = total_reward(scores, kept, episodes), episodes.sum(kept.T.float()).T
    return torch.where(counts > 0, totals / counts, scores.mean())


def reinforce_loss(logits: Tensor, kept: Tensor, rewards: Tensor, episodes: Ragged) -> Tensor:
    """Every action shares its episode's reward, less the mean over the trajectories."""
    advantages = (rewards - rewards.mean(dim=0)).index_select(1, episodes.rows)
    surprise = functional.binary_cross_entropy_with_logits(logits, kept.float(), reduction="none")
    return (advantages * surprise).sum() / rewards.numel()
