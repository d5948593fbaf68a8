"""Clocks, and the rows of the speed table."""

import tempfile
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from datasets import Dataset
from protocols import data_file
from systems import GLOVE
from transformers import TrainerCallback

from modeling_relnoise import RelNoiseTrainer, build_model
from modeling_relnoise.training.arguments import parse_arguments

TRAIN, JOINT_TRAIN = "nyt/train.jsonl.gz", "nyt/joint_train.jsonl.gz"


class Row(NamedTuple):
    name: str
    ours: str
    baseline: str = ""
    ratio: str = ""

    @classmethod
    def of_rates(cls, name: str, ours: float, baseline: float) -> "Row":
        return cls(name, f"{ours:,.0f}/s", f"{baseline:,.0f}/s", f"{ours / baseline:.1f}")


def now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def seconds(work: Callable[[], object]) -> float:
    start = now()
    work()
    return now() - start


class RoundClock(TrainerCallback):
    """Times each round, from planning it and dealing its batches to its last step."""

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self.marks = [now()]

    def on_epoch_end(self, *_: Any, **__: Any) -> None:
        self.marks.append(now())

    @property
    def last_round(self) -> float:
        return self.marks[-1] - self.marks[-2]


def clocked_trainer(model: str, train: Dataset, flags: str, **settings: Any) -> tuple[RelNoiseTrainer, RoundClock]:
    """It neither evaluates nor saves between rounds."""
    quiet = "--denoiser none --eval_strategy no --save_strategy no --disable_tqdm true"
    args = parse_arguments(["--output_dir", tempfile.mkdtemp(), *f"{quiet} {flags}".split()])
    network, processor = build_model(model, train, data_file(GLOVE), **settings)
    clock = RoundClock()
    return RelNoiseTrainer(network, args, train, processor, train.take(100), callbacks=[clock]), clock
