"""Formats with one entity pair a row, given by offsets: OpenNRE and TACRED."""

from modeling_relnoise.data.formats.fields import (
    Remarks,
    Row,
    character_span,
    entity,
    list_of,
    optional,
    pair_record,
    required,
    sentence,
    token_span,
)
from modeling_relnoise.models.schema import Entity, InputError, Record


def from_opennre(row: Row, remarks: Remarks) -> Record:
    tokens = list_of(row, "token", str) if row.get("text") is None else None
    text = " ".join(tokens) if tokens else sentence(row, "text")
    head = _opennre_entity(required(row, "h", dict), "h.", text, tokens)
    tail = _opennre_entity(required(row, "t", dict), "t.", text, tokens)
    return pair_record(text, head, tail, optional(row, "relation", str))


def _opennre_entity(fields: Row, within: str, text: str, tokens: list[str] | None) -> Entity:
    name = optional(fields, "name", str, within)
    field = within + "pos"
    match fields.get("pos"):
        case [int(start), int(end)] if tokens:
            span = token_span(tokens, text, start, end, field, name)
        case [int(start), int(end)]:
            span = character_span(text, start, end, field, name)
        case _:
            raise InputError(f"'{field}' must be two whole numbers, [start, end]")
    return entity(span, optional(fields, "type", str, within), fields.get("id"))


def from_tacred(row: Row, remarks: Remarks) -> Record:
    tokens = list_of(row, "token", str)
    text = " ".join(tokens)

    def argument(role: str) -> Entity:
        first, last = required(row, f"{role}_start", int), required(row, f"{role}_end", int)
        span = token_span(tokens, text, first, last + 1, f"{role}_start/{role}_end")
        return entity(span, optional(row, f"{role}_type", str))

    return pair_record(text, argument("subj"), argument("obj"), optional(row, "relation", str))
