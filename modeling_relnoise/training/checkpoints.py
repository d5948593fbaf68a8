"""The checkpoints of a run: what they hold, which one it resumes from, and what it may delete."""

import json
import logging
import re
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from safetensors.torch import load, save_file
from torch import Tensor, nn
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments
from transformers.trainer import OPTIMIZER_NAME, TRAINER_STATE_NAME

from modeling_relnoise import processes
from modeling_relnoise.data.output import replacing
from modeling_relnoise.hub.export import check_room
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.supervision.plan import Plan
from modeling_relnoise.training import migration
from modeling_relnoise.training.arguments import RelNoiseTrainingArguments
from modeling_relnoise.training.rounds import Rounds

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


class Checkpoints(TrainerCallback):
    """Keeps the best weights, and adds to each checkpoint what the stock Trainer does not know of."""

    def __init__(self, rounds: Rounds, run: dict[str, Any], limit: int | None) -> None:
        self.rounds = rounds
        self.run = run
        self.limit = limit
        self.best: Best | None = None

    def before_evaluation(self, args: TrainingArguments, state: TrainerState) -> None:
        if not self.rounds.may_be_kept(state) or (args.load_best_model_at_end and self.best is None):
            state.best_metric = None

    def on_evaluate(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, metrics: dict, **_: Any
    ) -> None:
        value = metrics.get("eval_" + str(args.metric_for_best_model).removeprefix("eval_"))
        if value is None or not args.load_best_model_at_end or not self.rounds.may_be_kept(state):
            return
        # A tie goes to the later model: on easy data the metric soon reaches its ceiling, and that one is surer.
        sign = 1 if args.greater_is_better else -1
        if state.best_metric is None or sign * value >= sign * state.best_metric:
            self.best = Best.of(self.rounds.batches.model, self.rounds.plan)

    def before_save(self, folder: Path, state: TrainerState) -> None:
        # Otherwise the stock Trainer would look for the best model on disk.
        state.best_global_step = None
        if not state.is_world_process_zero:
            return
        folder.mkdir(parents=True, exist_ok=True)
        (folder / RUN_FILE).unlink(missing_ok=True)
        self.rounds.plan.save(folder / PLAN_FILE)
        if self.best:
            save_file(self.best.weights, folder / BEST_WEIGHTS_FILE)
            self.best.plan.save(folder / BEST_PLAN_FILE)

    def on_save(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        """Marks the checkpoint as whole, and only then deletes those beyond the limit."""
        # Each process writes its own random state.
        processes.wait_for_all()
        if not state.is_world_process_zero:
            return
        output_dir = Path(args.output_dir)
        with replacing(output_dir / f"checkpoint-{state.global_step}" / RUN_FILE) as file:
            file.write(json.dumps(self.run).encode())
        if self.limit:
            _delete(_checkpoints(output_dir)[: -self.limit])

    def restore(self, folder: Path) -> None:
        """Takes up a checkpoint's plan and best weights, provided that it is of the same run."""
        saved, plan = json.loads((folder / RUN_FILE).read_bytes()), Plan.load(folder / PLAN_FILE)
        changed = [name for name in self.run if self.run[name] != saved.get(name)]
        if format_of(folder) == 1:
            batches = self.rounds.batches
            changed = [name for name in changed if name not in migration.DIGESTS]
            changed += migration.differences(plan, batches.corpus, batches.model, self.rounds.denoiser)
        if changed:
            raise InputError(f"cannot resume from {folder}: this run differs from it in its {' and '.join(changed)}")
        logger.info("Resuming from %s", folder)
        self.rounds.plan = plan
        if (folder / BEST_PLAN_FILE).exists():
            # Read, not mapped: Windows cannot delete a mapped file, and this checkpoint will be rotated out.
            self.best = Best(load((folder / BEST_WEIGHTS_FILE).read_bytes()), Plan.load(folder / BEST_PLAN_FILE))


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


def format_of(checkpoint: Path) -> int:
    return json.loads((checkpoint / RUN_FILE).read_bytes()).get("format", 1)


def clear(output_dir: Path, up_to: Path | None = None) -> None:
    """Deletes the checkpoints, except those that lead up to the one given."""
    found = _checkpoints(output_dir)
    kept = [place + 1 for place, each in enumerate(found) if up_to and each.samefile(up_to)]
    _delete(found[max(kept, default=0) :])


def _choose(output_dir: Path, resume: str | Path | bool | None, overwrite: bool) -> Path | None:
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
    if not overwrite and not (checkpoint and checkpoint.resolve().parent == output_dir.resolve()):
        _check_unused(output_dir, bool(found), resume is True)
    check_room(output_dir)
    return checkpoint


def _check_unused(output_dir: Path, has_checkpoints: bool, resuming: bool) -> None:
    if has_checkpoints:
        raise InputError(
            f"{output_dir} holds the checkpoints of an earlier run: continue it with --resume_from_checkpoint true, "
            "replace it with --overwrite_output_dir, or choose another folder"
        )
    if any(any(output_dir.glob(pattern)) for pattern in ("config.json", "model*.safetensors", "pytorch_model*.bin")):
        held = "a model, and no checkpoint to resume from" if resuming else "a model"
        raise InputError(f"{output_dir} holds {held}: replace it with --overwrite_output_dir, or choose another folder")


def _checkpoints(output_dir: Path) -> list[Path]:
    """Oldest first."""
    folders = (each for each in output_dir.glob("checkpoint-*/") if re.fullmatch(r"checkpoint-\d+", each.name))
    return sorted(folders, key=lambda each: int(each.name.partition("-")[2]))


def _delete(folders: list[Path]) -> None:
    for folder in folders:
        (folder / RUN_FILE).unlink(missing_ok=True)
        shutil.rmtree(folder)
