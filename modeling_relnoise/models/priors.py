"""What is known of a pair apart from the words of its sentence."""

import torch
from torch import Tensor
from torch.nn import functional

# The distance prior leaves a gap of about four tokens as it is.
TYPICAL_LOG_GAP = 1.5


def gaps_between(spans: Tensor) -> Tensor:
    """The number of tokens between the entities of [pair, head or tail, start or end] spans."""
    return (spans[:, :, 0].amax(dim=1) - spans[:, :, 1].amin(dim=1)).clamp(min=0)


def distance_prior(gaps: Tensor) -> Tensor:
    """A log-odds that falls as the names lie farther apart, where their sentence seldom relates them."""
    return TYPICAL_LOG_GAP - gaps.log1p()


def favour_relations(logits: Tensor, log_odds: Tensor, multi_label: bool) -> Tensor:
    """Adds each pair's log-odds to all its relations, against no relation."""
    unrelated = logits[:, :1] - log_odds[:, None] if multi_label else logits[:, :1]
    return torch.cat([unrelated, logits[:, 1:] + log_odds[:, None]], dim=1)


def mix_names(sentence: Tensor, names: Tensor, name_weight: float, multi_label: bool) -> Tensor:
    """The logits of a weighted geometric mean of the two probabilities, which is high only where both are."""
    if not multi_label:
        return torch.lerp(sentence.float(), names.float(), name_weight)
    log_mean = torch.lerp(functional.logsigmoid(sentence.float()), functional.logsigmoid(names.float()), name_weight)
    return log_mean - (-log_mean.expm1()).clamp(min=1e-12).log()
