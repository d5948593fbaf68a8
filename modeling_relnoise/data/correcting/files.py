"""Putting corrected rows back into a copy of their file. Every other line stays as it is."""

import codecs
import csv
import gzip
import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice, pairwise
from typing import Any

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
from datasets import ClassLabel, Features

from modeling_relnoise.data.correcting.rows import Row
from modeling_relnoise.data.files import InputFile, Place
from modeling_relnoise.data.formats import AnyLayout, file_rows
from modeling_relnoise.data.formats.fewrel import from_fewrel
from modeling_relnoise.data.formats.nyt10 import is_nyt10
from modeling_relnoise.data.formats.semeval import is_semeval
from modeling_relnoise.data.formats.table import COLUMNS
from modeling_relnoise.data.formats.tagged import TAGGED_COLUMNS, is_tagged_table
from modeling_relnoise.data.json_rows import is_indented_object, json_rows
from modeling_relnoise.data.output import Output
from modeling_relnoise.data.reading import python_rows
from modeling_relnoise.data.tables import cell_text, find_layout, is_parquet, match_columns, parquet_batches, split_rows
from modeling_relnoise.data.text.annotated import Annotated
from modeling_relnoise.data.workbooks import is_workbook
from modeling_relnoise.models.schema import InputError

# By place, each row as it was read and as it is to be.
Edits = Mapping[Any, tuple[Row, Row]]
Lines = dict[int, str]


def readable_rows(file: InputFile) -> Iterator[tuple[Place, Row]]:
    """The rows that became records, in their order, as the file has them."""
    if is_parquet(file):
        objects = AnyLayout(enumerate(python_rows(_parquet_table(file)), 1))
        rows, convert = objects, objects
    else:
        rows, convert = file_rows(file)  # type: ignore[assignment]
    for place, row in rows:
        try:
            found = None if isinstance(row, InputError) else convert(row, set())
        except InputError:
            continue
        if isinstance(found, Annotated) or convert is from_fewrel:
            raise InputError(f"{file}: this layout cannot be written back; give the verdicts to `train` with --reviews")
        if found:
            yield place, row


def write_edited(file: InputFile, edits: Edits, output: Output) -> None:
    rewrite = _parquet if is_parquet(file) else _workbook if is_workbook(file) else _text
    content = rewrite(file, edits)
    with output.open() as target:
        target.write(gzip.compress(content) if output.path.suffix.lower() == ".gz" else content)


def _text(file: InputFile, edits: Edits) -> bytes:
    lines: Lines = {}
    for number, piece in file.lines(split_long=True):
        lines[number] = lines.get(number, "") + piece
    _editor_of(file)(file, lines, edits)
    try:
        content = "".join(lines.values()).encode(file.encoding)
    except UnicodeEncodeError as error:
        raise InputError(f"{file}: a new label cannot be written as {file.encoding} ({error.reason})") from None
    has_mark = file.starts_with(codecs.BOM_UTF8) and not content.startswith(codecs.BOM_UTF8)
    return codecs.BOM_UTF8 + content if has_mark else content


def _editor_of(file: InputFile) -> Callable[[InputFile, Lines, Edits], None]:
    if json_rows(file) is not None:
        return _whole_json if file.opening().startswith("[") or is_indented_object(file) else _json_lines
    return _nyt10 if is_nyt10(file) else _semeval if is_semeval(file) else _table


def _ending(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def _json_lines(file: InputFile, lines: Lines, edits: Edits) -> None:
    for number, (old, new) in edits.items():
        # Parsed again, since the quick parser rounds very long whole numbers.
        row = json.loads(lines[number].removeprefix("\ufeff")) | _changed(old, new)
        lines[number] = json.dumps(row, ensure_ascii=lines[number].isascii()) + _ending(lines[number])


def _whole_json(file: InputFile, lines: Lines, edits: Edits) -> None:
    rows = [edits[place][1] if place in edits else row for place, row in json_rows(file) or ()]
    escaped, indent = all(map(str.isascii, lines.values())), 1 if len(lines) > 1 else None
    values = rows if is_indented_object(file) else [rows]
    lines.clear()
    lines[1] = "".join(json.dumps(value, ensure_ascii=escaped, indent=indent) + "\n" for value in values)


def _nyt10(file: InputFile, lines: Lines, edits: Edits) -> None:
    for number, (old, new) in edits.items():
        cells = lines[number].split("\t")
        if new["relation"] == old["relation"]:
            cells[:4] = cells[1], cells[0], cells[3], cells[2]
        cells[4] = new["relation"]
        lines[number] = "\t".join(cells)


def _semeval(file: InputFile, lines: Lines, edits: Edits) -> None:
    for number, (old, new) in edits.items():
        lines[number] = lines[number].replace(old["tagged"], new["tagged"])
        below = next(each for each in range(number + 1, len(lines) + 1) if lines[each].strip() == old["relation"])
        lines[below] = new["relation"] + _ending(lines[below])


def _table(file: InputFile, lines: Lines, edits: Edits) -> None:
    layout = find_layout(file, COLUMNS, header_optional=False)
    positions = {column.name: position for column, position in match_columns(layout.header, COLUMNS).items()}
    rows = [*split_rows(file, islice(file.lines(), layout.header_line, None), layout), (len(lines) + 1, [])]
    for (number, cells), (following, _) in pairwise(rows):
        if number not in edits:
            continue
        cells += [""] * (len(layout.header) - len(cells))
        for name, value in _changed(*edits[number]).items():
            cells[positions[name]] = value
        text = io.StringIO()
        csv.writer(text, delimiter=layout.separator).writerow(cells)
        ending = _ending(lines[following - 1])
        lines.update(dict.fromkeys(range(number, following), ""))
        lines[number] = text.getvalue().removesuffix("\r\n") + ending


def _parquet_table(file: InputFile) -> pa.Table:
    return pa.Table.from_batches(parquet_batches(file))


def _parquet(file: InputFile, edits: Edits) -> bytes:
    table, content = _parquet_table(file), io.BytesIO()
    features, changes = (
        Features.from_arrow_schema(table.schema),
        {place: _changed(*each) for place, each in edits.items()},
    )
    for name in {name for each in changes.values() for name in each}:
        values, feature, at = table[name].to_pylist(), features[name], table.schema.get_field_index(name)
        try:
            for place in (place for place, each in changes.items() if name in each):
                value = changes[place][name]
                values[place - 1] = feature.str2int(value) if isinstance(feature, ClassLabel) else value
            table = table.set_column(at, table.field(at), pa.array(values, table.field(at).type))
        except (ValueError, TypeError) as error:
            raise InputError(f"{file}: the column {name!r} cannot hold a new label ({error})") from None
    pq.write_table(table, content)
    return content.getvalue()


def _workbook(file: InputFile, edits: Edits) -> bytes:
    if not file.starts_with(b"PK"):
        raise InputError(f"{file}: save it as .xlsx to have it corrected")
    with file.open() as source:
        workbook, content = openpyxl.load_workbook(source), io.BytesIO()
        results = openpyxl.load_workbook(source, data_only=True)
    required = {column for column in (TAGGED_COLUMNS if is_tagged_table(file) else COLUMNS) if column.required}
    for sheet in workbook.worksheets:
        headers = (match_columns(list(map(cell_text, row)), COLUMNS) for row in sheet.iter_rows(values_only=True))
        positions = {column.name: at for column, at in next((h for h in headers if required <= set(h)), {}).items()}
        _fix_formulas(sheet, results[sheet.title], positions.values())
        for place, edit in edits.items() if positions else ():
            number, _, title = str(place).partition(" of sheet ")
            for name, value in _changed(*edit).items() if title in ("", repr(sheet.title)) else ():
                cell = sheet.cell(int(number), positions[name] + 1)
                if cell.coordinate in sheet.merged_cells:
                    raise InputError(f"{file}, line {place}: unmerge the cell {cell.coordinate} to have it corrected")
                is_number = cell.data_type == "n" and value.isdecimal()
                # Left to itself, text that starts with "=" would become a formula.
                cell.value, cell.data_type = (int(value), "n") if is_number else (value, "s")
    workbook.save(content)
    return content.getvalue()


def _fix_formulas(sheet: Any, results: Any, columns: Iterable[int]) -> None:
    """A saved formula has no result until a spreadsheet opens it, so the columns that are read get their results."""
    for column in columns:
        for (cell,) in sheet.iter_rows(min_col=column + 1, max_col=column + 1):
            if cell.data_type == "f":
                result = results[cell.coordinate]
                cell.value, cell.data_type = result.value, result.data_type


def _changed(old: Row, new: Row) -> Row:
    return {name: value for name, value in new.items() if value != old.get(name)}
