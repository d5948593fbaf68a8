"""Reruns the table of docs/speed.md: relnoise beside OpenNRE, on a GPU if there is one.

pip install --no-deps open-nre && pip install six nltk scikit-learn
RELNOISE_DATA=... python benchmarks/speed.py
"""

import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path
from typing import Any

import torch
from opennre_baseline import OpenNRE
from protocols import data_file, raw_rows, records
from systems import GLOVE
from transformers import TrainerCallback, pipeline

from modeling_relnoise import RelNoiseTrainer, build_model
from modeling_relnoise.commands import predict
from modeling_relnoise.training.arguments import parse_arguments

TRAIN = "nyt/train.jsonl.gz"
BAGS = 160
# OpenNRE's model: whole sentences, every word trained, no types and no name scorer, every row in every epoch.
SAME_SIZES: dict[str, Any] = {
    "filters": 230,
    "bag_pooling": "attention",
    "type_size": 0,
    "name_weight": 0,
    "dropout": 0.5,
    "context_tokens": 128,
    "trainable_words": 10**9,
}
SAME_TRAINING = f"--optim sgd --learning_rate 0.1 --max_grad_norm 0 --per_device_train_batch_size {BAGS}"


class RoundClock(TrainerCallback):
    """Times the last round, from dealing its batches to its last step."""

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self.marks = [time.perf_counter()]

    def on_epoch_end(self, *_: Any, **__: Any) -> None:
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        self.marks.append(time.perf_counter())


def training_rate(folder: Path, flags: str, **settings: Any) -> float:
    """Rows a second in the second of two rounds over all rows, through the Trainer."""
    common = "--denoiser none --num_train_epochs 2 --negatives_per_positive inf --eval_strategy no --save_strategy no"
    args = parse_arguments(["--output_dir", str(folder), *f"{common} {flags} --disable_tqdm true".split()])
    model, processor = build_model("pcnn", records(TRAIN), data_file(GLOVE), **settings)
    clock = RoundClock()
    trainer = RelNoiseTrainer(model, args, records(TRAIN), processor, records(TRAIN).take(100), callbacks=[clock])
    trainer.train()
    trainer.save_model()
    return trainer.batches.units_per_round / (clock.marks[-1] - clock.marks[-2])


def prediction_rate(model: Path, name: str) -> float:
    """Rows a second from file to file, loading the model included."""
    start = time.perf_counter()
    predict.run(str(model), str(data_file(name)), str(model / "predictions.jsonl"))
    return len(records(name)) / (time.perf_counter() - start)


def seconds(*command: str) -> float:
    return min(
        timeit.repeat(lambda: subprocess.run([sys.executable, *command], capture_output=True), number=1, repeat=2)
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        same, default = Path(scratch, "same"), Path(scratch, "default")
        baseline = OpenNRE(raw_rows(TRAIN), data_file(GLOVE))
        training, inference = baseline.training_rate(Path(scratch), BAGS, steps=60), baseline.inference_rate(2000)
        rates = {
            "Training PCNN+ATT, same sizes and batch": (training_rate(same, SAME_TRAINING, **SAME_SIZES), training),
            "Training PCNN, default sizes and batch": (training_rate(default, ""), training),
            "`predict`, file to file, same sizes": (prediction_rate(same, TRAIN), inference),
            "`predict`, file to file, default sizes": (prediction_rate(default, TRAIN), inference),
        }
        extract = pipeline("relation-extraction", model=str(default))
        pair = {"text": "Ada Lovelace was born in London .", "head": "Ada Lovelace", "tail": "London"}
        latency = statistics.median(timeit.repeat(lambda: extract(pair), number=1, repeat=300))

    print("| Rows a second | relnoise | OpenNRE | Ratio |\n| --- | --- | --- | --- |")
    for name, (ours, theirs) in rates.items():
        print(f"| {name} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.1f} |")
    print(f"\nPipeline, one short sentence, warm: {1000 * latency:.2f} ms")
    print(f"`relnoise --help`: {seconds('-m', 'relnoise_cli', '--help'):.2f} s")
    print(f"Start-up, `import modeling_relnoise`: {seconds('-c', 'import modeling_relnoise'):.1f} s")


if __name__ == "__main__":
    main()
