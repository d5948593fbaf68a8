"""Any supported file, `Dataset` or list of rows, as a `Dataset` of records."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import ClassLabel, Dataset, DatasetDict, Features, IterableDataset, IterableDatasetDict
from pandas import DataFrame

from modeling_relnoise.data.files import AnyPath, InputFile, PlacedRows, Reading
from modeling_relnoise.data.formats import AnyLayout, file_layout, file_rows
from modeling_relnoise.data.labels import settle_labels
from modeling_relnoise.data.layouts import RowReader
from modeling_relnoise.data.records import SCHEMA, VERDICTS, from_table, to_table
from modeling_relnoise.data.tables import is_parquet, parquet_batches
from modeling_relnoise.data.text.annotated import Annotated
from modeling_relnoise.data.text.cutting import records_of
from modeling_relnoise.models.fields import Remarks, Row, list_of
from modeling_relnoise.models.names import canonical_label
from modeling_relnoise.models.schema import NO_RELATION, InputError, Record, Relation

logger = logging.getLogger(__name__)

T = TypeVar("T")
Data: TypeAlias = AnyPath | Dataset | DataFrame | Iterable[Row]

HUMAN_LABELS = "anno_relation_list"
_RECORD = pa.struct(SCHEMA)
_BATCH_ROWS = 10_000
# Records that live only this briefly stay in the CPU cache and never wake the garbage collector.
_PIECE_ROWS = 50


def read_records(path: AnyPath, **options: Any) -> Dataset:
    """A record for each row of a file, in order, or several for a document. The format is told from the content.

    Args:
        path: a file in any supported format, plain or gzipped.
        options: those of `as_records`.

    Returns:
        A `Dataset` of records.

    Raises:
        InputError: with the count of the faulty rows, and the first few.

    Example:
        >>> read_records("train.jsonl").column_names
        ['text', 'entities', 'relations', 'all_pairs', 'source', 'offset']
    """
    return as_records(path, **options)


def as_records(
    data: Data,
    *,
    negative_label: str | None = None,
    human_labels: bool = False,
    keep: Sequence[str] = (),
    **reading: Unpack[Reading],
) -> Dataset:
    """Records from a file, or from rows in any supported layout.

    Args:
        data: a path, a `Dataset`, a `DataFrame` or a list of dicts.
        negative_label: the label that means no relation, if it is no common spelling of that.
        human_labels: puts a row's `anno_relation_list` in place of its `relation`. It is for scoring only.
        keep: fields to keep as further columns, where any row has them.
        reading: `encoding`, for text that is not UTF-8; `skip_bad_rows`, true or a list to add those rows to.

    Returns:
        A `Dataset` of records, in the order of the rows.

    Raises:
        InputError: with the count of the faulty rows, and the first few.

    Example:
        >>> rows = [{"sentence": "Ada left York.", "head": "Ada", "tail": "York", "relation": "CPR:10"}]
        >>> as_records(rows, negative_label="CPR:10")[0]["relations"][0]["label"]
        'NA'
    """
    if isinstance(data, DatasetDict | IterableDatasetDict):
        raise InputError(f"choose one split of the DatasetDict: {', '.join(map(str, data))}")
    if isinstance(data, Mapping):
        raise InputError("the data must be a file, a data set or a list of rows, not a dict")
    if isinstance(data, IterableDataset) and data.features:
        data = Dataset.from_list(list(data), data.features)
    if isinstance(data, DataFrame):
        data = Dataset.from_pandas(data, preserve_index=False)
    file = InputFile(data if isinstance(data, str | PathLike) else "data", **reading)
    reader = _Reader(file, human_labels, keep)
    if isinstance(data, Dataset):
        table = reader.of_table(to_table(data))
    elif not isinstance(data, str | PathLike):
        table = reader.of_objects(data)
    elif Path(data).is_dir() and not file_layout(file, of_documents=True):
        raise InputError(f"{file} is a folder; name one file in it (`train` takes a folder of splits as --dataset)")
    elif is_parquet(file):
        batches = list(parquet_batches(file))
        table = reader.of_table(pa.Table.from_batches(batches) if batches else SCHEMA.empty_table())
    else:
        table = reader.of_rows(*file_rows(file, keep), unit="line")
    return from_table(settle_labels(table, file.name, negative_label))


class _Reader:
    def __init__(self, file: InputFile, human_labels: bool, keep: Sequence[str]) -> None:
        self.file = file
        self.human_labels = human_labels
        self.kept: dict[str, list] = {name: [] for name in keep}

    def of_table(self, table: pa.Table) -> pa.Table:
        names = table.column_names
        if len(table) and set(SCHEMA.names) <= set(names) and not (self.human_labels and HUMAN_LABELS in names):
            records = table.select(SCHEMA.names)
            if records.schema.equals(SCHEMA) and all(map(_is_sound, records.to_batches())):
                return table.select([*SCHEMA.names, *(name for name in (*self.kept, VERDICTS) if name in names)])
        # Also the way for records that are not sound: it mends them, or names the rows at fault.
        return self.of_objects(python_rows(table))

    def of_objects(self, rows: Iterable[Row]) -> pa.Table:
        objects = AnyLayout(enumerate(rows, 1))
        return self.of_rows(objects, objects, unit="row")

    def of_rows(self, rows: PlacedRows, convert: RowReader, unit: str) -> pa.Table:
        pieces = (pa.array(piece, _RECORD) for piece in _batched(self._records(rows, convert, unit), _PIECE_ROWS))
        try:
            arrays = [pa.concat_arrays(batch) for batch in _batched(pieces, _BATCH_ROWS // _PIECE_ROWS)]
            kept = {name: pa.array(values) for name, values in self.kept.items()}
        except (UnicodeEncodeError, OverflowError, pa.ArrowException) as error:
            raise InputError(f"{self.file}: a value cannot be stored ({error})") from None
        if not arrays:
            raise InputError(f"{self.file}: there are no rows")
        table = pa.Table.from_batches(map(pa.RecordBatch.from_struct_array, arrays))
        for name, column in kept.items():
            if column.null_count < len(column):
                table = table.append_column(name, column)
        return table

    def _records(self, rows: PlacedRows, convert: RowReader, unit: str) -> Iterator[Record]:
        def records_in(row: Row, remarks: Remarks) -> list[Record]:
            found = convert(row, remarks)
            if isinstance(found, Annotated):
                records = records_of(found, remarks)
            else:
                records = [found]
                if self.human_labels and not found["all_pairs"] and row.get(HUMAN_LABELS) is not None:
                    found["relations"] = _human_relations(row)
            for name, values in self.kept.items():
                values += [row.get(name)] * len(records)
            return records

        for place, records in self.file.remarked(rows, records_in, unit):
            for record in records:
                if "offset" in record:
                    record.setdefault("source", f"{self.file}:{place}")
                yield record


def python_rows(table: pa.Table) -> Iterator[Row]:
    features = Features.from_arrow_schema(table.schema)
    classes = {column: dict(enumerate(kind.names)) for column, kind in features.items() if isinstance(kind, ClassLabel)}
    for batch in table.to_batches(_PIECE_ROWS):
        for row in batch.to_pylist():
            yield row | {column: names.get(row[column]) for column, names in classes.items()}


def _is_sound(batch: pa.RecordBatch) -> bool:
    """Whether records can be used as they are, judged without a Python loop over them."""
    entities, relations = batch["entities"].flatten(), batch["relations"].flatten()
    numbers = [*map(entities.field, ("start", "end")), *map(relations.field, ("head", "tail"))]
    columns = batch.select(["text", "entities", "relations", "all_pairs"]).columns
    if any(array.null_count for array in chain(columns, numbers, [entities, relations])):
        return False
    start, end, head, tail = (array.to_numpy() for array in numbers)
    lengths = pc.utf8_length(batch["text"]).to_numpy()
    counts = batch["entities"].value_lengths().to_numpy()
    limits = np.repeat(counts, batch["relations"].value_lengths().to_numpy())
    return bool(
        np.all(lengths > 0)
        and not pc.any(pc.utf8_is_space(batch["text"])).as_py()
        and np.all((start >= 0) & (start < end) & (end <= np.repeat(lengths, counts)))
        and np.all((np.minimum(head, tail) >= 0) & (np.maximum(head, tail) < limits) & (head != tail))
        and all(canonical_label(label) == label for label in relations.field("label").unique().to_pylist())
    )


def _batched(items: Iterator[T], size: int) -> Iterator[list[T]]:
    while batch := list(islice(items, size)):
        yield batch


def _human_relations(row: Row) -> list[Relation]:
    labels = dict.fromkeys(map(canonical_label, list_of(row, "anno_relation_list", str)))
    labels.pop(NO_RELATION, None)
    return [{"head": 0, "tail": 1, "label": label} for label in labels or [NO_RELATION]]
