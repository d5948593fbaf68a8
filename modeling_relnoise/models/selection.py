"""Multi-head selection (Bekoulis et al. 2018): the vector of a pair of entities, from its sentence's states."""

import torch
from torch import Tensor, nn

from .ragged import Ragged, slices


class PairSelection(nn.Module):
    """tanh(U h_i + W h_j + b), for pairs of entities only.

    An entity's h is its mean state and its type. The pair's distance and the words between are added to the sum.
    """

    def __init__(self, state_size: int, size: int, types: int, type_size: int, max_distance: int) -> None:
        super().__init__()
        self.max_distance = max_distance
        self.types = nn.Embedding(types, type_size)
        self.roles = nn.Linear(state_size + type_size, 2 * size)
        self.distances = nn.Embedding(2 * max_distance + 1, type_size)
        self.words = nn.Linear(state_size, size)
        self.gap = nn.Linear(size + type_size, size)

    def forward(self, states: Tensor, spans: Tensor, types: Tensor, pairs: Tensor) -> Tensor:
        inside, entities = slices(states, spans[:, 0], spans[:, 1])
        described = torch.cat([entities.mean(inside), self.types(types)], dim=1)
        as_head, as_tail = self.roles(described).chunk(2, dim=1)
        heads, tails = pairs.unbind(1)
        gap_starts = torch.minimum(spans[heads, 1], spans[tails, 1])
        gap_ends = torch.maximum(spans[heads, 0], spans[tails, 0])
        between, gaps = slices(self.words(states), gap_starts, gap_ends)
        directions = (spans[tails, 0] - spans[heads, 0]).sign()
        distances = (gaps.lengths + 1).clamp(max=self.max_distance) * directions
        gap = self.gap(torch.cat([gaps.max(between), self.distances(distances + self.max_distance)], dim=1))
        return (as_head.index_select(0, heads) + as_tail.index_select(0, tails) + gap).tanh()


class TokenSelection(nn.Module):
    """tanh(U h_i + W h_j + b) as published: for any two tokens, with an entity's last token standing for it."""

    def __init__(self, state_size: int, size: int) -> None:
        super().__init__()
        self.roles = nn.Linear(state_size, 2 * size)

    def forward(self, states: Tensor, spans: Tensor, types: Tensor, pairs: Tensor) -> Tensor:
        as_head, as_tail = self.roles(states[spans[:, 1] - 1]).chunk(2, dim=1)
        return (as_head[pairs[:, 0]] + as_tail[pairs[:, 1]]).tanh()

    def other_pairs(self, states: Tensor, layout: Ragged, spans: Tensor, pairs: Tensor) -> Tensor:
        """The vectors of all pairs of tokens within a sentence, but those that stand for `pairs`."""
        other = layout.mask[:, :, None] & layout.mask[:, None, :]
        heads, tails = (spans[:, 1] - 1)[pairs].unbind(1)
        other[layout.rows[heads], layout.positions[heads], layout.positions[tails]] = False
        as_head, as_tail = layout.pad(self.roles(states)).chunk(2, dim=2)
        return (as_head[:, :, None] + as_tail[:, None, :])[other].tanh()
