"""Trains systems on the same splits, and tabulates their scores."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from datasets import Dataset

from modeling_relnoise.training.arguments import parse_arguments
from modeling_relnoise.training.building import build_model
from modeling_relnoise.training.trainer import RelNoiseTrainer


def train_system(
    model: str,
    denoiser: str,
    seed: int,
    train: Dataset,
    validation: Dataset | None,
    denoiser_settings: dict[str, Any] | None = None,
    training_flags: Sequence[str] = (),
    **building: Any,
) -> RelNoiseTrainer:
    """A finished run that leaves nothing on disk. `building` goes to `build_model`."""
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--output_dir", folder, "--save_strategy", "no", "--denoiser", denoiser, "--seed", str(seed)]
        args = parse_arguments([*flags, *training_flags])
        args.denoiser_settings = denoiser_settings
        network, processor = build_model(model, train, seed=seed, **building)
        trainer = RelNoiseTrainer(network, args, train, processor, validation)
        trainer.train()
    return trainer


def rejected_share(trainer: RelNoiseTrainer) -> float:
    """The share of the positive examples that the denoiser dropped or relabelled."""
    plan, corpus = trainer.plan, trainer.corpus
    rejected = (plan.weights == 0) | (plan.labels != corpus.labels).any(axis=1)
    return float(rejected[corpus.positives].mean())


def markdown_table(runs: Iterable[Mapping[str, Any]], columns: Mapping[str, str]) -> str:
    """A row for each `system`, with each column's mean and range over its runs, in per cent."""
    systems: dict[str, list[Mapping[str, Any]]] = {}
    for run in runs:
        systems.setdefault(run["system"], []).append(run)
    rows = [["System", "Seeds", *columns.values()], ["---"] * (len(columns) + 2)]
    for system, seeds in systems.items():
        cells = (_spread([run[key] for run in seeds if run.get(key) is not None]) for key in columns)
        rows.append([system, str(len(seeds)), *cells])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _spread(values: list[float]) -> str:
    if not values:
        return ""
    mean = f"{100 * np.mean(values):.1f}"
    return f"{mean} ({100 * min(values):.1f}–{100 * max(values):.1f})" if min(values) < max(values) else mean
