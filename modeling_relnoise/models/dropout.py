"""Dropout that is cheap on a CPU."""

from typing import Any

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """Draws eight mask values from each random number, because a CPU draws them on one core, one by one."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and input.is_cpu and 0 < self.p < 1):
            return super().forward(input)
        limits = torch.iinfo(torch.int64)
        draws = torch.randint(limits.min, limits.max, (input.numel() // 8 + 1,)).view(torch.uint8)
        cut = min(round(self.p * 256), 255)
        kept = draws[: input.numel()].view(input.shape) >= cut
        return input * kept.to(input.dtype).mul_(256 / (256 - cut))


def with_cheap_dropout(model: nn.Module) -> Any:
    for name, module in list(model.named_modules()):
        if type(module) is nn.Dropout:
            model.set_submodule(name, Dropout(module.p))
    return model
