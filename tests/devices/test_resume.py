import sys
from pathlib import Path

import pytest
from runs import NOISY, Killed, best_in_round_one, killed, outcome, trained, trainer_for
from transformers import AutoModel, Trainer, TrainerCallback, TrainerState

from modeling_relnoise import InputError
from modeling_relnoise.commands import train as train_command
from modeling_relnoise.training import checkpoints


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def checkpoint_steps(folder):
    return sorted(int(each.name.partition("-")[2]) for each in folder.glob("checkpoint-*"))


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("unbroken"), "pcnn", "rl")


@pytest.mark.parametrize(
    ("model", "denoiser", "options"),
    [
        ("pcnn", "dcre", {"settings": {"bag_pooling": "attention"}, "per_device_train_batch_size": 8}),
        ("pcnn", "crossfit", {"gradient_accumulation_steps": 2, "per_device_train_batch_size": 8}),
        ("bilstm", "arnor", {}),
        ("joint", "rl", {}),
    ],
)
def test_a_run_killed_in_mid_round_resumes_exactly(tmp_path, model, denoiser, options):
    expected = trained(tmp_path / "unbroken", model, denoiser, **options)
    per_round = expected.state.global_step // 3
    assert per_round > 2
    killed(trainer_for(tmp_path / "broken", model, denoiser, save_steps=per_round + 1, **options), per_round + 2)
    assert checkpoint_steps(tmp_path / "broken") == [per_round + 1]
    assert outcome(trained(tmp_path / "broken", model, denoiser, resume=True, **options)) == outcome(expected)


@pytest.mark.parametrize("limit", [{}, {"max_steps": 7}])
def test_every_checkpoint_resumes_exactly_however_it_was_saved(tmp_path, limit):
    options = {"per_device_train_batch_size": 64, "learning_rate": 0.1, **limit}
    expected = outcome(trained(tmp_path / "unsaved", "pcnn", "dcre", save_strategy="no", **options))
    assert (
        outcome(trained(tmp_path / "all", "pcnn", "dcre", save_steps=1, save_total_limit=None, **options)) == expected
    )
    steps = checkpoint_steps(tmp_path / "all")
    assert len(steps) >= 6
    for step in steps:
        resume = tmp_path / f"all/checkpoint-{step}"
        assert outcome(trained(tmp_path / str(step), "pcnn", "dcre", resume=resume, **options)) == expected, step


def test_the_best_round_survives_a_resume(tmp_path):
    expected = best_in_round_one(tmp_path / "unbroken")
    expected.train()
    assert expected.plan.round == 0
    first, _, last = outcome(expected)["history"]
    # Calibration moves it a little.
    assert expected.validation_metrics["f1"] == pytest.approx(first, abs=(last - first) / 3)
    killed(best_in_round_one(tmp_path / "broken", save_total_limit=1), expected.state.global_step - 1)
    resumed = best_in_round_one(tmp_path / "broken")
    resumed.train(True)
    assert outcome(resumed) == outcome(expected)


@pytest.mark.parametrize("survived", [0, 1])
@pytest.mark.parametrize(
    ("owner", "name"),
    [(Trainer, "_save_rng_state"), (TrainerState, "save_to_json"), (checkpoints.Checkpoints, "on_save")],
)
def test_a_run_killed_while_it_writes_a_checkpoint_resumes_exactly(
    tmp_path, monkeypatch, unbroken, owner, name, survived
):
    original, calls = getattr(owner, name), []

    def dying(*arguments, **options):
        if len(calls) == survived:
            raise Killed
        calls.append(original(*arguments, **options))

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(owner, name, dying)
        trained(tmp_path, "pcnn", "rl", save_total_limit=1)
    assert len(checkpoint_steps(tmp_path)) == survived + 1
    assert outcome(trained(tmp_path, "pcnn", "rl", resume_from_checkpoint="true")) == outcome(unbroken)


def test_fine_tuning_into_the_source_folder_must_be_asked_for_and_resumes(tmp_path, unbroken):
    unbroken.save_model(source := tmp_path / "model")
    before, options = contents(source), {"model": source, "records": NOISY[:60], "per_device_train_batch_size": 8}
    expected = trained(tmp_path / "elsewhere", **options)
    with pytest.raises(InputError, match="holds a model"):
        trained(source, **options)
    killed(trainer_for(source, overwrite_output_dir=True, **options), expected.state.global_step - 1)
    assert before.items() < contents(source).items()
    resumed = trained(source, resume=True, **options)
    assert outcome(resumed) == outcome(expected)
    resumed.save_model()
    assert AutoModel.from_pretrained(source).classifier.weight.equal(expected.model.classifier.weight)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"records": NOISY[::-1]}, "training data"),
        ({"records": [NOISY[0] | {"relations": []}, *NOISY[1:]]}, "training data"),
        ({"validation": NOISY[:40]}, "validation data"),
        ({"denoiser": "dcre"}, "denoiser"),
        ({"settings": {"filters": 8}}, "model settings"),
        ({"gradient_accumulation_steps": 2}, "batch size"),
        ({"seed": 1}, "seed"),
    ],
)
def test_resuming_another_run_is_refused(unbroken, change, message):
    with pytest.raises(InputError, match=f"cannot resume .*{message}"):
        trained(unbroken.args.output_dir, resume=True, **{"denoiser": "rl"} | change)


def test_checkpoints_are_replaced_only_when_asked_and_never_mixed(tmp_path):
    trained(tmp_path, per_device_train_batch_size=8)
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="holds the checkpoints of an earlier run"):
        trained(tmp_path)
    assert contents(tmp_path) == before
    trainer = trained(tmp_path, overwrite_output_dir=True)
    assert checkpoint_steps(tmp_path) == [trainer.state.global_step * 2 // 3, trainer.state.global_step]
    trainer.save_model()
    others = {file.name for file in tmp_path.iterdir() if file.suffix not in (".py", ".json")}
    assert others == {"README.md", "model.safetensors", "notes.txt"}
    with pytest.raises(InputError, match="no checkpoint to resume from"):
        trained(tmp_path, resume=True)


def test_the_checkpoints_of_another_trainer_are_left_alone(tmp_path):
    (tmp_path / "checkpoint-5").mkdir()
    (tmp_path / "checkpoint-5/trainer_state.json").write_text("{}")
    for resume in (True, tmp_path / "checkpoint-5", tmp_path / "missing"):
        with pytest.raises(InputError, match=r"earlier run|not a whole checkpoint"):
            trained(tmp_path, resume=resume)
    assert len(contents(tmp_path)) == 1


def test_the_command_refuses_a_taken_folder_before_it_reads_the_data(tmp_path):
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(InputError, match="--overwrite_output_dir"):
        train_command.run("pcnn", str(tmp_path), train_file=str(tmp_path / "missing.jsonl"))


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's mapped files from /proc")
def test_a_resumed_run_keeps_no_file_of_its_checkpoint_mapped(tmp_path):
    """Windows could not delete one."""
    killed(best_in_round_one(tmp_path, per_device_train_batch_size=64), 4)
    resumed, mapped = best_in_round_one(tmp_path, per_device_train_batch_size=64), []

    class Watch(TrainerCallback):
        def on_step_end(self, *_, **__):
            mapped.append(str(tmp_path) in Path("/proc/self/maps").read_text())

    resumed.add_callback(Watch())
    resumed.train(True)
    assert mapped and not any(mapped)
