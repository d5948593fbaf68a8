"""From a `Dataset` of records to flat columns, without building its rows in Python."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset
from xxhash import xxh3_128_digest

from modeling_relnoise.data.records import to_table
from modeling_relnoise.models.arrays import distinct, number_values, offsets_of, owners
from modeling_relnoise.models.columns import Categorical, Columns
from modeling_relnoise.models.schema import NO_RELATION, InputError

STRINGS_AT_ONCE = 10_000


class ArrowStrings(Sequence[str]):
    """Some rows of a column, in ascending order, which become Python strings only while they are in use."""

    def __init__(self, column: pa.ChunkedArray, rows: np.ndarray) -> None:
        self.column, self.rows = column, rows

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Any:
        rows = self.rows[index]
        if not isinstance(index, slice):
            return self.column[int(rows)].as_py()
        # `take` would first join all the chunks that it is given.
        return self.column[rows[0] : rows[-1] + 1].take(rows - rows[0]).to_pylist() if len(rows) else []

    def __iter__(self) -> Iterator[str]:
        for first in range(0, len(self), STRINGS_AT_ONCE):
            yield from self[first : first + STRINGS_AT_ONCE]


def columns_of(records: Dataset) -> Columns:
    if not len(records):
        raise InputError("the data has no rows")
    table = to_table(records)
    entities, relations = pc.list_flatten(table["entities"]), pc.list_flatten(table["relations"])

    def numbers(structs: pa.ChunkedArray, *names: str) -> np.ndarray:
        return np.stack([pc.struct_field(structs, name).to_numpy() for name in names], axis=1).astype(np.int32)

    return Columns(
        texts=_categorical_in_place(table["text"]),
        all_pairs=table["all_pairs"].to_numpy(),
        entity_counts=pc.list_value_length(table["entities"]).to_numpy().astype(np.int64),
        spans=numbers(entities, "start", "end"),
        types=_categorical(pc.struct_field(entities, "type")),
        ids=_categorical(pc.struct_field(entities, "id")),
        relation_counts=pc.list_value_length(table["relations"]).to_numpy().astype(np.int64),
        pairs=numbers(relations, "head", "tail"),
        labels=_categorical(pc.struct_field(relations, "label")),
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


def _values(column: pa.ChunkedArray) -> Iterator[Any]:
    # Piece by piece, because Arrow's own dictionary would be two more copies of every sentence.
    return chain.from_iterable(piece.to_pylist() for piece in column.chunks)


def _categorical(column: pa.ChunkedArray) -> Categorical:
    return Categorical.of(_values(column))


def _categorical_in_place(column: pa.ChunkedArray) -> Categorical:
    """Sentences are told apart by their digests, which take far less memory than they would."""
    codes = number_values(map(xxh3_128_digest, _values(column.cast(pa.binary()))))[1]
    return Categorical(ArrowStrings(column, np.unique(codes, return_index=True)[1]), codes)
