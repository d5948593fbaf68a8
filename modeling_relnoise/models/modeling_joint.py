"""The joint extractor: raw sentences in, typed entities and overlapping triples out."""

from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .base_model import RelationOutput, RelNoisePreTrainedModel
from .characters import CharacterEncoder
from .classifier import RelationClassifier, as_targets, relation_loss
from .configuration import RelNoiseConfig
from .crf import CRF, tagged_spans
from .dropout import Dropout
from .embedders import build_embedder
from .graph import GraphConvolution, RelationGraphConvolution
from .joint_prediction import JointPredictor
from .joint_processing import JointProcessor
from .processing import takes_rows
from .ragged import Ragged
from .recurrent import BiLSTM
from .selection import PairSelection, TokenSelection
from .spans import SpanClassifier, with_nested

# Each pair pools the states between its entities; this many at a time bounds the memory for a list of names.
MAX_GAP_TOKENS = 1_000_000


class JointConfig(RelNoiseConfig):
    """The settings of `JointForRelationExtraction`, beside those of `RelNoiseConfig`.

    Args:
        character_size: the width of a character's embedding.
        character_filters: the width of a token's spelling vector.
        lstm_size: units in each direction.
        graph: "attention" learns `graph_heads` graphs over all tokens, and "relations" one for each relation, as the
            paper has it. The "gat" and "gcn" baselines link neighbouring tokens.
        graph_heads: graphs in each layer.
        graph_layers: layers of graph convolution.
        backbone_shortcut: whether a backbone's states also reach the classifiers directly, beside the graph's.
        span_size: the width of the span classifier that stands beside the CRF; 0 for none. `build_model` gives 64.
        longest_span: the most tokens that it reads as one entity. The CRF has no limit.
        nested_entities: whether it adds entities inside and around the CRF's. By default it does if the training data
            had such entities.
        distant_labels: whether the training data was labelled by entity pair, as a knowledge base does it. Only then
            does it denoise by default.
        selection: what is paired: "entities", or any two "tokens" as in the paper.
        selection_size: the width of a pair's vector.
        max_distance: pairs farther apart share one embedding of their distance.

    Example:
        >>> JointConfig(graph="gcn").graph
        'gcn'
    """

    model_type = "relnoise-joint"
    choices: ClassVar = {"graph": ("attention", "relations", "gat", "gcn"), "selection": ("entities", "tokens")}

    type_size: int = 32
    dropout: float = 0.4
    word_dropout: float = 0.05
    character_size: int = 24
    character_filters: int = 50
    lstm_size: int = 128
    graph: str = "attention"
    graph_heads: int = 4
    graph_layers: int = 1
    backbone_shortcut: bool = False
    span_size: int = 0
    longest_span: int = 8
    nested_entities: bool = False
    distant_labels: bool = False
    selection: str = "entities"
    selection_size: int = 128
    max_distance: int = 40


class Extraction(NamedTuple):
    """Entities as spans of the batch's tokens, and the logits of every ordered pair of them within a sentence."""

    spans: Tensor
    types: Tensor
    # How sure the span classifier is of each entity.
    confidences: Tensor
    pairs: Tensor
    logits: Tensor


class JointForRelationExtraction(RelNoisePreTrainedModel):
    """A joint extractor that finds the entities of a sentence and the relations between them.

    A BiLSTM and a two-way GCN over attention graphs, under a CRF and multi-head selection. After "Entity-Relationship
    Joint Extraction Model Infused with Reinforcement Learning", doi 10.12178/1001-0548.2023107.

    Args:
        config: its settings. `build_model` makes a model whose labels and words fit a data set.

    Example:
        >>> model, processor = build_model("joint", "train.jsonl")
        >>> sorted(pipeline("relation-extraction", model=model)("Ada was born in Leeds."))
        ['entities', 'triples']
    """

    config_class = JointConfig
    processor_class = JointProcessor
    predictor_class = JointPredictor

    def __init__(self, config: JointConfig) -> None:
        super().__init__(config)
        types = len(config.entity_types) + 1
        self.embedder = build_embedder(config)
        self.characters = CharacterEncoder(config.character_size, config.character_filters)
        self.dropout = Dropout(config.dropout)
        self.lstm = BiLSTM(self.embedder.size + self.characters.size, config.lstm_size)
        self.graphs = nn.ModuleList(self._build_graph() for _ in range(config.graph_layers))
        self.shortcut = bool(config.backbone and config.backbone_shortcut)
        size = self.lstm.size + (self.embedder.size if self.shortcut else 0)
        self.emissions = nn.Linear(size, 2 * types + 1)
        self.crf = CRF(types)
        self.spans = SpanClassifier(size, config.span_size, config.longest_span, types) if config.span_size else None
        self.selection: PairSelection | TokenSelection
        if config.selection == "tokens":
            self.selection = TokenSelection(size, config.selection_size)
        else:
            self.selection = PairSelection(size, config.selection_size, types, config.type_size, config.max_distance)
        self.classifier = RelationClassifier(config.selection_size, config.num_labels)
        self.add_heads(config.selection_size)

    def embed(self, input_ids: Tensor, layout: Ragged, spellings: Tensor, spelling_ids: Tensor) -> Tensor:
        characters = self.characters(spellings).index_select(0, spelling_ids)
        return torch.cat([self.embedder(input_ids, layout), characters], dim=1)

    def encode(self, tokens: Tensor, layout: Ragged) -> Tensor:
        tokens = self.dropout(tokens)
        states = layout.pad(self.dropout(self.lstm(tokens, layout)))
        for graph in self.graphs:
            states = graph(states, layout.mask)
        states = layout.unpad(states)
        return torch.cat([states, tokens[:, : self.embedder.size]], dim=1) if self.shortcut else states

    @takes_rows
    def forward(
        self,
        input_ids: Tensor,
        lengths: Tensor,
        spellings: Tensor,
        spelling_ids: Tensor,
        spans: Tensor,
        entity_types: Tensor,
        pairs: Tensor,
        tags: Tensor | None = None,
        labels: Tensor | None = None,
        weights: Tensor | None = None,
        output_hidden_states: bool | None = None,
        return_dict: bool | None = None,
    ) -> Any:
        """Scores given pairs of given entities, as training does. `extract` finds its own.

        Args:
            input_ids: the tokens of every sentence, end to end.
            lengths: the number of tokens in each sentence.
            spellings: [spelling, character], the batch's distinct tokens as written.
            spelling_ids: each token's row of `spellings`.
            spans: [entity, start or end], as places in `input_ids`.
            entity_types: each entity's type.
            pairs: [pair, head or tail], as rows of `spans`.
            tags: each token's BIO tag.
            labels: [pair, relation] targets from 0 to 1.
            weights: each pair's share in the loss.
            output_hidden_states: whether to give the tokens' vectors too.
            return_dict: false gives a tuple.

        Returns:
            A `RelationOutput`.
        """
        layout = Ragged(lengths, len(input_ids))
        tokens = self.embed(input_ids, layout, spellings, spelling_ids)
        states = self.encode(tokens, layout)
        vectors = self.selection(states, spans, entity_types, pairs)
        logits = self.classifier(vectors)
        loss = hidden_states = None
        if labels is not None:
            losses = relation_loss(logits, as_targets(labels, self.config.num_labels), self.config.multi_label)
            losses = losses if weights is None else losses * weights
            loss = self.crf(self.emissions(states), tags, layout).sum() + losses.sum()
            if self.spans is not None:
                loss = loss + self.spans.loss(self.spans(states, layout), spans, entity_types)
            if isinstance(self.selection, TokenSelection):
                unrelated = self.classifier(self.selection.other_pairs(states, layout, spans, pairs))
                loss = loss + functional.softplus(unrelated[:, 1:].float()).sum()
            loss = loss / len(lengths)
        if self.config.output_hidden_states if output_hidden_states is None else output_hidden_states:
            hidden_states = layout.pad(tokens), layout.pad(states)
        return self.returned(RelationOutput(loss, logits, hidden_states, vectors=vectors), return_dict)

    def extract(self, input_ids: Tensor, lengths: Tensor, spellings: Tensor, spelling_ids: Tensor) -> Extraction:
        layout = Ragged(lengths, len(input_ids))
        states = self.encode(self.embed(input_ids, layout, spellings, spelling_ids), layout)
        spans, types = tagged_spans(self.crf.decode(self.emissions(states), layout))
        confidences = states.new_ones(len(spans))
        if self.spans is not None:
            log_probs = self.spans(states, layout)
            if self.config.nested_entities:
                spans, types = with_nested(log_probs, spans, types)
            confidences = self.spans.confidence(log_probs, spans, types)
        sentences = layout.rows[spans[:, 0]]
        pairs = (sentences[:, None] == sentences).fill_diagonal_(False).nonzero()
        parts = pairs.split(MAX_GAP_TOKENS // layout.mask.shape[1])
        vectors = torch.cat([self.selection(states, spans, types, part) for part in parts])
        return Extraction(spans, types, confidences, pairs, self.classifier(vectors))

    def _build_graph(self) -> nn.Module:
        config = self.config
        if config.graph == "relations":
            return RelationGraphConvolution(self.lstm.size, config.num_labels - 1, config.dropout)
        return GraphConvolution(self.lstm.size, config.graph, config.graph_heads, config.dropout)
