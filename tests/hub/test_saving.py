import ast
import json
import sys
from pathlib import Path

import pytest
from support import UNSEEN, small_model
from transformers import AutoModel, AutoProcessor, pipeline

from modeling_relnoise import InputError, models
from modeling_relnoise.hub.export import code_files
from modeling_relnoise.hub.registry import MODELS


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_model_ships_only_its_own_architecture():
    shipped = {name: set(code_files(model_class)) for name, model_class in MODELS.items()}
    assert {"__init__.py"}.union(*shipped.values()) == {file.name for file in Path(models.__file__).parent.glob("*.py")}
    for name, files in shipped.items():
        assert {file for file in files if file.startswith("modeling_")} == {f"modeling_{name}.py"}
    assert not shipped["pcnn"] & {"recurrent.py", "crf.py", "graph.py", "joint_processing.py"}


def test_the_shipped_code_runs_on_python_3_10_and_needs_only_what_transformers_needs():
    sources = [file.read_text(encoding="utf-8") for file in Path(models.__file__).parent.glob("*.py")]
    nodes = [node for code in sources for node in ast.walk(ast.parse(code, feature_version=(3, 10)))]
    imported = {alias.name for node in nodes if isinstance(node, ast.ImportFrom) for alias in node.names}
    assert not imported & {"NotRequired", "Required", "Self", "Unpack", "StrEnum"}
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    needed = {name.partition(".")[0] for name in names} - sys.stdlib_module_names
    assert needed <= {"numpy", "safetensors", "tokenizers", "torch", "transformers"}


def test_a_new_model_is_saved_with_its_processor_and_version(tmp_path):
    model, _ = small_model("pcnn", UNSEEN, context_tokens=3)
    model.save_pretrained(tmp_path)
    assert json.loads((tmp_path / "config.json").read_text())["format_version"] == 2
    assert AutoProcessor.from_pretrained(tmp_path).context_tokens == 3
    loaded = pipeline("relation-extraction", model=tmp_path)
    assert loaded(UNSEEN, threshold=0) == pipeline("relation-extraction", model=model)(UNSEEN, threshold=0)


@pytest.mark.parametrize("load", [AutoModel.from_pretrained, lambda path: pipeline("relation-extraction", model=path)])
def test_loading_and_saving_changes_nothing(saved, tmp_path, load):
    load(saved("pcnn", "dcre")).save_pretrained(tmp_path)
    before, after = contents(saved("pcnn", "dcre")), contents(tmp_path)
    assert before.keys() == after.keys()
    # transformers notes in these two how they were loaded.
    assert {name for name in before if before[name] != after[name]} <= {"config.json", "tokenizer_config.json"}
    assert json.loads(after["config.json"]).items() <= json.loads(before["config.json"]).items()


def test_saving_the_config_or_the_processor_alone_keeps_the_way_to_the_code(saved, tmp_path):
    model = AutoModel.from_pretrained(saved("pcnn"))
    model.config.save_pretrained(tmp_path)
    model.processor.save_pretrained(tmp_path)
    assert {"auto_map", "custom_pipelines"} <= set(json.loads((tmp_path / "config.json").read_text()))
    assert "auto_map" in json.loads((tmp_path / "processor_config.json").read_text())


@pytest.mark.parametrize("name", ["pipeline.py", "config.json"])
def test_saving_never_replaces_a_file_of_the_users(saved, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match=f"would replace .*{name}"):
        AutoModel.from_pretrained(saved("pcnn")).save_pretrained(tmp_path)
    assert contents(tmp_path) == {name: b"{}"}
