"""`relnoise compare`."""

import logging
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

from modeling_relnoise.data.output import write_jsonl
from modeling_relnoise.data.reading import read_records
from modeling_relnoise.denoising.base import PairingError, build_denoiser
from modeling_relnoise.evaluation.metrics import PRCurve
from modeling_relnoise.evaluation.plots import plot_pr_curves
from modeling_relnoise.evaluation.scoring import LabelledSet
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.training.comparison import markdown_table, rejected_share, train_system

logger = logging.getLogger(__name__)

COLUMNS = {"precision": "Precision", "recall": "Recall", "f1": "F1", "auc": "AUC", "rejected": "Positives rejected"}


def run(
    train_file: str,
    test_file: str,
    output_dir: str,
    validation_file: str | None = None,
    models: Sequence[str] = ("pcnn", "bilstm"),
    denoisers: Sequence[str] = ("dcre", "arnor", "rl", "crossfit"),
    seeds: Sequence[int] = (1, 2, 3),
    **options: Any,
) -> None:
    if any(flag.startswith("--denoiser") for flag in options.get("training_flags", ())):
        raise InputError("compare takes --denoisers, and trains each with its default settings")
    for name in denoisers:
        build_denoiser(name, {})
    train, test = read_records(train_file), read_records(test_file, human_labels=True)
    validation = read_records(validation_file) if validation_file else None
    runs: list[dict[str, Any]] = []
    curves: dict[str, PRCurve] = {}

    def measure(system: str, model: str, denoiser: str, seed: int, **settings: Any) -> float:
        logger.info("Training %s, seed %d", system, seed)
        trainer = train_system(model, denoiser, seed, train, validation, settings, **options)
        predictor = Predictor(trainer.model, trainer.processing_class)
        metrics, curve = LabelledSet(test, predictor.processor).evaluate(predictor, predictor.config.threshold)
        curves.setdefault(system, curve)
        rejected = rejected_share(trainer)
        runs.append({"system": system, "seed": seed, **metrics, "rejected": rejected})
        write_jsonl(runs, Path(output_dir, "runs.jsonl"))
        return rejected

    for model, denoiser, seed in product(models, ["none", *denoisers], seeds):
        try:
            share = measure(f"{model} + {denoiser}", model, denoiser, seed)
        except PairingError as error:
            logger.info("Skipped: %s", error)
            continue
        if denoiser != "none":
            measure(f"{model} + random, as many as {denoiser}", model, "random", seed, share=share)

    table = markdown_table(runs, COLUMNS)
    Path(output_dir, "table.md").write_text(table, encoding="utf-8")
    plot_pr_curves(curves, Path(output_dir, "pr_curves.png"))
    print(table, end="")
