"""A user's file: its text, and its faulty rows, which are all counted before any is reported."""

import gzip
import io
import logging
import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import IO, Any, NamedTuple, TypedDict, TypeVar, cast

from modeling_relnoise.models.schema import InputError

logger = logging.getLogger(__name__)

T = TypeVar("T")
AnyPath = str | PathLike[str]
Place = int | str
# A row that cannot even be parsed comes as its `InputError`, so that the rows after it are still read.
PlacedRows = Iterable[tuple[Place, Any]]

MAX_ROW_CHARACTERS = 5_000_000
FAULTS_SHOWN = 5
BEGINNING_CHARACTERS = 8_000
# Parquet, zip and the old Excel format.
_BINARY_SIGNATURES = (b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class BadRow(NamedTuple):
    """`row` counts the file's rows from 1, whatever lines they take."""

    file: str
    place: str
    row: int
    problem: str


class Reading(TypedDict, total=False):
    """How to read files.

    Attributes:
        encoding: of text files, if not UTF-8; or a mapping from path to encoding, in which "" stands for the others.
        skip_bad_rows: goes on without the faulty rows. Give a list to have them added to it, as `BadRow`s.
    """

    encoding: str | Mapping[str, str]
    skip_bad_rows: bool | list[BadRow]


class InputFile:
    """A plain or gzipped file. For rows that are in memory, `path` is just the name that messages use."""

    def __init__(
        self, path: AnyPath, encoding: str | Mapping[str, str] = "utf-8", skip_bad_rows: bool | list[BadRow] = False
    ) -> None:
        self.path = Path(path)
        self.name = printable(path)
        self.encoding = encoding if isinstance(encoding, str) else _encoding_of(self.path, encoding)
        self.skipped = [] if skip_bad_rows is True else skip_bad_rows

    def __str__(self) -> str:
        return self.name

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Its bytes, unpacked if they are gzip."""
        with self.path.open("rb") as file:
            try:
                yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if file.peek(2).startswith(b"\x1f\x8b") else file
            except (EOFError, zlib.error, gzip.BadGzipFile) as error:
                raise InputError(f"{self}: the gzip data is damaged or cut short ({error})") from None

    def starts_with(self, signature: bytes) -> bool:
        if self.path.is_dir():
            return False
        with self.open() as file:
            return file.read(len(signature)) == signature

    def opening(self) -> str:
        """The first line that is not blank, and the next, which is enough to tell the format."""
        lines = (line for _, line in self.lines(split_long=True) if not line.isspace())
        return (next(lines, "") + next(lines, "")).lstrip()

    @cached_property
    def beginning(self) -> str:
        """Its first few thousand characters, to tell a format by. A folder or a binary file has none."""
        if self.path.is_dir() or any(map(self.starts_with, _BINARY_SIGNATURES)):
            return ""
        text = ""
        for _, line in self.lines(split_long=True):
            text = (text + line).lstrip()
            if len(text) > BEGINNING_CHARACTERS:
                break
        return text[:BEGINNING_CHARACTERS]

    def first_line(self) -> str:
        return "".join(self.beginning.splitlines()[:1])

    def lines(self, *, split_long: bool = False) -> Iterator[tuple[int, str]]:
        """Each line, with its ending. One over the size limit is an error, or with `split_long` comes in pieces."""
        if self.starts_with(b"PK\x03\x04"):
            raise InputError(f"{self} is a zip file; unpack it, and name a file or folder from it")
        number, mark = 1, "\ufeff"
        with self.open() as file, self._decoded(file) as text:
            try:
                while line := text.readline(MAX_ROW_CHARACTERS):
                    whole = len(line) < MAX_ROW_CHARACTERS or line.endswith("\n")
                    if not whole and not split_long:
                        raise InputError(f"{self}, line {number}: longer than {MAX_ROW_CHARACTERS:,} characters")
                    yield number, line.removeprefix(mark)
                    number, mark = number + whole, ""
            except UnicodeError as error:
                # Text is decoded a block ahead of the line being read.
                if isinstance(error, UnicodeDecodeError):
                    number += error.object.count(b"\n", 0, error.start)
                raise InputError(
                    f"{self}, line {number}: not {self.encoding.upper()} text; name its encoding, as in "
                    "--encoding windows-1252 or --encoding utf-16 (PATH=NAME for one file), or save it as UTF-8"
                ) from None

    def checked(self, rows: PlacedRows, convert: Callable[[Any], T], unit: str = "line") -> Iterator[tuple[Place, T]]:
        """The rows that `convert` accepts, converted. The others are reported once the last row has been read."""
        faults: list[BadRow] = []
        count = 0
        for count, (place, row) in enumerate(rows, 1):
            try:
                if isinstance(row, InputError):
                    raise row
                converted = convert(row)
            except InputError as error:
                faults.append(BadRow(self.name, f"{unit} {place}", count, str(error)))
            else:
                yield place, converted
        self.report(faults, count)

    def remarked(
        self, rows: PlacedRows, convert: Callable[[Any, set[str]], T], unit: str = "line"
    ) -> Iterator[tuple[Place, T]]:
        """`checked`, for a converter that notes what it had to decide. Each remark is logged once, with its count."""
        remarks: set[str] = set()
        counts: Counter[str] = Counter()
        first_places: dict[str, Place] = {}

        def converted(row: Any) -> T:
            remarks.clear()
            return convert(row, remarks)

        for place, result in self.checked(rows, converted, unit):
            for remark in remarks:
                counts[remark] += 1
                first_places.setdefault(remark, place)
            yield place, result
        for remark, count in sorted(counts.items()):
            logger.warning("%s: %d of the rows %s (first: %s %s)", self, count, remark, unit, first_places[remark])

    def report(self, faults: list[BadRow], total: int) -> None:
        """Stops at faulty rows or, on request, notes them and goes on."""
        if not faults:
            return
        shown = "; ".join(f"{fault.place}: {fault.problem}" for fault in faults[:FAULTS_SHOWN])
        counted = f"{len(faults):,} of {total:,} rows"
        if len(faults) == total:
            raise InputError(f"{self}, {shown}" + (f" (all {total:,} rows are faulty)" if total > 1 else ""))
        if not isinstance(self.skipped, list):
            raise InputError(f"{self}, {shown} (faulty: {counted}; --skip_bad_rows goes on without them)")
        self.skipped += faults
        logger.warning("%s: skipping %s (%s)", self, counted, shown)

    def _decoded(self, file: IO[bytes]) -> io.TextIOWrapper:
        try:
            return io.TextIOWrapper(file, encoding=self.encoding, newline="")
        except LookupError:
            raise InputError(f"there is no encoding {self.encoding!r}; try windows-1252 or utf-16") from None


def printable(path: AnyPath) -> str:
    """A path as text that can be stored, even if its bytes are not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _encoding_of(path: Path, encodings: Mapping[str, str]) -> str:
    """That of the file, or else of the nearest folder that holds it."""
    by_path = {Path(name).resolve(): encoding for name, encoding in encodings.items() if name}
    named = (by_path[each] for each in (path.resolve(), *path.resolve().parents) if each in by_path)
    return next(named, encodings.get("", "utf-8"))


def suffix_of(path: Path) -> str:
    """In lower case, and before any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
