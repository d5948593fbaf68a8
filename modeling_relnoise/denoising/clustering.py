"""Deep embedded clustering (Xie et al. 2016), with a cluster for each relation."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

K_MEANS_STEPS = 5
REFINEMENT_STEPS, LEARNING_RATE = 60, 0.02


class Clusters(NamedTuple):
    projection: Tensor
    centres: Tensor

    def assign(self, points: Tensor) -> Tensor:
        return soft_assignment(points @ self.projection, self.centres @ self.projection)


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
    return functional.kl_div(assignment.log(), target, reduction="batchmean")


def k_means(points: Tensor, centres: Tensor) -> Tensor:
    for _ in range(K_MEANS_STEPS):
        members = functional.one_hot(torch.cdist(points, centres).argmin(dim=1), len(centres)).T.float()
        sizes = members.sum(dim=1, keepdim=True)
        centres = torch.where(sizes > 0, members @ points / sizes, centres)
    return centres


@torch.enable_grad()
def refine(points: Tensor, centres: Tensor, anchors: Tensor | None = None) -> Clusters:
    """Moves the centres and the projection to lower KL(P || Q), with P fixed at the start.

    `anchors` gives the first points their clusters, in place of P. That keeps each cluster its relation's.
    """
    target = target_distribution(soft_assignment(points, centres))
    if anchors is not None:
        target[: len(anchors)] = functional.one_hot(anchors, len(centres)).float()
    clusters = Clusters(torch.eye(points.shape[1], requires_grad=True), centres.clone().requires_grad_())
    optimizer = torch.optim.Adam(clusters, LEARNING_RATE)
    for _ in range(REFINEMENT_STEPS):
        optimizer.zero_grad()
        clustering_loss(target, clusters.assign(points)).backward()
        optimizer.step()
    return Clusters(*(each.detach() for each in clusters))
