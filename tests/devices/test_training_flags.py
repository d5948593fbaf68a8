import json

import pytest
import torch
from runs import NOISY, best_in_round_one, trained, trainer_for
from support import SMALL
from transformers import EarlyStoppingCallback

from modeling_relnoise import InputError, PCNNConfig, RelNoiseTrainingArguments, processes
from modeling_relnoise.commands import train as train_command
from modeling_relnoise.data.writing import write_jsonl
from modeling_relnoise.hub.loading import load_model
from modeling_relnoise.training.arguments import parse_arguments


@pytest.mark.parametrize(
    "flags",
    [
        "--eval_strategy no",
        "--eval_strategy steps",
        "--eval_steps 2 --save_steps 3 --logging_steps 1",
        "--save_strategy no",
        "--save_strategy steps",
        "--save_strategy best",
        "--max_steps 3 --eval_on_start",
        "--lr_scheduler_type cosine --warmup_steps 2",
        "--lr_scheduler_type reduce_lr_on_plateau",
        "--optim sgd --load_best_model_at_end false",
        "--bf16 --gradient_accumulation_steps 3",
    ],
)
def test_common_flags_work_and_leave_only_a_model(tmp_path, capsys, flags):
    write_jsonl(NOISY, data := tmp_path / "train.jsonl")
    flags = f"--num_train_epochs 2 --per_device_train_batch_size 32 {flags}".split()
    folder = tmp_path / "model"
    train_command.run(
        "pcnn", str(folder), str(data), denoiser="dcre", model_settings=SMALL["pcnn"], training_flags=flags
    )
    printed = capsys.readouterr()
    assert json.loads(printed.out)["threshold"] == load_model(folder).predictor().config.threshold
    assert printed.err == ""
    assert {file.suffix for file in folder.iterdir()} == {".json", ".md", ".py", ".safetensors"}


def test_a_number_of_steps_alone_chooses_its_strategy(tmp_path):
    args = parse_arguments(["--output_dir", str(tmp_path), "--save_steps", "500"])
    assert (args.save_strategy, args.save_steps, args.eval_strategy) == ("steps", 500, "epoch")


def test_the_plateau_schedule_wants_f1_to_rise(tmp_path):
    assert trained(tmp_path, lr_scheduler_type="reduce_lr_on_plateau", num_train_epochs=1).lr_scheduler.mode == "max"


def test_early_stopping_keeps_the_best_round(tmp_path):
    trainer = best_in_round_one(tmp_path, num_train_epochs=9)
    trainer.add_callback(EarlyStoppingCallback())
    trainer.train()
    assert (trainer.state.epoch, trainer.plan.round) == (2, 0)


@pytest.mark.parametrize(("model", "denoiser"), [("pcnn", "dcre"), ("bilstm", "arnor"), ("joint", "rl")])
def test_bf16_computes_in_bf16_and_keeps_full_weights(tmp_path, model, denoiser):
    trainer, types = trainer_for(tmp_path, model, denoiser, bf16=True, num_train_epochs=2), set()
    trainer.model.classifier.register_forward_hook(lambda *call: types.add(call[2].dtype))
    trainer.train()
    first, last = (entry["loss"] for entry in trainer.state.log_history if "loss" in entry)
    assert torch.bfloat16 in types
    assert trainer.model.dtype == torch.float32
    assert 0 < last < first


def test_accumulation_steps_along_the_mean_gradient(tmp_path):
    still = {name: 0 for name in vars(PCNNConfig()) if name.endswith("dropout")}
    options = {"optim": "sgd", "learning_rate": 1.0, "max_grad_norm": 0, "max_steps": 1, "settings": still}
    trainer = trained(tmp_path, gradient_accumulation_steps=2, warmup_steps=0, **options)
    start = trainer_for(tmp_path, **options).model.eval()
    (sum(start(**trainer.batches[index]).loss for index in range(2)) / 2).backward()
    torch.testing.assert_close(trainer.model.classifier.bias, start.classifier.bias - start.classifier.bias.grad)


def test_several_gpus_without_a_launcher_are_not_split_over(tmp_path):
    trainer = trainer_for(tmp_path, max_steps=1)
    trainer.args._n_gpu = 4
    assert trainer._wrap_model(trainer.model) is trainer.model


@pytest.mark.parametrize(
    "environment",
    [{"WORLD_SIZE": "2"}, {"ACCELERATE_USE_CPU": "False", "MASTER_ADDR": "127.0.0.1"}],
    ids=["not joined", "accelerate launch without --multi_gpu"],
)
def test_a_launch_of_separate_copies_is_refused(monkeypatch, environment):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match="would not work together"):
        processes.check_launch()


def test_what_cannot_work_is_refused(tmp_path):
    with pytest.raises(InputError, match="label_smoothing_factor"):
        RelNoiseTrainingArguments(str(tmp_path), label_smoothing_factor=0.1)
