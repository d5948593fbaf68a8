"""A user's list of entities."""

from collections.abc import Mapping
from typing import Unpack

from modeling_relnoise.data.alignment.entities import Entities
from modeling_relnoise.data.alignment.fact_rows import Listing, listing_of
from modeling_relnoise.data.alignment.matching import NameMatcher
from modeling_relnoise.data.files import AnyPath, InputFile, Reading
from modeling_relnoise.data.tables import Column, read_table
from modeling_relnoise.data.text.windows import Mention
from modeling_relnoise.models.schema import InputError

_COLUMNS = [
    Column("name", ("entity", "term", "text", "mention")),
    Column("type", ("kind", "entity_type", "category", "label"), required=False),
    Column("id", ("identifier", "entity_id"), required=False),
    Column("aliases", ("alias", "synonyms", "synonym"), required=False),
]


class Lexicon:
    """A table with `name` and any of `type`, `id` and `aliases`. Rows that share an id are names of one entity."""

    def __init__(self, path: AnyPath, **reading: Unpack[Reading]) -> None:
        file, self._entities = InputFile(path, **reading), Entities()
        for _, listing in file.checked(read_table(file, _COLUMNS), _listing):
            self._entities.add_synonym(listing)
        if not self._entities.entries:
            raise InputError(f"{file}: there are no names")
        self._matcher = NameMatcher(self._entities.cases)

    def __call__(self, texts: list[str]) -> list[list[Mention]]:
        return [[self._mention(text, *match) for match in self._matcher.find(text)] for text in texts]

    def _mention(self, text: str, start: int, end: int, name: str) -> Mention:
        """A name of several entities gets the id and the type that they share, if any."""
        entries = [self._entities.entries[key] for key in self._entities.keys_by_name[name]]
        kind, identifier = _shared({entry.type for entry in entries}), _shared({entry.id for entry in entries})
        return Mention(start, end, kind, identifier, entries[0].name if len(entries) == 1 else text[start:end])


def _listing(row: Mapping[str, str]) -> Listing:
    if not row["name"]:
        raise InputError("the entity has no name")
    return listing_of(row["name"], row.get("id"), row.get("type"), row.get("aliases"))


def _shared(values: set[str | None]) -> str | None:
    return next(iter(values)) if len(values) == 1 else None
