"""What each denoiser keeps in the model. The config names the head, and its tensors are saved with the weights.

A tensor that its denoiser fits between rounds is a buffer, which the optimiser leaves alone.
"""

import torch
from torch import Tensor, nn

from .configuration import RelNoiseConfig


class ClusterCentres(nn.Module):
    """DCRE's centres, one for each relation, in the space of the logits."""

    centres: Tensor

    def __init__(self, config: RelNoiseConfig, vector_size: int) -> None:
        super().__init__()
        self.register_buffer("centres", torch.empty(config.num_labels, config.num_labels))

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.centres)

    @property
    def is_fitted(self) -> bool:
        return bool(self.centres.any())


class AttentionGuide(nn.Module):
    """ARNOR's regulariser: beta times the cross-entropy of the attention a against the guide m."""

    beta: Tensor

    def __init__(self, config: RelNoiseConfig, vector_size: int) -> None:
        super().__init__()
        self.register_buffer("beta", torch.empty(()))

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.beta)

    is_fitted = False

    def forward(self, divergence: Tensor) -> Tensor:
        # KL(m || a) is that cross-entropy less the entropy of m, a constant.
        return self.beta * divergence


class SelectionPolicy(nn.Module):
    """The selector's W and b. W's first row reads a sentence's vector, its second the mean of those kept so far."""

    weight: Tensor
    bias: Tensor

    def __init__(self, config: RelNoiseConfig, vector_size: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.empty(2, vector_size))
        self.register_buffer("bias", torch.empty(()))

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)

    @property
    def is_fitted(self) -> bool:
        return bool(self.weight.any())


DENOISING_HEADS = {
    "cluster_centres": ClusterCentres,
    "attention_guide": AttentionGuide,
    "selection_policy": SelectionPolicy,
}
