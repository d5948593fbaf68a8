"""Extracted facts as rows to review: one for each sentence of evidence."""

from collections.abc import Iterable, Iterator

from modeling_relnoise.auditing.rows import AuditRow, Claims, row_id
from modeling_relnoise.extraction.pooling import ExtractedFact, Span


def fact_rows(facts: Iterable[ExtractedFact], claims: Claims) -> Iterator[AuditRow]:
    for fact in facts:
        relation, status = fact["relation"], f" {fact['status']}" if fact["status"] else ""
        for statement in fact["evidence"]:
            head, tail = _entity(statement["head"], fact["head_type"]), _entity(statement["tail"], fact["tail_type"])
            yield {
                "id": row_id(statement["text"], head["pos"], tail["pos"], relation),
                "text": statement["text"],
                "h": head,
                "t": tail,
                "relation": relation,
                "claim": claims(relation, head["name"], tail["name"]),
                "noise_score": 1 - statement["score"],
                "suggested": relation,
                "reason": f"A{status} fact. Sentences that state it: {fact['sentences']:,}.",
                "source": statement["source"],
            }


def _entity(mention: Span, kind: str | None) -> AuditRow:
    return {"name": mention["text"], "pos": [mention["start"], mention["end"]], "type": kind}
