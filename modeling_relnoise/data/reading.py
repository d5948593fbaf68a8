"""Any supported file, `Dataset` or list of rows, as a `Dataset` of records."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import ClassLabel, Dataset, DatasetDict, Features
from pandas import DataFrame

from modeling_relnoise.data.files import AnyPath, is_parquet
from modeling_relnoise.data.formats import AnyFormat, PlacedRows, text_file_rows
from modeling_relnoise.data.records import SCHEMA, from_table, to_table
from modeling_relnoise.data.tables import parquet_batches
from modeling_relnoise.models.fields import Converter, Remarks, Row, canonical_label, list_of
from modeling_relnoise.models.schema import NO_RELATION, InputError, Record, Relation

logger = logging.getLogger(__name__)

T = TypeVar("T")

_RECORD = pa.struct(SCHEMA)
_BATCH_ROWS = 10_000
# Records that live only this briefly stay in the CPU cache and never wake the garbage collector.
_PIECE_ROWS = 50


def read_records(path: AnyPath, *, human_labels: bool = False) -> Dataset:
    """One record for each row of a file, in order. The format is recognised from the content.

    `human_labels` puts a row's `anno_relation_list` in place of its `relation`. It is for scoring only.
    """
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder; name one file in it (`train` takes a folder of splits as --dataset)")
    if not is_parquet(path):
        return _convert(*text_file_rows(path), str(path), "line", human_labels)
    batches = list(parquet_batches(path))
    return _from_arrow(pa.Table.from_batches(batches) if batches else SCHEMA.empty_table(), str(path), human_labels)


def as_records(data: AnyPath | Dataset | Iterable[Row], *, human_labels: bool = False) -> Dataset:
    """Records from a path, or from a `Dataset`, `DataFrame` or list of dicts whose rows are in any supported format."""
    if isinstance(data, str | PathLike):
        return read_records(data, human_labels=human_labels)
    if isinstance(data, DatasetDict):
        raise InputError(f"choose one split of the DatasetDict: {', '.join(map(str, data))}")
    if isinstance(data, DataFrame):
        data = Dataset.from_pandas(data, preserve_index=False)
    if isinstance(data, Dataset):
        return _from_arrow(to_table(data), "dataset", human_labels)
    return _convert(enumerate(data, 1), AnyFormat(), "data", "row", human_labels)


def _from_arrow(table: pa.Table, name: str, human_labels: bool) -> Dataset:
    if len(table) and set(SCHEMA.names) <= set(table.column_names):
        records = table.select(SCHEMA.names)
        if records.schema.equals(SCHEMA) and all(map(_is_sound, records.to_batches())):
            return from_table(records)
    # Also the way for records that are not sound: it mends them, or names the row at fault.
    return _convert(enumerate(_python_rows(table), 1), AnyFormat(), name, "row", human_labels)


def _python_rows(table: pa.Table) -> Iterator[Row]:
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


def _convert(rows: PlacedRows, convert: Converter, name: str, unit: str, human_labels: bool) -> Dataset:
    records = _records(rows, convert, name, unit, human_labels)
    pieces = (pa.array(piece, _RECORD) for piece in _batched(records, _PIECE_ROWS))
    try:
        arrays = [pa.concat_arrays(batch) for batch in _batched(pieces, _BATCH_ROWS // _PIECE_ROWS)]
    except (UnicodeEncodeError, OverflowError) as error:
        raise InputError(f"{name}: a value cannot be stored ({error})") from None
    if not arrays:
        raise InputError(f"{name}: there are no rows")
    return from_table(pa.Table.from_batches(map(pa.RecordBatch.from_struct_array, arrays)))


def _batched(items: Iterator[T], size: int) -> Iterator[list[T]]:
    while batch := list(islice(items, size)):
        yield batch


def _records(rows: PlacedRows, convert: Converter, name: str, unit: str, human_labels: bool) -> Iterator[Record]:
    remarks: Remarks = set()
    counts: Counter[str] = Counter()
    first_places: dict[str, int | str] = {}
    for place, row in rows:
        try:
            record = convert(row, remarks)
            if human_labels and not record["all_pairs"] and row.get("anno_relation_list") is not None:
                record["relations"] = _human_relations(row)
        except InputError as error:
            raise InputError(f"{name}, {unit} {place}: {error}") from None
        while remarks:
            remark = remarks.pop()
            counts[remark] += 1
            first_places.setdefault(remark, place)
        yield record
    for remark, count in sorted(counts.items()):
        logger.warning("%s: %d of the rows %s (first: %s %s)", name, count, remark, unit, first_places[remark])


def _human_relations(row: Row) -> list[Relation]:
    labels = dict.fromkeys(map(canonical_label, list_of(row, "anno_relation_list", str)))
    labels.pop(NO_RELATION, None)
    return [{"head": 0, "tail": 1, "label": label} for label in labels or [NO_RELATION]]
