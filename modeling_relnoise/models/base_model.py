"""What the three models share."""

from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.utils import ModelOutput

from .configuration import RelNoiseConfig
from .denoising_heads import DENOISING_HEADS
from .embedders import build_embedder


@dataclass
class RelationOutput(ModelOutput):
    """`logits`, `vectors` and `divergence` have a row for each pair; `attentions` has a weight for each token."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    vectors: Tensor | None = None
    attentions: Tensor | None = None
    # KL(m || a) of the attention a from the guide m, which is uniform from the first entity to the last.
    divergence: Tensor | None = None


class RelNoisePreTrainedModel(PreTrainedModel):
    """An embedder, an encoder and a task head, with at most one denoising head."""

    config_class = RelNoiseConfig
    finds_entities: ClassVar[bool] = False
    # A model that pads its batches is quicker when their sentences are of like length.
    pads: ClassVar[bool] = True
    vector_size: int

    def __init__(self, config: RelNoiseConfig) -> None:
        super().__init__(config)
        self.embedder = build_embedder(config)

    def finish(self, vector_size: int) -> None:
        """Ends `__init__`, once the size of a pair's vector is known."""
        self.vector_size = vector_size
        self.denoising_head = self._build_denoising_head()
        self.post_init()

    def set_denoising_head(self, name: str | None) -> None:
        """Swaps the head for a new one, unless the model has that kind already."""
        if name != self.config.denoising_head:
            self.config.denoising_head = name
            head = self._build_denoising_head()
            self.denoising_head = head and head.apply(self._init_weights).to(self.device)

    def _build_denoising_head(self) -> nn.Module | None:
        name = self.config.denoising_head
        return DENOISING_HEADS[name](self.config, self.embedder.size, self.vector_size) if name else None

    def _init_weights(self, module: nn.Module) -> None:
        # The default, N(0, 0.02) for every layer, suits Transformers but starves these small networks.
        if callable(reset := getattr(module, "reset_parameters", None)):
            reset()
