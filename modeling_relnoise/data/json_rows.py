"""The rows of JSON Lines, a JSON array or indented objects, one at a time, each with its place in the file."""

import json
import re
from collections.abc import Iterator
from typing import Any

import orjson

from modeling_relnoise.data.files import MAX_ROW_CHARACTERS, InputFile, PlacedRows
from modeling_relnoise.models.schema import InputError

_SPACE = re.compile(r"\s*")


def json_rows(file: InputFile) -> PlacedRows | None:
    """The rows of any kind of JSON file; None for any other file."""
    opening = file.opening()
    if re.match(r"\[\s*[][{]", opening):
        return json_array(file)
    if is_indented_object(file):
        return _indented_objects(file)
    return json_lines(file) if opening.startswith("{") else None


def is_indented_object(file: InputFile) -> bool:
    return file.first_line().strip() == "{"


def json_lines(file: InputFile) -> Iterator[tuple[int, Any]]:
    for number, line in file.lines():
        if line.isspace():
            continue
        try:
            # Files joined end to end repeat their byte order mark.
            yield number, orjson.loads(line.removeprefix("\ufeff"))
        except orjson.JSONDecodeError as error:
            yield number, InputError(f"not one JSON object on one line ({error.msg}, at column {error.pos + 1})")


def json_array(file: InputFile) -> Iterator[tuple[str, Any]]:
    """Arrays are often one long line, so a place gives the item too."""
    window = _Window(file)
    window.take("[")
    item = 0
    while not window.take("]"):
        if item and not window.take(","):
            raise InputError(f"{file}, line {window.line}: expected ',' or ']' after item {item}")
        item += 1
        window.skip_space()
        yield f"{window.line}, item {item}", window.value(item)
    if window.skip_space():
        raise InputError(f"{file}, line {window.line}: text follows the end of the JSON array")


def _indented_objects(file: InputFile) -> Iterator[tuple[int, Any]]:
    """One document saved by itself, or several as `jq` prints them."""
    window, item = _Window(file), 0
    while window.skip_space():
        item += 1
        yield window.line, window.value(item)


class _Window:
    """A position in a file, with a row's worth of text ahead of it in memory."""

    def __init__(self, file: InputFile) -> None:
        self.file = file
        self.line = 1
        self._pieces = file.lines(split_long=True)
        self._decoder = json.JSONDecoder()
        self._text = ""
        self._at = 0
        self._exhausted = False

    def skip_space(self) -> bool:
        """Move to the next character that counts, and say whether there is one."""
        while True:
            self._fill()
            space = _SPACE.match(self._text, self._at)
            if not space or space.end() == self._at:
                return self._at < len(self._text)
            self._move_to(space.end())

    def take(self, character: str) -> bool:
        found = self.skip_space() and self._text[self._at] == character
        self._at += found
        return found

    def value(self, item: int) -> Any:
        try:
            value, end = self._decoder.raw_decode(self._text, self._at)
        except (ValueError, RecursionError) as error:
            self._move_to(getattr(error, "pos", self._at))
            raise InputError(
                f"{self.file}, line {self.line}, item {item}: not valid JSON, "
                f"or longer than {MAX_ROW_CHARACTERS:,} characters ({getattr(error, 'msg', error)})"
            ) from None
        self._move_to(end)
        return value

    def _move_to(self, position: int) -> None:
        self.line += self._text.count("\n", self._at, position)
        self._at = position

    def _fill(self) -> None:
        size = len(self._text) - self._at
        if self._exhausted or size >= MAX_ROW_CHARACTERS:
            return
        pieces = [self._text[self._at :]]
        for _, piece in self._pieces:
            pieces.append(piece)
            size += len(piece)
            if size >= 2 * MAX_ROW_CHARACTERS:
                break
        else:
            self._exhausted = True
        self._text, self._at = "".join(pieces), 0
