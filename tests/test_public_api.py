"""The public names are documented, their examples run, and the private hooks that we lean on are as we expect."""

import dataclasses
import doctest
import inspect
import shutil
from importlib import import_module
from pkgutil import walk_packages

import numpy as np
import pytest
from datasets import Dataset
from support import CLEAN, one_pair_each
from transformers import AutoModel, PreTrainedConfig, Trainer, pipeline

import modeling_relnoise
from modeling_relnoise.data.alignment import label_documents
from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.data.writing import write_jsonl
from modeling_relnoise.evaluation.metrics import bag_curve, bag_metrics, best_threshold
from modeling_relnoise.evaluation.modules import metric_path
from modeling_relnoise.evaluation.plots import plot_pr_curves
from modeling_relnoise.extraction import extract_facts
from modeling_relnoise.hub.registry import MODELS

PUBLIC = {name: getattr(modeling_relnoise, name) for name in modeling_relnoise.__all__} | {
    each.__name__: each
    for each in (label_documents, extract_facts, bag_curve, bag_metrics, best_threshold, metric_path, plot_pr_curves)
}
MODULES = [import_module(each.name) for each in walk_packages(modeling_relnoise.__path__, "modeling_relnoise.")]
EXAMPLES = [each for module in MODULES for each in doctest.DocTestFinder().find(module) if each.examples]
# Overrides that no public hook can replace. docs/architecture.md says why.
PRIVATE_HOOKS = {"_clip_grad_norm": ["self", "model"], "_get_grad_norm": ["self", "model", "grad_norm"]}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_describes_its_arguments_and_result_and_has_an_example(name):
    documented = PUBLIC[name].__doc__
    assert ">>>" in documented
    assert "Args:" in documented or name == "InputError"
    if inspect.isfunction(PUBLIC[name]):
        signature = inspect.signature(PUBLIC[name])
        assert [each for each in signature.parameters if each not in documented.partition("Args:")[2]] == []
        assert "Returns:" in documented or signature.return_annotation is None


@pytest.mark.parametrize("name", MODELS)
def test_every_config_field_is_described(name):
    config_class = MODELS[name].config_class
    own = {each.name for each in dataclasses.fields(config_class)} - {
        each.name for each in dataclasses.fields(PreTrainedConfig)
    }
    documented = "".join(each.__doc__ for each in config_class.__mro__ if "relnoise" in each.__module__)
    assert sorted(field for field in own if f" {field}: " not in documented) == []


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name.removeprefix("modeling_relnoise."))
def test_the_examples_run(example, saved, tiny_nli, tmp_path, monkeypatch, offline):
    """They take a trained `model` in "my-model", its `processor`, "train.jsonl", its `corpus` and "my-nli-model"."""
    monkeypatch.chdir(tmp_path)
    model, rows = AutoModel.from_pretrained(shutil.copytree(saved("pcnn"), "my-model")), one_pair_each(CLEAN[:40])
    shutil.copytree(tiny_nli, "my-nli-model")
    write_jsonl(rows, "train.jsonl")
    corpus = Corpus.read(modeling_relnoise.as_records(rows), model.processor)
    example.globs = PUBLIC | {"model": model, "processor": model.processor, "corpus": corpus}
    example.globs |= {"pipeline": pipeline, "Dataset": Dataset, "np": np}
    assert doctest.DocTestRunner().run(example).failed == 0


def test_the_trainer_overrides_only_the_named_private_methods_and_upstream_still_calls_them():
    ours = [each for each in modeling_relnoise.RelNoiseTrainer.__mro__ if "relnoise" in each.__module__]
    private = {name for each in ours for name in vars(each) if name.startswith("_") and not name.startswith("__")}
    assert {name for name in private if hasattr(Trainer, name)} == set(PRIVATE_HOOKS)
    for name, parameters in PRIVATE_HOOKS.items():
        assert list(inspect.signature(getattr(Trainer, name)).parameters) == parameters
        assert f"self.{name}(model" in inspect.getsource(Trainer)
