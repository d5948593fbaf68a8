"""Users' documents as a stream of sentences that remember where they came from."""

import io
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from datasets import DatasetDict

from modeling_relnoise.data.alignment.segmentation import split_sentences
from modeling_relnoise.data.files import AnyPath, InputFile, PlacedRows, Reading, printable
from modeling_relnoise.data.json_rows import json_lines, json_rows
from modeling_relnoise.data.tables import Column, is_binary_table, match_columns, read_table
from modeling_relnoise.models.schema import InputError

logger = logging.getLogger(__name__)

Documents = AnyPath | Iterable[str | Mapping[str, Any]]

_TEXT = Column("text", aliases=("sentence", "sentText", "content"), keep_spaces=True)
_FOLDER_SUFFIXES = (".txt", ".md", ".jsonl")
_STARTS_LIKE_JSON = re.compile(r'(\[\s*)?\{\s*("|$)')


class Sentence(NamedTuple):
    """`text` starts `offset` characters into the document that `source` names."""

    text: str
    source: str
    offset: int


def read_sentences(documents: Documents, **reading: Unpack[Reading]) -> Iterator[Sentence]:
    """The sentences of a folder, a file, or a `Dataset` or other iterable of texts or of rows with a `text`."""
    for source, lines in _documents(documents, reading):
        for offset, text in split_sentences(lines):
            yield Sentence(text, source, offset)


def check_not_among(output: Path, documents: AnyPath) -> None:
    """Stop if writing `output` would replace a document in a folder, or add one to it."""
    if Path(documents).resolve() in output.resolve().parents and _suffix(output) in _FOLDER_SUFFIXES:
        raise InputError(f"{output} would be one of the documents: write it outside {documents}")


def _documents(documents: Documents, reading: Reading) -> Iterator[tuple[str, Iterable[str]]]:
    if isinstance(documents, DatasetDict):
        raise InputError(f"choose one split of the DatasetDict: {', '.join(map(str, documents))}")
    if isinstance(documents, str | PathLike):
        path = Path(documents)
        for each in _files_in(path) if path.is_dir() else [path]:
            yield from _documents_in(InputFile(each, **reading))
    else:
        rows = InputFile("documents", **reading).checked(enumerate(documents, 1), _lines_of, "row")
        yield from ((f"row:{number}", lines) for number, lines in rows)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _files_in(folder: Path) -> list[Path]:
    files = list(_visible_files(folder, set()))
    readable = [file for file in files if _suffix(file) in _FOLDER_SUFFIXES]
    kinds = ", ".join(_FOLDER_SUFFIXES)
    if not readable:
        raise InputError(f"{folder}: no documents; a folder's files must end in one of {kinds}")
    if others := [file for file in files if _suffix(file) not in _FOLDER_SUFFIXES]:
        logger.warning(
            "Skipping %d file(s) that end in none of %s (first: %s)", len(others), kinds, printable(others[0])
        )
    return readable


def _visible_files(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """In order of name. Links are followed, but nothing is read twice."""
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.resolve() in seen:
            continue
        if path.is_dir():
            yield from _visible_files(path, seen)
        else:
            seen.add(path.resolve())
            yield path


def _documents_in(file: InputFile) -> Iterator[tuple[str, Iterable[str]]]:
    rows = _rows_in(file)
    if rows is None:
        yield file.name, (line for _, line in file.lines(split_long=True))
    else:
        yield from ((f"{file}:{place}", lines) for place, lines in file.checked(rows, _lines_of))


def _rows_in(file: InputFile) -> PlacedRows | None:
    """None for a file that is one document."""
    if _suffix(file.path) in (".csv", ".tsv") or is_binary_table(file):
        return read_table(file, [_TEXT])
    if _STARTS_LIKE_JSON.match(file.opening()):
        return json_rows(file)
    return json_lines(file) if _suffix(file.path) == ".jsonl" else None


def _lines_of(row: Any) -> Iterable[str]:
    if isinstance(row, Mapping) and "text" in row:
        row = row["text"]
    elif isinstance(row, Mapping) and (found := match_columns(list(map(str, row)), [_TEXT])):
        row = list(row.values())[found[_TEXT]]
    if not isinstance(row, str):
        raise InputError("a document needs a string named 'text'")
    return io.StringIO(row, newline="")
