"""Output files: written whole or not at all, and safe to open in a spreadsheet."""

import csv
import io
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import orjson
import pyarrow.parquet as pq
from datasets import Dataset

from modeling_relnoise.data.records import to_table
from modeling_relnoise.models.schema import InputError

# A spreadsheet runs a cell that starts with one of these, or with its full-width form, as a formula.
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def check_not_input(output: str | Path, *inputs: str | Path | None) -> None:
    if Path(output).resolve() in [Path(path).resolve() for path in inputs if path]:
        raise InputError(f"{output} is an input: write the output to another file")


@contextmanager
def atomic_output(path: str | Path) -> Iterator[BinaryIO]:
    """Open a binary file that replaces `path` when the block ends. After an error, `path` is as it was."""
    path = Path(path)
    if path.exists() and not path.is_file():
        # A pipe or a device, such as /dev/stdout, cannot be replaced. A folder fails here, before any work.
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            if path.exists():
                partial.chmod(path.stat().st_mode)
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_jsonl(rows: Iterable[Mapping[str, Any]], path: str | Path) -> None:
    """Write one line of readable UTF-8 JSON for each row, as the rows come. NumPy values are accepted."""
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    with atomic_output(path) as file:
        file.writelines(orjson.dumps(row, option=options) for row in rows)


def write_parquet(dataset: Dataset, path: str | Path) -> None:
    with atomic_output(path) as file:
        pq.write_table(to_table(dataset), file, row_group_size=50_000)


def write_csv(rows: Iterable[Mapping[str, Any]], path: str | Path, columns: Sequence[str]) -> None:
    """Write the given columns; a missing value is an empty cell. The byte order mark tells Excel that it is UTF-8."""
    with atomic_output(path) as file, io.TextIOWrapper(file, encoding="utf-8-sig", newline="") as text:
        # With all text in quotes, a spreadsheet that also splits at semicolons or tabs starts no cell inside it.
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_guarded, columns))
        writer.writerows([_guarded(row.get(column)) for column in columns] for row in rows)


def unguarded(cell: str) -> str:
    """The text that `write_csv` was given for a cell."""
    return cell[1:] if _guarded(cell[1:]) == cell else cell


def _guarded(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) else value
