"""The only way from text to tensors, in training and in use."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial, wraps
from typing import Any, ClassVar, cast

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import BatchFeature, PreTrainedTokenizerFast, ProcessorMixin, SequenceFeatureExtractor, logging

from .columns import Columns
from .configuration import shipped_name
from .constraints import type_table
from .examples import UNLABELLED, Examples, Tokenise
from .names import negative_labels
from .queries import ROW_KEYS, read_labelled
from .schema import NO_RELATION, InputError, Record, Wording
from .tokens import Tokens, tokenised

logger = logging.get_logger(__name__)

Batch = dict[str, torch.Tensor]
# The label that losses in transformers skip.
IGNORED = -100


def tensors(**arrays: np.ndarray) -> Batch:
    return {name: torch.from_numpy(array.astype(np.int64, copy=False)) for name, array in arrays.items()}


def rows_of(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*(columns[name] for name in columns), strict=True)]


def takes_rows(forward: Callable[..., Any]) -> Callable[..., Any]:
    """Lets `forward` take a data set's own columns. The stock Trainer keeps only the columns that `forward` names."""

    @wraps(forward)
    def forward_rows(self: Any, *args: Any, **inputs: Any) -> Any:
        if args or "input_ids" in inputs:
            return forward(self, *args, **inputs)
        columns = {name: inputs.pop(name) for name in ROW_KEYS if name in inputs}
        if "text" not in columns and "sentence" not in columns:
            raise InputError("the batch has no text: give the Trainer `processing_class=processor`")
        return forward(self, **self.processor(columns, return_tensors="pt").to(self.device) | inputs)

    own = inspect.signature(forward)
    added = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in ROW_KEYS]
    vars(forward_rows)["__signature__"] = own.replace(parameters=[*own.parameters.values(), *added])
    return forward_rows


# The stock Trainer collates by `pad` only for a tokenizer or a sequence feature extractor.
class RelNoiseProcessor(ProcessorMixin, SequenceFeatureExtractor):
    """Turns text into a model's inputs.

    Args:
        tokenizer: a word tokenizer, or a Hub encoder's.
        relations: the model's labels, with no relation first.
        entity_types: the types that the model knows.
        multi_label: whether `labels` are a row of zeros and ones for each pair, or its class number.
        hash_buckets: how many buckets the words that the tokenizer does not list are hashed into; 0 for none.
        class_names: what the numbers in a data set's `ClassLabel` column stand for.
        negative_label: what the training data called no relation, if it was no common spelling of `NA`.
        templates: each relation's `templates`, and any of `head_types`, `tail_types` and `symmetric`.
    """

    # The arguments that `build_model` takes as settings.
    settings: ClassVar[tuple[str, ...]] = ()
    # Whether a batch is made of whole sentences, or of pairs.
    reads_sentences: ClassVar[bool] = False
    # With the templates that it was made from.
    _type_table: tuple[dict[str, Wording], np.ndarray] | None = None

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerFast,
        relations: list[str],
        entity_types: list[str],
        multi_label: bool = True,
        hash_buckets: int = 0,
        class_names: list[str] | None = None,
        negative_label: str | None = None,
        templates: dict[str, Wording] | None = None,
    ) -> None:
        super().__init__(tokenizer)
        self.relations = relations
        self.entity_types = entity_types
        self.multi_label = multi_label
        self.hash_buckets = hash_buckets
        self.class_names = class_names
        self.negative_label = negative_label
        self.templates = templates or {}

    def __call__(
        self,
        text: Any,
        entity_spans: Sequence | None = None,
        entity_types: Sequence | None = None,
        padding: bool | str = False,
        truncation: bool | str = True,
        return_tensors: str | None = None,
    ) -> BatchFeature:
        """The model's inputs for each pair, in order, with `labels` if all pairs have one.

        Args:
            text: a sentence or a list of them, with `entity_spans`; or a row in any form that the pipeline takes, a
                list of rows, or the columns that `Dataset.map` gives.
            entity_spans: the head's and the tail's end-exclusive characters; for a list, one such pair a sentence.
            entity_types: their types, in the same shape.
            padding: true pads lists to the longest, and "max_length" to `max_length`. Tensors are always padded.
            truncation: accepted as by a tokenizer. A pair's window always fits.
            return_tensors: "pt" or "np". By default a list of rows gives tensors, as a data collator must, and
                anything else gives lists.

        Returns:
            The keyword arguments of the model's `forward`.

        Example:
            >>> rows = Dataset.from_list([{"sentence": "Bo left York.", "head": "Bo", "tail": "York", "label": "NA"}])
            >>> rows.map(processor, batched=True)[0]["labels"]
            0
        """
        rows, single = _given_rows(text, entity_spans, entity_types)
        if isinstance(text, Sequence) and not isinstance(text, str) and entity_spans is None:
            return_tensors = return_tensors or "pt"
        features = self._features(rows, getattr(text, "features", {}))
        if return_tensors or (padding and "input_ids" in features):
            batch = self.collate(features, self.max_length if padding == "max_length" else 0)
            if return_tensors:
                return BatchFeature(batch, return_tensors)
            features = {name: values.tolist() for name, values in batch.items()}
        if single and all(len(values) == 1 for values in features.values()):
            return BatchFeature({name: values[0] for name, values in features.items()})
        return BatchFeature(features)

    def pad(self, rows: Sequence[Mapping[str, Any]], **_: Any) -> BatchFeature:
        """Collates rows, whether or not they have been through the processor."""
        return self(list(rows))

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"auto_map": {"AutoProcessor": shipped_name(type(self))}}

    def prepare(self, columns: Columns, tokenise: Tokenise | None = None) -> Examples:
        columns = self._with_negatives(columns).spelled_as(self.relations, self.entity_types)
        if self.entity_types and (unknown := sorted(set(columns.types.values) - {None, *self.entity_types})):
            message = "The model knows the entity types %s. It reads %s as having no type."
            logger.warning_once(message, ", ".join(self.entity_types), ", ".join(unknown))
        backend: Tokenizer = self.tokenizer.backend_tokenizer
        # A Hub tokenizer may be saved with either switched on.
        backend.no_truncation()
        backend.no_padding()
        own = partial(tokenised, tokenizer=backend, buckets=self.hash_buckets, with_places=self.reads_sentences)
        examples = Examples.of(columns, tokenise or own, self.relations, self.entity_types)
        symmetric = np.flatnonzero([name in self.symmetric for name in self.relations])
        return examples.mirrored(symmetric) if len(symmetric) else examples

    @property
    def symmetric(self) -> set[str]:
        return {name for name, wording in self.templates.items() if wording.get("symmetric")}

    def possible(self, types: np.ndarray) -> np.ndarray:
        """[pair, relation], for [pair, head or tail] type numbers. No type, or an unknown one, allows any relation."""
        if self._type_table is None or self._type_table[0] != self.templates:
            wordings = [self.templates.get(name, {}) for name in self.relations]
            self._type_table = deepcopy(self.templates), type_table(wordings, self.entity_types)
        return self._type_table[1][types[:, 0], types[:, 1]]

    def ids_of(self, text: str) -> list[int]:
        """Its tokens, as they would be in the middle of a sentence."""
        return Tokens.of([f" {text}"], self.tokenizer.backend_tokenizer, self.hash_buckets).ids.tolist()

    def labels(self, corpus: Examples, examples: np.ndarray) -> Batch:
        """The examples' `labels`, or nothing if a row has none."""
        if UNLABELLED in corpus.rows.labels:
            return {}
        known = torch.from_numpy(corpus.labels[examples, : len(self.relations)]).float()
        if self.multi_label:
            return {"labels": known}
        return {"labels": known.argmax(dim=1).masked_fill(known.sum(dim=1) == 0, IGNORED)}

    def features(self, records: list[Record]) -> dict[str, list]:
        """Columns of plain values, which a data set can hold. By default they stay records until they are collated."""
        return {name: [cast(dict, record).get(name) for record in records] for name in Record.__annotations__}

    def collate(self, features: Mapping[str, list], length: int = 0) -> Batch:
        """Those columns as tensors, padded to at least `length`."""
        raise NotImplementedError

    def units(self, corpus: Examples) -> np.ndarray:
        """What batches are made of: examples for a pair model, sentences for the joint model."""
        return np.arange(len(corpus))

    def units_of(self, corpus: Examples, examples: np.ndarray) -> np.ndarray:
        """The unit that holds each example."""
        return examples

    def examples(self, corpus: Examples, units: np.ndarray) -> np.ndarray:
        """The examples that a batch of these units scores, in order."""
        return units

    def lengths(self, corpus: Examples, units: np.ndarray) -> np.ndarray:
        """How long each unit is, for batching like with like."""
        raise NotImplementedError

    def batch(self, corpus: Examples, units: np.ndarray) -> Batch:
        """The inputs for these units, with their tokens end to end."""
        raise NotImplementedError

    def _with_negatives(self, columns: Columns) -> Columns:
        unknown = set(columns.labels.values) - {None, *self.relations}
        if not unknown:
            return columns
        negative = unknown & {"", *negative_labels([*unknown, *self.relations[1:]], self.negative_label)}
        return replace(columns, labels=columns.labels.renamed(lambda name: NO_RELATION if name in negative else name))

    def _features(self, rows: list[Any], described: Mapping[str, Any]) -> dict[str, list]:
        if rows and isinstance(rows[0], Mapping) and "input_ids" in rows[0]:
            return {name: [row[name] for row in rows] for name in rows[0]}
        names = getattr(described.get("relation", described.get("label")), "names", self.class_names)
        return self.features([read_labelled(self._with_named_label(row, names)) for row in rows])

    def _with_named_label(self, row: Any, class_names: list[str] | None) -> Any:
        label = row.get("relation", row.get("label")) if isinstance(row, Mapping) else None
        if type(label) is not int:
            return row
        if class_names is None and all(map(str.isdecimal, self.relations[1:])):
            # The data named its classes by numbers, and so does the model.
            return row
        names = class_names or self.relations
        return {**row, "relation": names[label] if 0 <= label < len(names) else None}


def _given_rows(text: Any, spans: Sequence | None, types: Sequence | None) -> tuple[list[Any], bool]:
    """The input as rows, and whether it was a single one."""
    if isinstance(text, Mapping):
        sentences = text.get("text", text.get("sentence"))
        batched = isinstance(sentences, list) or any(isinstance(text.get(role), list) for role in "ht")
        return (rows_of(text), False) if batched else ([dict(text)], True)
    if isinstance(text, str):
        return [text if spans is None else _spanned_row(text, spans, types)], True
    if spans is None:
        return list(text), False
    if len(spans) != len(text):
        raise InputError(f"there are {len(text)} texts, but entity_spans for {len(spans)}")
    return list(map(_spanned_row, text, spans, types or [None] * len(text))), False


def _spanned_row(text: str, spans: Sequence, types: Iterable | None) -> dict[str, Any]:
    if len(spans) != 2:
        raise InputError("entity_spans must hold two spans for a sentence: the head's and the tail's")
    head_type, tail_type = types or (None, None)
    return {"text": text, "head": spans[0], "tail": spans[1], "head_type": head_type, "tail_type": tail_type}
