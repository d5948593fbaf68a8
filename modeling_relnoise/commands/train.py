"""`relnoise train`."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from datasets import concatenate_datasets

from modeling_relnoise.auditing.report import audit_output, write_audit
from modeling_relnoise.auditing.reviews import apply_reviews
from modeling_relnoise.auditing.scores import audit_trail
from modeling_relnoise.commands.reading import SKIPPED_IN_FOLDER, reading_flags
from modeling_relnoise.commands.supervision_flags import taken_by, words_for
from modeling_relnoise.data.labels import labelled_records, with_sole_relation_of
from modeling_relnoise.data.loading import load_splits
from modeling_relnoise.data.reading import as_records
from modeling_relnoise.data.splits import split_by_pair
from modeling_relnoise.data.writing import write_text
from modeling_relnoise.hub.registry import MODELS
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.supervision.assessment import fields_read_by
from modeling_relnoise.training.arguments import RelNoiseTrainingArguments, parse_arguments
from modeling_relnoise.training.building import build_model
from modeling_relnoise.training.checkpoints import format_of, starting_point
from modeling_relnoise.training.publishing import patterns_file
from modeling_relnoise.training.recipes import recipe_for
from modeling_relnoise.training.trainer import NEEDS_HUMAN_LABELS, RelNoiseTrainer

logger = logging.getLogger(__name__)

_FLAGS_OF_THEIR_OWN = {"model", "dataset", "word_vectors", "backbone", "templates", "seed", "negative_label"}


def run(
    model: str,
    output_dir: str,
    train_file: str | None = None,
    dataset: str | None = None,
    validation_file: str | None = None,
    word_vectors: str | None = None,
    templates: str | None = None,
    backbone: str | None = None,
    denoiser: str | None = None,
    preset: str | None = None,
    model_settings: dict[str, Any] | None = None,
    denoiser_settings: dict[str, Any] | None = None,
    reviews: Sequence[str] = (),
    target_precision: float | None = None,
    audit_file: str | None = None,
    negative_label: str | None = None,
    overwrite: bool = False,
    encoding: Sequence[str] = (),
    skip_bad_rows: bool = False,
    training_flags: Sequence[str] = (),
    **supervision: Any,
) -> None:
    args = parse_arguments(["--output_dir", output_dir, *training_flags])
    args.overwrite_output_dir |= overwrite
    args.target_precision = target_precision
    if target_precision and not validation_file:
        raise InputError(NEEDS_HUMAN_LABELS)
    if misplaced := sorted(_FLAGS_OF_THEIR_OWN & set(model_settings or {})):
        raise InputError(f"the model has no setting {misplaced[0]!r}; use the flag --{misplaced[0]}")
    # An output that is taken is refused now, before any slow work.
    checkpoint = starting_point(args)
    inputs = [train_file, dataset, validation_file, word_vectors, *reviews, templates]
    trail = audit_output(audit_file, overwrite, inputs) if audit_file else None

    words = words_for(model, word_vectors, backbone, supervision.get("entailment_model"))
    building: dict[str, Any] = {**words, "seed": args.seed, "negative_label": negative_label, "templates": templates}
    # A checkpoint of format 1 has its own model and sampling, whatever the form.
    is_new = model in MODELS and not (checkpoint and format_of(checkpoint) == 1)
    if preset or (is_new and (denoiser_settings or {}).get("form") == "paper"):
        model_settings = {"preset": preset or "paper"} | (model_settings or {})
    if not train_file and not dataset:
        _save_untrained(build_model(model, **building, **model_settings or {})[0], args)
        return

    fields = fields_read_by(supervision.get("sources") or (denoiser_settings or {}).get("sources", ()))
    with reading_flags(encoding, skip_bad_rows, Path(output_dir, SKIPPED_IN_FOLDER)) as reading:
        options: dict[str, Any] = {"negative_label": negative_label, "keep": fields, **reading}
        if dataset:
            splits = dict(load_splits(dataset, ["train"] if validation_file else ["train", "validation"], **options))
        else:
            splits = {"train": as_records(str(train_file), **options)}
        validation = as_records(validation_file, **options) if validation_file else splits.get("validation")
        records = splits.pop("train")
        validation = None if validation is None else with_sole_relation_of(records, validation)
        parts = [records] if validation is None else [records, validation]
        parts, added = apply_reviews(parts, reviews, templates, **reading)
        validation = parts[1] if validation is not None else None
        records = parts[0] if added is None else concatenate_datasets([parts[0], added])
        del parts
    records = labelled_records(records)
    total = len(records)

    network, processor = build_model(model, records, **building, **model_settings or {})
    args.denoiser = denoiser or recipe_for(network.config).denoiser
    args.denoiser_settings = (denoiser_settings or {}) | taken_by(args.denoiser, supervision)
    patterns = patterns_file(Path(output_dir)) if args.denoiser == "arnor" else None
    held_out = validation is None
    if validation is None:
        # The Trainer would do the same, but here the unsplit copy can be freed.
        records, validation = split_by_pair(records)
        pa.default_memory_pool().release_unused()
    trainer = RelNoiseTrainer(network, args, records, processor, validation)
    trainer.validation_is_held_out = held_out
    trainer.train()
    trainer.save_model()
    if not trainer.is_world_process_zero():
        return
    if trail:
        rows = audit_trail(trainer.train_dataset, trainer.corpus, trainer.plan, processor.templates)
        write_audit(rows, trail, train_file or dataset)
        if left_out := total - len(records):
            logger.info("%s leaves out the %s records held out for validation", trail, f"{left_out:,}")
    if patterns:
        write_text(json.dumps(trainer.plan.memory.get("patterns", {}), indent=1, ensure_ascii=False), patterns)
    closed = {"closed_set": True} if network.config.closed_set else {}
    if closed:
        logger.warning("No row is labelled as having no relation, so this model names a relation for any pair.")
    logger.info("Saved the model in %s. On the validation data:", output_dir)
    print(json.dumps(trainer.validation_metrics | closed))


def _save_untrained(network: RelNoisePreTrainedModel, args: RelNoiseTrainingArguments) -> None:
    network.save_pretrained(args.output_dir)
    if args.push_to_hub:
        repository = args.hub_model_id or Path(args.output_dir).resolve().name
        network.push_to_hub(repository, private=args.hub_private_repo, token=args.hub_token)
    logger.info("Saved a zero-shot model of %d relations in %s.", network.config.num_labels - 1, args.output_dir)
