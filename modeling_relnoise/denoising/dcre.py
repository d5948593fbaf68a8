"""DCRE: Shang et al. 2020, "Are Noisy Sentences Useless for Distant Supervised Relation Extraction?"."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.denoising.base import Denoiser, Evidence, PairingError, check_form
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.pair_model import PairModel
from modeling_relnoise.models.ragged import Ragged
from modeling_relnoise.supervision.plan import Plan

POINTS_PER_RELATION = 200
K_MEANS_STEPS = 5
REFINEMENT_STEPS = 20
# Where the centre of a relation without examples is put.
FAR_AWAY = 1e3


@dataclass
class DCRE(Denoiser):
    """Finds the noisy sentences of each bag, and gives each the relation of its nearest cluster.

    Attributes:
        form: "paper" trains on a bag's best sentence and its noisy ones only. "improved" trains on all, weighted by
            their attention, and measures `phi` against an even share of the bag.
        phi: a sentence with less of its bag's attention is noisy.
        noisy_weight: lambda, which scales the loss of relabelled sentences.
    """

    name = "dcre"
    warmup = 0.2
    head = "cluster_centres"
    form: str = "improved"
    phi: float = 0.1
    noisy_weight: float = 0.6

    def check(self, model: RelNoisePreTrainedModel) -> None:
        check_form(self.form)
        if not isinstance(model, PairModel):
            raise PairingError("dcre compares the sentences of a bag as a pair model scores them: use pcnn or bilstm")

    def first_plan(self, corpus: Corpus) -> Plan:
        return Plan.as_given(corpus) if self.form == "paper" else Plan.by_bag(corpus)

    def plan(self, evidence: Evidence, previous: Plan) -> Plan:
        corpus, paper = evidence.corpus, self.form == "paper"
        positives = corpus.positives[np.argsort(corpus.bags[corpus.positives], kind="stable")]
        bags = Ragged(torch.from_numpy(np.unique(corpus.bags[positives], return_counts=True)[1]))
        # With the classifier's weight as L, the projection c = h L^T + b is the logits.
        projections = torch.from_numpy(evidence.read(positives, "final_logits")[0])
        alpha = bag_attention(projections, torch.from_numpy(corpus.labels[positives]), bags)
        best = best_of_each_bag(alpha, bags)
        share = alpha.numpy() * (1 if paper else corpus.bag_sizes[positives])
        noisy = (share < self.phi) & ~best

        centres = self._fit_centres(evidence, np.concatenate([positives[best], np.flatnonzero(corpus.labels[:, 0])]))
        confidence, relations = (each.numpy() for each in soft_assignment(projections[noisy], centres).max(dim=1))
        targets = np.eye(len(centres), dtype=bool)[relations]
        plan = self.first_plan(corpus)
        weights = self.noisy_weight * confidence * plan.weights[positives[noisy]]
        if paper:
            plan = plan.drop(positives[~best & ~noisy], "neither its bag's best sentence nor noisy")
        else:
            plan = plan.change(positives, "weighted by its share of its bag", weights=alpha.sqrt().numpy())
            # A cluster names one relation; agreeing with one of a sentence's labels is no reason to remove the others.
            agrees = corpus.labels[positives[noisy], relations]
            targets[agrees] = corpus.labels[positives[noisy][agrees]]
        return plan.change(positives[noisy], "noisy in its bag; labelled by cluster", targets=targets, weights=weights)

    def _fit_centres(self, evidence: Evidence, valid: np.ndarray) -> Tensor:
        """Clusters equally many valid sentences of each relation. Centre j starts among relation j's, and stays its."""
        labels = evidence.corpus.labels[valid]
        present = np.flatnonzero(labels.any(axis=0))
        sample = np.concatenate([evidence.rng.choice(valid[labels[:, j]], POINTS_PER_RELATION) for j in present])
        points = torch.from_numpy(evidence.read(sample, "final_logits")[0])
        start = points.unflatten(0, (len(present), -1)).mean(dim=1)
        centres = torch.full((labels.shape[1], labels.shape[1]), FAR_AWAY)
        centres[present] = refine(points, k_means(points, start))
        evidence.model.get_buffer("denoising_head.centres").copy_(centres)
        return centres


def bag_attention(logits: Tensor, labels: Tensor, bags: Ragged) -> Tensor:
    """alpha = softmax over the bag of h . L_r, averaging over r where the bag has several labels."""
    scores = (logits * labels).sum(dim=1, keepdim=True) / labels.sum(dim=1, keepdim=True)
    return bags.log_softmax(scores).exp()[:, 0]


def best_of_each_bag(alpha: Tensor, bags: Ragged) -> np.ndarray:
    best = np.zeros(len(alpha), bool)
    best[np.lexsort((-alpha.numpy(), bags.rows.numpy()))[bags.starts.numpy()]] = True
    return best


def soft_assignment(points: Tensor, centres: Tensor) -> Tensor:
    """q_ij, proportional to 1 / (1 + |c_i - mu_j|^2)."""
    similarity = 1 / (1 + torch.cdist(points, centres).square())
    return similarity / similarity.sum(dim=1, keepdim=True)


def target_distribution(assignment: Tensor) -> Tensor:
    """p_ij, proportional to q_ij^2 / sum_i q_ij."""
    sharpened = assignment.square() / assignment.sum(dim=0)
    return sharpened / sharpened.sum(dim=1, keepdim=True)


def clustering_loss(target: Tensor, assignment: Tensor) -> Tensor:
    """KL(P || Q), as a mean over the points."""
    return torch.nn.functional.kl_div(assignment.log(), target, reduction="batchmean")


def k_means(points: Tensor, centres: Tensor) -> Tensor:
    for _ in range(K_MEANS_STEPS):
        members = torch.nn.functional.one_hot(torch.cdist(points, centres).argmin(dim=1), len(centres)).T.float()
        sizes = members.sum(dim=1, keepdim=True)
        centres = torch.where(sizes > 0, members @ points / sizes, centres)
    return centres


@torch.enable_grad()
def refine(points: Tensor, centres: Tensor) -> Tensor:
    """Moves the centres to lower KL(P || Q), with P fixed at the start."""
    target = target_distribution(soft_assignment(points, centres))
    centres = centres.clone().requires_grad_()
    optimizer = torch.optim.Adam([centres], lr=0.01)
    for _ in range(REFINEMENT_STEPS):
        optimizer.zero_grad()
        clustering_loss(target, soft_assignment(points, centres)).backward()
        optimizer.step()
    return centres.detach()
