"""Opening users' files: plain or gzipped, UTF-8, with faults reported by file and line."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO, cast

from modeling_relnoise.models.schema import InputError

AnyPath = str | PathLike[str]
MAX_ROW_CHARACTERS = 5_000_000


@contextmanager
def open_bytes(path: AnyPath) -> Iterator[IO[bytes]]:
    """Open a file, unpacking it if its content is gzip."""
    with Path(path).open("rb") as file:
        try:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if file.peek(2).startswith(b"\x1f\x8b") else file
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{path}: the gzip data is damaged or cut short ({error})") from None


def leading_bytes(path: AnyPath) -> bytes:
    """Enough of the unpacked file to tell its format."""
    with open_bytes(path) as file:
        return file.read(1 << 16)


def is_parquet(path: AnyPath) -> bool:
    return leading_bytes(path).startswith(b"PAR1")


def numbered_lines(path: AnyPath, *, split_long: bool = False) -> Iterator[tuple[int, str]]:
    """Yield each line, with its ending. One over the size limit is an error, or with `split_long` comes in pieces."""
    number = 1
    with open_bytes(path) as file, io.TextIOWrapper(file, encoding="utf-8-sig", newline="") as text:
        try:
            while line := text.readline(MAX_ROW_CHARACTERS):
                whole = len(line) < MAX_ROW_CHARACTERS or line.endswith("\n")
                if not whole and not split_long:
                    raise InputError(f"{path}, line {number}: longer than {MAX_ROW_CHARACTERS:,} characters")
                yield number, line
                number += whole
        except UnicodeDecodeError as error:
            # Text is decoded a block ahead of the line being read.
            number += error.object.count(b"\n", 0, error.start)
            raise InputError(
                f"{path}, line {number}: not UTF-8 text; save the file as UTF-8 (in Excel: CSV UTF-8)"
            ) from None
