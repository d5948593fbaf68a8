"""Runs the examples of README.md and docs/, a page at a time and in order, on invented files."""

import json
import re
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from readers import TEMPLATES
from support import CLEAN, UNSEEN, one_pair_each
from transformers import AutoModel

from modeling_relnoise import audit
from modeling_relnoise.data.alignment.documents import read_documents
from modeling_relnoise.data.invented import TYPES, write_world
from modeling_relnoise.data.writing import write_jsonl
from modeling_relnoise.denoising.base import DENOISERS
from modeling_relnoise.training.recipes import Recipe
from relnoise_cli import main

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^ *```(python|sh|bash)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
# A Python block or a command is left out if it has one of these. So is any command but `relnoise`, such as a launcher.
LEFT_OUT = {
    "needs the network": r"push_to_hub|entailment_model|ner_model|backbone|nyt10",
    "is only a pattern": r" \.\.\.(?: |$)",
}


def examples(page):
    """Python blocks as source, and commands as their arguments."""
    for language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        for piece in [block] if language == "python" else block.replace("\\\n", " ").splitlines():
            if re.search("|".join(LEFT_OUT.values()), re.sub(r"#.*", "", piece)):
                continue
            if language == "python":
                yield piece
            elif piece.lstrip().startswith("relnoise "):
                yield shlex.split(piece, comments=True)[1:]


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if any(examples(page))]


@pytest.fixture(autouse=True)
def users_files(tmp_path, monkeypatch, offline, reader):
    monkeypatch.chdir(tmp_path)
    write_world(".", sentences=200).documents.rename("articles")
    write_jsonl(one_pair_each(CLEAN[:100]), "train.jsonl")
    write_jsonl(one_pair_each(UNSEEN[:20]), "test.jsonl")
    shutil.copy("facts.csv", "true.csv")
    Path("names.csv").write_text("name,type\n" + "".join(f"{name},{kind}\n" for name, kind in TYPES.items()))


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    """Two rounds: a warm-up, and one that a denoiser plans."""
    monkeypatch.setattr(Recipe, "rounds", lambda *_: 2)


@pytest.fixture(autouse=True)
def own_denoisers_forgotten():
    shipped = set(DENOISERS)
    yield
    for name in set(DENOISERS) - shipped:
        del DENOISERS[name]


def run_command(words, nli):
    flags = dict(pairwise(words))
    if words[0] == "templates" or ("--templates" in flags and words[0] != "label"):
        words = [*words, "--entailment_model", nli]
    if "--templates" in flags:
        Path(flags["--templates"]).write_text(json.dumps(TEMPLATES))
    if words[0] == "compare":
        words = [*words, "--seeds", "1"]
    if "--reviews" in flags:
        review(Path(flags["--reviews"]), "corpus/train.parquet" if "--dataset" in flags else "train.jsonl")
    main(words)
    for flag in ("--output_dir", "--output_file", "--audit_file"):
        assert flag not in flags or Path(flags[flag]).exists()


def review(sheet, data):
    """What the reader does between two commands."""
    sheet.write_text(f"id,verdict\n{next(audit(data))['id']},correct\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, saved, tiny_nli):
    # What the prose around an example takes as given.
    document = next(read_documents("articles"))
    names = {"__name__": "__main__", "source": document.source, **next(iter(document.sentences))._asdict()}
    for example in examples(page):
        if isinstance(example, list):
            run_command(example, tiny_nli)
            continue
        if 'Arguments("my-model"' in example:
            # The same in Python: an alternative to the commands above it, not a next step.
            shutil.rmtree("my-model", ignore_errors=True)
        elif 'model="my-model"' in example:
            if not Path("my-model").exists():
                shutil.copytree(saved("pcnn"), "my-model")
            names["model"] = AutoModel.from_pretrained("my-model")
        exec(compile(example, page.name, "exec"), names)
