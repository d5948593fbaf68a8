"""Prodigy's JSON Lines: a text with `spans`, and `relations` from a head span to a child span."""

from modeling_relnoise.data.layouts import RowLayout
from modeling_relnoise.data.text.annotated import Annotated, document_id, relation
from modeling_relnoise.models.fields import Remarks, Row, character_span, entity, list_of, optional, required, sentence
from modeling_relnoise.models.mentions import Span
from modeling_relnoise.models.rows import entity_bounds


def from_prodigy(row: Row, remarks: Remarks) -> Annotated:
    text = sentence(row, "text")
    types: dict[Span, str | None] = {}

    def add(fields: Row, field: str) -> int:
        start, end = entity_bounds(fields, field)
        # Prodigy's spans follow its own tokens, which may part a word.
        name = optional(fields, "text", str, f"{field}.") or (text[start:end] if "token_start" in fields else None)
        span = character_span(text, start, end, field, name)
        types[span] = types.get(span) or optional(fields, "label", str, f"{field}.")
        return list(types).index(span)

    for place, fields in enumerate(list_of(row, "spans", dict)):
        add(fields, f"spans[{place}]")
    relations = []
    for link in list_of(row, "relations", dict):
        head, tail = (add(required(link, key, dict, "relations."), key) for key in ("head_span", "child_span"))
        relations.append(relation(head, tail, required(link, "label", str, "relations.")))
    entities = [entity(span, kind) for span, kind in types.items()]
    return Annotated(text, entities, relations, document_id(row), accepted=row.get("answer") in (None, "accept"))


def _is_prodigy(row: Row) -> bool:
    """Other layouts have `spans` too, beside labels of their own."""
    return not row.keys().isdisjoint({"answer", "_input_hash", "tokens"}) or row.keys() <= {
        "text",
        "spans",
        "meta",
        "id",
    }


LAYOUTS = [
    RowLayout.of_documents({"text", "spans"}, from_prodigy, _is_prodigy),
    RowLayout.of_documents({"text", "answer", "_input_hash"}, from_prodigy),
]
