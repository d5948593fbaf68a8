"""Makes a model and its processor for a set of records: new, or continued from a saved one."""

import inspect
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from datasets import Dataset
from transformers import PreTrainedConfig, set_seed

from modeling_relnoise.data.columns import columns_of, is_multi_label
from modeling_relnoise.data.reading import as_records
from modeling_relnoise.data.settings import check_settings
from modeling_relnoise.data.vectors import read_word_vectors
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.corpus import Coded
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.models.processing import RelNoiseProcessor
from modeling_relnoise.models.registry import MODELS
from modeling_relnoise.models.schema import NO_RELATION, InputError
from modeling_relnoise.training.vocabulary import Vocabulary, of_backbone, of_saved_model, of_vectors

# Words without vectors tell the name scorer little but which pairs it has seen; it would vote against every new fact.
PAIRS_FROM_SCRATCH: dict[str, Any] = {"name_weight": 0.1}
_FROM_THE_DATA = {"format_version", "vocab_size", "backbone", "special_tokens", "entity_types", "denoising_head"}
_MAY_BE_ZERO = {"trainable_words", "context_tokens", "graph_layers"}
_WORD_TABLES = ("embedder.vectors", "embedder.adjustments")


def build_model(
    model: str | Path,
    dataset: Dataset | str | Path,
    word_vectors: str | Path | None = None,
    backbone: str | None = None,
    seed: int = 42,
    **settings: Any,
) -> tuple[RelNoisePreTrainedModel, RelNoiseProcessor]:
    """A model whose labels, entity types and words come from `dataset`, and its processor.

    Args:
        model: "pcnn", "bilstm" or "joint"; or a saved model to fine-tune, which keeps all that it has learned and
            gains the labels, types and words that are new.
        word_vectors: a GloVe or word2vec text file.
        backbone: a Hub encoder, in place of word vectors.
        settings: fields of the model's config or arguments of its processor.
    """
    saved = None if model in MODELS else Predictor.from_pretrained(model)
    if sum(source is not None for source in (saved, word_vectors, backbone)) > 1:
        raise InputError("give only one of a saved model, word vectors and a backbone: each brings its own words")
    model_class, processor_class = (type(saved.model), type(saved.processor)) if saved else MODELS[str(model)]
    config, windows = _split_settings(settings, model_class, processor_class)
    if saved:
        _check_shapes(saved.model, config)

    relations, types = (saved.config.relations, saved.entity_types) if saved else ([NO_RELATION], [])
    columns = columns_of(as_records(dataset)).spelled_as(relations, types)
    relations, types = _extended(relations, columns.labels), _extended(types, columns.types)
    if not set(columns.labels.values) - {None, NO_RELATION}:
        raise InputError("the training data has no row labelled with a relation")
    multi_label = model_class.finds_entities or is_multi_label(columns) or bool(saved and saved.config.multi_label)
    from_data = {
        "id2label": dict(enumerate(relations)),
        "label2id": {name: index for index, name in enumerate(relations)},
        "entity_types": types,
        "problem_type": "multi_label_classification" if multi_label else "single_label_classification",
    }

    set_seed(seed)
    if saved:
        words, defaults = of_saved_model(saved, columns.texts.values), saved.config.to_dict()
    elif backbone:
        words, defaults = of_backbone(backbone), {}
    else:
        words = _new_vocabulary(word_vectors, columns.texts.values, config.get("word_size"))
        defaults = PAIRS_FROM_SCRATCH if words.from_scratch and not model_class.finds_entities else {}
    built = model_class(model_class.config_class(**defaults | from_data | words.settings | config))
    if saved:
        _inherit(built, saved.model)
        windows = {name: getattr(saved.processor, name) for name in _window_settings(processor_class)} | windows
    built.embedder.load_state_dict(words.weights, strict=False)
    built.processor = processor = processor_class(words.tokenizer, relations, types, **windows)
    return built, processor


def _window_settings(processor_class: type[RelNoiseProcessor]) -> dict[str, Any]:
    parameters = inspect.signature(processor_class).parameters.values()
    return {each.name: each.annotation for each in parameters if each.default is not each.empty}


def _split_settings(
    settings: dict[str, Any], model_class: type[RelNoisePreTrainedModel], processor_class: type[RelNoiseProcessor]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The config's settings and the processor's. A config would accept a misspelled one in silence."""
    foreign = {each.name for each in fields(PreTrainedConfig)} | _FROM_THE_DATA
    config: dict[str, Any] = {
        each.name: each.type for each in fields(model_class.config_class) if each.name not in foreign
    }
    config["problem_type"] = Literal["single_label_classification", "multi_label_classification"]
    windows = _window_settings(processor_class)
    types = config | windows
    check_settings("the model", settings, types)
    may_be_zero = _MAY_BE_ZERO if model_class.finds_entities else {*_MAY_BE_ZERO, "type_size"}
    for name, value in settings.items():
        if name.endswith(("dropout", "threshold", "name_weight")) and not 0 <= value <= 1:
            raise InputError(f"{name} must be from 0 to 1, not {value}")
        if types[name] is int and value < (least := int(name not in may_be_zero)):
            raise InputError(f"{name} must be at least {least}, not {value}")
    return {k: v for k, v in settings.items() if k in config}, {k: v for k, v in settings.items() if k in windows}


def _extended(known: list[str], column: Coded) -> list[str]:
    return known + sorted(set(column.values) - {None, *known})


def _new_vocabulary(word_vectors: str | Path | None, texts: Sequence[str], size: int | None) -> Vocabulary:
    words, vectors = read_word_vectors(word_vectors) if word_vectors else ([], np.empty((0, size or 50), np.float32))
    if size not in (None, vectors.shape[1]):
        raise InputError(f"word_size is {size}, but the word vectors are {vectors.shape[1]} wide")
    return of_vectors(words, vectors, texts)


def _check_shapes(saved: RelNoisePreTrainedModel, settings: dict[str, Any]) -> None:
    """Refuses settings under which a saved tensor would have no place, or another meaning."""
    with torch.device("meta"):
        tensors = type(saved)(saved.config_class(**saved.config.to_dict() | settings)).state_dict()
    for name, old in saved.state_dict().items():
        if name not in _WORD_TABLES and (name not in tensors or tensors[name].shape != old.shape):
            raise InputError(f"these settings change the shape of the saved model's {name}")


def _inherit(model: RelNoisePreTrainedModel, saved: RelNoisePreTrainedModel) -> None:
    """New labels and types come after the old ones, so each saved tensor is the leading corner of its successor."""
    tensors = model.state_dict()
    for name, old in saved.state_dict().items():
        if name in _WORD_TABLES:
            continue
        if name.endswith("types.weight"):
            # The saved model read a new type as the unknown one, so that is where it starts.
            tensors[name][:] = old[0]
        tensors[name][tuple(map(slice, old.shape))] = old
