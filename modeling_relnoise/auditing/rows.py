"""An audit's rows: each label of the data, with what was found of it."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from datasets import Dataset

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.data.records import to_table
from modeling_relnoise.models.claims import filled
from modeling_relnoise.models.schema import Wording
from modeling_relnoise.supervision.templates import wordings_for

AuditRow = dict[str, Any]
RECORDS_AT_ONCE = 10_000
CORRECT, WRONG, SUGGESTED, SWAP, UNSURE = "correct", "wrong", "suggested", "swap", "unsure"


def row_id(text: str, head_span: Sequence[int], tail_span: Sequence[int], label: str) -> str:
    """An id that depends on nothing but the row's content. The prefix keeps a spreadsheet from reading a number."""
    content = f"{head_span[0]} {head_span[1]} {tail_span[0]} {tail_span[1]} {len(label)} {label}{text}"
    return "row_" + hashlib.blake2b(content.encode(), digest_size=8).hexdigest()


class Claims:
    """Puts a label as a sentence, where its relation has a template."""

    def __init__(self, relations: Sequence[str], given: Mapping[str, Wording]) -> None:
        self.wordings = wordings_for(relations, given)

    def __call__(self, relation: str, head: str, tail: str) -> str | None:
        templates = self.wordings[relation]["templates"]
        return " Or: ".join(filled(template, head, tail) for template in templates) or None


def audit_rows(records: Dataset, corpus: Corpus, findings: Iterator[AuditRow], claims: Claims) -> Iterator[AuditRow]:
    """`findings` has an entry for each of the corpus's rows that come from `records`, which are its first."""
    table, rows, names = to_table(records).drop_columns("relations"), corpus.as_given.rows, corpus.relations
    verdicts = {row: _verdict(corpus, row) for row in np.flatnonzero(corpus.rows.reviewed).tolist()}
    for first in range(0, len(table), RECORDS_AT_ONCE):
        part = table.slice(first, RECORDS_AT_ONCE).to_pylist()
        chosen = slice(*np.searchsorted(rows.records, [first, first + len(part)]))
        columns = rows.records[chosen] - first, rows.pairs[chosen], rows.labels[chosen]
        for row, (index, pair, label) in enumerate(
            zip(*(each.tolist() for each in columns), strict=True), chosen.start
        ):
            record = part[index]
            head, tail = (_entity(record["text"], **record["entities"][end]) for end in pair)
            yield {
                "id": row_id(record["text"], head["pos"], tail["pos"], names[label]),
                "text": record["text"],
                "h": head,
                "t": tail,
                "relation": names[label],
                "claim": claims(names[label], head["name"], tail["name"]),
                **next(findings),
                **verdicts.get(row, {}),
                **{key: record[key] for key in ("source", "offset") if record[key] is not None},
            }


def _verdict(corpus: Corpus, row: int) -> AuditRow:
    """The fields of a row that a person has settled. A sheet that holds them gives the same verdict again."""
    given, label = corpus.as_given.rows.labels[row], corpus.rows.labels[row]
    verdict = CORRECT if label == given else SUGGESTED if label else WRONG
    if corpus.verdicts.get(row, {}).get("swapped"):
        verdict = SWAP
    findings = {"noise_score": float(verdict != CORRECT), "suggested": corpus.relations[label], "suggested_score": 1.0}
    return findings | {"reason": "A person's verdict.", "verdict": verdict}


def _entity(text: str, start: int, end: int, **others: str | None) -> dict[str, Any]:
    return {"name": text[start:end], "pos": [start, end], **others}
