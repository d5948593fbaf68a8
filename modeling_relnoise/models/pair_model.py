"""What the models that classify a given pair of entities share."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from .base_model import RelationOutput, RelNoisePreTrainedModel
from .classifier import RelationClassifier, as_targets, pool_bags, relation_loss
from .configuration import RelNoiseConfig
from .denoising_heads import AttentionGuide
from .dropout import Dropout
from .embedders import build_embedder
from .name_scorer import NameScorer
from .pair_processing import PairProcessor
from .priors import distance_prior, favour_relations, gaps_between, mix_names
from .processing import Batch, takes_rows
from .ragged import Ragged, unpadded


class PairConfig(RelNoiseConfig):
    """A model that classifies a given pair of entities.

    Args:
        position_size: the width of the embedding of a token's distance from each entity.
        max_distance: tokens farther from an entity share one embedding.
        type_dropout: the share of pairs whose types training hides, so that input without types gets sound scores.
        bag_pooling: train on bags, by their "best" sentence, "mean" or selective "attention"; `None` on sentences.
        mask_entities: whether the encoder reads sentences with both names blanked, and so cannot memorise facts.
        hidden_classifier_size: the width of a hidden layer beside the linear classifier; 0 for none.
        name_weight: the say of the name scorer in each score; at 0 there is none, as in the papers.
        distance_penalty: the weight of the distance prior in each score. Distant labels cannot teach it, so the loss
            leaves it out.
    """

    choices: ClassVar = {"bag_pooling": (None, "best", "mean", "attention")}

    position_size: int = 5
    max_distance: int = 40
    type_dropout: float = 0.05
    bag_pooling: str | None = None
    mask_entities: bool = False
    hidden_classifier_size: int = 0
    name_weight: float = 0.4
    distance_penalty: float = 0.0

    def _upgrade_format_1(self) -> None:
        super()._upgrade_format_1()
        if self.denoising_head == "context_reader":
            self.denoising_head = None
            self.mask_entities = True
            self.hidden_classifier_size = 128
            self.name_weight /= 2


class PairModel(RelNoisePreTrainedModel):
    """Word, position and type embeddings, an encoder that subclasses supply, and a classifier."""

    processor_class = PairProcessor
    auto_classes = ("AutoModel", "AutoModelForSequenceClassification")

    def __init__(self, config: PairConfig) -> None:
        super().__init__(config)
        self.embedder = build_embedder(config)
        self.distances = nn.Embedding(2 * (2 * config.max_distance + 1), config.position_size)
        self.types = nn.Embedding(len(config.entity_types) + 1, config.type_size) if config.type_size else None
        self.dropout = Dropout(config.dropout)
        self.names = None
        if config.name_weight:
            self.names = NameScorer(self.embedder.table.embedding_dim, config.type_size, config.num_labels)
        self.token_size = self.embedder.size + 2 * config.position_size + 2 * config.type_size

    def add_heads(self, vector_size: int) -> None:
        relations, hidden_size = self.config.num_labels, self.config.hidden_classifier_size
        self.classifier = RelationClassifier(vector_size, relations)
        self.hidden_classifier = None
        if hidden_size:
            layers = nn.Linear(vector_size, hidden_size), nn.ReLU(), nn.Linear(hidden_size, relations)
            self.hidden_classifier = nn.Sequential(*layers)
        super().add_heads(vector_size)

    def encode(self, tokens: Tensor, layout: Ragged, distances: Tensor) -> RelationOutput:
        """Gives each pair's vector. `distances` holds each token's signed distance from the head and from the tail."""
        raise NotImplementedError

    def token_states(self, tokens: Tensor, layout: Ragged) -> Tensor:
        """What the encoder makes of each token, before pooling."""
        raise NotImplementedError

    @takes_rows
    def forward(
        self,
        input_ids: Tensor,
        spans: Tensor,
        entity_types: Tensor,
        attention_mask: Tensor | None = None,
        lengths: Tensor | None = None,
        labels: Tensor | None = None,
        weights: Tensor | None = None,
        name_targets: Tensor | None = None,
        guided: Tensor | None = None,
        bag_sizes: Tensor | None = None,
        output_hidden_states: bool | None = None,
        return_dict: bool | None = None,
    ) -> Any:
        """Scores pairs.

        Args:
            input_ids: [pair, token] with `attention_mask`, or the tokens of all pairs end to end with `lengths`.
            spans: [pair, head or tail, start or end], in tokens of the pair's own window.
            entity_types: [pair, head or tail].
            attention_mask: 1 for a token and 0 for padding.
            lengths: the number of tokens in each window.
            labels: each pair's class number, or [pair, relation] targets from 0 to 1.
            weights: each pair's share in the loss.
            name_targets: targets for the name scorer, if they are not `labels`.
            guided: the pairs whose attention the guide regularises.
            bag_sizes: groups consecutive pairs into bags, which the loss then pools.
            output_hidden_states: whether to give the tokens' vectors too.
            return_dict: false gives a tuple.

        Returns:
            A `RelationOutput`.

        Example:
            >>> inputs = processor("Ada was born in Leeds.", entity_spans=[(0, 3), (16, 21)], return_tensors="pt")
            >>> model(**inputs).logits.shape
            torch.Size([1, 6])
        """
        input_ids, layout = unpadded(input_ids, attention_mask, lengths)
        offsets = layout.positions[:, None, None] - layout.spread(spans)
        distances = offsets[..., 0].clamp(max=0) + (offsets[..., 1] + 1).clamp(min=0)
        types = self._embed_types(entity_types)
        tokens = self._embed_tokens(input_ids, layout, distances, types)
        output = dict(self.encode(tokens, layout, distances))

        vectors = self.dropout(output["vectors"])
        output["logits"] = self.classifier(vectors)
        if self.hidden_classifier is not None:
            output["logits"] = output["logits"] + self.hidden_classifier(vectors)
        if self.names is not None:
            words = self.embedder.look_up(input_ids).detach()
            output["name_logits"] = self.names(words, layout, distances == 0, types)

        if labels is not None:
            targets = as_targets(labels, self.config.num_labels)
            losses = self._losses(output, targets, guided, bag_sizes)
            if self.names is not None:
                facts = targets if name_targets is None else name_targets
                losses = losses + relation_loss(output["name_logits"], facts, self.config.multi_label)
            losses = losses if weights is None else losses * weights
            output["loss"] = losses.sum() / max(len(spans if bag_sizes is None else bag_sizes), 1)
        if self.config.output_hidden_states if output_hidden_states is None else output_hidden_states:
            output["hidden_states"] = layout.pad(tokens), layout.pad(self.token_states(tokens, layout))
        return self.returned(RelationOutput(**output), return_dict)

    def apply_priors(self, outputs: RelationOutput, inputs: Batch) -> Tensor:
        config, logits = self.config, outputs["logits"]
        if config.distance_penalty:
            prior = config.distance_penalty * distance_prior(gaps_between(inputs["spans"]))
            logits = favour_relations(logits, prior, config.multi_label)
        if outputs.name_logits is not None:
            logits = mix_names(logits, outputs.name_logits, config.name_weight, config.multi_label)
        return self.calibrated(logits)

    def _embed_types(self, entity_types: Tensor) -> Tensor:
        if self.types is None:
            return self.distances.weight.new_empty(len(entity_types), 0)
        if self.training:
            dropped = torch.rand(len(entity_types), 1, device=entity_types.device) < self.config.type_dropout
            entity_types = entity_types.masked_fill(dropped, 0)
        return self.types(entity_types).flatten(1)

    def _embed_tokens(self, input_ids: Tensor, layout: Ragged, distances: Tensor, types: Tensor) -> Tensor:
        if self.config.mask_entities:
            input_ids = input_ids.masked_fill((distances == 0).any(dim=1), self.embedder.blank_id)
        reach = self.config.max_distance
        buckets = distances.clamp(-reach, reach) + reach
        buckets[:, 1] += 2 * reach + 1
        features = [self.embedder(input_ids, layout), self.distances(buckets).flatten(1)]
        if self.types is not None:
            features.append(layout.spread(types))
        return torch.cat(features, dim=1)

    def _losses(
        self, output: dict[str, Tensor], targets: Tensor, guided: Tensor | None, bag_sizes: Tensor | None
    ) -> Tensor:
        """Each pair's loss. A bag's loss is shared out among its pairs."""
        multi_label = self.config.multi_label
        if bag_sizes is None:
            losses = relation_loss(output["logits"], targets, multi_label)
        else:
            bags = Ragged(bag_sizes, len(targets))
            pooled = pool_bags(output["logits"], bags, self.config.bag_pooling)
            losses = bags.spread(relation_loss(pooled, bags.mean(targets), multi_label) / bag_sizes)
        if isinstance(self.denoising_head, AttentionGuide) and guided is not None:
            losses = losses + self.denoising_head(output["divergence"]) * guided
        return losses
