"""Tables whose sentences mark their entities with <e1> and <e2>, as the Hub serves SemEval."""

from collections.abc import Collection

from modeling_relnoise.data.files import InputFile, PlacedRows
from modeling_relnoise.data.formats.semeval import is_semeval, tagged_record
from modeling_relnoise.data.formats.table import COLUMNS, columns_of
from modeling_relnoise.data.layouts import FileLayout, RowLayout
from modeling_relnoise.data.tables import cell_text, find_layout, is_parquet, read_table
from modeling_relnoise.data.workbooks import is_workbook, sheets
from modeling_relnoise.models.fields import Remarks, Row, sentence
from modeling_relnoise.models.schema import Record

TAGGED_COLUMNS = [column for column in COLUMNS if column.name in ("sentence", "relation")]
_ROWS_SEEN = 50


def is_tagged_table(file: InputFile) -> bool:
    if is_workbook(file):
        rows = [list(map(cell_text, row)) for _, cells in sheets(file) for row in cells[:_ROWS_SEEN]]
        return any("<e1>" in cell for row in rows for cell in row) and any(map(_names_no_entities, rows))
    if is_parquet(file) or is_semeval(file) or file.first_line().startswith(("{", "[")):
        return False
    return "<e1>" in file.beginning and _names_no_entities(find_layout(file, COLUMNS, header_optional=False).header)


def tagged_rows(file: InputFile) -> PlacedRows:
    return read_table(file, TAGGED_COLUMNS)


def from_tagged(row: Row, remarks: Remarks) -> Record:
    cells = _cells(row)
    return tagged_record(sentence(cells, "sentence"), cells.get("relation"))


def _cells(row: Row) -> dict[str, str]:
    values = list(row.values())
    return {column.name: cell_text(values[at]).strip() for column, at in columns_of(tuple(row)).items()}


def _names_no_entities(header: Collection[str]) -> bool:
    names = {column.name for column in columns_of(tuple(header))}
    return "sentence" in names and not {"head", "tail"} <= names


LAYOUTS = [
    FileLayout(is_tagged_table, tagged_rows, from_tagged),
    RowLayout(_names_no_entities, lambda _: from_tagged, 1, confirms=lambda row: "<e1>" in _cells(row)["sentence"]),
]
