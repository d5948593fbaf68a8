"""Users' documents as a stream of sentences that remember where they came from."""

import io
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from datasets import DatasetDict

from modeling_relnoise.data.files import AnyPath, is_parquet, leading_bytes, numbered_lines
from modeling_relnoise.data.formats.json_rows import json_lines
from modeling_relnoise.data.segmentation import split_sentences
from modeling_relnoise.data.tables import Column, read_table
from modeling_relnoise.models.schema import InputError

logger = logging.getLogger(__name__)

Documents = AnyPath | Iterable[str | Mapping[str, Any]]

_TEXT = Column("text", aliases=("sentence", "sentText", "content"), keep_spaces=True)
_FOLDER_SUFFIXES = (".txt", ".md", ".jsonl")
_STARTS_LIKE_JSON = re.compile(rb'(?:\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"')


class Sentence(NamedTuple):
    """`text` starts `offset` characters into the document that `source` names."""

    text: str
    source: str
    offset: int


def read_sentences(documents: Documents) -> Iterator[Sentence]:
    """The sentences of a folder, a file, or a `Dataset` or other iterable of texts or of rows with a `text`."""
    for source, lines in _documents(documents):
        for offset, text in split_sentences(lines):
            yield Sentence(text, source, offset)


def check_not_among(output: Path, documents: AnyPath) -> None:
    """Stop if writing `output` would replace a document in a folder, or add one to it."""
    if Path(documents).resolve() in output.resolve().parents and _suffix(output) in _FOLDER_SUFFIXES:
        raise InputError(f"{output} would be one of the documents: write it outside {documents}")


def _documents(documents: Documents) -> Iterator[tuple[str, Iterable[str]]]:
    if isinstance(documents, DatasetDict):
        raise InputError(f"choose one split of the DatasetDict: {', '.join(map(str, documents))}")
    if isinstance(documents, str | PathLike):
        path = Path(documents)
        for file in _files_in(path) if path.is_dir() else [path]:
            yield from _documents_in(file)
    else:
        for number, row in enumerate(documents, start=1):
            yield f"row:{number}", _lines_of(row, f"documents, row {number}")


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _files_in(folder: Path) -> list[Path]:
    visible = (path for path in folder.rglob("*") if not any(part[0] == "." for part in path.relative_to(folder).parts))
    files = sorted(filter(Path.is_file, visible))
    readable = [file for file in files if _suffix(file) in _FOLDER_SUFFIXES]
    kinds = ", ".join(_FOLDER_SUFFIXES)
    if not readable:
        raise InputError(f"{folder}: no documents; a folder's files must end in one of {kinds}")
    if others := [file for file in files if _suffix(file) not in _FOLDER_SUFFIXES]:
        logger.warning("Skipping %d file(s) that end in none of %s (first: %s)", len(others), kinds, others[0])
    return readable


def _documents_in(file: Path) -> Iterator[tuple[str, Iterable[str]]]:
    json_start = _STARTS_LIKE_JSON.match(leading_bytes(file))
    if json_start and json_start[1]:
        raise InputError(f"{file}: documents cannot be a JSON array; write one object a line (JSON Lines)")
    if json_start or _suffix(file) == ".jsonl":
        rows = json_lines(file)
    elif _suffix(file) in (".csv", ".tsv") or is_parquet(file):
        rows = read_table(file, [_TEXT])
    else:
        yield str(file), (line for _, line in numbered_lines(file, split_long=True))
        return
    for number, row in rows:
        yield f"{file}:{number}", _lines_of(row, f"{file}, line {number}")


def _lines_of(row: Any, place: str) -> Iterable[str]:
    if isinstance(row, Mapping):
        row = next((row[key] for key in (_TEXT.name, *_TEXT.aliases) if key in row), None)
    if not isinstance(row, str):
        raise InputError(f"{place}: a document needs a string named 'text'")
    return io.StringIO(row, newline="")
