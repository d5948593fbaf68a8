"""Makes a model and its processor for a set of records: new, or continued from a saved one."""

import inspect
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from datasets import Dataset
from transformers import AutoModel, AutoTokenizer, PreTrainedConfig, PreTrainedTokenizerFast, set_seed

from modeling_relnoise.data.columns import columns_of, is_multi_label
from modeling_relnoise.data.reading import as_records
from modeling_relnoise.data.settings import check_settings
from modeling_relnoise.data.vectors import read_word_vectors
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.corpus import Coded
from modeling_relnoise.models.prediction import Predictor, loading
from modeling_relnoise.models.processing import RelNoiseProcessor
from modeling_relnoise.models.registry import MODELS
from modeling_relnoise.models.schema import NO_RELATION, InputError
from modeling_relnoise.models.sharing import without_weight_bars
from modeling_relnoise.models.tokens import UNKNOWN, common_words, word_tokenizer

# Without vectors, this many of the commonest words are learned from scratch.
LEARNED_WORDS = 20_000
LEARNING_FROM_SCRATCH = {"word_rate": 10.0, "word_dropout": 0.15}
# Such words tell the name scorer little but which pairs it has seen, and it would vote against every new fact.
SCRATCH_NAME_WEIGHT = 0.1
_FROM_THE_DATA = {"format_version", "vocab_size", "backbone", "special_tokens", "entity_types", "denoising_head"}
_MAY_BE_ZERO = {"trainable_words", "context_tokens", "graph_layers", "type_size", "position_size"}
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
    inherited = saved.config.to_dict() if saved else {}
    if saved:
        _check_shapes(saved.model, config)

    columns = columns_of(as_records(dataset))
    relations = _extended(saved.config.relations if saved else [NO_RELATION], columns.labels)
    if not set(columns.labels.values) - {None, NO_RELATION}:
        raise InputError("the training data has no row labelled with a relation")
    types = _extended(saved.entity_types if saved else [], columns.types)
    multi_label = model_class.finds_entities or is_multi_label(columns) or bool(saved and saved.config.multi_label)
    from_data = {
        "id2label": dict(enumerate(relations)),
        "label2id": {name: index for index, name in enumerate(relations)},
        "entity_types": types,
        "problem_type": "multi_label_classification" if multi_label else "single_label_classification",
    }

    set_seed(seed)
    if backbone:
        tokenizer, words, weights = _from_backbone(backbone)
    elif saved and saved.config.backbone:
        tokenizer, words, weights = saved.processor.tokenizer, {}, {}
    else:
        known = _saved_words(saved) if saved else read_word_vectors(word_vectors) if word_vectors else None
        from_scratch = bool(saved and saved.config.trainable_words >= min(saved.config.vocab_size, LEARNED_WORDS))
        tokenizer, words, weights = _from_words(columns.texts.values, known, config.get("word_size"), from_scratch)
        if "word_rate" in words and not saved and not model_class.finds_entities:
            words["name_weight"] = SCRATCH_NAME_WEIGHT
    built = model_class(model_class.config_class(**inherited | from_data | words | config))
    if saved:
        _inherit(built, saved.model)
        windows = {name: getattr(saved.processor, name) for name in _window_settings(processor_class)} | windows
    built.embedder.load_state_dict(weights, strict=False)
    built.processor = processor = processor_class(tokenizer, relations, types, **windows)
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
    for name, value in settings.items():
        if name.endswith(("dropout", "threshold", "name_weight")) and not 0 <= value <= 1:
            raise InputError(f"{name} must be from 0 to 1, not {value}")
        if types[name] is int and value < (least := int(name not in _MAY_BE_ZERO)):
            raise InputError(f"{name} must be at least {least}, not {value}")
    return {k: v for k, v in settings.items() if k in config}, {k: v for k, v in settings.items() if k in windows}


def _extended(known: list[str], column: Coded) -> list[str]:
    return known + sorted(set(column.values) - {None, *known})


def _from_backbone(name: str) -> tuple[PreTrainedTokenizerFast, dict[str, Any], dict[str, torch.Tensor]]:
    with loading(name, "an encoder"), without_weight_bars():
        encoder = AutoModel.from_pretrained(name, dtype=torch.float32, trust_remote_code=False)
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    frame = tokenizer("")["input_ids"]
    blank = tokenizer.unk_token_id if tokenizer.mask_token_id is None else tokenizer.mask_token_id
    if len(frame) != 2 or blank is None or encoder.config.is_encoder_decoder:
        raise InputError(f"{name} is not an encoder like BERT, which frames a sentence with two special tokens")
    config = {
        "backbone": encoder.config.to_dict() | {"_name_or_path": ""},
        "special_tokens": {"start": frame[0], "end": frame[1], "blank": blank},
        "vocab_size": encoder.get_input_embeddings().num_embeddings,
        # The Trainer would copy these itself, with a warning.
        **{key: getattr(tokenizer, key) for key in ("pad_token_id", "bos_token_id", "eos_token_id")},
    }
    return tokenizer, config, encoder.state_dict(prefix="backbone.")


def _saved_words(saved: Predictor) -> tuple[list[str], np.ndarray]:
    # It comes in another order in every process, and all must give a word the same id.
    vocabulary = dict(sorted(saved.processor.tokenizer.get_vocab().items(), key=lambda word: word[1]))
    vectors = saved.model.embedder.look_up(torch.tensor(list(vocabulary.values()), device=saved.model.device))
    return list(vocabulary), vectors.detach().cpu().numpy()


def _from_words(
    texts: list[str], known: tuple[list[str], np.ndarray] | None, size: int | None, from_scratch: bool
) -> tuple[PreTrainedTokenizerFast, dict[str, Any], dict[str, torch.Tensor]]:
    """The training words, commonest first, and then every other word that has a vector."""
    listed, vectors = known or ([], np.empty((0, size or 50), np.float32))
    if size not in (None, vectors.shape[1]):
        raise InputError(f"word_size is {size}, but the word vectors are {vectors.shape[1]} wide")
    normalise = word_tokenizer().normalizer.normalize_str
    rows: dict[str, int] = {}
    for row, word in enumerate(listed):
        rows.setdefault(word if word == UNKNOWN else normalise(word).strip(), row)
    common = common_words(texts)
    words = list(dict.fromkeys([UNKNOWN, *common, *rows]))
    table = torch.randn(len(words), vectors.shape[1]) * (float(vectors.std()) if rows else 0.3)
    table[0] = 0
    table[[word in rows for word in words]] = torch.from_numpy(vectors[[rows[word] for word in words if word in rows]])
    config: dict[str, Any] = {"vocab_size": len(words), "word_size": table.shape[1]}
    if from_scratch:
        config["trainable_words"] = min(len(words), LEARNED_WORDS)
    elif not rows or sum(word in rows for word in common) < len(common) / 2:
        config |= {"trainable_words": min(len(common) + 1, LEARNED_WORDS), **LEARNING_FROM_SCRATCH}
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=word_tokenizer(words))
    return tokenizer, config, {"vectors": table}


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
