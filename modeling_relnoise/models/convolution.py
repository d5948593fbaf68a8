"""Convolution and max-pooling over sentences laid end to end, so that no work goes into padding."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .ragged import Ragged, segment_max

# The CPU library compiles a kernel for each input length; rounding lengths keeps them few.
LENGTH_STEP = 64


def convolve_and_pool(tokens: Tensor, weight: Tensor, segments: Tensor, count: int) -> Tensor:
    """The definition. Window `i` starts at token `i`, and each segment keeps the best response of each filter."""
    width = weight.shape[1] // tokens.shape[1]
    windows = torch.cat([tokens[shift : shift + len(segments)] for shift in range(width)], dim=1)
    return segment_max(functional.linear(windows, weight), segments, count)


class SparseConvolveAndPool(torch.autograd.Function):
    """`convolve_and_pool` for a CPU. Only the window that won a maximum gets a gradient, about one in fifteen."""

    @staticmethod
    def forward(ctx: Any, tokens: Tensor, weight: Tensor, segments: Tensor, count: int) -> Tensor:
        size = tokens.shape[1]
        image = tokens.view(1, 1, -1, size).permute(0, 3, 1, 2)
        kernel = weight.view(len(weight), 1, -1, size).permute(0, 3, 1, 2)
        responses = functional.conv2d(image, kernel)[0, :, 0].T
        pooled = segment_max(responses, segments, count)
        ctx.save_for_backward(tokens, weight, segments, responses, pooled)
        return pooled

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        tokens, weight, segments, responses, pooled = ctx.saved_tensors
        filters, size = len(weight), tokens.shape[1]
        width = weight.shape[1] // size
        won = responses.numpy() == pooled.index_select(0, segments).numpy()
        won[segments.numpy() == len(pooled) - 1] = False
        cells = np.flatnonzero(won)
        windows = cells // filters
        winning_filters = cells - windows * filters
        targets = segments.numpy()[windows] * filters + winning_filters
        # Tied windows share the gradient.
        shares = (gradient.reshape(-1).numpy()[targets] / np.bincount(targets)[targets]).astype(np.float32)

        def weighted_sums(table: Tensor, rows: np.ndarray, weights: np.ndarray, groups: np.ndarray, n: int) -> Tensor:
            sizes = np.bincount(groups, minlength=n)
            index, starts, scale = map(torch.from_numpy, (rows, sizes.cumsum() - sizes, weights))
            return functional.embedding_bag(index, table, starts, mode="sum", per_sample_weights=scale)

        by_window = weighted_sums(weight.detach(), winning_filters, shares, windows, len(segments))
        token_gradient = torch.zeros_like(tokens)
        for shift, part in enumerate(by_window.split(size, dim=1)):
            token_gradient[shift : shift + len(segments)] += part

        order = np.argsort(winning_filters.astype(np.int16), kind="stable")
        all_windows = tokens.detach().as_strided((len(segments), width * size), (size, 1)).contiguous()
        weight_gradient = weighted_sums(all_windows, windows[order], shares[order], winning_filters, filters)
        return token_gradient, weight_gradient, None, None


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
        pooled = (SparseConvolveAndPool.apply if sparse else convolve_and_pool)(
            spaced, self.weight, segments, spare + 1
        )
        return (pooled[:spare] + self.bias).view(sentences, self.pieces * self.out_features)
