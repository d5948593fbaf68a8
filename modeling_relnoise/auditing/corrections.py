"""The audited file with its verdicts applied, and a list of what changed."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

from datasets import Dataset

from modeling_relnoise.auditing.rows import RECORDS_AT_ONCE, SWAP, AuditRow
from modeling_relnoise.data.correcting.files import readable_rows, write_edited
from modeling_relnoise.data.correcting.rows import Change, corrected_row, label_key
from modeling_relnoise.data.files import InputFile
from modeling_relnoise.data.output import Output
from modeling_relnoise.data.records import to_table
from modeling_relnoise.data.writing import write_jsonl
from modeling_relnoise.models.names import keyword
from modeling_relnoise.models.schema import NO_RELATION, InputError, Record

logger = logging.getLogger(__name__)


def write_corrected(
    file: InputFile, records: Dataset, rows: Iterable[AuditRow], suggestions: bool, output: Output, log: Output
) -> None:
    """`records` are the file's, before any verdict. With `suggestions`, those are applied too."""
    by_text: dict[str, dict[str, AuditRow]] = {}
    for row in rows:
        if row["suggested"] != row["relation"] and (suggestions or "verdict" in row):
            by_text.setdefault(row["text"], {})[row["id"]] = row

    spellings: dict[str, Any] = {}
    pending = []
    listed = chain.from_iterable(batch.to_pylist() for batch in to_table(records).to_batches(RECORDS_AT_ONCE))
    for (place, raw), record in zip(readable_rows(file), listed, strict=True):
        if (key := label_key(raw)) and len(record["relations"]) == 1 and (label := record["relations"][0]["label"]):
            spellings.setdefault(keyword(label), raw[key])
        if found := list(_changes(record, by_text.get(record["text"], {}))):
            pending.append((place, raw, record, found))

    edits, entries = {}, []
    for place, raw, record, found in pending:
        try:
            changes = [change for change, _ in found]
            edits[place] = raw, corrected_row(raw, record, changes, lambda name: spellings.get(keyword(name), name))
        except InputError as error:
            raise InputError(f"{file}, line {place}: {error}") from None
        entries += [{"line": place, **_entry(change, row)} for change, row in found]
    write_edited(file, edits, output)
    write_jsonl(entries, log)
    logger.info("Wrote %s. Its %s changes are listed in %s", output, f"{len(entries):,}", log)


def _changes(record: Record, rows: Mapping[str, AuditRow]) -> Iterator[tuple[Change, AuditRow]]:
    spans = [[entity["start"], entity["end"]] for entity in record["entities"]] if rows else []
    for row in rows.values():
        if row["h"]["pos"] not in spans or row["t"]["pos"] not in spans:
            continue
        head, tail = spans.index(row["h"]["pos"]), spans.index(row["t"]["pos"])
        labels = [each["label"] for each in record["relations"] if (each["head"], each["tail"]) == (head, tail)]
        labels = labels or ([NO_RELATION] if record["all_pairs"] else [])
        if any(label and keyword(label) == keyword(row["relation"]) for label in labels):
            swapped = row.get("verdict") == SWAP
            yield Change(head, tail, row["relation"], row["relation"] if swapped else row["suggested"], swapped), row


def _entry(change: Change, row: AuditRow) -> dict[str, Any]:
    return {
        "id": row["id"],
        "head": row["h"]["name"],
        "tail": row["t"]["name"],
        "old": change.old,
        "new": change.new,
        "swapped": change.swapped,
        "by": "verdict" if "verdict" in row else "suggestion",
        "probability": row["suggested_score"],
    }
