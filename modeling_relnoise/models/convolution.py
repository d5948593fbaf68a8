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

    The last segment is a spare, whose result is not used.
    """

    @staticmethod
    def forward(ctx: Any, tokens: Tensor, weight: Tensor, segments: Tensor, count: int) -> Tensor:
        filters, size = len(weight), tokens.shape[1]
        overlap = weight.shape[1] // size - 1
        kernel = weight.view(filters, 1, -1, size).permute(0, 3, 1, 2)
        pooled = tokens.new_full((count, filters), -torch.inf)
        pooled[-1] = torch.inf
        leaders = []
        for first in range(0, len(segments), CHUNK):
            image = tokens[first : first + CHUNK + overlap].view(1, 1, -1, size).permute(0, 3, 1, 2)
            responses = functional.conv2d(image, kernel)[0, :, 0].T
            owners = segments[first : first + CHUNK]
            pooled.scatter_reduce_(0, owners[:, None].expand_as(responses), responses, "amax")
            if any(ctx.needs_input_grad):
                cells = (responses == pooled.index_select(0, owners)).flatten().nonzero().numpy()[:, 0]
                leaders.append((cells + first * filters, responses.numpy().take(cells)))
        ctx.save_for_backward(tokens, weight, segments, pooled.nan_to_num_(torch.nan, posinf=0, neginf=0))
        ctx.leaders = leaders
        return pooled

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        tokens, weight, segments, pooled = (each.detach() for each in ctx.saved_tensors)
        filters, size = len(weight), tokens.shape[1]
        cells, responses = map(np.concatenate, zip(*ctx.leaders, strict=True))
        windows = cells // filters
        winners = cells - windows * filters
        targets = segments.numpy().take(windows) * filters + winners
        # A leader may have lost to a window of the next chunk, and tied windows share the gradient.
        won = responses == pooled.numpy().take(targets)
        ties = np.bincount(targets[won], minlength=pooled.numel()).clip(min=1).astype(np.float32)
        shares = (gradient.numpy().ravel() / ties).take(targets) * won

        all_windows = tokens.as_strided((len(segments), weight.shape[1]), (size, 1))
        token_gradient, weight_gradient = torch.zeros_like(tokens), torch.zeros_like(weight)
        for first in range(0, len(segments), CHUNK):
            chunk = all_windows[first : first + CHUNK].contiguous()
            inside = slice(*np.searchsorted(windows, [first, first + CHUNK]))
            window, winner, share = windows[inside] - first, winners[inside], shares[inside]
            window_gradient = _weighted_sums(weight, winner, share, window, len(chunk))
            for shift, part in enumerate(window_gradient.split(size, dim=1)):
                token_gradient[first + shift : first + shift + len(chunk)] += part
            order = np.argsort(winner.astype(np.min_scalar_type(filters)), kind="stable")
            weight_gradient += _weighted_sums(chunk, window.take(order), share.take(order), winner, filters)
        return token_gradient, weight_gradient, None, None


def _weighted_sums(table: Tensor, rows: np.ndarray, weights: np.ndarray, groups: np.ndarray, count: int) -> Tensor:
    """Each group's weighted sum of rows of the table. `rows` and `weights` are in order of group."""
    sizes = np.bincount(groups, minlength=count)
    index, starts, scale = map(torch.from_numpy, (rows, sizes.cumsum() - sizes, weights))
    return functional.embedding_bag(index, table, starts, mode="sum", per_sample_weights=scale)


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
