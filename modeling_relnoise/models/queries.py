"""What the pipeline may be asked, as records."""

from collections.abc import Mapping
from typing import Any

from .fields import Row, character_span, entity, optional, pair_record, required, sentence
from .mentions import Span, closest_pair, find_mentions
from .names import canonical_label
from .rows import from_opennre, from_record, pair_label
from .schema import InputError, Record
from .tagging import entities_from_tags

# A record, or a bag: the sentences of one pair, each as a record of that pair. A lone pair is a bag of one.
Query = Record | list[Record]

ROLES = ("head", "tail")
_PAIR_KEYS = ("h", "t", *ROLES)
# Every key that a row is read from.
ROW_KEYS = (
    *("text", "sentence", "token", "relation", "entities", "relations", "all_pairs", "source", "offset", *_PAIR_KEYS),
    *(f"{role}_{detail}" for role in ROLES for detail in ("start", "end", "type")),
)


def read_query(query: Any) -> Query:
    row = _as_row(query)
    if row.get("sentences") is not None:
        return _bag(row)
    if any(row.get(key) is not None for key in _PAIR_KEYS):
        return [_pair(row)]
    return from_record(row, set())


def read_labelled(query: Any) -> Record:
    """One pair with its label, or a record."""
    read = read_query(query)
    if not isinstance(read, list):
        return read
    if len(read) > 1:
        raise InputError("the processor takes one sentence a row; the pipeline takes bags")
    read[0]["relations"][0]["label"] = canonical_label(pair_label(_as_row(query)))
    return read[0]


def _as_row(query: Any) -> Row:
    if isinstance(query, str):
        return {"text": query}
    if not isinstance(query, Mapping):
        raise InputError(f"an input must be a text or a dict, not {type(query).__name__}")
    return {"text": query["sentence"], **query} if "sentence" in query else query


def _bag(row: Row) -> list[Record]:
    bag = []
    for position, each in enumerate(required(row, "sentences", list)):
        try:
            bag.append(_pair({**row, **_as_row(each)}))
        except InputError as error:
            raise InputError(f"sentences[{position}]: {error}") from None
    if not bag:
        raise InputError("'sentences' is empty")
    return bag


def _pair(row: Row) -> Record:
    if row.get("h") is not None or row.get("t") is not None:
        return from_opennre({**row, "relation": None}, set())
    text = sentence(row, "text")
    head, tail = (_entity_fields(row, role) for role in ROLES)
    mentions = find_mentions(text, [each["text"] for each in (head, tail) if each["text"]])
    spans = closest_pair(_spans(text, head, "head", mentions), _spans(text, tail, "tail", mentions))
    return pair_record(text, entity(spans[0], head["type"]), entity(spans[1], tail["type"]), None)


def _entity_fields(row: Row, role: str) -> Row:
    """An entity's text, start, end and type, however the row gives them."""
    given: dict[Any, Any]
    match row.get(role):
        case str(name):
            given = {"text": name.strip()}
        case [start, end]:
            given = {"start": start, "end": end}
        case {"entity_group": _, **rest}:
            tagged = entities_from_tags(row["text"], [row[role]])
            given = dict(tagged[0]) if tagged else rest
        case {**fields}:
            given = {"text": fields.get("name"), **fields}
        case _:
            raise InputError(f"'{role}' must be a name, [start, end], or a dict with 'text' or 'start' and 'end'")
    kinds = {"text": str, "start": int, "end": int, "type": str}
    merged = {key: given.get(key, row.get(f"{role}_{key}")) for key in kinds}
    return {key: optional(merged, key, kind, f"{role}.") for key, kind in kinds.items()}


def _spans(text: str, fields: Row, role: str, mentions: dict[str, list[Span]]) -> list[Span]:
    """The span that the offsets give or, without them, every mention of the name."""
    name, start, end = fields["text"], fields["start"], fields["end"]
    if start is not None:
        end = start + len(name or "") if end is None else end
        return [character_span(text, start, end, role, name)]
    if not name:
        raise InputError(f"'{role}' has no name")
    if not mentions[name]:
        raise InputError(f"'{role}' {name!r} is not in the text as a whole word")
    return mentions[name]
