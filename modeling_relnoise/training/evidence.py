"""The whole-set pass, shared out among the processes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from transformers import TrainingArguments

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.classifier import probabilities
from modeling_relnoise.supervision.plan import Plan
from modeling_relnoise.training import processes
from modeling_relnoise.training.fold_models import train_fold_model


@dataclass
class ModelEvidence:
    """The `Evidence` that a model in training gives."""

    corpus: Corpus
    model: RelNoisePreTrainedModel
    rng: np.random.Generator
    validation_f1: list[float] = field(default_factory=list)
    # Those of the run that asks, if any.
    args: TrainingArguments | None = None

    def read(self, examples: np.ndarray, *outputs: str) -> tuple[np.ndarray, ...]:
        return _read(self.model, self.corpus, examples, outputs)

    def held_out(self, plan: Plan, folds: np.ndarray, mask_entities: bool) -> np.ndarray:
        pred_probs = np.empty(plan.targets.shape, np.float32)
        for fold, seed in enumerate(self.rng.integers(2**31, size=folds.max() + 1).tolist()):
            model = train_fold_model(self.model, self.corpus, plan, folds != fold, mask_entities, seed, self.args)
            (logits,) = _read(model, self.corpus, np.flatnonzero(folds == fold), ["final_logits"])
            pred_probs[folds == fold] = probabilities(torch.from_numpy(logits), model.config.multi_label).numpy()
        return pred_probs


def _read(
    model: RelNoisePreTrainedModel, corpus: Corpus, examples: np.ndarray, outputs: Sequence[str]
) -> tuple[np.ndarray, ...]:
    predictor = model.predictor()
    units = np.unique(predictor.processor.units_of(corpus, examples))
    share = np.array_split(units, processes.world_size())[processes.rank()]
    shares = processes.gathered(predictor.read(corpus, share, outputs))
    places = np.searchsorted(predictor.processor.examples(corpus, units), examples)
    return tuple(np.concatenate([each[name] for each in shares])[places] for name in outputs)
