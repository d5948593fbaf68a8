import ast
from pathlib import Path

import pytest

import modeling_relnoise

PACKAGE = Path(modeling_relnoise.__file__).parent
# A folder may import from itself and from the layers below it.
LAYERS = [
    ["models"],
    ["data"],
    ["hub", "evaluation"],
    ["supervision"],
    ["denoising"],
    ["training", "extraction"],
    ["auditing"],
    ["commands"],
]
HEIGHTS = {folder: height for height, layer in enumerate(LAYERS) for folder in layer}


def imports(file):
    """Every dotted name that the file imports, at any depth. A relative one keeps its dots."""
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{'.' * node.level}{node.module or ''}.{alias.name}" for alias in node.names)


def test_every_folder_has_a_layer():
    assert {file.parent.name for file in PACKAGE.glob("*/*.py")} == set(HEIGHTS)


@pytest.mark.parametrize("folder", HEIGHTS.keys())
def test_imports_run_one_way(folder):
    allowed = {folder, "processes"} | {other for other, height in HEIGHTS.items() if height < HEIGHTS[folder]}
    upward = [
        f"{file.name} imports {name}"
        for file in (PACKAGE / folder).rglob("*.py")
        for name in imports(file)
        if (name.startswith("modeling_relnoise") and not allowed & set(name.split(".")[1:2]))
        or (name.startswith(".") and folder != "models")
    ]
    assert upward == []


def test_models_can_be_copied_into_a_checkpoint():
    """Remote code is one flat folder, in which transformers follows only `from .sibling import name`."""
    files = list((PACKAGE / "models").rglob("*.py"))
    assert {file.parent.name for file in files} == {"models"}
    siblings = {file.stem for file in files} - {"__init__"}
    foreign = [
        f"{file.name} imports {name}"
        for file in files
        for name in imports(file)
        if name.startswith("modeling_relnoise") or (name.startswith(".") and name.split(".")[1] not in siblings)
    ]
    assert foreign == []
