"""Commands under a launcher, as two nodes on loopback that have no output folder in common."""

import json

import pytest
import sharer
from launching import HERE, TORCHRUN, free_port, launch
from runs import NOISY

from modeling_relnoise.data.invented import write_world
from modeling_relnoise.data.writing import write_jsonl


@pytest.fixture(scope="module")
def runs(tmp_path_factory, saved, tiny_nli):
    folder = tmp_path_factory.mktemp("sharing")
    write_world(folder / "world", 400)
    write_jsonl(NOISY, folder / "rows.jsonl")
    inputs = {"world": folder / "world", "model": saved("pcnn"), "rows": folder / "rows.jsonl", "nli": tiny_nli}
    nodes = [*TORCHRUN, f"--master_port={free_port()}", "--nnodes=2"]
    script = [HERE / "sharer.py", json.dumps(inputs, default=str)]
    for name in "01":
        (folder / name).mkdir()
    printed, _ = launch(
        *([*nodes, f"--node_rank={rank}", *script, folder / rank] for rank in "01"), HF_HOME=str(folder)
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("huggingface_hub.constants.HF_HOME", str(folder / "alone"))
        alone = sharer.run_all(inputs, folder / "alone", patch.setattr)
    return folder, printed, alone, [json.loads((folder / rank / "counts.json").read_text()) for rank in "01"]


@pytest.mark.parametrize("name", ["predictions.jsonl", "facts.jsonl", "corpus/train.parquet", "corpus/test.parquet"])
def test_the_output_is_that_of_one_process(runs, name):
    folder = runs[0]
    assert (folder / "0/out" / name).read_bytes() == (folder / "alone" / name).read_bytes() != b""


def test_the_audit_is_that_of_one_process_but_for_rounding(runs):
    shared, alone = ((runs[0] / name / "audit.jsonl").read_text().splitlines() for name in ("0/out", "alone"))
    close = [json.loads(line, parse_float=lambda text: pytest.approx(float(text), abs=1e-3)) for line in alone]
    assert list(map(json.loads, shared)) == close


def test_only_the_first_process_writes(runs):
    folder, printed = runs[:2]
    assert not (folder / "1/out").exists()
    assert printed.count("Facts matched") == printed.count("baseline_f1") == 1
    assert not list((folder / "0/out").glob(".*"))


@pytest.mark.parametrize(
    ("command", "work"), [("predict", "predict_columns"), ("extract", "link"), ("label", "link"), ("audit", "log_odds")]
)
def test_each_process_does_a_share_and_nothing_is_done_twice(runs, command, work):
    *_, alone, (first, second) = runs
    assert first[command][work] + second[command][work] == alone[command][work]
    assert 0 < second[command][work] <= first[command][work]


def test_both_processes_ask_the_entailment_model(runs):
    assert all(counts["audit"]["entail"] for counts in runs[3])
