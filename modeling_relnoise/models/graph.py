"""Graphs over a sentence's tokens, and the two-way convolution that runs on them (Fu et al. 2019)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .dropout import Dropout
from .schema import InputError

# The width of a head of attention, where each relation has one.
HEAD_SIZE = 16


def neighbours(mask: Tensor) -> Tensor:
    """Links each token to itself and to the tokens beside it."""
    positions = torch.arange(mask.shape[1], device=mask.device)
    return ((positions[:, None] - positions).abs() <= 1) & mask[:, None, None, :]


def normalise(scores: Tensor, linked: Tensor) -> Tensor:
    return scores.masked_fill(~linked, torch.finfo(scores.dtype).min).softmax(dim=-1)


def both_ways(edges: Tensor, outgoing: Tensor, incoming: Tensor) -> Tensor:
    """What each token receives along the edges, and against them."""
    return torch.cat([edges @ outgoing, edges.mT @ incoming], dim=-1).relu()


class AttentionGraph(nn.Module):
    """Each head of self-attention is a directed, weighted graph over all the tokens."""

    def __init__(self, size: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.queries_and_keys = nn.Linear(size, size)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        queries, keys = self.queries_and_keys(states).unflatten(2, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return normalise(queries * keys.shape[-1] ** -0.5 @ keys.mT, mask[:, None, None, :])


class NeighbourAttentionGraph(nn.Module):
    """GAT (Velickovic et al. 2018): additive attention over neighbouring tokens."""

    def __init__(self, size: int, heads: int) -> None:
        super().__init__()
        self.ends = nn.Linear(size, 2 * heads)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        sources, targets = self.ends(states).mT.chunk(2, dim=1)
        return normalise(functional.leaky_relu(sources[..., None] + targets[..., None, :], 0.2), neighbours(mask))


class NeighbourGraph(nn.Module):
    """Plain GCN: neighbouring tokens, weighted equally."""

    def __init__(self, size: int, heads: int) -> None:
        super().__init__()

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        linked = neighbours(mask)
        return normalise(states.new_zeros(linked.shape), linked)


GRAPHS = {"attention": AttentionGraph, "gat": NeighbourAttentionGraph, "gcn": NeighbourGraph}


class GraphConvolution(nn.Module):
    """For each graph A, [ReLU(A H W_out) ; ReLU(A^T H W_in)]. The graphs' results, side by side, are added to H."""

    def __init__(self, size: int, graph: str, heads: int, dropout: float) -> None:
        super().__init__()
        if size % (2 * heads):
            raise InputError(f"graph_heads ({heads}) must divide lstm_size ({size // 2})")
        self.heads = heads
        self.graph = GRAPHS[graph](size, heads)
        self.messages = nn.Linear(size, size)
        self.dropout = Dropout(dropout)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        # Padding must not send along the reversed edges.
        edges = self.graph(states, mask) * mask[:, None, :, None]
        outgoing, incoming = self.messages(states).unflatten(2, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return states + self.dropout(both_ways(edges, outgoing, incoming).transpose(1, 2).flatten(2))


class RelationGraphConvolution(nn.Module):
    """The paper's layer. Self-attention has a head for each relation, and an output projection joins them.

    Each head's weights A^k are then a graph, and the mean of [ReLU(A^k H W_out) ; ReLU(A^k^T H W_in)] is added to H.
    """

    def __init__(self, size: int, relations: int, dropout: float) -> None:
        super().__init__()
        self.attention = nn.Linear(size, relations * 3 * HEAD_SIZE)
        self.projection = nn.Linear(relations * HEAD_SIZE, size)
        self.messages = nn.Linear(size, size)
        self.dropout = Dropout(dropout)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        queries, keys, values = self.attention(states).unflatten(2, (-1, 3, HEAD_SIZE)).permute(3, 0, 2, 1, 4)
        edges = normalise(queries * HEAD_SIZE**-0.5 @ keys.mT, mask[:, None, None, :]) * mask[:, None, :, None]
        states = states + self.dropout(self.projection((edges @ values).transpose(1, 2).flatten(2)))
        outgoing, incoming = self.messages(states)[:, None].chunk(2, dim=3)
        return states + self.dropout(both_ways(edges, outgoing, incoming).mean(dim=1))
