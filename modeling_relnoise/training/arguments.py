"""The Trainer's arguments."""

import copy
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from typing import Any

import torch
from transformers import HfArgumentParser, TrainingArguments

from modeling_relnoise import processes
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.training.recipes import Recipe

logger = logging.getLogger(__name__)

# The whole-set pass needs the whole model in each process, and a plan brings its own soft targets and batch count.
_UNSUPPORTED: tuple[str, ...] = ("fsdp", "deepspeed", "label_smoothing_factor", "auto_find_batch_size")
# These expect padded batches, in training and in evaluation.
_UNSUPPORTED += ("neftune_noise_alpha", "batch_eval_metrics", "include_for_metrics")
_USUAL_STEPS = 500


def _flag(default: Any, help: str) -> Any:
    return field(default=default, metadata={"help": help})


@dataclass
class RelNoiseTrainingArguments(TrainingArguments):
    """`TrainingArguments`, with denoising. An epoch is a round: the denoiser makes a new plan before each.

    Args:
        denoiser: "crossfit", "dcre", "arnor", "rl", "random", "none", or your own as `module:Class`.
        denoiser_settings: its settings.
        negatives_per_positive: each round draws this many no-relation examples for each positive.
        balance: a relation that is n times rarer than the commonest is drawn n to this power times as often.
        derived_negatives: the share of the positives that each batch turns into denials and mere mentions.
        target_precision: chooses the lowest threshold that gives this on the validation data, in place of the best F1.
        backbone_learning_rate: the learning rate of a Hub encoder.
        cuda_graphs: on one GPU in full precision, replay PCNN's step as a CUDA graph.
        overwrite_output_dir: replace the model and checkpoints that `output_dir` holds.
        keep_checkpoints: keep them once the finished model is saved.

    Those left at `None`, with the learning rate, batch size, epochs and weight decay, follow the model's recipe.

    Example:
        >>> RelNoiseTrainingArguments("out", denoiser="dcre", denoiser_settings={"form": "paper"}).denoiser
        'dcre'
    """

    denoiser: str | None = _flag(None, "none, dcre, arnor, rl, crossfit or random. Default: from the model's recipe.")
    denoiser_settings: dict | str | None = field(default=None, metadata={"help": "Its settings, as a JSON object."})
    negatives_per_positive: float | None = _flag(None, "No-relation examples that a round draws for each positive.")
    balance: float | None = _flag(None, "From 0 to 1: how far rare relations are drawn more often.")
    derived_negatives: float | None = _flag(None, "The share of positives turned into denials and mere mentions.")
    target_precision: float | None = _flag(None, "Save the lowest threshold that gives this on the validation data.")
    backbone_learning_rate: float = _flag(5e-5, "The learning rate of a Hub encoder.")
    cuda_graphs: bool = _flag(True, "On one GPU in full precision, replay PCNN's step as a CUDA graph.")
    overwrite_output_dir: bool = _flag(False, "Replace the model and checkpoints that output_dir holds.")
    keep_checkpoints: bool = _flag(False, "Keep the checkpoints once the finished model is saved.")

    learning_rate: float | None = _flag(None, "Default: from the model's recipe.")
    per_device_train_batch_size: int | None = _flag(None, "Pairs, bags or sentences. Default: from the model's recipe.")
    num_train_epochs: float | None = _flag(None, "Default: from the model's recipe and the size of the data.")
    weight_decay: float | None = _flag(None, "Default: from the model's recipe.")
    max_grad_norm: float = 5.0
    warmup_steps: float = 0.05
    eval_strategy: str = "epoch"
    save_strategy: str = "epoch"
    logging_strategy: str = "epoch"
    save_total_limit: int | None = 2
    load_best_model_at_end: bool = True
    metric_for_best_model: str | None = "average_precision"
    # Testing every loss for NaN would make a GPU wait at each step.
    logging_nan_inf_filter: bool = False
    save_steps: float | None = _flag(None, "Save after this many steps, and not after each round.")
    logging_steps: float | None = _flag(None, "Log after this many steps, and not after each round.")
    # That would send the word vectors to every process at every step.
    ddp_broadcast_buffers: bool | None = False

    def __post_init__(self) -> None:
        if isinstance(self.denoiser_settings, str):
            self.denoiser_settings = json.loads(self.denoiser_settings)
        if (self.learning_rate or 0) < 0:
            raise InputError(f"learning_rate must be at least 0, not {self.learning_rate}")
        for name in ("balance", "derived_negatives", "target_precision"):
            if not 0 <= (getattr(self, name) or 0) <= 1:
                raise InputError(f"{name} must be from 0 to 1, not {getattr(self, name)}")
        if unsupported := [name for name in _UNSUPPORTED if getattr(self, name)]:
            raise InputError(f"relnoise does not support {unsupported[0]}")
        for kind in ("logging", "eval", "save"):
            steps, strategy = getattr(self, f"{kind}_steps"), getattr(self, f"{kind}_strategy")
            if steps and strategy == "epoch":
                setattr(self, f"{kind}_strategy", "steps")
            elif not steps and strategy == "steps":
                setattr(self, f"{kind}_steps", (self.logging_steps if kind == "eval" else None) or _USUAL_STEPS)
        # Without it, the processes of a launch on CPUs would not join up, and bf16 would be refused.
        if not torch.accelerator.is_available():
            self.use_cpu = True
        # The best model is kept in memory, so saving need not follow evaluation as the stock check demands.
        keep_best, self.load_best_model_at_end = self.load_best_model_at_end, False
        super().__post_init__()
        self.load_best_model_at_end = keep_best
        if self.lr_scheduler_type in ("reduce_lr_on_plateau", "greedy") and self.greater_is_better:
            self.lr_scheduler_kwargs: dict | None = {"mode": "max", **(self.lr_scheduler_kwargs or {})}
        processes.check_launch()

    @property
    def device(self) -> torch.device:
        """Never "cpu:0", as a launch on CPUs has it, because an optimiser's state cannot be loaded there."""
        device = super().device
        return torch.device("cpu") if device.type == "cpu" else device

    @property
    def n_gpu(self) -> int:
        """At most one for each process: `DataParallel` would cut batches through their sentences and bags."""
        return min(super().n_gpu, 1)


def own_arguments(given: TrainingArguments | None, recipe: Recipe) -> Any:
    """A copy of the user's arguments, with what they leave open filled in from the recipe."""
    if isinstance(given, RelNoiseTrainingArguments):
        args = copy.copy(given)
    elif given is None:
        args = RelNoiseTrainingArguments()
    else:
        args = RelNoiseTrainingArguments(
            **{each.name: getattr(given, each.name) for each in fields(given) if each.init}
        )
        if args.learning_rate == TrainingArguments.learning_rate:
            logger.info("The stock learning rate is for Transformers; this model takes %s.", recipe.learning_rate)
            args.learning_rate = None
    args.denoiser = args.denoiser or recipe.denoiser
    for name in ("learning_rate", "weight_decay", "negatives_per_positive", "balance", "derived_negatives"):
        if getattr(args, name) is None:
            setattr(args, name, getattr(recipe, name))
    args.per_device_train_batch_size = args.per_device_train_batch_size or recipe.batch_size
    return args


def parse_arguments(flags: Sequence[str]) -> RelNoiseTrainingArguments:
    parser = HfArgumentParser(RelNoiseTrainingArguments, usage="relnoise train --help", allow_abbrev=False)
    try:
        args, unknown = parser.parse_args_into_dataclasses(
            list(flags), return_remaining_strings=True, look_for_args_file=False
        )
    except ValueError as error:
        raise InputError(str(error)) from None
    if unknown:
        raise InputError(f"unrecognized arguments: {' '.join(unknown)}{_hint(unknown[0])}")
    return args


def _hint(flag: str) -> str:
    name = flag.partition("=")[0].lstrip("-").replace("-", "_")
    names = sorted(each.name for each in fields(RelNoiseTrainingArguments))
    similar = [each for each in names if name in each] or get_close_matches(name, names)
    return f" (did you mean --{similar[0]}?)" if similar else ""
