"""How a format says which files or rows are its own. Each module of `formats/` lists its `LAYOUTS`."""

from collections.abc import Callable, Collection, Sequence, Set
from typing import NamedTuple

from modeling_relnoise.data.files import InputFile, PlacedRows
from modeling_relnoise.models.fields import Converter, Row


class FileLayout(NamedTuple):
    """A text format of its own, told by its first line."""

    fits: Callable[[str], bool]
    rows: Callable[[InputFile], PlacedRows]
    convert: Converter


class RowLayout(NamedTuple):
    """A layout of JSON objects, told by their keys. Of those that fit, the lowest rank wins.

    `converter` is shown the layout's first rows, from which it may learn the file's conventions.
    """

    fits: Callable[[Collection[str]], bool]
    converter: Callable[[Sequence[Row]], Converter]
    rank: int = 0

    @classmethod
    def having(cls, telling_keys: Set[str], convert: Converter) -> "RowLayout":
        return cls(lambda keys: not telling_keys.isdisjoint(keys), lambda _: convert)
