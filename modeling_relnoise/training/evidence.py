"""The whole-set pass, shared out among the processes."""

from dataclasses import dataclass, field

import numpy as np

from modeling_relnoise import processes
from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel


@dataclass
class ModelEvidence:
    """The `Evidence` that a model in training gives."""

    corpus: Corpus
    model: RelNoisePreTrainedModel
    rng: np.random.Generator
    validation_f1: list[float] = field(default_factory=list)
    progress: float = 0.0

    def read(self, examples: np.ndarray, *outputs: str) -> tuple[np.ndarray, ...]:
        predictor, corpus = self.model.predictor(), self.corpus
        units = np.unique(predictor.processor.units_of(corpus, examples))
        shares = processes.gathered(predictor.read(corpus, processes.own_share(units), outputs))
        places = np.searchsorted(predictor.processor.examples(corpus, units), examples)
        return tuple(np.concatenate([each[name] for each in shares])[places] for name in outputs)
