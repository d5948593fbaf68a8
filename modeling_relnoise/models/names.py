"""A second opinion on a pair, from its names alone: not "this sentence states it" but "this fact is plausible"."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .classifier import RelationClassifier
from .configuration import PairConfig
from .dropout import Dropout
from .ragged import Ragged

HIDDEN_SIZE = 256


class NameScorer(nn.Module):
    """It has a loss of its own and meets the sentence's logits only in `mix`, so neither can lean on the other."""

    def __init__(self, config: PairConfig, word_size: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(3 * word_size + 2 * config.type_size, HIDDEN_SIZE)
        self.dropout = Dropout(0.3)
        self.classifier = RelationClassifier(HIDDEN_SIZE, config.num_labels)

    def forward(self, words: Tensor, layout: Ragged, in_name: Tensor, types: Tensor) -> Tensor:
        """`in_name` is [token, head or tail]."""
        places, marks = torch.arange(len(words), device=words.device), in_name.to(words.dtype)
        head, tail = (
            functional.embedding_bag(places, words, layout.starts, mode="sum", per_sample_weights=shares.contiguous())
            for shares in (marks / layout.spread(layout.sum(marks))).unbind(1)
        )
        return self.classifier(self.dropout(self.hidden(torch.cat([head, tail, head * tail, types], dim=1)).relu()))


def mix(sentence: Tensor, names: Tensor, name_weight: float, multi_label: bool) -> Tensor:
    """The logits of a weighted geometric mean of the two probabilities, which is high only where both are."""
    if not multi_label:
        return torch.lerp(sentence.float(), names.float(), name_weight)
    log_mean = torch.lerp(functional.logsigmoid(sentence.float()), functional.logsigmoid(names.float()), name_weight)
    return log_mean - (-log_mean.expm1()).clamp(min=1e-12).log()
