"""The rows of a table of facts, checked."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from typing import Any, NamedTuple, Unpack

from pandas import DataFrame

from modeling_relnoise.data.files import AnyPath, InputFile, Place, PlacedRows, Reading
from modeling_relnoise.data.json_rows import json_rows
from modeling_relnoise.data.tables import LIST_SEPARATOR, Column, cell_text, match_columns, read_table
from modeling_relnoise.data.text.annotated import ID_KEYS
from modeling_relnoise.models.schema import InputError

Facts = AnyPath | Iterable[Mapping[str, Any]]

# pandas writes the id 7 as 7.0 in a column that has gaps, and as 7 in one that has none.
_POINT_ZERO = re.compile(r"(\d+)\.0")
_ROLES = {"head": "subject", "tail": "object"}
_COLUMNS = [
    Column("head", ("subject", "head_name", "subject_name")),
    Column("relation", ("predicate", "property")),
    Column("tail", ("object", "tail_name", "object_name")),
    Column("document", ID_KEYS[:-1], required=False),
    *(
        Column(f"{role}_{detail}", (f"{synonym}_{detail}", f"{role}_{variant}"), required=False)
        for role, synonym in _ROLES.items()
        for detail, variant in [("id", "identifier"), ("type", "kind"), ("aliases", "alias")]
    ),
]


class Listing(NamedTuple):
    """An entity as one row gives it."""

    name: str
    id: str | None
    type: str | None
    aliases: tuple[str, ...]


class FactRow(NamedTuple):
    head: Listing
    relation: str
    tail: Listing
    document: str | None


class FactRows:
    """Iterates over (place, `FactRow`), once."""

    def __init__(self, facts: Facts, **reading: Unpack[Reading]) -> None:
        self._rows: PlacedRows
        if isinstance(facts, str | PathLike):
            self.file, self.unit = InputFile(facts, **reading), "line"
            objects = _json_objects(self.file)
            self._rows = read_table(self.file, _COLUMNS, header_optional=True) if objects is None else _cells(objects)
        else:
            self.file, self.unit = InputFile("facts", **reading), "row"
            self._rows = _cells(enumerate(facts.to_dict("records") if isinstance(facts, DataFrame) else facts, 1))

    def __iter__(self) -> Iterator[tuple[Place, FactRow]]:
        return self.file.checked(self._rows, _fact, self.unit)


def lists_facts(file: InputFile) -> bool:
    """Whether the first row of a JSON file is a fact."""
    _, first = next(iter(_cells(_json_objects(file) or iter(()))), (0, None))
    return isinstance(first, dict) and {"head", "relation", "tail"} <= first.keys()


def _fact(row: Mapping[str, str]) -> FactRow:
    for column in ("head", "relation", "tail"):
        if not row.get(column):
            raise InputError(f"the fact has no {column}")
    document = _identifier(row.get("document"))
    return FactRow(_listing(row, "head"), sys.intern(row["relation"]), _listing(row, "tail"), document)


def _listing(row: Mapping[str, str], role: str) -> Listing:
    return listing_of(row[role], row.get(f"{role}_id"), row.get(f"{role}_type"), row.get(f"{role}_aliases"))


def listing_of(name: str, given_id: str | None, kind: str | None, aliases: str | None) -> Listing:
    others = tuple(aliases.replace(";", LIST_SEPARATOR).split(LIST_SEPARATOR)) if aliases else ()
    return Listing(name, _identifier(given_id), sys.intern(kind) if kind else None, others)


def _identifier(cell: str | None) -> str | None:
    whole = _POINT_ZERO.fullmatch(cell or "")
    return whole[1] if whole else cell or None


def _json_objects(file: InputFile) -> PlacedRows | None:
    return json_rows(file) if file.beginning.startswith(("{", "[")) else None


def _cells(rows: PlacedRows) -> PlacedRows:
    header: list[str] = []
    positions: dict[Column, int] = {}
    for place, row in rows:
        if not isinstance(row, Mapping):
            yield place, row if isinstance(row, InputError) else InputError("a fact needs head, relation and tail")
            continue
        if list(row) != header:
            header = list(row)
            positions = match_columns(header, _COLUMNS)
        yield place, {column.name: cell_text(row[header[at]]).strip() for column, at in positions.items()}
