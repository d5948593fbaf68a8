"""From a `Dataset` of records to flat columns, without a Python loop over its rows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset

from modeling_relnoise.data.records import to_table
from modeling_relnoise.models.arrays import distinct, offsets_of, owners
from modeling_relnoise.models.corpus import Coded, Columns
from modeling_relnoise.models.schema import NO_RELATION, InputError


def columns_of(records: Dataset) -> Columns:
    if not len(records):
        raise InputError("the data has no rows")
    table = to_table(records)
    entities, relations = pc.list_flatten(table["entities"]), pc.list_flatten(table["relations"])

    def numbers(structs: pa.ChunkedArray, *names: str) -> np.ndarray:
        return np.stack([pc.struct_field(structs, name).to_numpy() for name in names], axis=1).astype(np.int32)

    return Columns(
        texts=_coded(table["text"]),
        all_pairs=table["all_pairs"].to_numpy(),
        entity_counts=pc.list_value_length(table["entities"]).to_numpy().astype(np.int64),
        spans=numbers(entities, "start", "end"),
        types=_coded(pc.struct_field(entities, "type")),
        ids=_coded(pc.struct_field(entities, "id")),
        relation_counts=pc.list_value_length(table["relations"]).to_numpy().astype(np.int64),
        pairs=numbers(relations, "head", "tail"),
        labels=_coded(pc.struct_field(relations, "label")),
        reviewed=pc.struct_field(relations, "reviewed").fill_null(False).to_numpy().astype(bool),
    )


def is_multi_label(columns: Columns) -> bool:
    """Whether any pair of mentions has two relations."""
    stated = columns.labels.among([None, NO_RELATION], default=-1) < 0
    records = owners(columns.relation_counts)[stated]
    spans = columns.spans[columns.pairs[stated] + offsets_of(columns.entity_counts)[records, None]]
    first, pairs = distinct(columns.texts.codes[records], *spans.reshape(-1, 4).T)
    labels = columns.labels.codes[stated]
    return bool((labels != labels[first][pairs]).any())


def _coded(column: pa.ChunkedArray) -> Coded:
    # Ordinary strings hold 2 GB at most, which the distinct sentences of a large corpus exceed.
    encoded = column.cast(pa.large_string()).dictionary_encode(null_encoding="encode").combine_chunks()
    return Coded(encoded.dictionary.to_pylist(), encoded.indices.to_numpy())
