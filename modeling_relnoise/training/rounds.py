"""The denoising rounds of a training run."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from modeling_relnoise import processes
from modeling_relnoise.denoising import Denoiser
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.supervision.plan import Plan
from modeling_relnoise.training.batches import RoundBatches
from modeling_relnoise.training.evidence import ModelEvidence

logger = logging.getLogger(__name__)


class Rounds(TrainerCallback):
    """Before each epoch, asks the denoiser for a plan and deals its batches."""

    def __init__(self, denoiser: Denoiser, batches: RoundBatches) -> None:
        self.denoiser = denoiser
        self.batches = batches
        self.plan = self.first_plan = denoiser.first_plan(batches.corpus).safeguarded(batches.corpus)
        self._checkpoint_due = False

    def steps_per_round(self, args: TrainingArguments) -> int:
        return self.batches.steps_per_round(args.gradient_accumulation_steps)

    def may_be_kept(self, state: TrainerState) -> bool:
        return self.plan.round >= self.denoiser.first_kept_round(state.num_train_epochs)

    def on_epoch_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        current = state.global_step // self.steps_per_round(args)
        # A run resumed in mid-round has its plan already.
        if self.plan.round != current:
            self.plan = replace(self.plan, round=current)
            if current >= self.denoiser.first_round(state.num_train_epochs):
                self.plan = replace(self._next_plan(args, state), round=current)
                if (head := self.batches.model.denoising_head) is not None:
                    processes.agree_on_buffers(head)
            counts = self.plan.counts(self.batches.corpus)
            state.log_history.append({"round": current + 1, **counts, "step": state.global_step})
            summary = ", ".join(f"{count:,} {name}" for name, count in counts.items())
            logger.info("Round %d of %d: %s", current + 1, state.num_train_epochs, summary)
        self.batches.follow(self.plan, args.seed)

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        # A run that resumed from before the round's evaluation would never make it.
        if self._round_is_over(args, state) or state.global_step >= state.max_steps:
            self._checkpoint_due, control.should_save = control.should_save, False

    def on_epoch_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        # Resumed from where it stopped in mid-round, the Trainer would take one step too many.
        control.should_save = (control.should_save or self._checkpoint_due) and self._round_is_over(args, state)
        self._checkpoint_due = False

    def _round_is_over(self, args: TrainingArguments, state: TrainerState) -> bool:
        return state.global_step % self.steps_per_round(args) == 0

    def _next_plan(self, args: TrainingArguments, state: TrainerState) -> Plan:
        corpus, model = self.batches.corpus, self.batches.model
        history = [entry["eval_f1"] for entry in state.log_history if "eval_f1" in entry]
        rng = np.random.default_rng([args.seed, self.plan.round, 1])
        evidence = ModelEvidence(corpus, model, rng, history, self.plan.round / state.num_train_epochs)
        # Whether a plan is computed or loaded from a checkpoint, training must draw the same random numbers.
        devices = [] if model.device.type == "cpu" else [model.device]
        with torch.random.fork_rng(devices, device_type=model.device.type):
            torch.manual_seed(int(rng.integers(2**31)))
            plan = self.denoiser.plan(evidence, self.plan)
        if not isinstance(plan, Plan):
            raise InputError(f"{type(self.denoiser).__name__}.plan must return a Plan, not {type(plan).__name__}")
        return processes.agreed(plan.safeguarded(corpus))
