"""Makes a model and its processor for a set of records: new, or continued from a saved one."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from datasets import Dataset
from transformers import PreTrainedConfig, set_seed

from modeling_relnoise.data.columns import columns_of, is_multi_label
from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.data.labels import check_negative_label, has_negatives, labelled_records
from modeling_relnoise.data.reading import Data, as_records
from modeling_relnoise.data.settings import check_settings
from modeling_relnoise.hub.defaults import DEFAULT_MODEL, is_off
from modeling_relnoise.hub.loading import load_model
from modeling_relnoise.hub.registry import MODELS
from modeling_relnoise.hub.word_vectors import load_word_vectors
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.columns import Categorical, Columns
from modeling_relnoise.models.modeling_entailment import EntailmentForEntityPairClassification
from modeling_relnoise.models.modeling_joint import JointForRelationExtraction
from modeling_relnoise.models.pair_model import PairModel
from modeling_relnoise.models.processing import RelNoiseProcessor
from modeling_relnoise.models.schema import NO_RELATION, InputError, Wording
from modeling_relnoise.models.tokens import untokenised
from modeling_relnoise.supervision.templates import Templates, read_templates
from modeling_relnoise.training.calibration import offsets_for
from modeling_relnoise.training.entailment_building import fitted_model, zero_shot_model
from modeling_relnoise.training.papers import preset_settings
from modeling_relnoise.training.recipes import joint_settings, pair_settings
from modeling_relnoise.training.schema_learning import learned_wordings, pairs_cross_sentences
from modeling_relnoise.training.vocabulary import Vocabulary, of_backbone, of_saved_model, of_vectors

_FROM_THE_DATA = {
    "format_version",
    "vocab_size",
    "backbone",
    "special_tokens",
    "entity_types",
    "denoising_head",
    "entailment_label",
}
_MAY_BE_ZERO = {"trainable_words", "context_tokens", "graph_layers", "hidden_classifier_size", "span_size"}
_WORD_TABLES = ("embedder.vectors", "embedder.adjustments")
# Distances and lengths in tokens are measured on so many records, since the Trainer tokenises them all again.
MEASURED_RECORDS = 150_000


def build_model(
    model: str | Path,
    dataset: Data | None = None,
    word_vectors: str | Path | None = None,
    backbone: str | None = None,
    seed: int = 42,
    negative_label: str | None = None,
    templates: Templates | None = None,
    **settings: Any,
) -> tuple[RelNoisePreTrainedModel, RelNoiseProcessor]:
    """A model whose labels, entity types and words fit a data set.

    Args:
        model: "pcnn", "bilstm", "joint" or "entailment"; or a saved model to fine-tune, which keeps all that it has
            learned and gains the labels, types and words that are new.
        dataset: anything that `as_records` reads. An entailment model with templates needs none.
        word_vectors: a GloVe or word2vec text file, a Hub encoder to take them from, or "none". By default they
            come from the default entailment model.
        backbone: a Hub encoder, in place of word vectors; for the entailment model, an NLI model.
        seed: for the initial weights.
        negative_label: the label that means no relation, if it is no common spelling of that; "NA" if none does.
        templates: each relation as a sentence, in a JSON file or a dict. The model stores them.
        settings: fields of the model's config or arguments of its processor. They win over what the data suggests.
            `preset="paper"` gives the model as its paper has it.

    Returns:
        The model and its processor.

    Example:
        >>> model, processor = build_model("pcnn", "train.jsonl", filters=230)
        >>> model.config.relations
        ['NA', 'based_in', 'born_in', 'founded', 'lives_in', 'works_for']
    """
    saved = None if model in MODELS else load_model(model)
    if sum(not is_off(source) for source in (saved and model, word_vectors, backbone)) > 1:
        raise InputError("give only one of a saved model, word vectors and a backbone: each brings its own words")
    model_class = type(saved) if saved else MODELS[str(model)]
    preset = preset_settings(model_class.config_class.model_type, settings.get("preset"))
    config, windows = _split_settings(preset | settings, model_class)
    wordings, entails = read_templates(templates), model_class is EntailmentForEntityPairClassification
    if entails and not is_off(word_vectors):
        raise InputError("the entailment model has its own words, and takes no word vectors")
    if dataset is None:
        if saved or not entails:
            raise InputError("give training data; only a new entailment model can be made of templates alone")
        return zero_shot_model(backbone, wordings, config)
    if saved:
        if saved.config.preset:
            config = {"problem_type": saved.config.problem_type} | config
        _check_shapes(saved, config)
        old = saved.predictor().processor
        negative_label = negative_label or old.negative_label
        windows = {name: getattr(old, name) for name in old.settings} | windows

    records = labelled_records(as_records(dataset, negative_label=negative_label))
    if negative_label is None:
        check_negative_label(records, known=saved.config.relations if saved else ())
    columns = columns_of(records)
    from_data = _labels_and_types(columns, model_class, saved)
    from_data["closed_set"] = not has_negatives(records) and (saved is None or saved.config.closed_set)

    described: dict[str, Any] = {"class_names": _class_names(dataset), "negative_label": negative_label}

    stored = _stored_wordings(saved) if saved else {}

    def learn_from(corpus: Corpus) -> dict[str, Wording]:
        from_data["across_sentences"] = pairs_cross_sentences(corpus) or bool(saved and saved.config.across_sentences)
        return learned_wordings(corpus, wordings, stored)

    set_seed(seed)
    if entails:
        corpus = Corpus.of_words(records)
        teacher = fitted_model(model if saved else backbone, corpus, learn_from(corpus), from_data | config, described)
        return teacher, teacher.predictor().processor
    sizes = config.get("word_size"), model_class.config_class.word_size
    words = _vocabulary(saved, word_vectors, backbone, columns.texts.values, sizes)
    processor = model_class.processor_class(
        words.tokenizer,
        list(from_data["label2id"]),
        from_data["entity_types"],
        hash_buckets=words.hash_buckets,
        **described,
        **windows,
    )
    corpus, sample = _corpus_and_sample(records, columns, processor)
    processor.templates = learn_from(corpus)
    if preset or (saved and saved.config.preset):
        # The papers rule out no relation by its types.
        processor.templates = (old.templates if saved else {}) | wordings
    defaults = saved.config.to_dict() | offsets_for(saved.config, len(processor.relations)) if saved else {}
    if not saved and issubclass(model_class, PairModel):
        name_weight = model_class.config_class.name_weight
        defaults = pair_settings(corpus, sample, name_weight, words.from_scratch)
    if issubclass(model_class, JointForRelationExtraction):
        defaults = joint_settings(corpus, sample, defaults, bool(backbone))
    built = model_class(model_class.config_class(**defaults | from_data | words.settings | config))
    if saved:
        _inherit(built, saved)
    built.embedder.load_state_dict(words.weights, strict=False)
    built.processor, processor.multi_label = processor, built.config.multi_label
    return built, processor


def _corpus_and_sample(records: Dataset, columns: Columns, processor: RelNoiseProcessor) -> tuple[Corpus, Corpus]:
    """Small data is its own sample. Of large data, only the sample is tokenised."""
    if len(records) <= MEASURED_RECORDS:
        corpus = Corpus.read(columns, processor)
        return corpus, corpus
    chosen = np.random.default_rng(0).choice(len(records), MEASURED_RECORDS, replace=False)
    sample = records.select(np.sort(chosen), keep_in_memory=True)
    return Corpus.read(columns, processor, untokenised), Corpus.read(sample, processor)


def _stored_wordings(saved: RelNoisePreTrainedModel) -> dict[str, Wording]:
    """New data must not narrow a relation that the model has learned of any types."""
    types, stored = saved.config.entity_types, saved.predictor().processor.templates
    unlimited: Wording = {"head_types": types, "tail_types": types} if types else {}
    return stored | {name: unlimited | stored.get(name, {}) for name in saved.config.relations[1:]}


def _labels_and_types(
    columns: Columns, model_class: type[RelNoisePreTrainedModel], saved: RelNoisePreTrainedModel | None
) -> dict[str, Any]:
    relations, types = (saved.config.relations, saved.config.entity_types) if saved else ([NO_RELATION], [])
    columns = columns.spelled_as(relations, types)
    if not set(columns.labels.values) - {None, NO_RELATION}:
        raise InputError("the training data has no row labelled with a relation")
    relations = _extended(relations, columns.labels)
    always = model_class.processor_class.reads_sentences or bool(saved and saved.config.multi_label)
    multi_label = always or is_multi_label(columns)
    return {
        "id2label": dict(enumerate(relations)),
        "label2id": {name: index for index, name in enumerate(relations)},
        "entity_types": _extended(types, columns.types),
        "problem_type": "multi_label_classification" if multi_label else "single_label_classification",
    }


def _class_names(dataset: Data) -> list[str] | None:
    features = getattr(dataset, "features", None) or {}
    return getattr(features.get("relation", features.get("label")), "names", None)


def _split_settings(
    settings: dict[str, Any], model_class: type[RelNoisePreTrainedModel]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The config's settings and the processor's. A config would accept a misspelled one in silence."""
    foreign = {each.name for each in fields(PreTrainedConfig)} | _FROM_THE_DATA
    config: dict[str, Any] = {
        each.name: each.type for each in fields(model_class.config_class) if each.name not in foreign
    }
    config["problem_type"] = Literal["single_label_classification", "multi_label_classification"]
    windows = dict.fromkeys(model_class.processor_class.settings, int)
    types = config | windows
    check_settings("the model", settings, types)
    may_be_zero = {*_MAY_BE_ZERO, "type_size"} if issubclass(model_class, PairModel) else _MAY_BE_ZERO
    for name, value in settings.items():
        if name.endswith(("dropout", "threshold", "name_weight")) and not 0 <= value <= 1:
            raise InputError(f"{name} must be from 0 to 1, not {value}")
        if types[name] is int and value < (least := int(name not in may_be_zero)):
            raise InputError(f"{name} must be at least {least}, not {value}")
    return {k: v for k, v in settings.items() if k in config}, {k: v for k, v in settings.items() if k in windows}


def _extended(known: list[str], column: Categorical) -> list[str]:
    return known + sorted(set(column.values) - {None, *known})


def _vocabulary(
    saved: RelNoisePreTrainedModel | None,
    word_vectors: str | Path | None,
    backbone: str | None,
    texts: Sequence[str],
    sizes: tuple[int | None, int],
) -> Vocabulary:
    if saved:
        return of_saved_model(saved, texts)
    if backbone:
        return of_backbone(backbone)
    return of_vectors(*load_word_vectors(word_vectors or DEFAULT_MODEL, texts, *sizes), texts)


def _check_shapes(saved: RelNoisePreTrainedModel, settings: dict[str, Any]) -> None:
    """Refuses settings under which a saved tensor would have no place, or another meaning."""
    with torch.device("meta"):
        tensors = type(saved)(saved.config_class(**saved.config.to_dict() | settings)).state_dict()
    for name, old in saved.state_dict().items():
        if name not in _WORD_TABLES and (name not in tensors or tensors[name].shape != old.shape):
            raise InputError(f"these settings change the shape of the saved model's {name}")


def _inherit(model: RelNoisePreTrainedModel, saved: RelNoisePreTrainedModel) -> None:
    """New labels and types come after the old ones, so each saved tensor is the leading corner of its successor."""
    tensors, model.learned_labels = model.state_dict(), saved.learned_labels
    model.former_config = saved.config
    for name, old in saved.state_dict().items():
        if name in _WORD_TABLES:
            continue
        if name.endswith("types.weight"):
            # The saved model read a new type as the unknown one, so that is where it starts.
            tensors[name][:] = old[0]
        tensors[name][tuple(map(slice, old.shape))] = old
