"""Users' documents as a stream of sentences that remember where they came from."""

import io
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import orjson
from datasets import DatasetDict
from sentencex import get_sentence_boundaries

from modeling_relnoise.data.files import AnyPath, is_parquet, leading_bytes, numbered_lines
from modeling_relnoise.data.tables import Column, read_table
from modeling_relnoise.models.schema import InputError

logger = logging.getLogger(__name__)

Documents = AnyPath | Iterable[str | Mapping[str, Any]]

MAX_SENTENCE_CHARACTERS = 2_000
_MAX_PASSAGE_CHARACTERS = 100_000
_TEXT = Column("text", aliases=("sentence", "sentText", "content"), keep_spaces=True)
_FOLDER_SUFFIXES = (".txt", ".md", ".jsonl")
_STARTS_LIKE_JSON = re.compile(rb'(?:\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"')

_CLOSING_QUOTES = "\"'”’»」』"
_LINE_ENDERS = tuple(".!?。！？" + _CLOSING_QUOTES)
_QUOTE_BUT_NOT_APOSTROPHE = re.compile(r"""["“”«»「」『』`'‘’](?<!\w['’](?=\w))""")
_TRAILING_QUOTES = re.compile(rf"(?: (?=''))?[{_CLOSING_QUOTES}]*")


class Sentence(NamedTuple):
    """`text` starts `offset` characters into the document that `source` names."""

    text: str
    source: str
    offset: int


def read_sentences(documents: Documents) -> Iterator[Sentence]:
    """The sentences of a folder, a file, or a `Dataset` or other iterable of texts or of rows with a `text`."""
    for source, lines in _documents(documents):
        offset = 0
        for passage in _passages(lines):
            for start, end in _sentence_spans(passage):
                if text := passage[start:end].strip():
                    yield Sentence(text, source, offset + passage.index(text[0], start))
            offset += len(passage)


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
        rows = _json_rows(file)
    elif _suffix(file) in (".csv", ".tsv") or is_parquet(file):
        rows = read_table(file, [_TEXT])
    else:
        yield str(file), (line for _, line in numbered_lines(file, split_long=True))
        return
    for number, row in rows:
        yield f"{file}:{number}", _lines_of(row, f"{file}, line {number}")


def _json_rows(file: Path) -> Iterator[tuple[int, Any]]:
    for number, line in numbered_lines(file):
        if line.strip():
            try:
                yield number, orjson.loads(line)
            except orjson.JSONDecodeError as error:
                raise InputError(f"{file}, line {number}: not valid JSON ({error.msg})") from None


def _lines_of(row: Any, place: str) -> Iterable[str]:
    if isinstance(row, Mapping):
        row = next((row[key] for key in (_TEXT.name, *_TEXT.aliases) if key in row), None)
    if not isinstance(row, str):
        raise InputError(f"{place}: a document needs a string named 'text'")
    return io.StringIO(row, newline="")


def _passages(lines: Iterable[str]) -> Iterator[str]:
    """Join wrapped lines. A passage ends at a blank line, or with a line that ends like a sentence."""
    passage = ""
    for line in lines:
        passage += line
        content = line.rstrip()
        if not content or content.endswith(_LINE_ENDERS) or len(passage) > _MAX_PASSAGE_CHARACTERS:
            yield passage
            passage = ""
    if passage:
        yield passage


def _sentence_spans(passage: str) -> Iterator[tuple[int, int]]:
    # The splitter never cuts inside a quotation, so a stray quote would swallow a page. It also does not know "Ms.".
    masked = _QUOTE_BUT_NOT_APOSTROPHE.sub(" ", passage).replace("Ms.", "Mr.")
    start = 0
    for end in _sentence_ends(masked):
        if end > start and (quotes := _TRAILING_QUOTES.match(passage, end)):
            yield start, quotes.end()
            start = quotes.end()


def _sentence_ends(text: str) -> Iterator[int]:
    """Split a window at a time: the splitter's cost grows with the square of the length of non-ASCII text."""
    start = 0
    while True:
        window = text[start : start + MAX_SENTENCE_CHARACTERS]
        pieces = get_sentence_boundaries("en", window)
        # The last piece may run on, so the next window starts with it.
        ends = [start + each["start_index"] + len(each["text"].rstrip()) for each in pieces if each["text"].strip()][
            :-1
        ]
        yield from ends
        if start + len(window) == len(text):
            break
        last_space = window.rfind(" ", 1)
        start = ends[-1] if ends else start + (last_space if last_space > 0 else len(window))
        if not ends:
            yield start
    yield len(text)
