"""How a format says which files or rows are its own. Each module of `formats/` lists its `LAYOUTS`."""

from collections.abc import Callable, Collection, Sequence, Set
from typing import NamedTuple

from modeling_relnoise.data.files import InputFile, PlacedRows
from modeling_relnoise.data.text.annotated import Annotated
from modeling_relnoise.models.fields import Remarks, Row
from modeling_relnoise.models.schema import Record

# A row is one record, or a whole document that is then cut into records.
RowReader = Callable[[Row, Remarks], Record | Annotated]


class FileLayout(NamedTuple):
    """A format that is told from the file as a whole. With `holds_documents`, each row is an `Annotated`."""

    fits: Callable[[InputFile], bool]
    rows: Callable[[InputFile], PlacedRows]
    convert: RowReader
    holds_documents: bool = False


class RowLayout(NamedTuple):
    """A layout of JSON objects, told by their keys. Of those that fit, the lowest rank wins.

    `converter` is shown the layout's first rows, from which it may learn the file's conventions. Where other layouts
    have the same keys, `confirms` must hold of one of those rows too.
    """

    fits: Callable[[Collection[str]], bool]
    converter: Callable[[Sequence[Row]], RowReader]
    rank: int = 0
    confirms: Callable[[Row], bool] | None = None
    holds_documents: bool = False

    @classmethod
    def having(cls, telling_keys: Set[str], convert: RowReader) -> "RowLayout":
        return cls(lambda keys: not telling_keys.isdisjoint(keys), lambda _: convert)

    @classmethod
    def of_documents(
        cls, keys: Set[str], convert: RowReader, confirms: Callable[[Row], bool] | None = None
    ) -> "RowLayout":
        """For rows that have all of these keys, and are each an `Annotated`."""
        return cls(lambda given: keys <= set(given), lambda _: convert, 0, confirms, holds_documents=True)
