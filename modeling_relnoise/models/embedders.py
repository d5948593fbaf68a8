"""From token ids to vectors: a word table or a Hub encoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoConfig, AutoModel

from .configuration import RelNoiseConfig
from .dropout import with_cheap_dropout
from .ragged import Ragged
from .tokens import UNKNOWN_ID

# In half precision a CPU compiles its kernels anew for each shape; rounding widths keeps them few.
WIDTH_STEP = 8


class WordEmbedder(nn.Module):
    """A fixed vector for every word, plus a learned adjustment for the commonest, which have the lowest ids."""

    vectors: Tensor
    blank_id = UNKNOWN_ID

    def __init__(self, config: RelNoiseConfig) -> None:
        super().__init__()
        self.size = self.embedding_dim = config.word_size
        self.num_embeddings = config.vocab_size
        self.rate = config.word_rate
        self.word_dropout = config.word_dropout
        self.trainable = min(config.trainable_words, config.vocab_size)
        self.register_buffer("vectors", torch.empty(config.vocab_size, config.word_size))
        self.adjustments = nn.Parameter(torch.empty(self.trainable + 1, config.word_size), self.trainable > 0)

    def reset_parameters(self) -> None:
        nn.init.normal_(self.vectors, std=0.3)
        nn.init.zeros_(self.adjustments)

    @property
    def table(self) -> "WordEmbedder":
        return self

    @property
    def weight(self) -> Tensor:
        """[word, size], as `nn.Embedding` has it."""
        return self.look_up(torch.arange(len(self.vectors), device=self.vectors.device))

    def look_up(self, input_ids: Tensor) -> Tensor:
        vectors = functional.embedding(input_ids, self.vectors)
        if not self.trainable:
            return vectors
        # The last adjustment is a zero that all the fixed words share.
        rows = input_ids.clamp(max=self.trainable)
        return vectors + self.rate * functional.embedding(rows, self.adjustments, padding_idx=self.trainable)

    def forward(self, input_ids: Tensor, layout: Ragged | None = None) -> Tensor:
        if self.training and self.word_dropout:
            dropped = torch.rand(input_ids.shape, device=input_ids.device) < self.word_dropout
            input_ids = input_ids.masked_fill(dropped, UNKNOWN_ID)
        return self.look_up(input_ids)


class BackboneEmbedder(nn.Module):
    """A Hub encoder. A sequence longer than it can read is encoded in consecutive parts."""

    def __init__(self, config: RelNoiseConfig) -> None:
        super().__init__()
        described = AutoConfig.for_model(**(config.backbone or {}))
        # For sequences this short, the plain products train a fifth quicker on a CPU than the fused kernel.
        encoder = AutoModel.from_config(described, attn_implementation="eager", dtype=torch.get_default_dtype())
        self.backbone = with_cheap_dropout(encoder)
        if hasattr(self.backbone, "pooler"):
            # It would get no gradient, which distributed training takes for a fault.
            self.backbone.pooler = None
        self.size = self.backbone.config.hidden_size
        self.special_tokens = config.special_tokens
        self.blank_id = config.special_tokens["blank"]
        # Two for the special tokens, and two that RoBERTa reserves.
        self.capacity = getattr(self.backbone.config, "max_position_embeddings", 512) - 4

    @property
    def table(self) -> nn.Embedding:
        """Narrower than the states, in ALBERT and ELECTRA."""
        return self.backbone.get_input_embeddings()

    def look_up(self, input_ids: Tensor) -> Tensor:
        return self.table(input_ids)

    def forward(self, input_ids: Tensor, layout: Ragged) -> Tensor:
        opens_part = layout.positions % self.capacity == 0
        parts = Ragged(torch.bincount(opens_part.cumsum(0) - 1), len(input_ids))
        width = parts.mask.shape[1]
        spare = min(-(width + 2) % WIDTH_STEP, self.capacity - width)
        framed = functional.pad(parts.pad(input_ids), (1, 1 + spare))
        framed[:, 0] = self.special_tokens["start"]
        framed.scatter_(1, parts.lengths[:, None] + 1, self.special_tokens["end"])
        mask = torch.arange(framed.shape[1], device=framed.device) < parts.lengths[:, None] + 2
        states = self.backbone(input_ids=framed, attention_mask=mask).last_hidden_state
        return parts.unpad(states[:, 1 : 1 + width])


def build_embedder(config: RelNoiseConfig) -> WordEmbedder | BackboneEmbedder:
    return BackboneEmbedder(config) if config.backbone else WordEmbedder(config)
