"""The formats that users bring, and how each is recognised from its content."""

import re
from collections.abc import Iterable
from typing import Any

from modeling_relnoise.data.files import AnyPath, leading_bytes
from modeling_relnoise.data.formats import json_rows, nyt10, semeval, sentences, table, tacred
from modeling_relnoise.data.tables import read_table
from modeling_relnoise.models.fields import Converter, Remarks, Row
from modeling_relnoise.models.rows import from_opennre, from_record
from modeling_relnoise.models.schema import InputError, Record

PlacedRows = Iterable[tuple[int | str, Any]]

# The first format with a telling key in the row wins.
_TELLING_KEYS: list[tuple[set[str], Converter]] = [
    ({"h", "t"}, from_opennre),
    ({"subj_start", "obj_start"}, tacred.from_tacred),
    ({"sentText", "relationMentions"}, sentences.from_cotype),
    ({"triple_list"}, sentences.from_casrel),
]


class AnyFormat:
    """Converts dicts. The first row with more than text sets the format, so a later row that lacks a field fails."""

    def __init__(self) -> None:
        self._convert: Converter | None = None

    def __call__(self, row: Row, remarks: Remarks) -> Record:
        if not isinstance(row, dict):
            raise InputError(f"a row must be an object with named fields, not {type(row).__name__}")
        self._convert = self._convert or _recognise(row)
        return (self._convert or from_record)(row, remarks)


def text_file_rows(path: AnyPath) -> tuple[PlacedRows, Converter]:
    """The rows of a file, each with its line, and the function that makes a record of one."""
    opening = leading_bytes(path).decode("utf-8-sig", errors="replace").lstrip()
    first_line = re.split(r"[\r\n]", opening, maxsplit=1)[0]
    if opening.startswith("{"):
        return json_rows.json_lines(path), AnyFormat()
    if re.match(r"\[\s*[][{]", opening):
        return json_rows.json_array(path), AnyFormat()
    if semeval.is_semeval(first_line):
        return semeval.semeval_rows(path), semeval.from_semeval
    if nyt10.is_nyt10(first_line):
        return nyt10.nyt10_rows(path), table.from_cells
    return read_table(path, table.COLUMNS), table.from_cells


def _recognise(row: Row) -> Converter | None:
    """The row's format; None for bare text."""
    for keys, converter in _TELLING_KEYS:
        if not keys.isdisjoint(row):
            return converter
    columns = {column.name for column in table.columns_of(tuple(row))}
    if {"head", "tail"} <= columns:
        return table.from_columns
    if "tokens" in row and "all_pairs" not in row:
        return sentences.from_spert
    if "entities" in row or "relations" in row:
        return from_record
    if "text" in row and columns.isdisjoint({"head", "tail", "relation"}):
        return None
    raise InputError(
        f"no known format has the fields {', '.join(map(repr, row))[:200]}; "
        "the simplest has 'sentence', 'head', 'tail' and 'relation'"
    )
