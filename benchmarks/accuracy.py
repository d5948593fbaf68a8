"""Reruns the accuracy tables of docs/accuracy.md.

    RELNOISE_DATA=... python benchmarks/accuracy.py --output_dir benchmark_output [--tables default joint] [--workers 2]

Finished runs are kept in runs.jsonl and not repeated, so it can be stopped and started again.
"""

import argparse
import json
import os
import re
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import concatenate_datasets
from protocols import data_file, measure, noise_decisions, records
from systems import GLOVE, PAPER, TABLES, System

from modeling_relnoise.evaluation.metrics import PRCurve
from modeling_relnoise.evaluation.plots import plot_pr_curves
from modeling_relnoise.supervision.verifier import verified
from modeling_relnoise.training.comparison import markdown_table, rejected_share, train_system

CURVE_POINTS = 200


def run(table_name: str, system: System, seed: int) -> dict[str, Any]:
    table = TABLES[table_name]
    train, validation = records(table.train_file), table.validation_file and records(table.validation_file)
    if table.sample:
        train = train.shuffle(seed=0, keep_in_memory=True).take(table.sample)
    if table.judged_file not in (None, table.train_file):
        train = concatenate_datasets([train, records(table.judged_file)])
    building = {"word_vectors": data_file(GLOVE), **PAPER} if table.paper else {}
    trainer = train_system(
        system.model,
        system.denoiser,
        seed,
        train,
        validation,
        system.denoiser_settings,
        ["--disable_tqdm", "true"],
        templates=table.templates and data_file(table.templates),
        **building | system.model_settings,
    )
    figures, curve, _ = measure(table_name, verified(trainer.model.predictor(), system.verify))
    points = np.unique(np.searchsorted(curve.recall, np.linspace(0, curve.recall[-1], CURVE_POINTS)))
    return {
        "table": table_name,
        "system": system.name,
        "seed": seed,
        "device": trainer.model.device.type,
        "rejected": rejected_share(trainer),
        "validation_f1": trainer.validation_metrics["f1"],
        **figures,
        **(noise_decisions(trainer, table.judged_file) if table.judged_file else {}),
        "curve": [side[points].round(4).tolist() for side in curve],
    }


def pending(
    tables: list[str], systems: str, seeds: list[int], runs: list[dict[str, Any]]
) -> Iterator[tuple[str, System, int]]:
    done = {(each["table"], each["system"], each["seed"]) for each in runs}
    for seed in seeds:
        for name in tables:
            chosen = [each for each in TABLES[name].systems if re.search(systems, each.name)]
            yield from ((name, each, seed) for each in chosen if (name, each.name, seed) not in done)


def report(runs: list[dict[str, Any]], folder: Path) -> None:
    for name, table in TABLES.items():
        ordered = [
            each for system in table.systems for each in runs if (each["table"], each["system"]) == (name, system.name)
        ]
        if ordered:
            print(f"## {name}\n\n{markdown_table(ordered, table.columns)}")
            first_seeds = {each["system"]: each["curve"] for each in reversed(ordered)}
            curves = {
                s.name: PRCurve(*map(np.array, first_seeds[s.name])) for s in table.systems if s.name in first_seeds
            }
            if curves:
                plot_pr_curves(curves, folder / f"{name}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--output_dir", type=Path, required=True)
    parser.add_argument("--tables", nargs="*", choices=list(TABLES), default=list(TABLES))
    parser.add_argument("--systems", default="", help="a regular expression for the names of the rows to run")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--workers", type=int, default=1)
    flags = parser.parse_args()
    flags.output_dir.mkdir(parents=True, exist_ok=True)
    threads = max((os.cpu_count() or 1) // flags.workers, 1)
    with (
        (flags.output_dir / "runs.jsonl").open("a+", buffering=1) as log,
        ProcessPoolExecutor(flags.workers, get_context("spawn"), torch.set_num_threads, (threads,)) as pool,
    ):
        log.seek(0)
        runs = [json.loads(line) for line in log]
        jobs = list(pending(flags.tables, flags.systems, flags.seeds, runs))
        for finished in as_completed(pool.submit(run, *job) for job in jobs):
            runs.append(finished.result())
            print(json.dumps(runs[-1]), file=log)
    report(runs, flags.output_dir)


if __name__ == "__main__":
    main()
