"""The `paper` preset: each model as its paper has it, with none of our priors or sampling."""

import math
from typing import Any, NamedTuple

from modeling_relnoise.models.schema import InputError

_EVERY_WORD = {"trainable_words": 10**9, "word_rate": 1.0, "word_dropout": 0.0}
_PLAIN_PAIRS = {
    "problem_type": "single_label_classification",
    "context_tokens": 128,
    "mask_entities": False,
    "hidden_classifier_size": 0,
    "name_weight": 0.0,
    "distance_penalty": 0.0,
    "type_dropout": 0.0,
    "dropout": 0.5,
    **_EVERY_WORD,
}
_PLAIN_JOINT = {"span_size": 0, "backbone_shortcut": False, "dropout": 0.5}
_EVERY_ROW = {"negatives_per_positive": math.inf, "balance": 0.0, "derived_negatives": 0.0, "weight_decay": 0.0}


class Paper(NamedTuple):
    """The settings of the model and its processor, and the fields of its recipe."""

    model: dict[str, Any]
    training: dict[str, Any]


PAPERS = {
    "relnoise-pcnn": Paper(
        {**_PLAIN_PAIRS, "filters": 230, "position_size": 5, "type_size": 0},
        {**_EVERY_ROW, "denoiser": "dcre", "batch_size": 160, "learning_rate": 2e-3, "min_rounds": 5},
    ),
    "relnoise-bilstm": Paper(
        {**_PLAIN_PAIRS, "lstm_size": 250, "position_size": 50, "type_size": 50, "token_dropout": 0.0},
        {**_EVERY_ROW, "denoiser": "arnor", "batch_size": 128, "learning_rate": 1e-3, "min_rounds": 8},
    ),
    "relnoise-joint": Paper(
        {**_EVERY_WORD, **_PLAIN_JOINT, "graph": "relations", "selection": "tokens"},
        {**_EVERY_ROW, "denoiser": "rl"},
    ),
}


def preset_settings(model_type: str, preset: object) -> dict[str, Any]:
    if preset is None:
        return {}
    if preset != "paper" or model_type not in PAPERS:
        raise InputError(f"the only preset is 'paper', for pcnn, bilstm and joint; this model has no {preset!r}")
    return PAPERS[model_type].model
