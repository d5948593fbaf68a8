"""PCNN's training step as a CUDA graph. Its hundreds of tiny kernels cost far more to launch than to run."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from modeling_relnoise.models.pair_model import PairModel
from modeling_relnoise.models.processing import Batch

# A new graph has this much more room than the batch that called for it, so that few are needed.
HEADROOM = 1.25


class Capacity(NamedTuple):
    """The sizes that a graph's batches are padded to. Each padding bag needs a row, and each padding row a token."""

    bags: int
    rows: int
    tokens: int

    @classmethod
    def of(cls, batch: Batch) -> "Capacity":
        return cls(len(batch.get("bag_sizes", batch["lengths"])), len(batch["lengths"]), len(batch["input_ids"]))

    def widened(self, bagged: bool) -> "Capacity":
        rows = math.ceil(self.rows * HEADROOM) + 8
        return Capacity(
            self.bags + 4 if bagged else rows, rows, math.ceil(self.tokens * HEADROOM) + 8 * (rows - self.rows)
        )

    def holds(self, needed: "Capacity") -> bool:
        return 0 < self.bags - needed.bags <= self.rows - needed.rows <= self.tokens - needed.tokens


def padded(batch: Batch, capacity: Capacity) -> dict[str, np.ndarray]:
    """The batch at these sizes, with the same loss: rows of weight 0 take up the spare tokens."""
    size, arrays = Capacity.of(batch), {}
    for name, tensor in batch.items():
        length = {"input_ids": capacity.tokens, "bag_sizes": capacity.bags}.get(name, capacity.rows)
        arrays[name] = np.full((length, *tensor.shape[1:]), name in ("labels", "name_targets"), tensor.numpy().dtype)
        arrays[name][: len(tensor)] = tensor.numpy()
    arrays["spans"][size.rows :, :, 1] = 1
    arrays["weights"] *= capacity.bags / size.bags
    _share_out(arrays["lengths"][size.rows :], capacity.tokens - size.tokens)
    if "bag_sizes" in batch:
        _share_out(arrays["bag_sizes"][size.bags :], capacity.rows - size.rows)
    return arrays


def _share_out(slots: np.ndarray, total: int) -> None:
    slots[:] = total // len(slots)
    slots[0] += total % len(slots)


class CapturedStep:
    """The forward pass, the backward pass and gradient clipping, for batches of one capacity."""

    def __init__(self, model: PairModel, batch: Batch, max_norm: float) -> None:
        self.capacity = Capacity.of(batch).widened("bag_sizes" in batch)
        self.parameters = [each for each in model.parameters() if each.requires_grad]
        self.inputs = {name: torch.from_numpy(a).to(model.device) for name, a in padded(batch, self.capacity).items()}

        def step() -> tuple[Tensor, tuple[Tensor, ...], Tensor | None]:
            loss, norm = model(**self.inputs).loss, None
            gradients = torch.autograd.grad(loss, self.parameters, allow_unused=True)
            _set_gradients(self.parameters, gradients)
            if max_norm > 0:
                norm = torch.nn.utils.clip_grad_norm_(self.parameters, max_norm)
            return loss.detach(), gradients, norm

        self.graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        # Libraries must have set themselves up before the capture; that trial must not use up random numbers.
        with torch.random.fork_rng([model.device]), torch.cuda.stream(stream):
            step()
        with torch.cuda.graph(self.graph, stream=stream):
            self.loss, self.gradients, self.gradient_norm = step()

    def __call__(self, batch: Batch) -> Tensor:
        for name, array in padded(batch, self.capacity).items():
            self.inputs[name].copy_(torch.from_numpy(array), non_blocking=True)
        self.graph.replay()
        _set_gradients(self.parameters, self.gradients)
        return self.loss


def _set_gradients(parameters: list[torch.nn.Parameter], gradients: tuple[Tensor, ...]) -> None:
    for parameter, gradient in zip(parameters, gradients, strict=True):
        parameter.grad = gradient


class GraphedSteps:
    """Sets the model's gradients for a batch and gives its loss, by the smallest graph that holds the batch."""

    def __init__(self, model: PairModel, max_norm: float = 0) -> None:
        self.model = model
        self.max_norm = max_norm
        self.gradient_norm: Tensor | None = None
        self.steps: list[CapturedStep] = []

    def __call__(self, batch: Batch) -> Tensor:
        needed = Capacity.of(batch)
        step = next((each for each in self.steps if each.capacity.holds(needed)), None)
        if step is None:
            step = CapturedStep(self.model.train(), batch, self.max_norm)
            self.steps = sorted([*self.steps, step], key=lambda each: each.capacity.tokens)
        self.gradient_norm = step.gradient_norm
        return step(batch)
