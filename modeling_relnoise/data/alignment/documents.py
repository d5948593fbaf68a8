"""Users' documents as a stream, each with where it came from and any entities that it is annotated with."""

import io
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from datasets import DatasetDict
from pandas import DataFrame

from modeling_relnoise.data.alignment.fact_rows import lists_facts
from modeling_relnoise.data.files import AnyPath, InputFile, Place, PlacedRows, Reading, printable, suffix_of
from modeling_relnoise.data.formats import AnyLayout, file_layout
from modeling_relnoise.data.json_rows import json_lines, json_rows
from modeling_relnoise.data.tables import Column, is_binary_table, match_columns, read_table
from modeling_relnoise.data.text.annotated import ID_KEYS, Annotated, document_id
from modeling_relnoise.data.text.segmentation import Sentence, split_sentences
from modeling_relnoise.data.text.windows import Mention
from modeling_relnoise.models.fields import Remarks
from modeling_relnoise.models.rows import from_record
from modeling_relnoise.models.schema import InputError

logger = logging.getLogger(__name__)

Documents = AnyPath | Iterable[str | Mapping[str, Any]]

_TEXT = Column("text", aliases=("sentence", "sentText", "content"), keep_spaces=True)
_ID = Column(ID_KEYS[0], ID_KEYS[1:], required=False)
_FOLDER_SUFFIXES = (".txt", ".md", ".jsonl", ".pubtator")
_STARTS_LIKE_JSON = re.compile(r'(\[\s*)?\{\s*("|$)')


class Document(NamedTuple):
    """`id` is its `source`, unless the file gives one. `mentions` has each annotated sentence's, by its offset.

    With `public_ids`, the format promises that an entity's id means the same in every document.
    """

    source: str
    id: str
    sentences: Iterable[Sentence]
    mentions: dict[int, list[Mention]] | None = None
    public_ids: bool = False


def read_documents(documents: Documents, **reading: Unpack[Reading]) -> Iterator[Document]:
    """Those of a folder, a file, or a `Dataset` or other iterable of texts or of rows."""
    for source, content in annotated_texts(documents, **reading):
        if not isinstance(content, Annotated):
            yield Document(source, source, split_sentences(content))
        elif not content.entities and not content.by_id:
            yield Document(source, content.id or source, split_sentences(io.StringIO(content.text, newline="")))
        else:
            sentences = content.sentences()
            placed = zip(sentences, content.placed(sentences), strict=True)
            mentions = {sentence.offset: [mention for _, mention in own] for sentence, own in placed}
            yield Document(source, content.id or source, sentences, mentions, content.by_id)


def check_not_among(output: Path, documents: AnyPath) -> None:
    """Stop if writing `output` would replace a document in a folder, or add one to it."""
    if Path(documents).resolve() in output.resolve().parents and suffix_of(output) in _FOLDER_SUFFIXES:
        raise InputError(f"{output} would be one of the documents: write it outside {documents}")


def annotated_texts(
    documents: Documents, **reading: Unpack[Reading]
) -> Iterator[tuple[str, Annotated | Iterable[str]]]:
    """Each document after its source. A plain text file, which may be huge, comes as its lines."""
    if isinstance(documents, DatasetDict):
        raise InputError(f"choose one split of the DatasetDict: {', '.join(map(str, documents))}")
    if isinstance(documents, str | PathLike):
        path = Path(documents)
        yield from _texts_in_folder(path, reading) if path.is_dir() else _texts_in(InputFile(path, **reading))
    else:
        documents = documents.to_dict("records") if isinstance(documents, DataFrame) else documents
        rows = _row_texts(InputFile("documents", **reading), enumerate(documents, 1), "row")
        yield from ((f"row:{number}", text) for number, text in rows)


def holds_documents(file: InputFile) -> bool:
    """Whether it is a folder or a file of documents with their annotations, and not a table."""
    if file.path.is_dir() or file_layout(file, of_documents=True):
        return True
    return bool(_STARTS_LIKE_JSON.match(file.beginning)) and not lists_facts(file)


def _texts_in_folder(folder: Path, reading: Reading) -> Iterator[tuple[str, Annotated | Iterable[str]]]:
    """A document whose id an earlier file has used goes by its source."""
    owners: dict[str, Path] = {}
    for path in _files_in(folder):
        for source, text in _texts_in(InputFile(path, **reading)):
            if isinstance(text, Annotated) and text.id and owners.setdefault(text.id, path) != path:
                text = text._replace(id=None)
            yield source, text


def _files_in(folder: Path) -> list[Path]:
    files = list(_visible_files(folder, set()))
    readable = [file for file in files if suffix_of(file) in _FOLDER_SUFFIXES]
    kinds = ", ".join(_FOLDER_SUFFIXES)
    if not readable:
        raise InputError(f"{folder}: no documents; a folder's files must end in one of {kinds}")
    if others := [file for file in files if suffix_of(file) not in (*_FOLDER_SUFFIXES, ".ann", ".conf")]:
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


def _texts_in(file: InputFile) -> Iterator[tuple[str, Annotated | Iterable[str]]]:
    if layout := file_layout(file, of_documents=True):
        for place, text in file.remarked(layout.rows(file), layout.convert):
            assert isinstance(text, Annotated)
            # A brat document is its text file.
            whole = file.path.suffix in (".txt", ".ann") and file.path.with_suffix(".ann").is_file()
            yield printable(file.path.with_suffix(".txt")) if whole else f"{file}:{place}", text
    elif (rows := _rows_in(file)) is not None:
        yield from ((f"{file}:{place}", text) for place, text in _row_texts(file, rows, "line"))
    else:
        yield file.name, (line for _, line in file.lines(split_long=True))


def _rows_in(file: InputFile) -> PlacedRows | None:
    """None for a file that is one document."""
    if suffix_of(file.path) in (".csv", ".tsv") or is_binary_table(file):
        return read_table(file, [_TEXT, _ID])
    if _STARTS_LIKE_JSON.match(file.opening()):
        return json_rows(file)
    return json_lines(file) if suffix_of(file.path) == ".jsonl" else None


def _row_texts(file: InputFile, rows: PlacedRows, unit: str) -> Iterator[tuple[Place, Annotated]]:
    objects = AnyLayout(rows)

    def text_of(row: Any, remarks: Remarks) -> Annotated:
        if not isinstance(row, Mapping):
            return _plain(row, None)
        layout = objects.layout_of(row)
        if layout and layout.holds_documents and isinstance(found := objects(row, remarks), Annotated):
            return found
        if _has_spans(row):
            record = from_record(row, remarks)
            return Annotated(record["text"], record["entities"], record["relations"], document_id(row))
        named = {_TEXT: list(row).index("text")} if "text" in row else match_columns(list(map(str, row)), [_TEXT])
        if not named:
            raise InputError(f"a document needs a string named 'text'; found {', '.join(map(repr, row))[:200]}")
        return _plain(list(row.values())[named[_TEXT]], document_id(row))

    return file.remarked(objects, text_of, unit)


def _plain(text: object, identifier: str | None) -> Annotated:
    if not isinstance(text, str):
        raise InputError("a document needs a string named 'text'")
    return Annotated(text, id=identifier)


def _has_spans(row: Mapping[str, Any]) -> bool:
    listed = row.get("entities")
    return (
        "text" in row
        and isinstance(listed, list)
        and any(isinstance(each, dict) and "start" in each for each in listed)
    )
