"""The formats that users bring. A module here that lists its `LAYOUTS` is found without further ado."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from itertools import islice
from pkgutil import iter_modules
from typing import Any

from modeling_relnoise.data.files import InputFile, Place, PlacedRows
from modeling_relnoise.data.formats import table
from modeling_relnoise.data.json_rows import json_rows
from modeling_relnoise.data.layouts import FileLayout, RowLayout
from modeling_relnoise.data.tables import Column, is_binary_table, read_table
from modeling_relnoise.models.fields import Converter, Remarks, Row
from modeling_relnoise.models.schema import InputError, Record

# How many rows a layout is shown before it reads the first.
LOOKAHEAD = 500

_LAYOUTS = [each for module in iter_modules(__path__) for each in import_module(f"{__name__}.{module.name}").LAYOUTS]
_FILE_LAYOUTS = [each for each in _LAYOUTS if isinstance(each, FileLayout)]
_ROW_LAYOUTS = sorted((each for each in _LAYOUTS if isinstance(each, RowLayout)), key=lambda each: each.rank)


class AnyLayout:
    """Rows of JSON objects, and their converter. Each row is read by its own layout."""

    def __init__(self, rows: PlacedRows) -> None:
        self._rows = iter(rows)
        self._ahead: list[tuple[Place, Any]] = []
        self._by_keys: dict[tuple, Converter] = {}
        self._by_layout: dict[RowLayout, Converter] = {}

    def __iter__(self) -> Iterator[tuple[Place, Any]]:
        for row in self._rows:
            yield row
            while self._ahead:
                yield self._ahead.pop(0)

    def __call__(self, row: Row, remarks: Remarks) -> Record:
        if not isinstance(row, dict):
            raise InputError(f"a row must be an object with named fields, not {type(row).__name__}")
        keys = _filled_keys(row)
        if keys not in self._by_keys:
            self._by_keys[keys] = self._converter(row)
        return self._by_keys[keys](row, remarks)

    def _converter(self, row: Row) -> Converter:
        layout = _layout_of(row)
        if layout is None:
            raise InputError(
                f"no known format has the fields {', '.join(map(repr, row))[:200]}; "
                "the simplest has 'sentence', 'head', 'tail' and 'relation'"
            )
        if layout not in self._by_layout:
            self._ahead += islice(self._rows, LOOKAHEAD)
            alike = [each for _, each in self._ahead if isinstance(each, dict) and _layout_of(each) is layout]
            self._by_layout[layout] = layout.converter([row, *alike])
        return self._by_layout[layout]


def file_rows(file: InputFile, keep: Sequence[str] = ()) -> tuple[PlacedRows, Converter]:
    """The rows of a file, each with its line, and the function that makes a record of one."""
    if not is_binary_table(file):
        if (rows := json_rows(file)) is not None:
            objects = AnyLayout(rows)
            return objects, objects
        first_line = "".join(file.opening().splitlines()[:1])
        for layout in _FILE_LAYOUTS:
            if layout.fits(first_line):
                return layout.rows(file), layout.convert
    return read_table(file, [*table.COLUMNS, *(Column(name, required=False) for name in keep)]), table.from_cells


def _filled_keys(row: Row) -> tuple:
    """In a data set that joins two layouts, every row has the keys of both."""
    return tuple(key for key in row if row[key] is not None) if None in row.values() else tuple(row)


def _layout_of(row: Row) -> RowLayout | None:
    fitting = (layout for keys in (_filled_keys(row), tuple(row)) for layout in _ROW_LAYOUTS if layout.fits(keys))
    return next(fitting, None)
