"""The one way that files are written: whole or not at all, and never over something that the user would miss."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from huggingface_hub import constants
from xxhash import xxh3_128

from modeling_relnoise.data.files import AnyPath, printable
from modeling_relnoise.models.schema import InputError


class Output:
    """A file to be written. Making one checks at once that it may be, so that no work is wasted.

    A file that exists is replaced only if it is an unedited output of the same `kind`, or with `overwrite`. One of
    the `inputs`, or anything in a folder among them, never is.
    """

    def __init__(
        self, path: AnyPath, kind: str = "", overwrite: bool = False, inputs: Iterable[AnyPath | None] = ()
    ) -> None:
        self.path = Path(path)
        self.kind = kind
        self.overwrite = overwrite
        for source in filter(None, inputs):
            if self.path.exists() and Path(source).exists() and self.path.samefile(source):
                raise InputError(f"{self} is an input: write the output to another file")
            inside = Path(source).resolve() in self.path.resolve().parents
            if inside and self.path.exists() and not self.is_ours():
                raise InputError(f"{self} is part of the input {printable(source)}: write the output to another file")
        self._check()

    def __str__(self) -> str:
        return printable(self.path)

    @classmethod
    def of(cls, target: "AnyPath | Output") -> "Output":
        return target if isinstance(target, Output) else cls(target)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """A binary file that takes the path's place when the block ends. After an error, the path is as it was."""
        if self.path.exists() and not self.path.is_file():
            # A pipe or a device, such as /dev/stdout, cannot be replaced.
            with self.path.open("wb") as file:
                yield file
            return
        # Someone may have edited the old file while the new one was being worked out.
        with replacing(self.path, self._check) as file:
            yield file
        self.record()

    def record(self) -> None:
        """Notes the file, as it is now, as an output. Without the note, replacing it merely has to be asked for."""
        with suppress(OSError):
            self._note.parent.mkdir(parents=True, exist_ok=True)
            self._note.write_text(self._fingerprint(), encoding="utf-8")

    def is_ours(self) -> bool:
        return self._note.is_file() and self._note.read_text(encoding="utf-8") == self._fingerprint()

    def was_edited(self) -> bool:
        return self._note.is_file() and not self.is_ours()

    def remove_if_ours(self) -> None:
        if self.path.is_file() and self.is_ours():
            self.path.unlink()

    @property
    def _note(self) -> Path:
        name = hashlib.sha256(os.fsencode(self.path.resolve())).hexdigest()
        return cache_folder() / "outputs" / name

    def _fingerprint(self) -> str:
        with self.path.open("rb") as file:
            return f"{self.kind} {hashlib.file_digest(file, xxh3_128).hexdigest()}"

    def _check(self) -> None:
        if self.path.is_dir():
            raise InputError(f"{self} is a folder; name a file")
        if self.path.is_file() and self.path.stat().st_size and not self.overwrite and not self.is_ours():
            raise InputError(
                f"{self} exists, and is not an earlier, unedited output of this kind: "
                "choose another file, or add --overwrite"
            )


def cache_folder() -> Path:
    return Path(constants.HF_HOME, "relnoise")


@contextmanager
def replacing(path: Path, check: Callable[[], object] = bool) -> Iterator[BinaryIO]:
    """Writes beside `path`, and renames once the file is whole and `check` has raised nothing."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            if path.exists():
                partial.chmod(path.stat().st_mode)
            yield file
        check()
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def replacing_files(folder: Path, old: Iterable[str], key_file: str) -> Iterator[Path]:
    """A folder to fill, whose files together take the place of the `old` ones in `folder`, or else none does.

    Any other file that is in the way is the user's, and stops it. `key_file`, without which the others cannot be
    used, leaves first and arrives last, so that even a killed process leaves no mixture that opens.
    """
    work = folder / f".{uuid.uuid4().hex}.partial"
    fresh, retired = work / "new", work / "old"
    moves: list[tuple[Path, Path]] = []
    try:
        fresh.mkdir(parents=True)
        retired.mkdir()
        yield fresh
        leaving = {name for name in old if (folder / name).exists()}
        arriving = {file.name for file in fresh.iterdir()}
        for name in sorted(arriving - leaving):
            if (folder / name).exists():
                check_same(folder / name, (fresh / name).read_bytes())
                leaving.add(name)
        for name in leaving & arriving:
            shutil.copymode(folder / name, fresh / name)
        moves = [(folder / name, retired / name) for name in sorted(leaving, key=lambda name: name != key_file)]
        moves += [(fresh / name, folder / name) for name in sorted(arriving, key=lambda name: name == key_file)]
        for source, target in moves:
            source.replace(target)
    except BaseException:
        for source, target in reversed(moves):
            if target.exists() and not source.exists():
                target.replace(source)
        shutil.rmtree(work, ignore_errors=True)
        raise
    shutil.rmtree(work, ignore_errors=True)


def check_same(path: Path, content: bytes) -> None:
    if not path.is_file() or path.read_bytes() != content:
        raise InputError(f"saving would replace {printable(path)}, which is yours: move it, or choose another folder")
