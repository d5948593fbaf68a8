"""What a run is recognised by when it resumes."""

import json
from dataclasses import fields
from hashlib import sha256
from typing import Any

import numpy as np
from transformers import PreTrainedConfig

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.models.configuration import FORMAT_VERSION
from modeling_relnoise.training.arguments import RelNoiseTrainingArguments
from modeling_relnoise.training.rounds import Rounds


def identify_run(args: RelNoiseTrainingArguments, rounds: Rounds, validation: Corpus) -> dict[str, Any]:
    """All that must stay the same for a checkpoint's plan, optimiser and place in the data to keep their meaning."""
    batches, config = rounds.batches, rounds.batches.model.config
    incidental = {
        "threshold",
        "calibration_scale",
        "calibration_offsets",
        *(each.name for each in fields(PreTrainedConfig)),
    } - {"problem_type"}
    settings = {each.name: getattr(config, each.name) for each in fields(config) if each.name not in incidental}
    return {
        "format": FORMAT_VERSION,
        "training data": _corpus_digest(batches.corpus),
        "validation data": _corpus_digest(validation),
        "model settings": _digest([config.model_type, settings, batches.processor.to_dict()]),
        "denoiser": _digest([rounds.denoiser.title, rounds.denoiser.settings]),
        "batch size": [args.per_device_train_batch_size, args.gradient_accumulation_steps],
        "negatives_per_positive": str(float(batches.sampling.negatives_per_positive)),
        "sampling": [float(batches.sampling.balance), float(batches.sampling.derived_negatives)],
        "number of processes": args.world_size,
        "seed": args.seed,
    }


def _corpus_digest(corpus: Corpus) -> str:
    digest = sha256(json.dumps(corpus.relations).encode())
    for text in corpus.tokens.texts:
        digest.update(text.encode())
    for array in (corpus.tokens.ids, *corpus.mentions, *corpus.rows, corpus.entities):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _digest(value: Any) -> str:
    # A setting may be a function, whose repr holds an address.
    text = json.dumps(value, default=lambda each: getattr(each, "__qualname__", type(each).__name__))
    return sha256(text.encode()).hexdigest()
