"""`relnoise train`."""

import json
import logging
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from modeling_relnoise.data.output import check_not_input
from modeling_relnoise.data.reading import read_records
from modeling_relnoise.data.reviews import apply_reviews
from modeling_relnoise.data.sources import load_named
from modeling_relnoise.data.splits import split_by_pair
from modeling_relnoise.evaluation.audit_report import check_audit_path, write_audit
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.training.arguments import parse_arguments
from modeling_relnoise.training.audit import audit_trail
from modeling_relnoise.training.building import build_model
from modeling_relnoise.training.checkpoints import starting_point
from modeling_relnoise.training.trainer import RelNoiseTrainer

logger = logging.getLogger(__name__)


def run(
    model: str,
    output_dir: str,
    train_file: str | None = None,
    dataset: str | None = None,
    validation_file: str | None = None,
    word_vectors: str | None = None,
    backbone: str | None = None,
    denoiser: str | None = None,
    model_settings: dict[str, Any] | None = None,
    denoiser_settings: dict[str, Any] | None = None,
    reviews: Sequence[str] = (),
    audit_file: str | None = None,
    training_flags: Sequence[str] = (),
    **entailment: str,
) -> None:
    args = parse_arguments(["--output_dir", output_dir, *training_flags])
    args.denoiser, args.denoiser_settings = denoiser, (denoiser_settings or {}) | entailment
    if audit_file:
        check_not_input(audit_file, train_file, validation_file, *reviews)
        check_audit_path(audit_file)
    if misplaced := sorted({"model", "dataset", "word_vectors", "backbone", "seed"} & set(model_settings or {})):
        raise InputError(f"the model has no setting {misplaced[0]!r}; use the flag --{misplaced[0]}")
    # A folder that is taken is refused now, before any slow work.
    starting_point(args)
    splits = load_named(dataset) if dataset else {"train": read_records(str(train_file))}
    validation = read_records(validation_file) if validation_file else splits.get("validation")
    records = reduce(apply_reviews, reviews, splits.pop("train"))
    total = len(records)

    network, processor = build_model(model, records, word_vectors, backbone, args.seed, **model_settings or {})
    if validation is None:
        # The Trainer would do the same, but here the unsplit copy can be freed.
        records, validation = split_by_pair(records)
    trainer = RelNoiseTrainer(network, args, records, processor, validation)
    trainer.train()
    trainer.save_model()
    if trainer.is_world_process_zero():
        if audit_file:
            write_audit(audit_trail(trainer.train_dataset, trainer.corpus, trainer.plan), audit_file)
            if held_out := total - len(records):
                logger.info("%s leaves out the %s records held out for validation", audit_file, f"{held_out:,}")
        if patterns := trainer.plan.memory.get("patterns"):
            Path(output_dir, "patterns.json").write_text(json.dumps(patterns, indent=1, ensure_ascii=False), "utf-8")
        logger.info("Saved the model in %s. On the validation data:", output_dir)
        print(json.dumps(trainer.validation_metrics))
