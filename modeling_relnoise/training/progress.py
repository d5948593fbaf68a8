"""Progress and figures during training, on standard error."""

import logging
from typing import Any

from tqdm.auto import tqdm
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from modeling_relnoise.training.batches import RoundBatches

logger = logging.getLogger(__name__)

SHOWN = {
    "loss": "loss",
    "eval_precision": "validation precision",
    "eval_recall": "recall",
    "eval_f1": "F1",
    "eval_average_precision": "average precision",
}


class Progress(TrainerCallback):
    """A bar for each round, on a terminal only, and a line for each log. The stock callbacks print to stdout."""

    def __init__(self, batches: RoundBatches, title: str, bars: bool = True) -> None:
        self.batches = batches
        self.title = title
        self.bars = bars
        self.bar = tqdm(disable=True)

    def on_epoch_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        if self.bars and state.is_world_process_zero:
            steps = self.batches.steps_per_round(args.gradient_accumulation_steps)
            self.bar = tqdm(desc=self.title, total=steps, initial=state.global_step % steps, leave=False, disable=None)

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.bar.update()

    def on_epoch_end(self, *_: Any, **__: Any) -> None:
        self.bar.close()

    def on_log(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, logs: dict, **_: Any
    ) -> None:
        figures = ", ".join(f"{label} {logs[name]:.3f}" for name, label in SHOWN.items() if name in logs)
        if figures and state.is_world_process_zero:
            with tqdm.external_write_mode():
                logger.info("  step %d: %s", state.global_step, figures)
