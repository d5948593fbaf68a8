"""The reinforcement-learned selector of doi 10.12178/1001-0548.2023107, which follows Feng et al. 2018."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor
from torch.nn import functional

from modeling_relnoise.denoising.base import Evidence, PairingError
from modeling_relnoise.denoising.method import Method
from modeling_relnoise.denoising.reinforce import (
    deal_episodes,
    mean_reward,
    play,
    policy_logits,
    reinforce_loss,
    total_reward,
)
from modeling_relnoise.models.arrays import distinct
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.classifier import probabilities
from modeling_relnoise.models.ragged import Ragged
from modeling_relnoise.supervision.plan import Plan

UPDATE_RATE = {"paper": 0.01, "improved": 0.2}
# In the improved form, the policy starts from this part of the sources' log-odds, and learns what to add.
PRIOR_SAY = 0.5
# Keeping a label pays if it is likelier than this.
BREAK_EVEN = 0.6


@dataclass
class Selector(Method):
    """Keeps or rejects the positives, bag by bag, by a policy that REINFORCE trains.

    Attributes:
        updates: policy updates before each round. A new policy has three times as many, as pre-training.
        trajectories: samples for each episode; their mean reward is the baseline.
        learning_rate: the policy's.
        update_rate: how fast the policy that selects follows the one that learns. Default: 0.01 in the paper's form,
            where the extractor has such a slow copy too, and else 0.2.
    """

    name = "rl"
    head = "selection_policy"
    updates: int = 40
    trajectories: int = 3
    learning_rate: float = 0.02
    update_rate: float | None = None

    def check(self, model: RelNoisePreTrainedModel) -> None:
        super().check(model)
        if not model.vector_size:
            raise PairingError("rl reads a vector for each pair, which the entailment model has not: use crossfit")

    def plan_as_published(self, evidence: Evidence, previous: Plan) -> Plan:
        corpus, model = evidence.corpus, evidence.model
        plan = Plan.as_given(corpus)
        if not self.is_ready(evidence):
            return plan
        # Its unit is whatever the model trains on, which for the joint model is a sentence with all its pairs.
        units = model.predictor().processor.units_of(corpus, np.arange(len(corpus)))
        first, owners = distinct(units[corpus.positives])
        with _slow_copy(model, previous.memory.get("extractor"), 1 - (1 - self._rate) ** self.updates) as extractor:
            logits, vectors = map(torch.from_numpy, evidence.read(corpus.positives, "logits", "vectors"))
        labels = torch.from_numpy(corpus.labels[corpus.positives])
        sentences = Ragged(torch.from_numpy(np.bincount(owners)))
        likelihoods = probabilities(logits, model.config.multi_label).clamp(min=1e-6).log()
        scores = sentences.mean((likelihoods * labels).sum(dim=1, keepdim=True) / labels.sum(dim=1, keepdim=True))
        leaders = corpus.positives[first]
        keeping = self._select(evidence, sentences.mean(vectors), scores[:, 0], corpus.bags[leaders])
        rejected = np.flatnonzero(np.isin(units, units[leaders[keeping <= 0.5]]))
        return plan.drop(rejected, "rejected by the selector").remember(extractor=extractor)

    def plan_improved(self, evidence: Evidence, previous: Plan, opinion: np.ndarray) -> Plan:
        corpus, positives = evidence.corpus, evidence.corpus.positives
        plan = Plan.by_bag(corpus)
        if not self.is_ready(evidence):
            return plan.distrust(corpus, positives, "weighed by the sources", opinion)
        places, relations = np.nonzero(corpus.labels[positives])
        vectors = torch.from_numpy(evidence.read(positives, "vectors")[0])
        # A vector alone does not say which label is in question. Its product with that label's weights does.
        weights = evidence.model.get_parameter("classifier.weight").detach().cpu().float()
        states = vectors[places] * (weights - weights.mean(dim=0))[relations]
        chances = torch.from_numpy(opinion[places, relations])
        gains, prior = 2 * (chances - BREAK_EVEN), PRIOR_SAY * chances.logit(1e-3)
        trust = np.zeros_like(opinion)
        bags = distinct(corpus.bags[positives[places]], relations)[1]
        trust[places, relations] = self._select(evidence, states, gains, bags, prior)
        return plan.distrust(corpus, positives, "weighed by the selector", trust)

    @property
    def _rate(self) -> float:
        return UPDATE_RATE[self.form] if self.update_rate is None else self.update_rate

    @torch.enable_grad()
    def _select(
        self, evidence: Evidence, vectors: Tensor, scores: Tensor, bags: np.ndarray, prior: Tensor | None = None
    ) -> np.ndarray:
        """Trains the head's policy on all episodes at once, and gives its probability of keeping each."""
        head, rng = evidence.model.get_submodule("denoising_head"), evidence.rng
        order, episodes = deal_episodes(np.arange(len(bags)), bags, rng)
        scores, reward = scores[order], mean_reward if self.form == "paper" else total_reward
        centred = vectors[order] - vectors.mean(dim=0)
        states = centred / centred.norm(dim=1).mean().clamp(min=1e-6)
        offsets = functional.pad((torch.zeros(len(order)) if prior is None else prior[order])[:, None], (0, 1))
        weight, bias = (head.get_buffer(name).to("cpu", copy=True) for name in ("weight", "bias"))
        learning = [weight.clone().requires_grad_(), bias.clone().requires_grad_()]
        optimizer = torch.optim.Adam(learning, self.learning_rate)
        for _ in range(self.updates if head.is_fitted else 3 * self.updates):
            projected = states @ learning[0].T + offsets
            thresholds = logit(rng.random((self.trajectories, len(states))))
            kept = play(projected.detach(), learning[1].detach(), episodes, thresholds)
            rewards = reward(scores, kept, episodes)
            optimizer.zero_grad()
            reinforce_loss(policy_logits(projected, learning[1], kept, episodes), kept, rewards, episodes).backward()
            optimizer.step()
            for slow, fast in zip((weight, bias), learning, strict=True):
                slow.lerp_(fast.detach(), self._rate)
        head.load_state_dict({"weight": weight, "bias": bias})
        projected = states @ weight.T + offsets
        kept = play(projected, bias, episodes, np.zeros((1, len(states))))
        return policy_logits(projected, bias, kept, episodes)[0].sigmoid().numpy()[np.argsort(order)]


@contextmanager
def _slow_copy(model: RelNoisePreTrainedModel, slow: np.ndarray | None, rate: float) -> Iterator[np.ndarray]:
    """Moves a flat copy of the weights towards the model's, and lends it to the model."""
    parameters = [each.detach() for each in model.parameters()]

    def load(flat: Tensor) -> None:
        for parameter, part in zip(parameters, flat.split([each.numel() for each in parameters]), strict=True):
            parameter.copy_(part.view_as(parameter))

    own = torch.cat([each.flatten() for each in parameters]).cpu()
    moved = own if slow is None else torch.from_numpy(slow).lerp(own, rate)
    load(moved)
    try:
        yield moved.numpy()
    finally:
        load(own)
