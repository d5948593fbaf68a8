"""DCRE: Shang et al. 2020, "Are Noisy Sentences Useless for Distant Supervised Relation Extraction?"."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from modeling_relnoise.denoising.base import Evidence, PairingError
from modeling_relnoise.denoising.clustering import k_means, refine
from modeling_relnoise.denoising.method import Method
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.pair_model import PairModel
from modeling_relnoise.models.ragged import Ragged
from modeling_relnoise.supervision.plan import NOT_NEEDED, Plan

POINTS_PER_RELATION = 200
# Where the centre of a relation without examples is put.
FAR_AWAY = 1e3
NOISY_WEIGHT = {"paper": 0.6, "improved": 1.0}
# In the improved form, a label less likely than this is noisy, and no relation is held to be less likely than this.
NOISY_BELOW, LEAST_CHANCE = 0.7, 0.05


@dataclass
class DCRE(Method):
    """Finds the noisy sentences, and gives each the relation of its cluster.

    Attributes:
        phi: in the paper's form, a sentence with less of its bag's attention is noisy.
        noisy_weight: lambda, which scales the loss of relabelled sentences. At 0 they are dropped. Default: 0.6 in
            the paper's form, and else 1.
    """

    name = "dcre"
    head = "cluster_centres"
    phi: float = 0.02
    noisy_weight: float | None = None

    def check(self, model: RelNoisePreTrainedModel) -> None:
        super().check(model)
        if not isinstance(model, PairModel):
            raise PairingError("dcre clusters sentences as a pair model scores them: use pcnn or bilstm")

    def plan_as_published(self, evidence: Evidence, previous: Plan) -> Plan:
        corpus = evidence.corpus
        plan = Plan.as_given(corpus)
        if not self.is_ready(evidence):
            return plan
        examples = np.argsort(corpus.bags, kind="stable")
        bags = Ragged(torch.from_numpy(np.bincount(corpus.bags)))
        # With the classifier's weight as L, the projection c = h L^T + b is the logits.
        logits = torch.from_numpy(evidence.read(examples, "logits")[0])
        alpha = bag_attention(logits, torch.from_numpy(corpus.labels[examples]), bags)
        best = best_of_each_bag(alpha, bags)
        noisy = examples[(alpha.numpy() < self.phi) & ~best & ~corpus.labels[examples, 0]]
        plan = plan.drop(examples[~best], NOT_NEEDED)
        if not self._lambda:
            return plan.drop(noisy, "noisy in its bag")
        assignment = self._cluster(evidence, examples[best], corpus.labels[examples[best]], noisy)
        targets = np.eye(assignment.shape[1])[assignment.argmax(axis=1)]
        weights = self._lambda * assignment.max(axis=1)
        return plan.change(noisy, "noisy in its bag; labelled by cluster", targets=targets, weights=weights)

    def plan_improved(self, evidence: Evidence, previous: Plan, opinion: np.ndarray) -> Plan:
        corpus, positives = evidence.corpus, evidence.corpus.positives
        upheld = corpus.labels[positives] & (opinion >= NOISY_BELOW)
        is_valid = upheld.any(axis=1)
        valid, noisy = positives[is_valid], positives[~is_valid]
        plan = Plan.by_bag(corpus)
        partly = is_valid & (upheld != corpus.labels[positives]).any(axis=1)
        plan = plan.change(positives[partly], "the sources doubt one of its labels", targets=upheld[partly])
        if not self._lambda or not self.is_ready(evidence):
            return plan.drop(noisy, "the sources doubt its label")
        unrelated = np.flatnonzero(corpus.labels[:, 0])
        labels = np.concatenate([upheld[is_valid], corpus.labels[unrelated]])
        assignment = self._cluster(evidence, np.concatenate([valid, unrelated]), labels, noisy)
        # The model has learned the sources' habits, not their doubts, so those still count.
        targets = assignment * (opinion[~is_valid] + LEAST_CHANCE)
        targets /= targets.sum(axis=1, keepdims=True)
        weights = self._lambda * targets.max(axis=1) * plan.weights[noisy]
        return plan.change(noisy, "the sources doubt it; labelled by cluster", targets=targets, weights=weights)

    @property
    def _lambda(self) -> float:
        return NOISY_WEIGHT[self.form] if self.noisy_weight is None else self.noisy_weight

    def _cluster(self, evidence: Evidence, valid: np.ndarray, labels: np.ndarray, noisy: np.ndarray) -> np.ndarray:
        """q for the noisy examples. Centre j starts among equally many valid examples of each relation j."""
        present = np.flatnonzero(labels.any(axis=0))
        sample = np.concatenate([evidence.rng.choice(valid[labels[:, j]], POINTS_PER_RELATION) for j in present])
        logits = torch.from_numpy(evidence.read(np.concatenate([sample, noisy]), "logits")[0])
        points, saved = logits[: len(sample)], evidence.model.get_buffer("denoising_head.centres")
        centres = saved.to("cpu", copy=True)
        centres[~centres.any(dim=1)] = FAR_AWAY
        # A relation that this data lacks keeps the centre that the model came with.
        centres[present] = points.unflatten(0, (len(present), -1)).mean(dim=1)
        if self.form == "paper":
            clusters = refine(points, k_means(points, centres))
        else:
            clusters = refine(points, centres, torch.from_numpy(present.repeat(POINTS_PER_RELATION)))
        saved.copy_(clusters.centres)
        return clusters.assign(logits[len(sample) :]).numpy()


def bag_attention(logits: Tensor, labels: Tensor, bags: Ragged) -> Tensor:
    """alpha = softmax over the bag of h . L_r, averaging over r where the bag has several labels."""
    scores = (logits * labels).sum(dim=1, keepdim=True) / labels.sum(dim=1, keepdim=True)
    return bags.log_softmax(scores).exp()[:, 0]


def best_of_each_bag(alpha: Tensor, bags: Ragged) -> np.ndarray:
    best = np.zeros(len(alpha), bool)
    best[np.lexsort((-alpha.numpy(), bags.rows.numpy()))[bags.starts.numpy()]] = True
    return best
