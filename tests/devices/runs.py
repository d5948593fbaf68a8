"""Small training runs that can be cut short."""

import hashlib

import pytest
from support import small_model
from transformers import TrainerCallback

from modeling_relnoise import RelNoiseTrainer, RelNoiseTrainingArguments
from modeling_relnoise.data.invented import invented_records

NOISY = invented_records(120)[0]
VALIDATION = invented_records(40, seed=1, noise=0)[0]
QUICK = {"num_train_epochs": 3, "learning_rate": 0.02, "per_device_train_batch_size": 32, "use_cpu": True}


class Killed(BaseException):
    pass


class KillAt(TrainerCallback):
    def __init__(self, step):
        self.step = step

    def on_step_begin(self, args, state, control, **_):
        if state.global_step == self.step:
            raise Killed


def trainer_for(
    folder, model="pcnn", denoiser="none", records=NOISY, validation=VALIDATION, settings=None, **arguments
):
    network, processor = small_model(model, records, **settings or {})
    arguments = QUICK | arguments
    args = RelNoiseTrainingArguments(str(folder), denoiser=denoiser, **arguments)
    return RelNoiseTrainer(network, args, records, processor, validation)


class Earliness(TrainerCallback):
    def on_evaluate(self, args, state, control, metrics, **_):
        metrics["eval_earliness"] = -state.global_step


def best_in_round_one(folder, **arguments):
    trainer = trainer_for(folder, metric_for_best_model="earliness", **arguments)
    trainer.add_callback(Earliness())
    return trainer


def trained(*arguments, resume=None, **options):
    trainer = trainer_for(*arguments, **options)
    trainer.train(resume)
    return trainer


def killed(trainer, step, resume=None):
    trainer.add_callback(KillAt(step))
    with pytest.raises(Killed):
        trainer.train(resume)


def outcome(trainer):
    """All that two runs must share to count as the same."""

    def digest(arrays):
        return hashlib.sha256(b"".join(each.tobytes() for each in arrays)).hexdigest()

    plan = trainer.plan
    notes = {name: digest([each]) if hasattr(each, "tobytes") else each for name, each in plan.memory.items()}
    return {
        "weights": digest(each.numpy() for each in trainer.model.state_dict().values()),
        "plan": [digest([plan.targets, plan.weights, plan.guided, plan.reasons]), notes, plan.round],
        "metrics": trainer.validation_metrics,
        "history": [entry["eval_f1"] for entry in trainer.state.log_history if "eval_f1" in entry],
        # The weights are the best round's, which may be an early one.
        "last gradient": [entry["grad_norm"] for entry in trainer.state.log_history if "grad_norm" in entry][-1],
    }
