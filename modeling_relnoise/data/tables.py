"""CSV, TSV, Excel and Parquet tables, as spreadsheets save them."""

import csv
import logging
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from modeling_relnoise.data.files import InputFile, PlacedRows
from modeling_relnoise.data.workbooks import is_workbook, sheets
from modeling_relnoise.models.schema import InputError

logger = logging.getLogger(__name__)

LIST_SEPARATOR = "|"
_SEPARATORS = "\t,;|"
_HEADER_WITHIN_LINES = 50
# A cell that opens with a quotation and goes on after it: no spreadsheet writes that, so the quotes are text.
_LITERAL_QUOTES = re.compile(r'(?:^|\t)"(?:[^"\t]|"")*+"[^\t\r\n]')

Lines = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class Column:
    """A column to look for. Its name and aliases match in any letter case, with any spaces, `_` or `-`."""

    name: str
    aliases: tuple[str, ...] = ()
    required: bool = True
    keep_spaces: bool = False


@dataclass(frozen=True)
class _Layout:
    separator: str
    header: list[str]
    header_line: int  # 0 for a file without one
    padded: bool = False  # a space follows each separator


def read_table(file: InputFile, columns: Sequence[Column], *, header_optional: bool = False) -> PlacedRows:
    """Yield (line number, {column name: text}) for each row that is not empty. Parquet rows count from 1.

    An optional column that the file lacks is absent from the rows; an empty cell is "", even in a required column.
    With `header_optional`, a file without a header may hold exactly the required columns, in their order.
    """
    if is_parquet(file):
        return _parquet_table(file, columns)
    if is_workbook(file):
        return _workbook_table(file, columns, header_optional)
    layout = find_layout(file, columns, header_optional)
    lines = islice(file.lines(), layout.header_line, None)
    return _named_rows(str(file), split_rows(file, lines, layout), columns, layout)


def is_parquet(file: InputFile) -> bool:
    return file.starts_with(b"PAR1")


def is_binary_table(file: InputFile) -> bool:
    return is_parquet(file) or is_workbook(file)


def match_columns(header: Sequence[str], columns: Sequence[Column]) -> dict[Column, int]:
    """The position of each column that the header has. A column's own name wins over its aliases."""
    keys = [_key(cell) for cell in header]
    positions = {}
    for column in columns:
        spellings = map(_key, (column.name, *column.aliases))
        if found := next((key for key in spellings if key in keys), None):
            positions[column] = keys.index(found)
    return positions


def cell_text(value: Any) -> str:
    """A typed cell as a spreadsheet shows it. pandas turns whole numbers into floats when a column has gaps."""
    if isinstance(value, list):
        return LIST_SEPARATOR.join(map(cell_text, value))
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def parquet_batches(file: InputFile) -> Iterator[pa.RecordBatch]:
    try:
        with file.open() as content:
            yield from pq.ParquetFile(content).iter_batches(batch_size=10_000)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file}: not a readable Parquet file ({' '.join(str(error).split())})") from None


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _checked_positions(header: Sequence[str], columns: Sequence[Column], where: str) -> dict[Column, int]:
    positions = match_columns(header, columns)
    if missing := [column for column in columns if column.required and column not in positions]:
        wanted = " or ".join(repr(column.name) for column in missing)
        raise InputError(f"{where}: no column is named {wanted}; found {', '.join(map(repr, header))[:200]}")
    keys = [_key(cell) for cell in header]
    for position in positions.values():
        if keys.count(keys[position]) > 1:
            raise InputError(f"{where}: two columns are named {header[position]!r}")
    return positions


def _parquet_table(file: InputFile, columns: Sequence[Column]) -> Iterator[tuple[int, dict[str, str]]]:
    number = 0
    for batch in parquet_batches(file):
        positions = _checked_positions(batch.schema.names, columns, str(file))
        names = [column.name for column in positions]
        texts = [_column_text(batch.column(at).to_pylist(), column) for column, at in positions.items()]
        for cells in zip(*texts, strict=True):
            number += 1
            if any(cells):
                yield number, dict(zip(names, cells, strict=True))


def _column_text(values: Iterable[Any], column: Column) -> Iterable[str]:
    texts = (value if isinstance(value, str) else cell_text(value) for value in values)
    return texts if column.keep_spaces else map(str.strip, texts)


def find_layout(file: InputFile, columns: Sequence[Column], header_optional: bool) -> _Layout:
    """The header is the line, and the separator the one, that yields the most of the wanted columns."""
    lines = [(number, line) for number, line in islice(file.lines(), _HEADER_WITHIN_LINES) if line.strip()]
    if not lines:
        raise InputError(f"{file}: the file is empty")
    layouts = [
        _Layout(separator, _loose_cells(line, separator), number, separator + " " in line)
        for number, line in lines
        for separator in _SEPARATORS
    ]
    return _best_layout(str(file), layouts, columns, header_optional)


def _best_layout(name: str, layouts: list[_Layout], columns: Sequence[Column], header_optional: bool) -> _Layout:
    required = [column for column in columns if column.required]

    def merit(layout: _Layout) -> tuple[int, int, int]:
        return len(match_columns(layout.header, required)), -layout.header_line, len(layout.header)

    best = max(layouts, key=merit)
    # One match may be a value that happens to be spelled like a column, unless it is on the first line.
    named = len(match_columns(best.header, required)) >= (1 if best.header_line == layouts[0].header_line else 2)
    if named or not header_optional:
        return best

    def rows_that_fit(separator: str) -> int:
        rows = (layout.header for layout in layouts if layout.separator == separator)
        return sum(sum(map(bool, cells)) == len(required) for cells in rows)

    separator = max(_SEPARATORS, key=rows_that_fit)
    if not rows_that_fit(separator):
        return best
    names = [column.name for column in required]
    logger.warning("%s has no header: reading its columns as %s", name, ", ".join(names))
    return _Layout(separator, names, header_line=0)


def _loose_cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True))


def _workbook_table(file: InputFile, columns: Sequence[Column], header_optional: bool) -> PlacedRows:
    """Every sheet that has the columns. A place names its sheet if there are several."""
    found, refusals = list(sheets(file)), []
    for sheet, cells in found:
        rows = [(number, list(map(cell_text, row))) for number, row in enumerate(cells, 1)]
        layouts = [_Layout("\t", row, number) for number, row in rows[:_HEADER_WITHIN_LINES] if any(row)]
        where = f"{file}, sheet {sheet!r}"
        layout = _best_layout(where, layouts or [_Layout("\t", [], 1)], columns, header_optional and len(found) == 1)
        try:
            named = list(_named_rows(where, rows[layout.header_line :], columns, layout))
        except InputError as error:
            # A sheet of notes has none of the columns, or one by chance. One that has more is data with a fault.
            if len(match_columns(layout.header, columns)) > 1:
                raise
            refusals.append(error)
            continue
        yield from ((number if len(found) == 1 else f"{number} of sheet {sheet!r}", row) for number, row in named)
    if len(refusals) == len(found):
        raise refusals[0] if refusals else InputError(f"{file}: the file is empty")
    for refusal in refusals:
        logger.warning("Leaving out %s", refusal)


def _named_rows(
    name: str, rows: Iterable[tuple[int, list[str]]], columns: Sequence[Column], layout: _Layout
) -> PlacedRows:
    positions = _checked_positions(layout.header, columns, f"{name}, line {layout.header_line}")
    stripped = [(column.name, at) for column, at in positions.items() if not column.keep_spaces]
    verbatim = [(column.name, at) for column, at in positions.items() if column.keep_spaces]
    width = len(layout.header)
    for number, cells in rows:
        # Files joined end to end repeat their header.
        if not "".join(cells).strip() or cells == layout.header:
            continue
        if len(cells) != width:
            if fault := _width_fault(cells, layout):
                yield number, InputError(f"{len(cells)} cells where {width} are expected; {fault}")
                continue
            cells += [""] * (width - len(cells))
        row = {column: cells[at].strip() for column, at in stripped}
        for column, at in verbatim:
            row[column] = cells[at]
        yield number, row


def _width_fault(cells: list[str], layout: _Layout) -> str | None:
    """Spreadsheets leave out, or add, empty cells at the end of a row, which is no fault."""
    if "".join(cells[len(layout.header) :]).strip():
        return f"put cells that hold {layout.separator!r} in double quotes"
    if len(cells) < len(layout.header) and not layout.header_line:
        return f"with no header, every line must hold {', '.join(layout.header)}"
    return None


def split_rows(file: InputFile, lines: Lines, layout: _Layout) -> Iterator[tuple[int, list[str]]]:
    separator = layout.separator
    for number, line in lines:
        # Files joined end to end repeat their byte order mark.
        line = line.removeprefix("\ufeff")
        if ('"' not in line and not layout.padded) or (separator == "\t" and _LITERAL_QUOTES.search(line)):
            yield number, line.rstrip("\r\n").split(separator)
            continue
        # A quoted cell may run on over the following lines.
        onward = chain([line], (text for _, text in lines))
        try:
            yield number, next(csv.reader(onward, delimiter=separator, skipinitialspace=layout.padded, strict=True))
        except csv.Error as error:
            raise InputError(f"{file}, line {number}: a quoted cell is not closed properly ({error})") from None
