"""The checkpoints of a run: which one it resumes from, and what it may delete."""

import json
import logging
import re
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers.trainer import OPTIMIZER_NAME, TRAINER_STATE_NAME

from modeling_relnoise.data.output import write_jsonl
from modeling_relnoise.denoising import Plan
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.models.sharing import check_room
from modeling_relnoise.training import processes
from modeling_relnoise.training.arguments import RelNoiseTrainingArguments

logger = logging.getLogger(__name__)

# Written first, so that it marks a checkpoint as ours.
PLAN_FILE = "plan.safetensors"
# Written last, so that it marks a checkpoint as whole. It holds what a run must share with it to resume from it.
RUN_FILE = "run.json"
BEST_WEIGHTS_FILE = "best_weights.safetensors"
BEST_PLAN_FILE = "best_plan.safetensors"


class Best(NamedTuple):
    """The weights that have done best so far, and their plan. Held in memory, they do not depend on what is saved."""

    weights: dict[str, Tensor]
    plan: Plan

    @classmethod
    def of(cls, model: nn.Module, plan: Plan) -> "Best":
        return cls(
            {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in model.state_dict().items()}, plan
        )


def starting_point(args: RelNoiseTrainingArguments, resume: str | Path | bool | None = None) -> Path | None:
    """The checkpoint to resume from, if any. It changes nothing, and refuses a run that would destroy another."""
    resume = args.resume_from_checkpoint if resume is None else resume
    if isinstance(resume, str):
        resume = {"true": True, "false": False}.get(resume.lower(), resume)
    # Every process looks before any writes.
    with processes.failing_together():
        checkpoint = _choose(Path(args.output_dir), resume, args.overwrite_output_dir)
    if len(set(processes.gathered(checkpoint and checkpoint.name))) > 1:
        raise InputError("to resume on several machines, output_dir must be a folder that they share")
    return checkpoint


def begin(folder: Path, plan: Plan, best: Best | None) -> None:
    """Writes what the stock Trainer does not know of."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / RUN_FILE).unlink(missing_ok=True)
    plan.save(folder / PLAN_FILE)
    if best:
        save_file(best.weights, folder / BEST_WEIGHTS_FILE)
        best.plan.save(folder / BEST_PLAN_FILE)


def finish(folder: Path, run: dict[str, Any], limit: int | None) -> None:
    """Marks a checkpoint as whole, and only then deletes those beyond the limit."""
    write_jsonl([run], folder / RUN_FILE)
    if limit:
        _delete(_checkpoints(folder.parent)[:-limit])


def restore(folder: Path, run: dict[str, Any]) -> tuple[Plan, Best | None]:
    """What `begin` wrote, provided that it was for the same run."""
    saved = json.loads((folder / RUN_FILE).read_bytes())
    if changed := [name for name in run if run[name] != saved.get(name)]:
        raise InputError(f"cannot resume from {folder}: this run differs from it in its {' and '.join(changed)}")
    logger.info("Resuming from %s", folder)
    best = None
    if (folder / BEST_PLAN_FILE).exists():
        best = Best(load_file(folder / BEST_WEIGHTS_FILE), Plan.load(folder / BEST_PLAN_FILE))
    return Plan.load(folder / PLAN_FILE), best


def clear(output_dir: Path, up_to: Path | None = None) -> None:
    """Deletes the checkpoints, except those that lead up to the one given."""
    found = _checkpoints(output_dir)
    kept = [place + 1 for place, each in enumerate(found) if up_to and each.samefile(up_to)]
    _delete(found[max(kept, default=0) :])


def _choose(output_dir: Path, resume: str | Path | bool | None, overwrite: bool) -> Path | None:
    check_room(output_dir)
    # A machine with a disk of its own is left with folders that hold only its random state.
    found = [each for each in _checkpoints(output_dir) if any(not f.match("rng_state*") for f in each.iterdir())]
    if resume is True:
        whole = [each for each in found if (each / RUN_FILE).exists()]
        checkpoint = whole[-1] if whole else None
        # What a kill left of a run's first checkpoint is of no use to anyone.
        found = [each for each in found if (each / TRAINER_STATE_NAME).exists() and not (each / PLAN_FILE).exists()]
    else:
        checkpoint = Path(resume) if resume else None
    if checkpoint and not all((checkpoint / name).exists() for name in (RUN_FILE, OPTIMIZER_NAME)):
        raise InputError(f"cannot resume from {checkpoint}: it is not a whole checkpoint")
    if overwrite or (checkpoint and checkpoint.resolve().parent == output_dir.resolve()):
        return checkpoint
    if found:
        raise InputError(
            f"{output_dir} holds the checkpoints of an earlier run: continue it with --resume_from_checkpoint true, "
            "replace it with --overwrite_output_dir, or choose another folder"
        )
    if any(any(output_dir.glob(pattern)) for pattern in ("config.json", "model*.safetensors", "pytorch_model*.bin")):
        raise InputError(
            f"{output_dir} holds a model{', and no checkpoint to resume from' * (resume is True)}: "
            "replace it with --overwrite_output_dir, or choose another folder"
        )
    return checkpoint


def _checkpoints(output_dir: Path) -> list[Path]:
    """Oldest first."""
    folders = (each for each in output_dir.glob("checkpoint-*/") if re.fullmatch(r"checkpoint-\d+", each.name))
    return sorted(folders, key=lambda each: int(each.name.partition("-")[2]))


def _delete(folders: list[Path]) -> None:
    for folder in folders:
        (folder / RUN_FILE).unlink(missing_ok=True)
        shutil.rmtree(folder)
