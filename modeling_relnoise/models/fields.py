"""Checked access to the fields of a row. Errors name the field; the caller adds the file and line."""

import re
import reprlib
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from .mentions import Span
from .names import canonical_label, cuts_word, same_name
from .schema import Entity, InputError, Record

Row = Mapping[str, Any]
# What a converter had to decide for a row. The reader counts the rows of each remark and logs them once.
Remarks = set[str]
Converter = Callable[[Row, Remarks], Record]
T = TypeVar("T")

_WHOLE_NUMBER = re.compile(r"-?\d{1,15}(?:[.,]00?|(?:\.\d+)?[eE]\+?0?\d)?")
_KINDS = {str: "text", int: "a whole number", bool: "true or false", list: "a list", dict: "an object"}


def required(row: Row, key: str, kind: type[T], within: str = "") -> T:
    value = row.get(key)
    if type(value) is kind:
        return value
    if value is None:
        raise InputError(f"'{within}{key}' is missing")
    if isinstance(value, kind) and not isinstance(value, bool):
        return value
    if kind is int and (number := whole_number(value)) is not None:
        return cast(T, number)
    raise InputError(f"'{within}{key}' must be {_KINDS[kind]}, not {reprlib.repr(value)}")


def whole_number(value: object) -> int | None:
    """pandas writes 7 as 7.0, and a spreadsheet may as "7,0" or "7E+00". Not "1.000": that may be a thousand."""
    if not _WHOLE_NUMBER.fullmatch(text := str(value)):
        return None
    number = float(text.replace(",", "."))
    return int(number) if number.is_integer() else None


def optional(row: Row, key: str, kind: type[T], within: str = "") -> T | None:
    value = row.get(key)
    return value if value is None or type(value) is kind else required(row, key, kind, within)


def list_of(row: Row, key: str, kind: type[T]) -> list[T]:
    """The items of a list field; none if it is absent."""
    items = optional(row, key, list) or []
    if not set(map(type, items)) <= {kind}:
        for index, item in enumerate(items):
            required({f"[{index}]": item}, f"[{index}]", kind, key)
    return items


def sentence(row: Row, key: str) -> str:
    text = required(row, key, str)
    if not text or text.isspace():
        raise InputError(f"'{key}' is empty")
    return text


def character_span(text: str, start: int, end: int, field: str, name: str | None = None) -> Span:
    """The span that offsets give. They count characters or, if only that fits, UTF-16 units, as browsers do."""
    fault = _span_fault(text, start, end, name)
    if not fault:
        return start, end
    if not text.isascii():
        units = text.encode("utf-16-le", "replace")
        span = tuple(len(units[: 2 * at].decode("utf-16-le", "replace")) for at in (start, end))
        if 0 <= start < end <= len(units) // 2 and not _span_fault(text, span[0], span[1], name):
            return span[0], span[1]
    raise InputError(f"'{field}' {fault}")


def _span_fault(text: str, start: int, end: int, name: str | None) -> str | None:
    if not 0 <= start < end <= len(text):
        return f"[{start}, {end}] is empty or outside the text of {len(text)} characters"
    found = text[start:end]
    if found.isspace():
        return "covers only white space"
    if name and found != name and not same_name(found, name):
        return f"covers {reprlib.repr(found)}, not the name {name!r}; check what the offsets count"
    if not name and (cuts_word(text, start) or cuts_word(text, end)):
        return f"covers {reprlib.repr(found)}, which cuts a word; check what the offsets count, or give the name too"
    return None


def token_span(tokens: list[str], text: str, start: int, end: int, field: str, name: str | None = None) -> Span:
    """The characters that end-exclusive token offsets cover in `text`, which is the tokens joined by spaces."""
    if not 0 <= start < end <= len(tokens):
        raise InputError(f"'{field}' is empty or outside the {len(tokens)} tokens; it must count tokens, from 0")
    first = len("".join(tokens[:start])) + start
    return character_span(text, first, first + len(" ".join(tokens[start:end])), field, name)


def entity(span: Span, kind: str | None = None, identifier: object = None) -> Entity:
    identifier = None if identifier is None or identifier == "" else str(identifier)
    return {"start": span[0], "end": span[1], "type": kind or None, "id": identifier}


def pair_record(text: str, head: Entity, tail: Entity, label: str | None) -> Record:
    return {
        "text": text,
        "entities": [head, tail],
        "relations": [{"head": 0, "tail": 1, "label": canonical_label(label)}],
        "all_pairs": False,
    }
