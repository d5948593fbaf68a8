"""Keeps the relations that a model knows but its new training data lacks.

The old data is gone, so inputs are made up: random words are swapped in until the model reads such a relation there.
Training then holds the model to what it said of them (after Robins 1995, pseudo-rehearsal).
"""

import logging
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.claim_processing import EntailmentProcessor
from modeling_relnoise.models.classifier import probabilities, relation_loss
from modeling_relnoise.models.processing import Batch, RelNoiseProcessor

logger = logging.getLogger(__name__)

BATCHES, BATCH_SIZE = 16, 64
SEARCH_STEPS = 100
# A backbone is far slower to ask, and moves far less.
BACKBONE_SEARCH_STEPS = 5
WORDS_SWAPPED = 2
# Names that the new data relates keep this part of what the model made of them.
NAMES_KEPT = 0.5
_OUTPUTS = ("logits", "name_logits")


def absent_labels(model: RelNoisePreTrainedModel, corpus: Corpus) -> np.ndarray:
    absent = np.flatnonzero(~corpus.labels[:, : model.learned_labels].any(axis=0))
    return absent[absent > 0] if model.config.closed_set else absent


def keeps_calibration(model: RelNoisePreTrainedModel, corpus: Corpus) -> bool:
    """Fitted to data that lacks some relations, it would silence them. But it is of no use to another kind of score."""
    former, config = model.former_config or model.config, model.config
    same_kind = (former.multi_label, former.closed_set) == (config.multi_label, config.closed_set)
    return same_kind and len(absent_labels(model, corpus)) > 0


class Rehearsal:
    def __init__(self, model: RelNoisePreTrainedModel, processor: RelNoiseProcessor, corpus: Corpus, seed: int) -> None:
        self.model = deepcopy(model).eval()
        self.multi_label, former = model.config.multi_label, model.former_config or model.config
        self.model.config.problem_type = former.problem_type
        # A model that never saw an unrelated pair has no opinion of one.
        self.judges_unrelated = not former.closed_set
        self.absent = absent_labels(model, corpus)
        self.rng = np.random.default_rng(seed)
        logger.info("Rehearsing %s, which the data lacks.", ", ".join(np.array(corpus.relations)[self.absent]))
        units = np.unique(processor.units_of(corpus, np.arange(len(corpus))))
        self.batches = []
        # The entailment model has its relations in their templates, not in weights of their own.
        for _ in range(0 if isinstance(processor, EntailmentProcessor) else BATCHES):
            chosen = self.rng.choice(units, BATCH_SIZE)
            sizes = [len(processor.examples(corpus, unit[None])) for unit in chosen]
            inputs = {name: values.to(model.device) for name, values in processor.batch(corpus, chosen).items()}
            self.batches.append(self._search(inputs, torch.tensor(sizes, device=model.device)))

    @torch.no_grad()
    def tempered(self, inputs: Batch) -> Batch:
        """Data that lacks a relation cannot deny it, so its unrelated pairs keep the model's own opinion of that."""
        if not self.judges_unrelated:
            return inputs
        outputs, labels = self.model(**inputs), inputs["labels"]
        tempered = {"labels": self._mixed(labels, outputs["logits"], labels[:, :1])}
        if "name_logits" in outputs:
            facts = inputs.get("name_targets", labels)
            tempered["name_targets"] = self._mixed(facts, outputs["name_logits"], facts[:, :1].clamp(min=NAMES_KEPT))
        return inputs | tempered

    def _mixed(self, targets: Tensor, logits: Tensor, shares: Tensor) -> Tensor:
        """The targets, with each row's share of the old probabilities of the absent relations."""
        old = torch.zeros_like(targets)
        old[:, self.absent] = shares * probabilities(logits, self.model.config.multi_label)[:, self.absent]
        if not self.multi_label:
            return targets * (1 - old.sum(dim=1, keepdim=True)) + old
        old[:, 0] = -targets[:, 0] * old.amax(dim=1)
        return (targets + old).clamp(max=1)

    def loss(self, model: torch.nn.Module, step: int) -> Tensor | float:
        if not self.batches:
            return 0.0
        inputs, targets = self.batches[step % BATCHES]
        outputs, multi_label = model(**inputs), self.multi_label
        return torch.stack([relation_loss(outputs[name], targets[name], multi_label).mean() for name in targets]).sum()

    @torch.no_grad()
    def _search(self, inputs: Batch, pair_counts: Tensor) -> tuple[Batch, Batch]:
        """Each sequence keeps the changes that raise its own relation. Gives the inputs, and the model's answers."""
        config = self.model.config
        wanted = self._on_device(self.rng.choice(self.absent, len(pair_counts))).repeat_interleave(pair_counts)
        first_pairs = pair_counts.cumsum(0) - pair_counts
        best = torch.full((len(pair_counts),), -torch.inf, device=wanted.device)
        for _ in range(BACKBONE_SEARCH_STEPS if config.backbone else SEARCH_STEPS):
            changed = self._changed(inputs)
            logits = self.model.apply_priors(self.model(**changed), changed)
            scores = probabilities(logits, config.multi_label).gather(1, wanted[:, None])[first_pairs, 0]
            better, best = scores > best, torch.maximum(scores, best)
            for name, sequences in self._sequences(inputs).items():
                inputs[name] = torch.where(better[sequences], changed[name], inputs[name])
        outputs = self.model(**inputs)
        return inputs, {name: probabilities(outputs[name], config.multi_label) for name in _OUTPUTS if name in outputs}

    def _changed(self, inputs: Batch) -> Batch:
        ids, types, config = inputs["input_ids"], inputs["entity_types"], self.model.config
        # Low ids are the commonest words, which are drawn most.
        words = self._on_device((config.vocab_size ** self.rng.random(len(ids))).astype(np.int64))
        chances = WORDS_SWAPPED / inputs["lengths"].repeat_interleave(inputs["lengths"])
        swapped = self._on_device(self.rng.random(len(ids), np.float32)) < chances
        other_types = self._on_device(self.rng.integers(len(config.entity_types) + 1, size=tuple(types.shape)))
        retyped = self._on_device(self.rng.random(tuple(types.shape)) < 0.2)
        return inputs | {"input_ids": words.where(swapped, ids), "entity_types": other_types.where(retyped, types)}

    @staticmethod
    def _sequences(inputs: Batch) -> Batch:
        """The sequence that each token and each type belongs to."""
        of_tokens = torch.repeat_interleave(inputs["lengths"])
        if inputs["entity_types"].dim() == 2:
            return {"input_ids": of_tokens, "entity_types": of_tokens.unique()[:, None]}
        return {"input_ids": of_tokens, "entity_types": of_tokens[inputs["spans"][:, 0]]}

    def _on_device(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.model.device)
