"""Resuming from a checkpoint of format 1, whose model has other words and names than a new one would."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.denoising import Denoiser
from modeling_relnoise.hub.loading import load_model
from modeling_relnoise.models.base_model import RENAMED_WEIGHTS, RelNoisePreTrainedModel
from modeling_relnoise.models.processing import RelNoiseProcessor
from modeling_relnoise.supervision.plan import Plan

# Digests of things that have changed since. `differences` checks what it can of them.
DIGESTS = ("format", "training data", "validation data", "model settings", "denoiser", "sampling")


def adopt_model(folder: Path, model: RelNoisePreTrainedModel, processor: RelNoiseProcessor) -> None:
    """Makes the user's model and processor those of the checkpoint, in place, since the user holds on to them."""
    saved = load_model(folder).to(model.device)
    # Loaded weights may be mapped from the checkpoint's file, which training will delete.
    saved.load_state_dict({name: each.clone() for name, each in saved.state_dict().items()}, assign=True)
    processor.__dict__.update(vars(saved.processor))
    model.__dict__.update(vars(saved), processor=processor, learned_labels=0)
    model.register_load_state_dict_pre_hook(_rename_weights)


def differences(plan: Plan, corpus: Corpus, model: RelNoisePreTrainedModel, denoiser: Denoiser) -> list[str]:
    """The labels that the plan kept as given must be those of the data."""
    kept = plan.reasons == 0
    fits = plan.targets.shape == corpus.labels.shape and np.array_equal(plan.labels[kept], corpus.labels[kept])
    checks = {"training data": fits, "denoiser": denoiser.head in (None, model.config.denoising_head)}
    return [name for name, same in checks.items() if not same]


def _rename_weights(model: Any, weights: dict[str, Any], *_: Any) -> None:
    for pattern, replacement in RENAMED_WEIGHTS.items():
        for name in [name for name in weights if re.match(pattern, name)]:
            weights[re.sub(pattern, replacement, name)] = weights.pop(name)
