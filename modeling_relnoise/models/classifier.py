"""From vectors to logits, and from logits to losses, probabilities and decisions."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .ragged import Ragged

# The logit of a relation that was not asked about.
RULED_OUT = -30.0


class RelationClassifier(nn.Linear):
    def reset_parameters(self) -> None:
        super().reset_parameters()
        # Nearly every label is absent from nearly every row; starting there saves the first epoch.
        nn.init.constant_(self.bias, -4.0)


def relation_loss(logits: Tensor, targets: Tensor, multi_label: bool) -> Tensor:
    """The negative log-likelihood of each row's targets, which may be soft."""
    if multi_label:
        return functional.binary_cross_entropy_with_logits(logits.float(), targets, reduction="none").sum(dim=1)
    # A row whose only label is unknown to the model has no target, and so no loss.
    return functional.cross_entropy(logits.float(), functional.normalize(targets.float(), p=1), reduction="none")


def as_targets(labels: Tensor, relations: int) -> Tensor:
    """[row, relation] targets, given those or class numbers. A negative number, such as -100, has no target."""
    if labels.dim() == 2:
        return labels.float()
    return (labels[:, None] == torch.arange(relations, device=labels.device)).float()


def probabilities(logits: Tensor, multi_label: bool) -> Tensor:
    return logits.float().sigmoid() if multi_label else logits.float().softmax(dim=1)


def eligible_scores(scores: np.ndarray, multi_label: bool) -> np.ndarray:
    """Zeroes the scores that no threshold turns into a prediction: no relation, and all but a single label's best."""
    eligible = scores.copy()
    eligible[:, 0] = 0
    if not multi_label:
        eligible *= np.arange(scores.shape[1]) == eligible.argmax(axis=1)[:, None]
    return eligible


def pool_bags(logits: Tensor, bags: Ragged, pooling: str | None) -> Tensor:
    """Each relation's logit for each bag.

    The classifier is linear, so pooling its logits equals classifying the pooled vectors. Selective attention (Lin et
    al. 2016) queries with the relation's own classifier row, whose product with a sentence is again its logit.
    """
    if pooling == "mean":
        return bags.mean(logits)
    if pooling == "attention":
        return bags.sum(bags.log_softmax(logits).exp() * logits)
    return bags.max(logits)
