"""What each denoiser keeps in the model. The config names the head, and its tensors are saved with the weights.

A tensor that its denoiser fits between rounds is a buffer, which the optimiser leaves alone.
"""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from .classifier import RelationClassifier
from .configuration import RelNoiseConfig
from .dropout import Dropout

TYPICAL_LOG_GAP = 1.5


class ClusterCentres(nn.Module):
    """DCRE's centres, one for each relation, in the space of the logits."""

    centres: Tensor

    def __init__(self, config: RelNoiseConfig, word_size: int, vector_size: int) -> None:
        super().__init__()
        self.register_buffer("centres", torch.empty(config.num_labels, config.num_labels))

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.centres)


class AttentionGuide(nn.Module):
    """ARNOR's regulariser: beta times the cross-entropy of the attention a against the guide m."""

    beta: Tensor

    def __init__(self, config: RelNoiseConfig, word_size: int, vector_size: int) -> None:
        super().__init__()
        self.register_buffer("beta", torch.empty(()))

    def reset_parameters(self) -> None:
        nn.init.ones_(self.beta)

    def forward(self, divergence: Tensor) -> Tensor:
        # KL(m || a) is that cross-entropy less the entropy of m, a constant.
        return self.beta * divergence


class SelectionPolicy(nn.Module):
    """The selector's W and b. W's first row reads a sentence's vector, its second the mean of those kept so far."""

    weight: Tensor
    bias: Tensor

    def __init__(self, config: RelNoiseConfig, word_size: int, vector_size: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.empty(2, vector_size))
        self.register_buffer("bias", torch.empty(()))

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)


class NameScorer(nn.Module):
    """Says from the names alone how plausible each fact is. With this head, the encoder reads a sentence without them.

    The two are trained apart, so the encoder cannot lean on names, and meet only in `combine`.
    """

    name_weight: Tensor
    distance_penalty: Tensor

    def __init__(self, config: RelNoiseConfig, word_size: int, vector_size: int) -> None:
        super().__init__()
        self.multi_label = config.multi_label
        self.hidden = nn.Linear(3 * word_size + 2 * config.type_size, 256)
        self.dropout = Dropout(0.3)
        self.classifier = RelationClassifier(256, config.num_labels)
        self.register_buffer("name_weight", torch.empty(()))
        self.register_buffer("distance_penalty", torch.empty(()))

    def reset_parameters(self) -> None:
        nn.init.constant_(self.name_weight, 0.2)
        nn.init.constant_(self.distance_penalty, 0.7)

    def forward(self, head: Tensor, tail: Tensor, types: Tensor) -> Tensor:
        return self.classifier(self.dropout(self.hidden(torch.cat([head, tail, head * tail, types], dim=1)).relu()))

    def combine(self, context: Tensor, names: Tensor, gaps: Tensor) -> Tensor:
        """The logits of a weighted geometric mean of the two opinions.

        Names far apart in a sentence are seldom related by it, which labels that ignore the sentence cannot teach.
        """
        penalty = self.distance_penalty * (gaps.log1p()[:, None] - TYPICAL_LOG_GAP)
        context = torch.cat([context[:, :1] + penalty * self.multi_label, context[:, 1:] - penalty], dim=1)
        log_probabilities = functional.logsigmoid if self.multi_label else partial(torch.log_softmax, dim=1)
        mean = (1 - self.name_weight) * log_probabilities(context) + self.name_weight * log_probabilities(names.float())
        return mean - (-mean.expm1()).clamp(min=1e-12).log() if self.multi_label else mean


DENOISING_HEADS = {
    "cluster_centres": ClusterCentres,
    "attention_guide": AttentionGuide,
    "selection_policy": SelectionPolicy,
    "name_scorer": NameScorer,
}
