"""The two formats that both the file readers and the pipeline take: OpenNRE's and our own."""

from .fields import (
    Remarks,
    Row,
    canonical_label,
    character_span,
    entity,
    list_of,
    optional,
    pair_record,
    required,
    sentence,
    token_span,
)
from .mentions import Span
from .schema import Entity, InputError, Record, Relation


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


def from_record(row: Row, remarks: Remarks) -> Record:
    """Our own schema, in which everything but `text` may be left out."""
    text = sentence(row, "text")
    entities = []
    for position, fields in enumerate(list_of(row, "entities", dict)):
        field = f"entities[{position}]"
        span = character_span(text, *entity_bounds(fields, field), field, optional(fields, "text", str, field + "."))
        entities.append(entity(span, optional(fields, "type", str, field + "."), fields.get("id")))
    relations: list[Relation] = []
    for fields in list_of(row, "relations", dict):
        head, tail = relation_ends(fields, len(entities))
        if head == tail:
            raise InputError(f"'relations' pairs entity {head} with itself")
        if "type" in fields and "label" not in fields:
            raise InputError("'relations.type' must be named 'label' in a row with 'text'")
        label = canonical_label(optional(fields, "label", str, "relations."))
        reviewed = optional(fields, "reviewed", bool, "relations.")
        relations.append({"head": head, "tail": tail, "label": label, "reviewed": reviewed})
    return {
        "text": text,
        "entities": entities,
        "relations": relations,
        "all_pairs": optional(row, "all_pairs", bool) is not False,
        "source": optional(row, "source", str),
        "offset": optional(row, "offset", int),
    }


def entity_bounds(fields: Row, field: str) -> Span:
    return required(fields, "start", int, field + "."), required(fields, "end", int, field + ".")


def relation_ends(fields: Row, entity_count: int) -> tuple[int, int]:
    head, tail = required(fields, "head", int, "relations."), required(fields, "tail", int, "relations.")
    if not (0 <= head < entity_count and 0 <= tail < entity_count):
        raise InputError(f"'relations' pairs entities {head} and {tail}, but there are {entity_count}, counted from 0")
    return head, tail
