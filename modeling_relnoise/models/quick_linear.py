"""Linear layers for inference on an x86 processor: in bfloat16 where it has instructions for that, else in 8 bits."""

import torch
from torch import Tensor
from torch.nn import functional

# Without VNNI instructions, sums of products of two 8-bit numbers would overflow, so the weights have 7 bits.
WEIGHT_LIMIT, INPUT_LIMIT, ZERO_POINT = 63, 127, 128
TYPICAL_TOKENS = 1024


def gains_from_low_precision(device: torch.device) -> bool:
    x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX") and torch.backends.mkldnn.is_available()
    return device.type == "cpu" and x86


class Bf16Linear:
    def __init__(self, weight: Tensor, bias: Tensor, gelu: bool = False) -> None:
        self.packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach().bfloat16(), TYPICAL_TOKENS)
        self.bias = bias.detach().bfloat16()
        self.activation: tuple = ("gelu", [], "none") if gelu else ("none", [], "")

    def __call__(self, inputs: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs.bfloat16(), self.packed, self.bias, *self.activation)


class Int8Linear:
    """Each output and each token has its own scale, so a result never depends on its batch."""

    def __init__(self, weight: Tensor, bias: Tensor, gelu: bool = False) -> None:
        self.gelu = gelu
        weight = weight.detach().float()
        self.bias = bias.detach().float()
        self.scales = weight.abs().amax(dim=1).clamp(min=1e-8) / WEIGHT_LIMIT
        self.zero_points = torch.zeros(len(weight), dtype=torch.int64)
        self.packed = torch.ops.onednn.qlinear_prepack((weight / self.scales[:, None]).round().to(torch.int8), None)
        # Converting to integers rounds down.
        self.offset = torch.tensor(ZERO_POINT + 0.5)

    def __call__(self, inputs: Tensor) -> Tensor:
        largest = torch.maximum(inputs.amax(dim=1, keepdim=True), -inputs.amin(dim=1, keepdim=True))
        scales = largest.clamp_(min=1e-8) / INPUT_LIMIT
        rounded = torch.addcmul(self.offset, inputs, scales.reciprocal()).to(torch.uint8)
        weights = self.packed, self.scales, self.zero_points
        outputs = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, ZERO_POINT, *weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        torch.addcmul(self.bias, outputs, scales, out=outputs)
        return functional.gelu(outputs) if self.gelu else outputs
