"""One process of a launch that trains with every denoiser, and writes down how each run ended."""

import gc
import json
import math
import os
import sys
from pathlib import Path

from runs import NOISY, killed, outcome, trained, trainer_for
from support import SMALL

from modeling_relnoise import InputError
from modeling_relnoise.data.invented import invented_records

PAIRINGS = {"none": "pcnn", "random": "pcnn", "dcre": "pcnn", "crossfit": "pcnn", "rl": "pcnn", "arnor": "bilstm"}
DATA = {"records": invented_records(400, noise=0.15)[0], "validation": invented_records(150, seed=1, noise=0)[0]}
# It must give one process an even number of batches.
BATCH_SIZE = 31


def learn(folder, denoiser, processes):
    """Without dropout, one process that accumulates two batches takes the very steps that two processes take."""
    model = PAIRINGS[denoiser]
    settings = {
        name: 0 for name in ("word_dropout", "name_weight", *SMALL[model]) if name.endswith(("dropout", "weight"))
    }
    options = {"num_train_epochs": 5, "save_strategy": "no", "negatives_per_positive": math.inf}
    # Each process derives its own negatives, and may be dealt a repeat of another's example.
    options |= {"derived_negatives": 0, "balance": 0}
    options |= {"per_device_train_batch_size": BATCH_SIZE, "gradient_accumulation_steps": 2 // processes}
    return trained(folder / denoiser, model, denoiser, settings=settings, **DATA, **options)


def main(folder, rank):
    gc.freeze()
    report = {}
    for denoiser in PAIRINGS:
        trainer = learn(folder, denoiser, 2)
        units = [int(trainer.batches.units[group]) for batch in trainer.batches.batches for group in batch]
        report[denoiser] = outcome(trainer)
        report[f"{denoiser} share"] = units
    report["world size"] = trainer.args.world_size

    options = {"bf16": True, "gradient_accumulation_steps": 2, "per_device_train_batch_size": 12, "save_steps": 4}
    report["unbroken"] = outcome(trained(folder / "unbroken", "joint", "rl", **options))
    killed(trainer_for(folder / "broken", "joint", "rl", **options), 5)
    report["resumed"] = outcome(trained(folder / "broken", "joint", "rl", resume=True, **options))
    try:
        trained(folder / "other data", records=NOISY[rank:])
    except InputError as error:
        report["refusal"] = str(error)
    (folder / f"{rank}.json").write_text(json.dumps(report))
    return trainer


if __name__ == "__main__":
    # As in a user's script, a trainer is still alive when the interpreter exits.
    survivor = main(Path(sys.argv[1]), int(os.environ["RANK"]))
