"""The attention BiLSTM."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from .base_model import RelationOutput
from .dropout import Dropout
from .pair_model import PairConfig, PairModel
from .ragged import Ragged
from .recurrent import BiLSTM


class BiLSTMConfig(PairConfig):
    """The settings of `BiLSTMForEntityPairClassification`, beside those of `PairConfig` and `RelNoiseConfig`.

    Args:
        token_dropout: on the LSTM's inputs and on its states.
        lstm_size: units in each direction.
        pooling: "attention" over the states, or their "max".

    Example:
        >>> BiLSTMConfig(pooling="max").pooling
        'max'
    """

    model_type = "relnoise-bilstm"
    choices: ClassVar = {**PairConfig.choices, "pooling": ("attention", "max")}

    word_size: int = 200
    trainable_words: int = 20_000
    word_rate: float = 0.3
    word_dropout: float = 0.1
    name_weight: float = 0.25
    position_size: int = 15
    dropout: float = 0.5
    token_dropout: float = 0.35
    lstm_size: int = 128
    pooling: str = "attention"


class BiLSTMForEntityPairClassification(PairModel):
    """An attention BiLSTM that classifies the relation between two given entities.

    After Zhou et al. 2016, "Attention-Based Bidirectional Long Short-Term Memory Networks for Relation Classification".

    Args:
        config: its settings. `build_model` makes a model whose labels and words fit a data set.

    Example:
        >>> model, processor = build_model("bilstm", "train.jsonl")
        >>> inputs = processor("Ada was born in Leeds.", entity_spans=[(0, 3), (16, 21)], return_tensors="pt")
        >>> model(**inputs).attentions.shape
        torch.Size([6])
    """

    config_class = BiLSTMConfig

    def __init__(self, config: BiLSTMConfig) -> None:
        super().__init__(config)
        self.token_dropout = Dropout(config.token_dropout)
        self.lstm = BiLSTM(self.token_size, config.lstm_size)
        self.query = nn.Linear(self.lstm.size, 1, bias=False) if config.pooling == "attention" else None
        self.add_heads(self.lstm.size)

    def encode(self, tokens: Tensor, layout: Ragged, distances: Tensor) -> RelationOutput:
        states = self.token_states(tokens, layout)
        if self.query is None:
            return RelationOutput(vectors=layout.max(states))
        # tanh(h) is 2 sigmoid(2h) - 1, which a CPU computes sooner, and the softmax ignores the constant.
        log_attention = layout.log_softmax(2 * self.query((2 * states).sigmoid_()))
        attention = log_attention.exp().to(states.dtype)
        guided = (distances[:, :1] * distances[:, 1:] <= 0).float()
        guide = guided / layout.spread(layout.sum(guided))
        return RelationOutput(
            vectors=layout.sum(attention * states),
            attentions=attention[:, 0],
            divergence=layout.sum(torch.xlogy(guide, guide) - guide * log_attention)[:, 0],
        )

    def token_states(self, tokens: Tensor, layout: Ragged) -> Tensor:
        return self.token_dropout(self.lstm(self.token_dropout(tokens), layout))
