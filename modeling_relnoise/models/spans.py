"""A classifier of every short run of tokens. Unlike tags, spans may lie inside each other."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .ragged import Ragged


class SpanClassifier(nn.Module):
    """Reads a span's first, last and mean state, and its width. Class 0 is no entity, and type t is class t + 1."""

    def __init__(self, state_size: int, size: int, longest: int, types: int) -> None:
        super().__init__()
        self.longest = longest
        self.parts = nn.Linear(state_size, 3 * size)
        self.widths = nn.Embedding(longest, size)
        self.classes = nn.Linear(size, types + 1)

    def forward(self, states: Tensor, layout: Ragged) -> Tensor:
        """[first token, width less one, class] log-probabilities. A span that leaves its sentence is no entity."""
        first, last, inside = self.parts(states).float().chunk(3, dim=1)
        widths = torch.arange(1, self.longest + 1, device=states.device)
        means = self._runs(inside).cumsum(dim=1) / widths[:, None]
        hidden = (first[:, None] + self._runs(last) + means + self.widths.weight).relu()
        logits = self.classes(hidden.to(self.widths.weight.dtype)).float()
        leaves = layout.positions[:, None] + widths > layout.spread(layout.lengths)[:, None]
        is_entity = torch.arange(logits.shape[2], device=states.device) > 0
        return logits.masked_fill(leaves[:, :, None] & is_entity, -1e4).log_softmax(dim=2)

    def loss(self, log_probs: Tensor, spans: Tensor, types: Tensor) -> Tensor:
        """The negative log-likelihood of all spans, of which these are the entities."""
        targets = torch.zeros(log_probs.shape[:2], dtype=torch.int64, device=spans.device)
        widths = spans[:, 1] - spans[:, 0]
        fits = widths <= self.longest
        targets[spans[fits, 0], widths[fits] - 1] = types[fits] + 1
        return functional.nll_loss(log_probs.flatten(0, 1), targets.flatten(), reduction="sum")

    def confidence(self, log_probs: Tensor, spans: Tensor, types: Tensor) -> Tensor:
        """The probability of each span's type; 1 for a span that is too long to judge."""
        widths = spans[:, 1] - spans[:, 0]
        judged = log_probs[spans[:, 0], widths.clamp(max=self.longest) - 1, types + 1].exp()
        return judged.masked_fill(widths > self.longest, 1)

    def _runs(self, values: Tensor) -> Tensor:
        """[token, width less one, size]: the values from each token on."""
        padded = functional.pad(values, (0, 0, 0, self.longest - 1))
        return torch.stack([padded[shift : shift + len(values)] for shift in range(self.longest)], dim=1)


def with_nested(log_probs: Tensor, spans: Tensor, types: Tensor) -> tuple[Tensor, Tensor]:
    """Adds the spans that are more likely entities than not, unless they cross a given one. All come in order."""
    best, classes = log_probs[:, :, 1:].max(dim=2)
    starts, further = (best.exp() > 0.5).nonzero().unbind(1)
    ends = starts + further + 1
    given_starts, given_ends = spans[:, :1], spans[:, 1:]
    apart = (ends <= given_starts) | (starts >= given_ends)
    within, around = (starts >= given_starts) & (ends <= given_ends), (starts <= given_starts) & (ends >= given_ends)
    new = (apart | (within ^ around)).all(dim=0)
    spans = torch.cat([spans, torch.stack([starts, ends], dim=1)[new]])
    types = torch.cat([types, classes[starts, further][new]])
    order = (spans[:, 0] * (len(log_probs) + 1) - spans[:, 1]).argsort()
    return spans[order], types[order]
