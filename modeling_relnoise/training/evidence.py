"""The whole-set pass, shared out among the processes."""

from dataclasses import dataclass, field

import numpy as np

from modeling_relnoise.denoising import Plan
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.corpus import Corpus
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.models.processing import RelNoiseProcessor
from modeling_relnoise.training import processes
from modeling_relnoise.training.judges import train_judge


@dataclass
class ModelEvidence:
    """The `Evidence` that a model in training gives."""

    corpus: Corpus
    model: RelNoisePreTrainedModel
    processor: RelNoiseProcessor
    rng: np.random.Generator
    validation_f1: list[float] = field(default_factory=list)

    def read(self, examples: np.ndarray, *outputs: str) -> tuple[np.ndarray, ...]:
        units = np.unique(self.corpus.sentences[examples] if self.model.finds_entities else examples)
        share = np.array_split(units, processes.world_size())[processes.rank()]
        shares = processes.gathered(Predictor(self.model, self.processor).read(self.corpus, share, outputs))
        places = np.searchsorted(self.processor.examples(self.corpus, units), examples)
        return tuple(np.concatenate([each[name] for each in shares])[places] for name in outputs)

    def held_out(self, plan: Plan, folds: np.ndarray, hide_names: bool) -> np.ndarray:
        seeds = self.rng.integers(2**31, size=folds.max() + 1).tolist()
        share = {}
        for fold in range(len(seeds))[processes.rank() :: processes.world_size()]:
            judge = train_judge(self.model, self.processor, self.corpus, plan, folds != fold, hide_names, seeds[fold])
            share[fold] = judge.scores(self.corpus, np.flatnonzero(folds == fold))
        beliefs = np.empty(plan.targets.shape, np.float32)
        for each in processes.gathered(share):
            for fold, scores in each.items():
                beliefs[folds == fold] = scores
        return beliefs
