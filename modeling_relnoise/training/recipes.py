"""What each model is trained with, where the user leaves it open. No part of a recipe depends on the denoiser."""

from typing import Any, NamedTuple

import numpy as np
import torch

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.models.configuration import RelNoiseConfig
from modeling_relnoise.models.modeling_joint import JointConfig
from modeling_relnoise.models.pair_model import PairConfig
from modeling_relnoise.models.priors import distance_prior
from modeling_relnoise.training.papers import PAPERS

HIDDEN_SLOPE = 1.5
SPAN_SIZE, LONGEST_SPAN = 64, 20
# Fewer entities inside others than this are taken for slips of the labelling.
NESTED_SHARE = 0.002


class Recipe(NamedTuple):
    """A run lasts about `steps` batches, within the bounds on its rounds, so that small data is seen more often."""

    learning_rate: float = 3e-3
    batch_size: int = 128
    steps: int = 2000
    min_rounds: int = 4
    max_rounds: int = 25
    weight_decay: float = 0.0
    denoiser: str = "crossfit"
    negatives_per_positive: float = 1.0
    balance: float = 0.5
    derived_negatives: float = 0.3
    # For a slow model: the most examples in a round, and the most records to validate on.
    most_examples: int | None = None
    most_validated: int | None = None
    # Whether it trains in bfloat16 on a processor that gains from that.
    bf16: bool = False

    def rounds(self, batches_per_round: int) -> int:
        return min(max(round(self.steps / batches_per_round), self.min_rounds), self.max_rounds)


# A model that is not listed takes the defaults, which are PCNN's.
RECIPES = {
    "relnoise-bilstm": Recipe(learning_rate=5e-3, batch_size=64, steps=4000, max_rounds=35, weight_decay=0.15),
    "relnoise-joint": Recipe(batch_size=16, steps=5000, max_rounds=50),
    "relnoise-entailment": Recipe(
        1e-2, 8, steps=1000, min_rounds=1, max_rounds=3, most_examples=8000, most_validated=500, bf16=True
    ),
}


def recipe_for(config: RelNoiseConfig) -> Recipe:
    recipe = RECIPES.get(config.model_type, Recipe())
    if config.backbone and isinstance(config, PairConfig | JointConfig):
        steps = 2000 if isinstance(config, JointConfig) else 1100
        recipe = Recipe(1e-3, recipe.batch_size // 2, steps, min_rounds=2, max_rounds=15, bf16=True)
    if isinstance(config, JointConfig) and not config.distant_labels:
        # Such sentences are people's work, with little to mend.
        recipe = recipe._replace(denoiser="none")
    return recipe._replace(**PAPERS[config.model_type].training) if config.preset else recipe


def joint_settings(corpus: Corpus, sample: Corpus, saved: dict[str, Any], has_backbone: bool) -> dict[str, Any]:
    """The config fields of a joint model that is new, or that has the `saved` ones. Only `sample` has tokens."""
    spans = np.unique(sample.mentions.tokens, axis=0)
    starts, ends = spans.T
    overlapping = starts[1:] < np.maximum.accumulate(ends)[:-1]
    longest = min(int(np.quantile(ends - starts, 0.999, method="higher")) + 1, LONGEST_SPAN)
    nested = bool(overlapping.sum() > NESTED_SHARE * len(spans))
    on_backbone = {"backbone_shortcut": True, "dropout": 0.2} if has_backbone else {}
    shapes = saved or {"span_size": SPAN_SIZE, "longest_span": longest, **on_backbone}
    distant = corpus.is_labelled_by_pair
    return shapes | {"nested_entities": nested or saved.get("nested_entities", False), "distant_labels": distant}


def pair_settings(corpus: Corpus, sample: Corpus, name_weight: float, from_scratch: bool) -> dict[str, Any]:
    """The config fields of a new pair model that follow from its data. Only `sample` has tokens."""
    # Words without vectors tell the name scorer little but which pairs it has seen; it would vote against new facts.
    name_weight = 0.1 if from_scratch else name_weight
    by_pair = corpus.share_labelled_by_pair
    settings: dict[str, Any] = {"name_weight": name_weight, "distance_penalty": round(by_pair * _nearness(sample), 2)}
    if corpus.is_labelled_by_pair:
        settings |= {"mask_entities": True, "hidden_classifier_size": 128, "name_weight": round(0.75 * name_weight, 4)}
    return settings


def _nearness(corpus: Corpus) -> float:
    """The slope of the labels on the distance prior. Labels that ignore the sentence show only part of the true one."""
    prior, related = distance_prior(torch.from_numpy(corpus.gaps)).numpy(), ~corpus.labels[:, 0]
    if related.all() or not prior.var():
        return 0.0
    return float(np.clip(HIDDEN_SLOPE * (prior[related].mean() - prior[~related].mean()) / prior.var(), 0, 1))
