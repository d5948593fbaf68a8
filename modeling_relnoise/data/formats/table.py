"""Rows of a table: sentence, head, tail and relation, with optional offsets, types and ids."""

from collections.abc import Collection
from functools import lru_cache

from modeling_relnoise.data.layouts import RowLayout
from modeling_relnoise.data.tables import Column, cell_text, match_columns
from modeling_relnoise.models.fields import Remarks, Row, character_span, entity, pair_record, sentence, whole_number
from modeling_relnoise.models.mentions import Span, closest_pair, find_mentions
from modeling_relnoise.models.schema import InputError, Record

AMBIGUOUS = "mention a name more than once and give no offset for it; the closest two mentions were used"
MISPLACED = "give a start offset where the name is not; its nearest mention was used"


def _entity_columns(*names: str) -> list[Column]:
    details = {"start": ("start", "offset"), "end": ("end",), "type": ("type",), "id": ("id",)}
    return [Column(names[0], (*names[1:], *(f"{name}_name" for name in names)))] + [
        Column(f"{names[0]}_{detail}", tuple(f"{name}_{word}" for name in names for word in words), required=False)
        for detail, words in details.items()
    ]


COLUMNS = [
    Column("sentence", ("text",), keep_spaces=True),
    *_entity_columns("head", "subject", "entity1", "e1"),
    *_entity_columns("tail", "object", "entity2", "e2"),
    Column("relation", ("label", "predicate", "relation_type", "relation_label", "rel"), required=False),
]


@lru_cache(maxsize=64)
def columns_of(keys: tuple[object, ...]) -> dict[Column, int]:
    return match_columns(list(map(str, keys)), COLUMNS)


def from_columns(row: Row, remarks: Remarks) -> Record:
    """A table row that comes as a dict, with its own spelling of the column names and cells of any type."""
    values = list(row.values())
    cells = {}
    for column, position in columns_of(tuple(row)).items():
        if isinstance(values[position], list | dict):
            raise InputError(f"'{column.name}' must be one value; give each its own row")
        text = cell_text(values[position])
        cells[column.name] = text if column.keep_spaces else text.strip()
    return from_cells(cells, remarks)


def from_cells(cells: Row, remarks: Remarks) -> Record:
    """A row of text cells under the names of `COLUMNS`."""
    text = sentence(cells, "sentence")
    head, tail = sentence(cells, "head"), sentence(cells, "tail")
    heads, tails = _given_span(cells, "head", remarks), _given_span(cells, "tail", remarks)
    if not heads or not tails:
        mentions = find_mentions(text, (head, tail))
        heads, tails = heads or _found(mentions, cells, "head"), tails or _found(mentions, cells, "tail")
        if len(heads) > 1 or len(tails) > 1:
            remarks.add(AMBIGUOUS)
    head_span, tail_span = closest_pair(heads, tails)
    return pair_record(
        text,
        entity(head_span, cells.get("head_type"), cells.get("head_id")),
        entity(tail_span, cells.get("tail_type"), cells.get("tail_id")),
        cells.get("relation"),
    )


def _found(mentions: dict[str, list[Span]], cells: Row, role: str) -> list[Span]:
    if spans := mentions[cells[role]]:
        return spans
    raise InputError(f"'{role}' {cells[role]!r} is not in the sentence as a whole word")


def _given_span(cells: Row, role: str, remarks: Remarks) -> list[Span]:
    """The one span that the row's offsets give, or none."""
    start = _offset(cells, f"{role}_start")
    if start is None:
        return []
    text, name, end = cells["sentence"], cells[role], _offset(cells, f"{role}_end")
    if end is not None:
        return [character_span(text, start, end, f"{role}_start/{role}_end", name)]
    if start >= len(text):
        raise InputError(f"'{role}_start' {start} is outside the text of {len(text)} characters")
    if text.startswith(name, start):
        return [(start, start + len(name))]
    # Without an end the name sets the span, and the offset only chooses among its mentions.
    nearest = min(_found(find_mentions(text, [name]), cells, role), key=lambda span: abs(span[0] - start))
    if nearest[0] != start:
        remarks.add(MISPLACED)
    return [nearest]


def _offset(cells: Row, column: str) -> int | None:
    if not (cell := cells.get(column)):
        return None
    if (number := whole_number(cell)) is None or number < 0:
        raise InputError(f"'{column}' must be a whole number from 0, not {cell!r}")
    return number


def _is_table_row(keys: Collection[str]) -> bool:
    return {"head", "tail"} <= {column.name for column in columns_of(tuple(keys))}


LAYOUTS = [RowLayout(_is_table_row, lambda _: from_columns, rank=1)]
