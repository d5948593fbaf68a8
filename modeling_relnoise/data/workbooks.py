"""Excel workbooks."""

import zipfile
from collections.abc import Iterator
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from modeling_relnoise.data.files import InputFile
from modeling_relnoise.models.schema import InputError

MAX_UNPACKED_BYTES = 2_000_000_000


def is_workbook(file: InputFile) -> bool:
    if file.starts_with(b"\xd0\xcf\x11\xe0"):
        return True
    if not file.starts_with(b"PK\x03\x04") or not zipfile.is_zipfile(file.path):
        return False
    with zipfile.ZipFile(file.path) as archive:
        parts = {part.filename: part.file_size for part in archive.infolist()}
    if sum(parts.values()) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{file} is a zip or a workbook of over {MAX_UNPACKED_BYTES:,} bytes; unpack it or save as CSV"
        )
    return "xl/workbook.xml" in parts


def sheets(file: InputFile) -> Iterator[tuple[str, list[list[Any]]]]:
    """Each sheet that holds anything, as its name and its rows from the first."""
    try:
        with file.open() as content:
            workbook = CalamineWorkbook.from_filelike(content)
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
            if rows := sheet.to_python(skip_empty_area=False):
                # Cells merged down a column show their value in every row, but hold it only in the first.
                for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
                    for row in rows[top + 1 : bottom + 1]:
                        row[column : column + 1] = rows[top][column : column + 1]
                yield name, rows
    except CalamineError as error:
        raise InputError(f"{file}: not a readable workbook ({error})") from None
