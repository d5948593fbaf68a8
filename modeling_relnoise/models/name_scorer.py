"""A second opinion on a pair, from its names alone: not "this sentence states it" but "this fact is plausible"."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .classifier import RelationClassifier
from .dropout import Dropout
from .ragged import Ragged

HIDDEN_SIZE = 256


class NameScorer(nn.Module):
    """It has its own loss and meets the sentence's logits only in `mix_names`, so neither leans on the other."""

    def __init__(self, word_size: int, type_size: int, relations: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(3 * word_size + 2 * type_size, HIDDEN_SIZE)
        self.dropout = Dropout(0.3)
        self.classifier = RelationClassifier(HIDDEN_SIZE, relations)

    def forward(self, words: Tensor, layout: Ragged, in_name: Tensor, types: Tensor) -> Tensor:
        """`in_name` is [token, head or tail]."""
        places = torch.arange(len(words), device=words.device)
        marks = in_name.to(words.dtype)
        shares = (marks / layout.spread(layout.sum(marks))).T.contiguous()
        head, tail = (
            functional.embedding_bag(places, words, layout.starts, mode="sum", per_sample_weights=each)
            for each in shares
        )
        hidden = self.hidden(torch.cat([head, tail, head * tail, types], dim=1))
        return self.classifier(self.dropout(hidden.relu()))
