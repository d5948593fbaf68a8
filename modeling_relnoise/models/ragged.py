"""Sequences of different lengths, laid end to end in one tensor."""

from functools import cached_property

import torch
from torch import Tensor


class Ragged:
    """Says which sequence each element of a flat tensor belongs to, and reduces over sequences."""

    def __init__(self, lengths: Tensor, total: int | None = None) -> None:
        """`total` is the sum of `lengths`; giving it spares a GPU a synchronisation."""
        self.lengths = lengths
        self.starts = lengths.cumsum(0) - lengths
        self.rows = torch.repeat_interleave(lengths, output_size=total)

    @cached_property
    def positions(self) -> Tensor:
        return torch.arange(len(self.rows), device=self.rows.device) - self.spread(self.starts)

    @cached_property
    def mask(self) -> Tensor:
        """True where the padded form holds an element."""
        # An LSTM accepts a batch of no sequences, but not one of no steps.
        width = int(self.lengths.max()) if len(self.rows) else 1
        return torch.arange(width, device=self.rows.device) < self.lengths[:, None]

    def spread(self, per_sequence: Tensor) -> Tensor:
        return per_sequence.index_select(0, self.rows)

    def sum(self, values: Tensor) -> Tensor:
        return values.new_zeros(len(self.lengths), *values.shape[1:]).index_add(0, self.rows, values)

    def mean(self, values: Tensor) -> Tensor:
        return self.sum(values) / self.lengths.clamp(min=1)[:, None]

    def max(self, values: Tensor) -> Tensor:
        return segment_max(values, self.rows, len(self.lengths))

    def log_softmax(self, values: Tensor) -> Tensor:
        """Normalises each column over each sequence."""
        shifted = values.float() - self.spread(self.max(values.detach()))
        return shifted - self.spread(self.sum(shifted.exp())).log()

    def pad(self, values: Tensor, reverse: bool = False) -> Tensor:
        """With `reverse`, each sequence runs backwards; its padding still comes last."""
        padded = values.new_zeros(self.mask.numel(), *values.shape[1:]).index_copy(0, self._slots(reverse), values)
        return padded.unflatten(0, self.mask.shape)

    def unpad(self, padded: Tensor, reverse: bool = False) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self._slots(reverse))

    def _slots(self, reverse: bool) -> Tensor:
        positions = self.spread(self.lengths - 1) - self.positions if reverse else self.positions
        return positions.add(self.rows, alpha=self.mask.shape[1])


def segment_max(values: Tensor, segments: Tensor, count: int) -> Tensor:
    """The column-wise maximum of each segment's rows; zero for an empty segment."""
    index = segments[:, None].expand_as(values)
    return values.new_zeros(count, values.shape[1]).scatter_reduce(0, index, values, "amax", include_self=False)


def slices(values: Tensor, starts: Tensor, ends: Tensor) -> tuple[Tensor, Ragged]:
    """`values[start:end]` for every range, end to end."""
    layout = Ragged((ends - starts).clamp(min=0))
    return values.index_select(0, layout.spread(starts) + layout.positions), layout


def unpadded(values: Tensor, mask: Tensor | None, lengths: Tensor | None) -> tuple[Tensor, Ragged]:
    """Sequences end to end, and their layout, whether they come so with `lengths` or padded under a `mask`."""
    if lengths is not None:
        return values, Ragged(lengths, len(values))
    mask = torch.ones_like(values) if mask is None else mask
    return values[mask.bool()], Ragged(mask.sum(dim=1))
