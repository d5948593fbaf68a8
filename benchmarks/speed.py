"""Reruns the table of docs/speed.md, on a GPU if there is one. On two cores it takes an hour or two.

pip install --no-deps open-nre && pip install six nltk scikit-learn
RELNOISE_DATA=... python benchmarks/speed.py [--parts opennre latency]
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import full_size
import numpy as np
import torch
import transformer_speed
from padded_baselines import BASELINES, padded
from protocols import data_file, raw_rows, records
from systems import GLOVE
from timing import JOINT_TRAIN, TRAIN, Row, clocked_trainer, now, seconds
from transformers import TrainerCallback, TrainerControl, pipeline

from modeling_relnoise import RelNoiseTrainer, build_model
from modeling_relnoise.commands import predict
from modeling_relnoise.training.arguments import parse_arguments

DEV = "nyt/heldout_dev.jsonl.gz"
BAGS = 160
PREDICTION_BATCH = 64
# OpenNRE's model: whole sentences, every word trained, no types and no name scorer, every row in every epoch.
SAME_SIZES: dict[str, Any] = {
    "filters": 230,
    "bag_pooling": "attention",
    "type_size": 0,
    "name_weight": 0,
    "mask_entities": False,
    "hidden_classifier_size": 0,
    "dropout": 0.5,
    "context_tokens": 128,
    "trainable_words": 10**9,
}
SAME_TRAINING = f"--optim sgd --learning_rate 0.1 --max_grad_norm 0 --per_device_train_batch_size {BAGS}"
ALL_ROWS = "--denoiser none --num_train_epochs 2 --negatives_per_positive inf"
PLAIN_ROWS = f"{ALL_ROWS} --balance 0 --derived_negatives 0"
# Without the parts that the padded baselines lack.
PLAIN: dict[str, dict] = {"bilstm": {"mask_entities": False, "hidden_classifier_size": 0}, "joint": {"span_size": 0}}
PAIR = {"text": "Ada Lovelace was born in London .", "head": "Ada Lovelace", "tail": "London"}
PAIR |= {"head_type": "PERSON", "tail_type": "LOCATION"}


def against_opennre() -> Iterator[Row]:
    from opennre_baseline import OpenNRE

    baseline, size = OpenNRE(raw_rows(TRAIN), data_file(GLOVE)), len(records(TRAIN))
    training, inference = baseline.training_rate(BAGS, steps=60), baseline.inference_rate(2000)
    for name, flags, settings in [
        ("same sizes", f"{PLAIN_ROWS} {SAME_TRAINING}", SAME_SIZES),
        ("defaults", ALL_ROWS, {}),
    ]:
        trainer, clock = clocked_trainer("pcnn", records(TRAIN), flags, **settings)
        trainer.train()
        yield Row.of_rates(f"PCNN training, {name}", trainer.batches.units_per_round / clock.last_round, training)
        with tempfile.TemporaryDirectory() as folder:
            trainer.save_model(folder)
            command = partial(predict.run, folder, str(data_file(TRAIN)), str(Path(folder, "predictions.jsonl")))
            yield Row.of_rates(f"`predict`, file to file, {name}", size / seconds(command), inference)
            extract = pipeline("relation-extraction", model=folder)
    yield Row.of_rates("Pipeline on a dataset", size / seconds(lambda: extract(records(TRAIN))), inference)


def time_to_accuracy() -> Iterator[Row]:
    """From the files to OpenNRE's best AUC on the dev bags. Reading, tokenising and validation count for both."""
    from opennre_baseline import OpenNRE

    best, epoch, theirs = OpenNRE(raw_rows(TRAIN), data_file(GLOVE)).best_auc(raw_rows(DEV), BAGS)
    reached = []

    class Watch(TrainerCallback):
        def on_evaluate(self, args: Any, state: Any, control: TrainerControl, metrics: dict, **_: Any) -> None:
            if metrics["eval_auc"] >= best:
                reached.append(now())
                control.should_training_stop = True

    start, train = now(), records.__wrapped__(TRAIN)
    with tempfile.TemporaryDirectory() as folder:
        args = parse_arguments(["--output_dir", folder, "--denoiser", "none", "--disable_tqdm", "true"])
        model, processor = build_model("pcnn", train, data_file(GLOVE))
        RelNoiseTrainer(model, args, train, processor, data_file(DEV), callbacks=[Watch()]).train()
    name, ours = f"Time to OpenNRE's best dev AUC, {best:.3f} in epoch {epoch}", min(reached, default=np.inf) - start
    yield Row(name, f"{ours:.1f} s", f"{theirs:.0f} s", f"{theirs / ours:.1f}")


def against_padding(name: str, file: str, size: int, **settings: Any) -> Iterator[Row]:
    """The baseline gets its batches ready-made, and a bare loop in place of the Trainer."""
    trainer, clock = clocked_trainer(name, records(file).take(size), PLAIN_ROWS, **PLAIN[name] | settings)
    trainer.train()
    model, processor, corpus = trainer.model, trainer.processing_class, trainer.corpus
    baseline, predictor = BASELINES[name](model).to(model.device), model.predictor()
    units = processor.units(corpus)

    def batch(part: np.ndarray) -> dict[str, torch.Tensor]:
        labels = torch.from_numpy(corpus.labels[processor.examples(corpus, part)]).float()
        made = padded(processor.batch(corpus, part)) | {"labels": labels}
        return {key: values.to(model.device) for key, values in made.items()}

    in_order = list(map(batch, np.array_split(units, len(units) // PREDICTION_BATCH)))
    shuffled = list(map(batch, np.array_split(np.random.default_rng(0).permutation(units), len(trainer.batches))))
    ours = partial(predictor.scores, corpus) if predictor.needs_entities else partial(predictor.extract, corpus, 0.5)
    theirs = partial(_predict, baseline.eval(), in_order)
    yield Row.of_rates(f"{name} prediction", len(units) / seconds(ours), len(units) / seconds(theirs))
    theirs = partial(_train, baseline.train(), shuffled)
    yield Row.of_rates(f"{name} training", len(units) / clock.last_round, len(units) / seconds(theirs))


def _train(baseline: torch.nn.Module, batches: list[dict]) -> None:
    optimizer = torch.optim.AdamW(baseline.parameters(), fused=True)
    for batch in batches:
        baseline(batch).backward()
        torch.nn.utils.clip_grad_norm_(baseline.parameters(), 5)
        optimizer.step()
        optimizer.zero_grad()


@torch.no_grad()
def _predict(baseline: Any, batches: list[dict]) -> None:
    for batch in batches:
        baseline.predict(batch).cpu()


def denoising_rounds() -> Iterator[Row]:
    """A denoiser's slowest plan in three rounds, beside the training of the last."""
    for model, denoiser, file in [("pcnn", "dcre", TRAIN), ("bilstm", "arnor", TRAIN), ("joint", "rl", JOINT_TRAIN)]:
        trainer, clock = clocked_trainer(model, records(file), f"--denoiser {denoiser} --num_train_epochs 3")
        plans: list[float] = []
        with patch.object(trainer.rounds, "_next_plan", partial(_timed, trainer.rounds._next_plan, plans)):
            trainer.train()
        plan, epoch = max(plans), clock.last_round - plans[-1]
        yield Row(
            f"A {denoiser} plan, beside a {model} epoch", f"{plan:.1f} s", f"{epoch:.1f} s", f"{plan / epoch:.2f}"
        )


def _timed(function: Callable[..., Any], durations: list[float], *arguments: Any) -> Any:
    start, result = now(), function(*arguments)
    durations.append(now() - start)
    return result


def latency() -> Iterator[Row]:
    for name, file, query in [("pcnn", TRAIN, PAIR), ("bilstm", TRAIN, PAIR), ("joint", JOINT_TRAIN, PAIR["text"])]:
        with tempfile.TemporaryDirectory() as folder:
            trainer = clocked_trainer(name, records(file).take(2000), "--max_steps 100")[0]
            trainer.train()
            trainer.save_model(folder)
            call = partial(pipeline("relation-extraction", model=folder), query)
        median = statistics.median(seconds(call) for _ in range(500))
        yield Row(f"Pipeline, one short sentence, warm, {name}", f"{1000 * median:.2f} ms")
    commands = {
        "`relnoise --help`": ["-m", "relnoise_cli", "--help"],
        "An error in the arguments": ["-m", "relnoise_cli", "train", "--model", "pcnn"],
        "Start-up: importing the libraries": ["-c", "import modeling_relnoise"],
    }
    for name, command in commands.items():
        yield Row(name, f"{seconds(partial(subprocess.run, [sys.executable, *command], capture_output=True)):.2f} s")


PARTS: dict[str, Callable[[], Iterator[Row]]] = {
    "opennre": against_opennre,
    "entailment": transformer_speed.entailment,
    "backbones": transformer_speed.training,
    "verify": transformer_speed.verifying,
    "accuracy": time_to_accuracy,
    "bilstm": partial(against_padding, "bilstm", TRAIN, 16_000, name_weight=0),
    "joint": partial(against_padding, "joint", JOINT_TRAIN, 3000),
    "rounds": denoising_rounds,
    "latency": latency,
    "full_size": full_size.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=list(PARTS))
    parts = parser.parse_args().parts
    print("| | relnoise | Baseline | Ratio |\n| --- | --- | --- | --- |")
    for part in parts:
        for row in PARTS[part]():
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
