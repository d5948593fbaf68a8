"""An audit's rows: each label of the data, with what was found of it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from datasets import Dataset

from modeling_relnoise.auditing.reviews import row_id
from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.data.records import to_table

AuditRow = dict[str, Any]
RECORDS_AT_ONCE = 10_000


def audit_rows(records: Dataset, corpus: Corpus, findings: Iterator[AuditRow]) -> Iterator[AuditRow]:
    """`findings` has an entry for each of the corpus's rows that come from `records`, which are its first."""
    table, rows, names = to_table(records).drop_columns("relations"), corpus.rows, corpus.relations
    for first in range(0, len(table), RECORDS_AT_ONCE):
        part = table.slice(first, RECORDS_AT_ONCE).to_pylist()
        chosen = slice(*np.searchsorted(rows.records, [first, first + len(part)]))
        columns = rows.records[chosen] - first, rows.pairs[chosen], rows.labels[chosen]
        for index, pair, label in zip(*(column.tolist() for column in columns), strict=True):
            record = part[index]
            head, tail = (_entity(record["text"], **record["entities"][end]) for end in pair)
            yield {
                "id": row_id(record["text"], head["pos"], tail["pos"], names[label]),
                "text": record["text"],
                "h": head,
                "t": tail,
                "relation": names[label],
                **next(findings),
                **{key: record[key] for key in ("source", "offset") if record[key] is not None},
            }


def _entity(text: str, start: int, end: int, **others: str | None) -> dict[str, Any]:
    return {"name": text[start:end], "pos": [start, end], **others}
