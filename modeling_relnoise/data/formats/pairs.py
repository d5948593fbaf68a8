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
    token_span,
)
from modeling_relnoise.models.schema import Entity, InputError, Record


def from_opennre(row: Row, remarks: Remarks) -> Record:
    tokens = list_of(row, "token", str) if row.get("text") is None else None
    text = " ".join(tokens) if tokens else required(row, "text", str)
    head, tail = _opennre_entity(row, "h", text, tokens), _opennre_entity(row, "t", text, tokens)
    return pair_record(text, head, tail, optional(row, "relation", str))


def _opennre_entity(row: Row, role: str, text: str, tokens: list[str] | None) -> Entity:
    # Corpora have millions of these, so the usual case is accepted without a call for each check.
    try:
        fields = row[role]
        (start, end), name, kind, identifier = fields["pos"], fields["name"], fields.get("type"), fields.get("id")
        fits = not tokens and 0 <= start < end <= len(text) and text[start:end] == name and not name.isspace()
        if fits and type(start) is type(end) is int and type(identifier) is str and (kind is None or type(kind) is str):
            return {"start": start, "end": end, "type": kind or None, "id": identifier or None}
    except (KeyError, TypeError, ValueError):
        pass
    return _checked_entity(required(row, role, dict), f"{role}.", text, tokens)


def _checked_entity(fields: Row, within: str, text: str, tokens: list[str] | None) -> Entity:
    name, position, field = optional(fields, "name", str, within), fields.get("pos"), f"{within}pos"
    if not isinstance(position, list | tuple) or list(map(type, position)) != [int, int]:
        raise InputError(f"'{field}' must be two whole numbers, [start, end]")
    start, end = position
    span = (
        token_span(tokens, text, start, end, field, name) if tokens else character_span(text, start, end, field, name)
    )
    return entity(span, optional(fields, "type", str, within), fields.get("id"))


def from_tacred(row: Row, remarks: Remarks) -> Record:
    tokens = list_of(row, "token", str)
    text = " ".join(tokens)

    def argument(role: str) -> Entity:
        first, last = required(row, f"{role}_start", int), required(row, f"{role}_end", int)
        span = token_span(tokens, text, first, last + 1, f"{role}_start/{role}_end")
        return entity(span, optional(row, f"{role}_type", str))

    return pair_record(text, argument("subj"), argument("obj"), optional(row, "relation", str))
