"""Linear layers in 8-bit integers, which an x86 processor multiplies about twice as fast."""

import torch
from torch import Tensor

# Without VNNI instructions, sums of products of two 8-bit numbers would overflow, so the weights have 7 bits.
WEIGHT_LIMIT, INPUT_LIMIT, ZERO_POINT = 63, 127, 128


def gains_from_int8(device: torch.device) -> bool:
    x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX") and torch.backends.mkldnn.is_available()
    return device.type == "cpu" and x86


class Int8Linear:
    """For inference. Each output and each token has its own scale, so a result never depends on its batch."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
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
        return torch.addcmul(self.bias, outputs, scales, out=outputs)
