import json
import re

import pytest
from support import UNSEEN

from modeling_relnoise.data.invented import invented_records
from modeling_relnoise.data.writing import write_jsonl
from modeling_relnoise.training.comparison import markdown_table
from relnoise_cli import main


def test_the_table_gives_means_and_ranges():
    runs = [{"system": "a", "f1": 0.5}, {"system": "b", "f1": 0.25, "auc": 1}, {"system": "a", "f1": 0.6, "auc": None}]
    assert markdown_table(runs, {"f1": "F1", "auc": "AUC"}).splitlines()[2:] == [
        "| a | 2 | 55.0 (50.0–60.0) |  |",
        "| b | 1 | 25.0 | 100.0 |",
    ]


def test_compare_adds_both_controls_and_skips_what_cannot_pair(tmp_path, capsys):
    write_jsonl(invented_records(500)[0], train := tmp_path / "train.jsonl")
    write_jsonl(UNSEEN, test := tmp_path / "test.jsonl")
    flags = "--models pcnn --denoisers arnor rl --seeds 1 2 --num_train_epochs 2 --disable_tqdm true"
    main(
        ["compare", "--train_file", str(train), "--test_file", str(test), "--output_dir", str(tmp_path), *flags.split()]
    )
    runs = {
        (run["system"], run["seed"]): run for run in map(json.loads, (tmp_path / "runs.jsonl").read_text().splitlines())
    }
    control = "pcnn + random, as many as rl"
    assert set(runs) == {(system, seed) for system in ("pcnn + none", "pcnn + rl", control) for seed in (1, 2)}
    assert runs[control, 1]["rejected"] == pytest.approx(runs["pcnn + rl", 1]["rejected"])
    assert runs[control, 1]["rejected"] > 0
    assert capsys.readouterr().out == (tmp_path / "table.md").read_text()
    assert (tmp_path / "pr_curves.png").read_bytes().startswith(b"\x89PNG")


def test_the_demo_corrects_far_more_than_it_spoils_and_finds_new_facts(capsys):
    main(["demo"])
    printed = capsys.readouterr().out
    corrected, spoiled = map(int, re.search(r"corrected (\d+) and spoiled (\d+)", printed).groups())
    found, right = map(
        int, re.search(r"found (\d+) new facts, of which the documents do state (\d+)", printed).groups()
    )
    assert corrected > max(50, 3 * spoiled)
    assert right > found / 2


def test_compare_refuses_settings_that_it_would_ignore(tmp_path):
    with pytest.raises(SystemExit, match="its default settings"):
        main(
            [
                "compare",
                *(f"--{name}={tmp_path}" for name in ("train_file", "test_file", "output_dir")),
                "--denoiser_settings={}",
            ]
        )
