"""Convolution and max-pooling over sentences laid end to end, so that no work goes into padding."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .ragged import Ragged, segment_max

# The CPU library compiles a kernel for each input length; rounding lengths keeps them few.
LENGTH_STEP = 64
# A CPU takes this many windows at a time, so that their responses never leave its cache.
CHUNK = 2048


def convolve_and_pool(tokens: Tensor, weight: Tensor, segments: Tensor, count: int) -> Tensor:
    """The definition. Window `i` starts at token `i`, and each segment keeps the best response of each filter."""
    width = weight.shape[1] // tokens.shape[1]
    windows = torch.cat([tokens[shift : shift + len(segments)] for shift in range(width)], dim=1)
    return segment_max(functional.linear(windows, weight), segments, count)


class SparseConvolveAndPool(torch.autograd.Function):
    """`convolve_and_pool` for a CPU. Only the window that won a maximum gets a gradient, about one in fifteen.

    The last segment is a spare, whose result is not used. Each of the others is a run of consecutive windows.
    """

    @staticmethod
    def forward(ctx: Any, tokens: Tensor, weight: Tensor, segments: Tensor, count: int) -> Tensor:
        filters, size = len(weight), tokens.shape[1]
        overlap = weight.shape[1] // size - 1
        kernel = weight.view(filters, 1, -1, size).permute(0, 3, 1, 2)
        pooled = tokens.new_full((count, filters), -torch.inf)
        # In training, a response's last few bits give way to its window's place, so a maximum also says where it was.
        learning = any(ctx.needs_input_grad)
        if learning:
            starts, places = _places_in_segments(segments, count)
            place_bits = (1 << int(places.max()).bit_length()) - 1
        for first in range(0, len(segments), CHUNK):
            image = tokens[first : first + CHUNK + overlap].view(1, 1, -1, size).permute(0, 3, 1, 2)
            responses = functional.conv2d(image, kernel)[0, :, 0].T
            if learning:
                responses.view(torch.int32).bitwise_and_(~place_bits).bitwise_or_(places[first : first + CHUNK, None])
            pooled.scatter_reduce_(0, segments[first : first + CHUNK, None].expand_as(responses), responses, "amax")
        pooled[-1] = -torch.inf
        if learning:
            # The bits of a NaN could point anywhere.
            winners = ((pooled.view(torch.int32) & place_bits) + starts[:, None]).clamp_(max=len(segments) - 1)
            ctx.save_for_backward(tokens, weight, winners, pooled[:, :1] > -torch.inf)
        return pooled.nan_to_num_(torch.nan, neginf=0)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        tokens, weight, winners, filled = (each.detach() for each in ctx.saved_tensors)
        # Dropout and the rectifier leave most of the gradient zero.
        by_filter = (gradient * filled).T.contiguous().numpy()
        cells = np.flatnonzero(by_filter != 0)
        filters, shares = cells // len(winners), by_filter.take(cells)
        windows = winners.T.contiguous().numpy().take(cells)
        of_filters = _Sums(windows, shares, np.bincount(filters, minlength=len(weight)))
        order = np.argsort(windows.astype(np.min_scalar_type(len(tokens))), kind="stable")
        of_windows = _Sums(filters.take(order), shares.take(order), np.bincount(windows, minlength=len(tokens)))

        parts = weight.split(tokens.shape[1], dim=1)
        weight_gradient = torch.cat([of_filters(tokens[shift:]) for shift in range(len(parts))], dim=1)
        token_gradient = of_windows(parts[0].contiguous())
        for shift, part in enumerate(parts[1:], 1):
            token_gradient[shift:] += of_windows(part.contiguous())[:-shift]
        return token_gradient, weight_gradient, None, None


def _places_in_segments(segments: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each segment's first window, and each window's place in its segment; 0 in the spare one."""
    owners, windows = segments.numpy(), np.arange(len(segments), dtype=np.int32)
    opening = np.flatnonzero(np.diff(owners, prepend=-1))
    starts = np.zeros(count, np.int32)
    starts[owners[opening]] = opening
    return torch.from_numpy(starts), torch.from_numpy((windows - starts[owners]) * (owners < count - 1))


class _Sums:
    """Each group's weighted sum of rows of a table. `rows` and `weights` are in order of group."""

    def __init__(self, rows: np.ndarray, weights: np.ndarray, sizes: np.ndarray) -> None:
        self.rows, self.starts = (torch.from_numpy(each.astype(np.int32)) for each in (rows, sizes.cumsum() - sizes))
        self.weights = torch.from_numpy(weights)

    def __call__(self, table: Tensor) -> Tensor:
        return functional.embedding_bag(self.rows, table, self.starts, mode="sum", per_sample_weights=self.weights)


class PiecewiseConvolution(nn.Linear):
    """Zeng et al. 2015: convolve, then max-pool each piece of a sentence on its own."""

    def __init__(self, input_size: int, filters: int, kernel_size: int, pieces: int) -> None:
        super().__init__(input_size * kernel_size, filters)
        self.kernel_size = kernel_size
        self.pieces = pieces

    def forward(self, tokens: Tensor, layout: Ragged, pieces: Tensor) -> Tensor:  # type: ignore[override]
        # Zero rows between the sentences stand for each one's padding; their windows pool into a spare segment.
        gap = self.kernel_size // 2
        sentences = len(layout.lengths)
        spare = sentences * self.pieces
        length = ((len(tokens) + gap * sentences) // LENGTH_STEP + 1) * LENGTH_STEP
        windows = torch.arange(len(tokens), device=tokens.device) + gap * layout.rows
        spaced = tokens.new_zeros(length + self.kernel_size - 1, tokens.shape[1]).index_copy(0, windows + gap, tokens)
        segments = windows.new_full((length,), spare).index_copy(0, windows, layout.rows * self.pieces + pieces)
        sparse = tokens.is_cpu and tokens.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        # Even without autograd, a function is told that a parameter needs its gradient.
        weight = self.weight if torch.is_grad_enabled() else self.weight.detach()
        convolve = SparseConvolveAndPool.apply if sparse else convolve_and_pool
        pooled = convolve(spaced, weight, segments, spare + 1)
        return (pooled[:spare] + self.bias).view(sentences, self.pieces * self.out_features)

    def responses(self, padded: Tensor) -> Tensor:
        """[sentence, token, filter], before pooling."""
        before = self.kernel_size // 2
        windows = functional.pad(padded, (0, 0, before, self.kernel_size - 1 - before)).unfold(1, self.kernel_size, 1)
        return functional.linear(windows.mT.flatten(2), self.weight, self.bias)
