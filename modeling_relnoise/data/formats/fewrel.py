"""FewRel: one JSON object with a list of rows for each relation, or the Hub's rows of the same data."""

import json
import re

from modeling_relnoise.data.files import InputFile, PlacedRows
from modeling_relnoise.data.layouts import FileLayout, RowLayout
from modeling_relnoise.models.fields import Remarks, Row, entity, list_of, pair_record, token_span
from modeling_relnoise.models.mentions import Span, closest_pair
from modeling_relnoise.models.rows import pair_label
from modeling_relnoise.models.schema import InputError, Record

_OPENING = re.compile(r'\{\s*"[^"]+"\s*:\s*\[\s*\{\s*"(tokens|h|t)"\s*:\s*\[')


def is_fewrel(file: InputFile) -> bool:
    return bool(_OPENING.match(file.beginning))


def fewrel_rows(file: InputFile) -> PlacedRows:
    try:
        relations = json.loads("".join(line for _, line in file.lines(split_long=True)))
    except json.JSONDecodeError as error:
        raise InputError(f"{file}, line {error.lineno}: not valid JSON ({error.msg})") from None
    for label, rows in relations.items():
        for number, row in enumerate(rows if isinstance(rows, list) else [rows], 1):
            fault = InputError("each relation must have a list of objects")
            yield f"1, item {number} of {label!r}", row | {"relation": label} if isinstance(row, dict) else fault


def from_fewrel(row: Row, remarks: Remarks) -> Record:
    """Of an entity's several mentions, the one closest to the other entity counts."""
    tokens = list_of(row, "tokens", str)
    text = " ".join(tokens)
    (head_id, heads), (tail_id, tails) = (_mentions(row, role, tokens, text) for role in ("head", "tail"))
    head, tail = closest_pair(heads, tails)
    names = list_of(row, "names", str)
    label = names[0] if names else pair_label(row)
    return pair_record(text, entity(head, None, head_id), entity(tail, None, tail_id), label)


def _mentions(row: Row, role: str, tokens: list[str], text: str) -> tuple[object, list[Span]]:
    # The Hub calls the entity's id its type.
    match row.get(role) or row.get(role[0]):
        case [_, identifier, list(mentions)] | {"type": identifier, "indices": list(mentions)} if mentions:
            lists = [list_of({role: each}, role, int) for each in mentions]
            spans = [token_span(tokens, text, min(at, default=0), max(at, default=-1) + 1, role) for at in lists]
            return identifier, spans
    raise InputError(f"the {role} must be its name, its id, and a list of the token numbers of each mention")


def _has_indices(row: Row) -> bool:
    head = row.get("head") or row.get("h")
    return isinstance(head, list) or (isinstance(head, dict) and "indices" in head)


LAYOUTS = [
    FileLayout(is_fewrel, fewrel_rows, from_fewrel),
    RowLayout(lambda keys: "tokens" in keys, lambda _: from_fewrel, rank=-1, confirms=_has_indices),
]
