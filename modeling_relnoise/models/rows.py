"""The two formats that both the file readers and the pipeline take: OpenNRE's and our own."""

from .fields import (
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
    whole_number,
)
from .mentions import Span
from .names import canonical_label
from .schema import Entity, InputError, Record, Relation
from .tagging import TAGGER_KEYS, entities_from_tags

_RECORD_KEYS = {"text", "entities", "relations", "all_pairs", "source", "offset"}


def from_opennre(row: Row, remarks: Remarks) -> Record:
    tokens = list_of(row, "token", str) if row.get("text") is None else None
    text = " ".join(tokens) if tokens else required(row, "text", str)
    head, tail = _opennre_entity(row, "h", text, tokens), _opennre_entity(row, "t", text, tokens)
    return pair_record(text, head, tail, pair_label(row))


def pair_label(row: Row) -> str | None:
    """The label of a row that holds one pair. It may be a class number, or true or false."""
    label = row.get("relation", row.get("label"))
    if label is None or isinstance(label, str):
        return label
    if isinstance(label, int):
        return str(label)
    raise InputError("'relation' must be one label; give each its own row")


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
    start, end = (
        map(whole_number, position) if isinstance(position, list | tuple) and len(position) == 2 else (None, None)
    )
    if start is None or end is None:
        raise InputError(f"'{field}' must be two whole numbers, [start, end]")
    span = (
        token_span(tokens, text, start, end, field, name) if tokens else character_span(text, start, end, field, name)
    )
    return entity(span, optional(fields, "type", str, within), fields.get("id"))


def from_record(row: Row, remarks: Remarks) -> Record:
    """Our own schema, in which everything but `text` may be left out."""
    text = sentence(row, "text")
    entities = _record_entities(row, text)
    relations: list[Relation] = []
    for fields in list_of(row, "relations", dict):
        head, tail = relation_ends(fields, len(entities))
        if head == tail:
            raise InputError(f"'relations' pairs entity {head} with itself")
        if "label" not in fields and (others := sorted(fields.keys() - {"head", "tail", "reviewed"})):
            raise InputError(f"'relations.{others[0]}' is not read: a relation's name must be under 'label'")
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


def _record_entities(row: Row, text: str) -> list[Entity]:
    listed = list_of(row, "entities", dict)
    if listed and any(key in listed[0] for key in TAGGER_KEYS) and not row.get("relations"):
        return entities_from_tags(text, listed)
    # A row with every field is one that relnoise has read before, when it had names to check its spans against.
    checked = row.keys() >= _RECORD_KEYS
    entities = []
    for position, fields in enumerate(listed):
        field = f"entities[{position}]"
        start, end = entity_bounds(fields, field)
        name = text[start:end] if checked else optional(fields, "text", str, field + ".")
        kind = optional(fields, "type" if "type" in fields else "label", str, field + ".")
        entities.append(entity(character_span(text, start, end, field, name), kind, fields.get("id")))
    return entities


def entity_bounds(fields: Row, field: str) -> Span:
    return required(fields, "start", int, field + "."), required(fields, "end", int, field + ".")


def relation_ends(fields: Row, entity_count: int) -> tuple[int, int]:
    head, tail = required(fields, "head", int, "relations."), required(fields, "tail", int, "relations.")
    if not (0 <= head < entity_count and 0 <= tail < entity_count):
        raise InputError(f"'relations' pairs entities {head} and {tail}, but there are {entity_count}, counted from 0")
    return head, tail
