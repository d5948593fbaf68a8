"""`relnoise compare`."""

import logging
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from datasets import Dataset

from modeling_relnoise.commands.reading import SKIPPED_IN_FOLDER, reading_flags
from modeling_relnoise.commands.supervision_flags import taken_by, words_for
from modeling_relnoise.data.labels import labelled_records
from modeling_relnoise.data.output import Output
from modeling_relnoise.data.reading import as_records
from modeling_relnoise.data.writing import write_jsonl, write_text
from modeling_relnoise.denoising.base import PairingError, build_denoiser
from modeling_relnoise.evaluation.metrics import PRCurve
from modeling_relnoise.evaluation.plots import plot_pr_curves
from modeling_relnoise.evaluation.scoring import LabelledSet
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.training.comparison import markdown_table, rejected_share, train_system

logger = logging.getLogger(__name__)

OUTPUTS = ("runs.jsonl", "table.md", "pr_curves.png")
COLUMNS = {"precision": "Precision", "recall": "Recall", "f1": "F1", "auc": "AUC", "rejected": "Positives rejected"}


def run(
    train_file: str,
    test_file: str,
    output_dir: str,
    validation_file: str | None = None,
    models: Sequence[str] = ("pcnn", "bilstm"),
    denoisers: Sequence[str] = ("dcre", "arnor", "rl", "crossfit"),
    seeds: Sequence[int] = (1, 2, 3),
    negative_label: str | None = None,
    overwrite: bool = False,
    encoding: Sequence[str] = (),
    skip_bad_rows: bool = False,
    word_vectors: str | None = None,
    backbone: str | None = None,
    templates: str | None = None,
    training_flags: Sequence[str] = (),
    **supervision: Any,
) -> None:
    if any(flag.startswith("--denoiser") for flag in training_flags):
        raise InputError("compare takes --denoisers, and trains each with its default settings")
    for name in denoisers:
        build_denoiser(name, {})
    files = {"training": train_file, "validation": validation_file, "test": test_file}
    outputs = {name: Output(Path(output_dir, name), "comparison", overwrite, files.values()) for name in OUTPUTS}
    with reading_flags(encoding, skip_bad_rows, Path(output_dir, SKIPPED_IN_FOLDER)) as reading:
        splits = {
            name: labelled_records(
                as_records(file, negative_label=negative_label, human_labels=name == "test", **reading)
            )
            for name, file in files.items()
            if file
        }
    train, validation, test = map(splits.get, files)
    _check_unseen(splits)
    runs: list[dict[str, Any]] = []
    curves: dict[str, PRCurve] = {}

    def measure(system: str, model: str, denoiser: str, seed: int, **settings: Any) -> float:
        logger.info("Training %s, seed %d", system, seed)
        words = words_for(model, word_vectors, backbone, supervision.get("entailment_model"))
        building = {**words, "negative_label": negative_label, "templates": templates}
        settings |= taken_by(denoiser, supervision)
        trainer = train_system(model, denoiser, seed, train, validation, settings, training_flags, **building)
        predictor = trainer.model.predictor()
        metrics, curve, _ = LabelledSet(test, predictor.processor).evaluate(predictor, predictor.config.threshold)
        curves.setdefault(system, curve)
        rejected = rejected_share(trainer)
        runs.append({"system": system, "seed": seed, **metrics, "rejected": rejected})
        write_jsonl(runs, outputs["runs.jsonl"])
        return rejected

    for model, denoiser, seed in dict.fromkeys(product(models, ["none", *denoisers], seeds)):
        try:
            share = measure(f"{model} + {denoiser}", model, denoiser, seed)
        except PairingError as error:
            logger.info("Skipped: %s", error)
            continue
        if denoiser not in ("none", "random"):
            measure(f"{model} + random, as many as {denoiser}", model, "random", seed, share=share)

    table = markdown_table(runs, COLUMNS)
    write_text(table, outputs["table.md"])
    plot_pr_curves(curves, outputs["pr_curves.png"])
    print(table, end="")


def _check_unseen(splits: Mapping[str, Dataset]) -> None:
    """Scores on the data that a model learned from, or that chose its threshold, would flatter it."""
    texts = {name: sorted(records["text"]) for name, records in splits.items()}
    for name in splits:
        if name != "test" and texts[name] == texts["test"]:
            raise InputError(f"the test file is also the {name} file; the test data must be new to the models")
