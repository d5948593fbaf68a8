"""JSON Lines, Parquet, and CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import orjson
import pyarrow.parquet as pq
from datasets import Dataset

from modeling_relnoise.data.files import AnyPath
from modeling_relnoise.data.output import Output, replacing_files
from modeling_relnoise.data.records import to_table
from modeling_relnoise.models.schema import InputError

SPLIT_FILES = {split: f"{split}.parquet" for split in ("train", "validation", "test")}
# A spreadsheet runs a cell that starts with one of these, or with its full-width form, as a formula.
_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_JSON_LINE = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
_SPAN_COLUMNS = ("head_start", "head_end", "tail_start", "tail_end")


def json_line(row: Any) -> bytes:
    """Readable UTF-8. NumPy values and named tuples are accepted."""
    return orjson.dumps(row, tuple, _JSON_LINE)


def write_jsonl(rows: Iterable[Mapping[str, Any]], target: AnyPath | Output) -> None:
    """Write a line for each row, as the rows come."""
    with Output.of(target).open() as file:
        file.writelines(map(json_line, rows))


def write_text(text: str, target: AnyPath | Output) -> None:
    with Output.of(target).open() as file:
        file.write(text.encode())


def check_corpus_folder(folder: Path, overwrite: bool, inputs: Sequence[AnyPath] = ()) -> None:
    """Models and verdicts depend on a corpus, so even an unedited one is never replaced unasked."""
    for name in SPLIT_FILES.values():
        Output(folder / name, overwrite=True, inputs=inputs)
        if (folder / name).exists() and not overwrite:
            raise InputError(
                f"{folder} holds a corpus: replace it with --overwrite_output_dir, or choose another folder"
            )


def write_corpus(splits: Mapping[str, Dataset], folder: Path, overwrite: bool = False) -> None:
    """A split left from an earlier corpus goes too: it could share pairs with the new training split."""
    old = SPLIT_FILES.values() if overwrite else ()
    with replacing_files(folder, old, key_file=SPLIT_FILES["train"]) as fresh:
        for split, records in splits.items():
            with (fresh / SPLIT_FILES[split]).open("wb") as file:
                pq.write_table(to_table(records), file, row_group_size=50_000)


def write_csv(
    rows: Iterable[Mapping[str, Any]], target: AnyPath | Output, columns: Sequence[str], sentence: str = ""
) -> None:
    """Write the given columns; a missing value is an empty cell. The rows' spans count in the column `sentence`."""
    # The byte order mark tells Excel that it is UTF-8.
    with Output.of(target).open() as file, io.TextIOWrapper(file, encoding="utf-8-sig", newline="") as text:
        # With all text in quotes, a spreadsheet that also splits at semicolons or tabs starts no cell inside it.
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_guarded, columns))
        for row in rows:
            cells = _shifted(row) if _would_run(row.get(sentence)) else row
            writer.writerow([_guarded(cells.get(column)) for column in columns])


def unguarded(cell: str) -> str:
    """The text that `write_csv` was given for a cell."""
    return cell[1:] if _guarded(cell[1:]) == cell else cell


def _would_run(value: Any) -> bool:
    return isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS)


def _guarded(value: Any) -> Any:
    return f"'{value}" if _would_run(value) else value


def _shifted(row: Mapping[str, Any]) -> dict[str, Any]:
    """Counts the apostrophe, so that the spans still slice the cell, and with `offset` the document, to the names."""
    shifts = dict.fromkeys(_SPAN_COLUMNS, 1) | {"offset": -1}
    return {**row, **{name: row[name] + shift for name, shift in shifts.items() if row.get(name) is not None}}
