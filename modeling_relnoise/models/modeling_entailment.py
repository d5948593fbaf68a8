"""The entailment model."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoConfig, AutoModelForSequenceClassification

from .base_model import RelationOutput, RelNoisePreTrainedModel
from .claim_processing import EntailmentProcessor
from .classifier import RULED_OUT, as_targets, relation_loss
from .configuration import RelNoiseConfig
from .deberta import ShortDeberta, is_deberta_v3
from .entailment_prediction import EntailmentPredictor
from .processing import takes_rows

# An NLI model's log-odds are too extreme to be probabilities.
UNTRAINED_SCALE = 0.5


class EntailmentConfig(RelNoiseConfig):
    """The settings of `EntailmentForEntityPairClassification`, whose `backbone` is a natural language inference model.

    Args:
        entailment_label: which of the backbone's classes is entailment.
        frozen_layers: the share of the backbone's layers, from the first, that training leaves as they are.
        low_precision: whether predictions may use bfloat16 or 8-bit arithmetic, on a processor that gains from it.

    Example:
        >>> EntailmentConfig(low_precision=False).low_precision
        False
    """

    model_type = "relnoise-entailment"

    entailment_label: int = 0
    frozen_layers: float = 0.5
    low_precision: bool = True


class RelationOffsets(nn.Module):
    """Some templates are entailed more readily than others. Training learns by how much."""

    def __init__(self, relations: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(relations))

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.weight)


class EntailmentForEntityPairClassification(RelNoisePreTrainedModel):
    """An entailment model that asks whether a sentence states each relation, put into words, of a given pair.

    After Sainz et al. 2021, "Label Verbalization and Entailment for Effective Zero- and Few-Shot Relation Extraction".

    Args:
        config: its settings. `build_model` makes a model from templates, a data set or both.

    Example:
        >>> templates = {"born_in": "{head} was born in {tail}."}
        >>> model, processor = build_model("entailment", templates=templates, backbone="my-nli-model")
        >>> inputs = processor("Ada was born in Leeds.", entity_spans=[(0, 3), (16, 21)], return_tensors="pt")
        >>> model(**inputs).logits.shape
        torch.Size([1, 2])
    """

    config_class = EntailmentConfig
    processor_class = EntailmentProcessor
    predictor_class = EntailmentPredictor
    auto_classes = ("AutoModel", "AutoModelForSequenceClassification")

    def __init__(self, config: EntailmentConfig) -> None:
        super().__init__(config)
        self.backbone = AutoModelForSequenceClassification.from_config(AutoConfig.for_model(**config.backbone or {}))
        self.classifier = RelationOffsets(config.num_labels)
        self.add_heads(vector_size=0)

    def freeze(self) -> None:
        """The first layers would take much of the time, with little to gain."""
        super().freeze()
        layers = max((each for each in self.backbone.modules() if isinstance(each, nn.ModuleList)), key=len)
        if frozen := int(self.config.frozen_layers * len(layers)):
            self.backbone.base_model.requires_grad_(False)
            layers[frozen:].requires_grad_(True)

    def get_input_embeddings(self) -> nn.Module:
        return self.backbone.get_input_embeddings()

    def entail(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        token_type_ids: Tensor | None = None,
        classify: Callable[[Tensor, Tensor], Tensor] | None = None,
    ) -> Tensor:
        """Each claim's log-odds of entailment. `classify` may stand in for the backbone."""
        if not len(input_ids):
            return self.classifier.weight[:0]
        if classify is None and is_deberta_v3(self.backbone):
            classify = ShortDeberta(self.backbone, width=input_ids.shape[1])
        if classify is None:
            segments = {} if token_type_ids is None else {"token_type_ids": token_type_ids}
            logits = self.backbone(input_ids=input_ids, attention_mask=attention_mask, **segments).logits.float()
        else:
            logits = classify(input_ids, attention_mask).float()
        entailed = torch.arange(logits.shape[1], device=logits.device) == self.config.entailment_label
        return logits[:, entailed][:, 0] - logits[:, ~entailed].logsumexp(dim=1)

    def relation_logits(self, log_odds: Tensor, claims: Tensor, pairs: int) -> Tensor:
        """[pair, relation]: each relation's best claim, against no relation."""
        relations = self.config.num_labels
        shifted = log_odds + self.classifier.weight[claims[:, 1]]
        cells = claims[:, 0] * relations + claims[:, 1]
        logits = shifted.new_full((pairs * relations,), RULED_OUT).scatter_reduce(0, cells, shifted, "amax")
        stated = logits.view(pairs, relations)[:, 1:]
        if self.config.multi_label:
            return torch.cat([-stated.amax(dim=1, keepdim=True), stated], dim=1)
        return functional.pad(stated, (1, 0), value=RULED_OUT if self.config.closed_set else 0.0)

    @takes_rows
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        claims: Tensor,
        entity_types: Tensor,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
        weights: Tensor | None = None,
        output_hidden_states: bool | None = None,
        return_dict: bool | None = None,
    ) -> Any:
        """Scores pairs.

        Args:
            input_ids: [claim, token].
            attention_mask: 1 for a token and 0 for padding.
            claims: each claim's pair and relation.
            entity_types: [pair, head or tail].
            token_type_ids: for a backbone that takes them.
            labels: each pair's class number, or [pair, relation] targets from 0 to 1.
            weights: each pair's share in the loss.
            output_hidden_states: whether to give the backbone's states for each claim too.
            return_dict: false gives a tuple.

        Returns:
            A `RelationOutput`.
        """
        logits = self.relation_logits(self.entail(input_ids, attention_mask, token_type_ids), claims, len(entity_types))
        loss = hidden_states = None
        if labels is not None:
            losses = self._losses(logits, as_targets(labels, self.config.num_labels))
            loss = (losses if weights is None else losses * weights).sum() / max(len(losses), 1)
        if self.config.output_hidden_states if output_hidden_states is None else output_hidden_states:
            hidden_states = self.backbone(input_ids, attention_mask, output_hidden_states=True).hidden_states
        return self.returned(RelationOutput(loss, logits, hidden_states), return_dict)

    def _losses(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Over the relations that were asked about."""
        targets = targets * (logits > RULED_OUT)
        if self.config.multi_label:
            logits, targets = logits[:, 1:], targets[:, 1:]
        return relation_loss(logits, targets, self.config.multi_label)
