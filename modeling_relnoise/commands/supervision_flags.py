"""What `--entailment_model` and its kin mean for a model and a denoiser."""

import logging
from dataclasses import fields
from typing import Any

from modeling_relnoise.denoising.base import denoiser_class
from modeling_relnoise.hub.registry import MODELS

logger = logging.getLogger(__name__)


def words_for(model: str, word_vectors: str | None, backbone: str | None, entailment_model: str | None) -> dict:
    """A new model that is given no words takes the entailment model's, so that `none` downloads nothing."""
    if model == "entailment":
        backbone = backbone or entailment_model
    elif model in MODELS and not backbone:
        word_vectors = word_vectors or entailment_model
    return {"word_vectors": word_vectors, "backbone": backbone}


def taken_by(denoiser: str, flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that are its settings, so that a control can be run with the very same flags."""
    settings = {each.name for each in fields(denoiser_class(denoiser))}
    for name in sorted(flags.keys() - settings - {"entailment_model"}):
        logger.warning("The denoiser %s has no use for --%s.", denoiser, name)
    return {name: value for name, value in flags.items() if name in settings}
