"""The models that classify a given pair of entities: PCNN and the attention BiLSTM."""

import torch
from torch import Tensor, nn

from .base_model import RelationOutput, RelNoisePreTrainedModel
from .classifier import RelationClassifier, pool_bags, relation_loss
from .configuration import BiLSTMConfig, PairConfig, PCNNConfig
from .convolution import PiecewiseConvolution
from .denoising_heads import AttentionGuide, ContextReader
from .dropout import Dropout
from .names import NameScorer, mix
from .ragged import Ragged
from .recurrent import BiLSTM

# The distance penalty leaves a gap of about four tokens as it is.
TYPICAL_LOG_GAP = 1.5


class PairModel(RelNoisePreTrainedModel):
    """Word, position and type embeddings, an encoder that subclasses supply, and a linear classifier."""

    def __init__(self, config: PairConfig) -> None:
        super().__init__(config)
        types = len(config.entity_types) + 1
        self.distances = nn.Embedding(2 * (2 * config.max_distance + 1), config.position_size)
        self.types = nn.Embedding(types, config.type_size) if config.type_size else None
        self.dropout = Dropout(config.dropout)
        self.names = NameScorer(config, self.embedder.size) if config.name_weight else None
        self.token_size = self.embedder.size + 2 * config.position_size + 2 * config.type_size

    def finish(self, vector_size: int) -> None:
        self.classifier = RelationClassifier(vector_size, self.config.num_labels)
        super().finish(vector_size)

    def encode(self, tokens: Tensor, layout: Ragged, distances: Tensor) -> RelationOutput:
        """Gives each pair's vector. `distances` holds each token's signed distance from the head and from the tail."""
        raise NotImplementedError

    def forward(
        self,
        input_ids: Tensor,
        lengths: Tensor,
        spans: Tensor,
        entity_types: Tensor,
        labels: Tensor | None = None,
        weights: Tensor | None = None,
        guided: Tensor | None = None,
        bag_sizes: Tensor | None = None,
    ) -> RelationOutput:
        """Scores pairs.

        Args:
            input_ids: the tokens of every pair's window, end to end.
            lengths: the number of tokens in each window.
            spans: [pair, head or tail, start or end], in tokens of the pair's own window.
            entity_types: [pair, head or tail].
            labels: [pair, relation] targets from 0 to 1.
            weights: each pair's share in the loss.
            guided: the pairs whose attention the guide regularises.
            bag_sizes: groups consecutive pairs into bags, which the loss then pools.
        """
        layout = Ragged(lengths, len(input_ids))
        offsets = layout.positions[:, None, None] - layout.spread(spans)
        distances = offsets[..., 0].clamp(max=0) + (offsets[..., 1] + 1).clamp(min=0)
        types = self._embed_types(entity_types)
        output = self.encode(self._embed_tokens(input_ids, layout, distances, types), layout, distances)
        vectors = self.dropout(output.vectors)
        logits = self.classifier(vectors)

        if isinstance(self.denoising_head, ContextReader):
            logits = logits + self.denoising_head(vectors)
        names = None
        if self.names is not None:
            names = self.names(self.embedder.look_up(input_ids).detach(), layout, distances == 0, types)

        loss = None
        if labels is not None:
            losses = self._relation_losses(logits, labels, bag_sizes)
            if names is not None:
                losses = losses + relation_loss(names, labels, self.config.multi_label)
            if isinstance(self.denoising_head, AttentionGuide) and guided is not None:
                losses = losses + self.denoising_head(output.divergence) * guided
            losses = losses if weights is None else losses * weights
            loss = losses.sum() / max(len(lengths if bag_sizes is None else bag_sizes), 1)
        if self.config.distance_penalty:
            logits = self._penalise_distance(logits, spans)
        if names is not None:
            # A model that hides the names is after what the sentence states, so plausibility counts half.
            weight = self.config.name_weight / (2 if isinstance(self.denoising_head, ContextReader) else 1)
            logits = mix(logits, names, weight, self.config.multi_label)
        return RelationOutput(loss=loss, logits=logits, **output)

    def _embed_types(self, entity_types: Tensor) -> Tensor:
        if self.types is None:
            return self.distances.weight.new_empty(len(entity_types), 0)
        if self.training:
            dropped = torch.rand(len(entity_types), 1, device=entity_types.device) < self.config.type_dropout
            entity_types = entity_types.masked_fill(dropped, 0)
        return self.types(entity_types).flatten(1)

    def _embed_tokens(self, input_ids: Tensor, layout: Ragged, distances: Tensor, types: Tensor) -> Tensor:
        if isinstance(self.denoising_head, ContextReader):
            input_ids = input_ids.masked_fill((distances == 0).any(dim=1), self.embedder.blank_id)
        reach = self.config.max_distance
        buckets = distances.clamp(-reach, reach) + reach
        buckets[:, 1] += 2 * reach + 1
        features = [self.embedder(input_ids, layout), self.distances(buckets).flatten(1)]
        return torch.cat([*features, layout.spread(types)] if self.types else features, dim=1)

    def _penalise_distance(self, logits: Tensor, spans: Tensor) -> Tensor:
        gaps = (spans[:, :, 0].amax(dim=1) - spans[:, :, 1].amin(dim=1)).clamp(min=0)
        penalty = self.config.distance_penalty * (gaps.log1p()[:, None] - TYPICAL_LOG_GAP)
        return torch.cat([logits[:, :1] + penalty * self.config.multi_label, logits[:, 1:] - penalty], dim=1)

    def _relation_losses(self, logits: Tensor, labels: Tensor, bag_sizes: Tensor | None) -> Tensor:
        """Each row's loss. A bag's loss is shared out among its rows."""
        if bag_sizes is None:
            return relation_loss(logits, labels, self.config.multi_label)
        bags = Ragged(bag_sizes, len(logits))
        pooled = pool_bags(logits, bags, self.config.bag_pooling)
        return bags.spread(relation_loss(pooled, bags.mean(labels), self.config.multi_label) / bag_sizes)


class PCNNModel(PairModel):
    """Zeng et al. 2015, "Distant Supervision for Relation Extraction via Piecewise Convolutional Neural Networks"."""

    config_class = PCNNConfig
    pads = False

    def __init__(self, config: PCNNConfig) -> None:
        super().__init__(config)
        pieces = 3 if config.piecewise else 1
        self.convolution = PiecewiseConvolution(self.token_size, config.filters, config.kernel_size, pieces)
        self.finish(pieces * config.filters)

    def encode(self, tokens: Tensor, layout: Ragged, distances: Tensor) -> RelationOutput:
        entities_passed = (distances > 0).sum(dim=1)
        return RelationOutput(vectors=self.convolution(tokens, layout, entities_passed * self.config.piecewise).relu())


class BiLSTMModel(PairModel):
    """Zhou et al. 2016, "Attention-Based Bidirectional Long Short-Term Memory Networks for Relation Classification"."""

    config_class = BiLSTMConfig

    def __init__(self, config: BiLSTMConfig) -> None:
        super().__init__(config)
        self.token_dropout = Dropout(config.token_dropout)
        self.lstm = BiLSTM(self.token_size, config.lstm_size)
        self.query = nn.Linear(self.lstm.size, 1, bias=False) if config.pooling == "attention" else None
        self.finish(self.lstm.size)

    def encode(self, tokens: Tensor, layout: Ragged, distances: Tensor) -> RelationOutput:
        states = self.token_dropout(self.lstm(self.token_dropout(tokens), layout))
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
