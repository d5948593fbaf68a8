"""Records as a `datasets.Dataset`."""

from uuid import uuid4

import pyarrow as pa
from datasets import Dataset, DatasetInfo, Features, List, Value

FEATURES = Features(
    {
        "text": Value("string"),
        "entities": List(
            {"start": Value("int32"), "end": Value("int32"), "type": Value("string"), "id": Value("string")}
        ),
        "relations": List(
            {"head": Value("int32"), "tail": Value("int32"), "label": Value("string"), "reviewed": Value("bool")}
        ),
        "all_pairs": Value("bool"),
        "source": Value("string"),
        "offset": Value("int64"),
    }
)
SCHEMA = FEATURES.arrow_schema

# A further column of reviewed records. For each relation with a verdict: its place among the record's relations, the
# label that it was given, and the label that holds with head and tail exchanged, if any.
VERDICTS = "relnoise_verdicts"
VERDICTS_TYPE = pa.list_(pa.struct({"place": pa.int32(), "given": pa.string(), "swapped": pa.string()}))


def from_table(table: pa.Table) -> Dataset:
    """Wrap records, and any further columns, without copying them."""
    features = FEATURES if table.num_columns == len(FEATURES) else None
    # Left to itself, `Dataset` hashes every byte. A random fingerprint is free and never matches a stale cache.
    return Dataset(table, info=DatasetInfo(features=features), fingerprint=uuid4().hex)


def to_table(dataset: Dataset) -> pa.Table:
    """The rows that the dataset shows. `dataset.data` would ignore `select` and `shuffle`."""
    parts = (
        # Selected rows come back as one chunk each, which would slow every later step.
        part.combine_chunks() if part.column(0).num_chunks > 100 else part
        for part in dataset.with_format("arrow").iter(50_000)
    )
    return pa.concat_tables(parts) if len(dataset) else dataset.data.schema.empty_table()
