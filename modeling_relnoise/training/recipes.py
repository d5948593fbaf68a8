"""What each model is trained with, where the user leaves it open. No part of a recipe depends on the denoiser."""

from typing import Any, NamedTuple

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.models.configuration import RelNoiseConfig


class Recipe(NamedTuple):
    """A run lasts about `steps` batches, within the bounds on its rounds, so that small data is seen more often."""

    learning_rate: float = 3e-3
    batch_size: int = 128
    steps: int = 2000
    min_rounds: int = 4
    max_rounds: int = 25
    weight_decay: float = 0.0
    denoiser: str = "crossfit"

    def rounds(self, batches_per_round: int) -> int:
        return min(max(round(self.steps / batches_per_round), self.min_rounds), self.max_rounds)


# A model that is not listed takes the defaults, which are PCNN's.
RECIPES = {
    "relnoise-bilstm": Recipe(learning_rate=5e-3, batch_size=64, steps=4000, max_rounds=35, weight_decay=0.15),
    "relnoise-joint": Recipe(batch_size=16, steps=5000, max_rounds=50, denoiser="none"),
}


def recipe_for(config: RelNoiseConfig) -> Recipe:
    recipe = RECIPES.get(config.model_type, Recipe())
    if config.backbone:
        return Recipe(1e-3, recipe.batch_size // 2, steps=1100, min_rounds=2, max_rounds=15, denoiser=recipe.denoiser)
    return recipe


def pair_settings(corpus: Corpus, name_weight: float, from_scratch: bool) -> dict[str, Any]:
    """The config fields of a new pair model that follow from its data."""
    # Words without vectors tell the name scorer little but which pairs it has seen; it would vote against new facts.
    name_weight = 0.1 if from_scratch else name_weight
    if not corpus.labelled_by_pair:
        return {"name_weight": name_weight}
    return {
        "mask_entities": True,
        "hidden_classifier_size": 128,
        "name_weight": name_weight / 2,
        "distance_penalty": 1.0,
    }
