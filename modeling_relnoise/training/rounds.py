"""The denoising rounds of a training run."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from modeling_relnoise.denoising import Denoiser, Plan
from modeling_relnoise.training import processes
from modeling_relnoise.training.batches import RoundBatches
from modeling_relnoise.training.evidence import ModelEvidence

logger = logging.getLogger(__name__)


class Rounds(TrainerCallback):
    """Before each epoch, asks the denoiser for a plan and deals its batches."""

    def __init__(self, denoiser: Denoiser, batches: RoundBatches) -> None:
        self.denoiser = denoiser
        self.batches = batches
        self.plan = Plan.as_given(batches.corpus)

    def denoising(self, state: TrainerState) -> bool:
        """Whether the warm-up is over."""
        return self.plan.round >= self.denoiser.first_round(state.num_train_epochs)

    def on_epoch_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        steps_per_round = -(-len(self.batches) // args.gradient_accumulation_steps)
        current = state.global_step // steps_per_round
        # A run resumed in mid-round has its plan already.
        if self.plan.round != current:
            self.plan = replace(self.plan, round=current)
            if self.denoising(state):
                self.plan = replace(self._next_plan(args, state), round=current)
            counts = self.plan.counts(self.batches.corpus)
            state.log_history.append({"round": current + 1, **counts, "step": state.global_step})
            summary = ", ".join(f"{count:,} {name}" for name, count in counts.items())
            logger.info("Round %d of %d: %s", current + 1, state.num_train_epochs, summary)
        self.batches.follow(self.plan, args.seed)

    def _next_plan(self, args: TrainingArguments, state: TrainerState) -> Plan:
        corpus, model = self.batches.corpus, self.batches.model
        history = [entry["eval_f1"] for entry in state.log_history if "eval_f1" in entry]
        rng = np.random.default_rng([args.seed, self.plan.round, 1])
        evidence = ModelEvidence(corpus, model, self.batches.processor, rng, history)
        # Whether a plan is computed or loaded from a checkpoint, training must draw the same random numbers.
        with torch.random.fork_rng([] if model.device.type == "cpu" else [model.device], device_type=model.device.type):
            torch.manual_seed(int(rng.integers(2**31)))
            return processes.agreed(self.denoiser.plan(evidence, self.plan).safeguarded(corpus))
