"""Real launches of two CPU processes, on loopback."""

import json

import pytest
import worker
from launching import HERE, TORCHRUN, free_port, launch
from runs import NOISY, outcome
from support import SMALL

from modeling_relnoise.data.writing import write_jsonl
from modeling_relnoise.hub.loading import load_model


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """From two torchrun nodes of one process each."""
    folder, nodes = tmp_path_factory.mktemp("nodes"), [*TORCHRUN, f"--master_port={free_port()}", "--nnodes=2"]
    launch(*([*nodes, f"--node_rank={rank}", HERE / "worker.py", folder] for rank in range(2)))
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(2)]


@pytest.mark.parametrize("denoiser", worker.PAIRINGS)
def test_two_processes_train_one_model_as_well_as_one_does(reports, denoiser, tmp_path):
    first, second = reports
    assert first["world size"] == second["world size"] == 2
    assert first[denoiser] == second[denoiser]
    assert set(first[f"{denoiser} share"]).isdisjoint(second[f"{denoiser} share"])
    alone = worker.learn(tmp_path, denoiser, processes=1)
    assert len(alone.batches) % 2 == 0
    assert first[denoiser]["history"] == pytest.approx(outcome(alone)["history"], abs=0.02)
    assert alone.validation_metrics["f1"] > 0.5


def test_two_processes_resume_exactly_with_bf16_and_accumulation(reports):
    first, second = reports
    assert first["resumed"] == first["unbroken"] == second["resumed"] == second["unbroken"]


def test_processes_with_different_data_are_refused(reports):
    assert all("differ in their data" in report["refusal"] for report in reports)


def test_accelerate_launch_runs_the_command_on_two_processes(tmp_path):
    write_jsonl(NOISY, data := tmp_path / "train.jsonl")
    launcher = ["accelerate.commands.launch", "--multi_gpu", "--num_processes=2", f"--main_process_port={free_port()}"]
    flags = ["--model=pcnn", "--denoiser=dcre", "--num_train_epochs=2", "--per_device_train_batch_size=16"]
    flags += [f"--train_file={data}", f"--output_dir={tmp_path}/model", f"--model_settings={json.dumps(SMALL['pcnn'])}"]
    stdout, stderr = launch([*launcher, "--main_process_ip=127.0.0.1", "-m", "relnoise_cli", "train", *flags])
    config = load_model(tmp_path / "model").predictor().config
    assert json.loads(stdout)["threshold"] == config.threshold
    assert config.card["recipe"]["total batch size"] == 2 * 16
    assert stderr.count("Round 2 of 2") == 1
    assert "Warning" not in stderr
    assert not list(tmp_path.glob("model/checkpoint-*"))
