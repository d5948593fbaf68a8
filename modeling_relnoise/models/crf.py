"""A linear-chain CRF over BIO tags. Tag 0 is O; entity type t has B = 2t + 1 and I = 2t + 2."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .ragged import Ragged

FORBIDDEN = -1e4
# Multiplying two steps' matrices takes tags^3 memory for each token, where following one step takes tags^2.
MAX_TAGS_TO_MULTIPLY = 15


class CRF(nn.Module):
    def __init__(self, entity_types: int) -> None:
        super().__init__()
        tags = 2 * entity_types + 1
        self.transitions = nn.Parameter(torch.empty(tags, tags))

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.transitions)

    def valid_transitions(self) -> Tensor:
        """An I may follow only the B or I of its own type. A sentence starts as if after an O."""
        tags = torch.arange(len(self.transitions), device=self.transitions.device)
        continues = (tags > 0) & (tags % 2 == 0)
        same_type = (tags[:, None] + 1) // 2 == (tags + 1) // 2
        return self.transitions.float().masked_fill(continues & ~same_type, FORBIDDEN)

    def forward(self, emissions: Tensor, tags: Tensor, layout: Ragged) -> Tensor:
        """The negative log-likelihood of each sentence's tags."""
        transitions, emissions = self.valid_transitions(), emissions.float()
        previous = tags.roll(1).masked_fill(layout.positions == 0, 0)
        moves = transitions.flatten().index_select(0, previous * len(transitions) + tags)
        path = layout.sum(moves + emissions.gather(1, tags[:, None])[:, 0])
        return self._log_partition(transitions, layout.pad(emissions), layout.mask) - path

    @staticmethod
    def _log_partition(transitions: Tensor, emissions: Tensor, mask: Tensor) -> Tensor:
        """Multiplies the steps' matrices in pairs, which takes log(length) rounds rather than one for each token."""
        identity = torch.full_like(transitions, FORBIDDEN).fill_diagonal_(0)
        steps = torch.where(mask[..., None, None], transitions + emissions[:, :, None, :], identity)
        while steps.shape[1] > 1 and len(transitions) <= MAX_TAGS_TO_MULTIPLY:
            paired = steps.shape[1] // 2 * 2
            products = (steps[:, 0:paired:2, :, :, None] + steps[:, 1:paired:2, None]).logsumexp(dim=3)
            steps = torch.cat([products, steps[:, paired:]], dim=1)
        first, *others = steps.unbind(1)
        scores = first[:, 0]
        for step in others:
            scores = (scores[:, :, None] + step).logsumexp(dim=1)
        return scores.logsumexp(dim=1)

    @torch.no_grad()
    def decode(self, emissions: Tensor, layout: Ragged) -> Tensor:
        """The best tags, by Viterbi. Its many tiny steps are quickest in NumPy, whatever the device."""
        transitions = self.valid_transitions().cpu().numpy()
        scores, mask = layout.pad(emissions.float()).cpu().numpy(), layout.mask.cpu().numpy()
        scores[:, 0] += transitions[0]
        for step in range(1, mask.shape[1]):
            scores[:, step] += (scores[:, step - 1].T[:, :, None] + transitions[:, None]).max(axis=0)
        tags = np.zeros((len(mask), mask.shape[1] + 1), np.int64)
        continued = np.pad(mask[:, 1:], ((0, 0), (0, 1)))
        for step in reversed(range(mask.shape[1])):
            onward = transitions.T[tags[:, step + 1]] * continued[:, step, None]
            tags[:, step] = (scores[:, step] + onward).argmax(axis=1)
        return torch.from_numpy(tags[:, :-1][mask]).to(emissions.device)


def tagged_spans(tags: Tensor) -> tuple[Tensor, Tensor]:
    """The end-exclusive spans and the types of the entities in valid BIO tags."""
    continued = functional.pad((tags[1:] > 0) & (tags[1:] % 2 == 0), (0, 1))
    starts = (tags % 2 == 1).nonzero()[:, 0]
    ends = ((tags > 0) & ~continued).nonzero()[:, 0] + 1
    return torch.stack([starts, ends], dim=1), tags[starts] // 2
