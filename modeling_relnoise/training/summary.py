"""What is recorded of a run: for its model card, and to recognise it when it resumes."""

import json
from dataclasses import fields
from hashlib import sha256
from typing import Any

import numpy as np
from transformers import PreTrainedConfig

from modeling_relnoise.denoising import Denoiser
from modeling_relnoise.models.card import add_to_card
from modeling_relnoise.models.corpus import Corpus
from modeling_relnoise.training.arguments import RelNoiseTrainingArguments
from modeling_relnoise.training.rounds import Rounds


def identify_run(args: RelNoiseTrainingArguments, rounds: Rounds, validation: Corpus) -> dict[str, Any]:
    """All that must stay the same for a checkpoint's plan, optimiser and place in the data to keep their meaning."""
    batches, config = rounds.batches, rounds.batches.model.config
    incidental = {"threshold", *(each.name for each in fields(PreTrainedConfig))} - {"problem_type"}
    settings = {each.name: getattr(config, each.name) for each in fields(config) if each.name not in incidental}
    return {
        "training data": _corpus_digest(batches.corpus),
        "validation data": _corpus_digest(validation),
        "model settings": _digest([config.model_type, settings, batches.processor.to_dict()]),
        "denoiser": _digest([_name(rounds.denoiser), _settings(rounds.denoiser)]),
        "batch size": [args.per_device_train_batch_size, args.gradient_accumulation_steps],
        "negatives_per_positive": str(float(args.negatives_per_positive)),
        "number of processes": args.world_size,
        "seed": args.seed,
    }


def record_on_card(
    args: RelNoiseTrainingArguments, rounds: Rounds, validation: Corpus, metrics: dict[str, float]
) -> None:
    """Records counts and numbers only: other settings may name the user's files or quote their text."""
    corpus, denoiser = rounds.batches.corpus, rounds.denoiser
    settings = {k: v for k, v in _settings(denoiser).items() if isinstance(v, int | float) or k == "form"}
    add_to_card(
        rounds.batches.model,
        results={"validation": metrics},
        labels=dict(zip(corpus.relations, corpus.labels.sum(axis=0).tolist(), strict=True)),
        data={
            "Training sentences": len(corpus.tokens.texts),
            "Training pairs": len(corpus),
            "Validation sentences": len(validation.tokens.texts),
            "Validation pairs": len(validation),
        },
        denoising=rounds.plan.counts(corpus),
        recipe={
            "denoiser": _name(denoiser),
            **{f"denoiser_settings.{name}": value for name, value in settings.items()},
            **({"max_steps": args.max_steps} if args.max_steps > 0 else {"num_train_epochs": args.num_train_epochs}),
            "round kept": rounds.plan.round + 1,
            "learning_rate": args.learning_rate,
            "total batch size": args.per_device_train_batch_size * args.gradient_accumulation_steps * args.world_size,
            "seed": args.seed,
        },
    )


def _name(denoiser: Denoiser) -> str:
    return getattr(denoiser, "name", type(denoiser).__name__)


def _settings(denoiser: Denoiser) -> dict[str, Any]:
    return {each.name: getattr(denoiser, each.name) for each in fields(denoiser)}


def _corpus_digest(corpus: Corpus) -> str:
    digest = sha256(json.dumps(corpus.relations).encode())
    for text in corpus.tokens.texts:
        digest.update(text.encode())
    for array in (corpus.tokens.ids, *corpus.mentions, *corpus.rows):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _digest(value: Any) -> str:
    # A setting may be a function, whose repr holds an address.
    text = json.dumps(value, default=lambda each: getattr(each, "__qualname__", type(each).__name__))
    return sha256(text.encode()).hexdigest()
