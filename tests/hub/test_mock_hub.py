"""One process pushes to a mock Hub, and another, without relnoise, uses what arrived."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path
from threading import Thread

import pytest
from huggingface_hub import ModelCard
from mock_hub import MockHub
from support import CLEAN, UNSEEN, small_model
from transformers import pipeline

from modeling_relnoise import PCNNForEntityPairClassification
from modeling_relnoise.hub.export import code_files
from modeling_relnoise.hub.registry import MODELS

HERE = Path(__file__).parent
MODEL_FILES = {"config.json", "model.safetensors", "processor_config.json", "tokenizer.json", "tokenizer_config.json"}
OWN_CARD = b"---\nlicense: mit\n---\nMy own words.\n"
INPUTS = [
    *UNSEEN[:5],
    {"text": "Ada was born in Leeds.", "head": "ada", "tail": [16, 21]},
    {"sentences": ["Ada was born in Leeds.", "Ada left Leeds."], "head": "Ada", "tail": "Leeds"},
]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return tmp_path_factory.mktemp("hub")


@pytest.fixture(scope="module")
def folders(saved, tiny_bert, work):
    small_model("pcnn", backbone=str(tiny_bert))[0].save_pretrained(work / "backbone")
    return {"me/pcnn": saved("pcnn", "dcre"), "me/bilstm": saved("bilstm"), "me/joint": saved("joint")} | {
        "me/backbone": work / "backbone"
    }


def repository_files(model):
    return MODEL_FILES | {"README.md", *code_files(MODELS[model])}


def run(script, hub, work, *arguments):
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("HF_")}
    environment |= {
        "HF_ENDPOINT": hub.url,
        "HF_HOME": str(work / f"{script}.cache"),
        "HF_TOKEN": "mock",
        "HF_HUB_DISABLE_XET": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_UPDATE_DOWNLOAD_COUNTS": "0",
        "no_proxy": "127.0.0.1",
        "OMP_NUM_THREADS": "1",
        "PYTHONPATH": os.pathsep.join([str(HERE.parent), os.environ.get("PYTHONPATH", str(HERE))]),
    }
    command = [sys.executable, HERE / script, *arguments]
    done = subprocess.run(command, cwd=work, env=environment, input="", capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def hub(folders, work):
    with MockHub() as hub:
        Thread(target=hub.serve_forever, daemon=True).start()
        hub.repos["me/written"] = {"README.md": OWN_CARD}
        hub.repos["me/licensed"] = {"README.md": b"---\nlicense: mit\n---\n"}
        hub.repos["them/locked"] = {}
        hub.repos["datasets/me/rows"] = {
            f"data/{split}.jsonl": "\n".join(map(json.dumps, rows)).encode()
            for split, rows in {"train": CLEAN[:100], "validation": UNSEEN[:30]}.items()
        }
        hub.published = run("publisher.py", hub, work, *folders.values())
        yield hub
        hub.shutdown()


@pytest.fixture(scope="module")
def stranger(hub, folders, work):
    (work / "inputs.json").write_text(json.dumps(INPUTS))
    done = run("stranger.py", hub, work, *folders, "me/trained", "resaved")
    return json.loads((work / "answers.json").read_text()), done


def test_every_route_uploads_a_complete_repository_and_nothing_else(hub):
    routes = {"me/pcnn": "pcnn", "me/bilstm": "bilstm", "me/joint": "joint", "me/backbone": "pcnn"}
    routes |= {"me/trained": "bilstm", "team/command": "pcnn"}
    expected = {repo: repository_files(model) for repo, model in routes.items()}
    assert {repo: set(hub.repos[repo]) for repo in routes} == expected
    assert {name for name, _ in hub.uploads} == {"MODEL_CARD.md"}.union(*expected.values())
    assert hub.private == {"me/joint"}


def test_no_sentence_pattern_or_path_is_uploaded(hub, work):
    assert list(work.glob("trained/checkpoint-*/plan.safetensors"))
    secrets = [str(work.parent), str(HERE.parents[1]), *(record["text"] for record in CLEAN[:100])]
    assert [(name, each) for name, content in set(hub.uploads) for each in secrets if each.encode() in content] == []


def test_a_card_that_someone_wrote_is_kept(hub, work):
    assert hub.repos["me/written"]["README.md"] == OWN_CARD
    assert b'"me/written"' in hub.repos["me/written"]["MODEL_CARD.md"]
    assert (work / "trained/README.md").read_text() == CLEAN[0]["text"]


def test_a_readme_that_holds_only_a_licence_becomes_the_card_and_keeps_it(hub):
    card = ModelCard(hub.repos["me/licensed"]["README.md"].decode())
    assert card.data.license == "mit" and "## Usage" in card.text
    assert "MODEL_CARD.md" not in hub.repos["me/licensed"]


def test_a_pull_request_needs_no_right_to_make_a_branch(hub):
    assert hub.pull_requests == [("them/locked", "next")]


def test_a_data_set_is_read_by_its_hub_id(hub):
    assert b"| Validation sentences | 30 |" in hub.repos["team/command"]["README.md"]


def test_a_second_push_renews_the_generated_card(hub):
    card = ModelCard(hub.repos["me/trained"]["README.md"].decode())
    assert (card.data.license, card.data.language) == ("mit", "en")


def test_training_prints_only_its_result_to_stdout(hub):
    assert 0 <= json.loads(hub.published.stdout)["f1"] <= 1
    assert "Round 2 of 2" in hub.published.stderr
    assert [word for word in ("Warning", "[transformers]", "shards", "it/s") if word in hub.published.stderr] == []


def test_the_predictions_are_the_same_without_relnoise(stranger, folders, work):
    answers, _ = stranger
    for name, folder in (folders | {"me/trained": work / "trained", "resaved": folders["me/pcnn"]}).items():
        assert answers[name] == pipeline("relation-extraction", model=folder, device="cpu")(INPUTS), name
    assert answers["labels"] == PCNNForEntityPairClassification.from_pretrained(folders["me/pcnn"]).config.relations


def test_shipped_code_saves_a_complete_repository_again(stranger, folders, work):
    assert {file.name for file in (work / "resaved").iterdir()} == repository_files("pcnn") - {"README.md"}


def test_the_snippets_on_the_cards_run(stranger):
    _, done = stranger
    pair, text = map(ast.literal_eval, done.stdout.splitlines())
    assert set(pair) == {"relations", "scores"}
    assert set(text) == {"entities", "triples"}
    assert "model of type" not in done.stderr
