"""The reinforcement-learned selector of doi 10.12178/1001-0548.2023107, which follows Feng et al. 2018."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor
from torch.nn import functional

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.denoising.base import Denoiser, Evidence, check_form
from modeling_relnoise.models.arrays import distinct
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.classifier import probabilities
from modeling_relnoise.models.ragged import Ragged
from modeling_relnoise.supervision.plan import Plan

# A longer bag is played as several episodes, which bounds the steps that cannot run in parallel.
EPISODE_LENGTH = 16
# In the improved form, a sentence's score loses this much for the log of its gap,
GAP_COST = 0.5
# and this share of its rank is taken among the sentences with its labels.
WITHIN_LABELS = 0.3


@dataclass
class Selector(Denoiser):
    """Keeps or rejects each positive sentence, bag by bag, by a policy that REINFORCE trains on the model's opinion.

    Attributes:
        form: "paper" rewards the mean log-likelihood of the kept sentences, and drops the rest. "improved" rewards the
            sum of their ranks above `break_even`, so that keeping only the easiest does not pay, and trains the rest
            as no relation.
        break_even: the rank, from 0 to 1, at which keeping a sentence starts to pay.
        updates: policy updates before each round. The first round has three times as many, as pre-training.
        trajectories: samples for each episode; their mean reward is the baseline.
        update_rate: how fast the policy that selects follows the one that learns.
    """

    name = "rl"
    head = "selection_policy"
    form: str = "improved"
    break_even: float = 0.27
    updates: int = 40
    trajectories: int = 3
    learning_rate: float = 0.02
    update_rate: float = 0.01

    def check(self, model: RelNoisePreTrainedModel) -> None:
        check_form(self.form)

    def plan(self, evidence: Evidence, previous: Plan) -> Plan:
        corpus, head = evidence.corpus, evidence.model.get_submodule("denoising_head")
        examples, episodes = deal_episodes(corpus.positives, corpus.bags, evidence.rng)
        logits, vectors = map(torch.from_numpy, evidence.read(examples, "final_logits", "vectors"))
        labels = torch.from_numpy(corpus.labels[examples])
        likelihoods = probabilities(logits, evidence.model.config.multi_label).clamp(min=1e-6).log()
        scores = (likelihoods * labels).sum(dim=1) / labels.sum(dim=1)
        if self.form == "improved":
            scores = self._gains(scores, corpus, examples)
        states = functional.normalize(vectors - vectors.mean(dim=0), dim=1)

        weight, bias = head.get_buffer("weight").cpu(), head.get_buffer("bias").cpu()
        updates = self.updates if previous.memory else 3 * self.updates
        self._reinforce(weight, bias, states, scores, episodes, updates, evidence.rng)
        head.load_state_dict({"weight": weight, "bias": bias})

        kept = play(states @ weight.T, bias, episodes, np.zeros((1, len(examples))))[0].numpy()
        plan = Plan.as_given(corpus).remember(pretrained=True)
        if self.form == "paper":
            return plan.drop(examples[~kept], "rejected by the selector")
        return plan.soften(examples[~kept], "rejected by the selector", trust=0)

    def _gains(self, likelihoods: Tensor, corpus: Corpus, examples: np.ndarray) -> Tensor:
        """What keeping each sentence earns. Ranking partly among its own labels spares the rare relations."""
        scores = likelihoods.numpy() - GAP_COST * np.log1p(corpus.gaps[examples])
        overall, within = ranks(scores, np.zeros_like(examples)), ranks(scores, corpus.label_sets[examples])
        return torch.from_numpy(overall + WITHIN_LABELS * (within - overall) - self.break_even).float()

    @torch.enable_grad()
    def _reinforce(
        self,
        weight: Tensor,
        bias: Tensor,
        states: Tensor,
        scores: Tensor,
        episodes: Ragged,
        updates: int,
        rng: np.random.Generator,
    ) -> None:
        """Trains a copy of the policy on all episodes at once; `weight` and `bias` slowly follow it."""
        learning = [weight.clone().requires_grad_(), bias.clone().requires_grad_()]
        optimizer = torch.optim.Adam(learning, self.learning_rate)
        for _ in range(updates):
            projected = states @ learning[0].T
            thresholds = logit(rng.random((self.trajectories, len(states))))
            kept = play(projected.detach(), learning[1].detach(), episodes, thresholds)
            rewards = (mean_reward if self.form == "paper" else total_reward)(scores, kept, episodes)
            optimizer.zero_grad()
            reinforce_loss(policy_logits(projected, learning[1], kept, episodes), kept, rewards, episodes).backward()
            optimizer.step()
            for slow, fast in zip((weight, bias), learning, strict=True):
                slow.lerp_(fast.detach(), self.update_rate)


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


def ranks(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each score's rank within its group, from 0 to 1."""
    order = np.lexsort((scores, groups))
    places = np.empty(len(order))
    places[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order]) + 0.5
    return places / np.bincount(groups)[groups]
