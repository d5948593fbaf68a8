"""The formats that users bring. A module here that lists its `LAYOUTS` is found without further ado."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from itertools import islice
from pkgutil import iter_modules
from typing import Any

from modeling_relnoise.data.files import InputFile, Place, PlacedRows
from modeling_relnoise.data.formats import table
from modeling_relnoise.data.json_rows import json_rows
from modeling_relnoise.data.layouts import FileLayout, RowLayout, RowReader
from modeling_relnoise.data.tables import Column, is_binary_table, read_table
from modeling_relnoise.data.text.annotated import Annotated
from modeling_relnoise.models.fields import Remarks, Row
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
        self._layouts: dict[tuple, RowLayout | None] = {}
        self._readers: dict[RowLayout, RowReader] = {}

    def __iter__(self) -> Iterator[tuple[Place, Any]]:
        for row in self._rows:
            yield row
            while self._ahead:
                yield self._ahead.pop(0)

    def __call__(self, row: Row, remarks: Remarks) -> Record | Annotated:
        if not isinstance(row, dict):
            raise InputError(f"a row must be an object with named fields, not {type(row).__name__}")
        layout = self.layout_of(row)
        if layout is None:
            raise InputError(
                f"no known format has the fields {', '.join(map(repr, row))[:200]}; "
                "the simplest has 'sentence', 'head', 'tail' and 'relation'"
            )
        if layout not in self._readers:
            alike = [each for each in self._upcoming() if self.layout_of(each) is layout]
            self._readers[layout] = layout.converter([row, *alike])
        return self._readers[layout](row, remarks)

    def layout_of(self, row: Row) -> RowLayout | None:
        keys = _filled_keys(row)
        if keys not in self._layouts:
            alike = [row, *(each for each in self._upcoming() if _filled_keys(each) == keys)]
            fitting = (layout for each in (keys, tuple(row)) for layout in _ROW_LAYOUTS if layout.fits(each))
            confirmed = (layout for layout in fitting if not layout.confirms or any(map(layout.confirms, alike)))
            self._layouts[keys] = next(confirmed, None)
        return self._layouts[keys]

    def _upcoming(self) -> list[dict]:
        self._ahead += islice(self._rows, max(LOOKAHEAD - len(self._ahead), 0))
        return [row for _, row in self._ahead if isinstance(row, dict)]


def file_layout(file: InputFile, of_documents: bool = False) -> FileLayout | None:
    """The format of a file or a folder, unless it is plain JSON or a plain table."""
    layouts = (each for each in _FILE_LAYOUTS if each.holds_documents or not of_documents)
    return next((each for each in layouts if each.fits(file)), None)


def file_rows(file: InputFile, keep: Sequence[str] = ()) -> tuple[PlacedRows, RowReader]:
    """The rows of a file, each with its line, and the function that reads one."""
    if layout := file_layout(file):
        return layout.rows(file), layout.convert
    if not is_binary_table(file) and (rows := json_rows(file)) is not None:
        objects = AnyLayout(rows)
        return objects, objects
    return read_table(file, [*table.COLUMNS, *(Column(name, required=False) for name in keep)]), table.from_cells


def _filled_keys(row: Row) -> tuple:
    """In a data set that joins two layouts, every row has the keys of both."""
    return tuple(key for key in row if row[key] is not None) if None in row.values() else tuple(row)
