"""A table of facts, and the linking of names in text to its entities."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import product
from os import PathLike
from typing import Any, NamedTuple

from modeling_relnoise.data.files import AnyPath
from modeling_relnoise.data.matching import NameMatcher, fold
from modeling_relnoise.data.tables import LIST_SEPARATOR, Column, cell_text, match_columns, read_table
from modeling_relnoise.models.fields import canonical_label
from modeling_relnoise.models.schema import NO_RELATION, Entity, InputError, keyword

logger = logging.getLogger(__name__)

Facts = AnyPath | Iterable[Mapping[str, Any]]

# pandas writes the id 7 as 7.0 in a column that has gaps, and as 7 in one that has none.
_POINT_ZERO = re.compile(r"(\d+)\.0")
_ROLES = {"head": "subject", "tail": "object"}
_COLUMNS = [
    Column("head", ("subject", "head_name", "subject_name")),
    Column("relation", ("predicate", "property")),
    Column("tail", ("object", "tail_name", "object_name")),
    *(
        Column(f"{role}_{detail}", (f"{synonym}_{detail}", f"{role}_{variant}"), required=False)
        for role, synonym in _ROLES.items()
        for detail, variant in [("id", "identifier"), ("type", "kind"), ("aliases", "alias")]
    ),
]


class Entry(NamedTuple):
    """An entity as the table first gives it."""

    name: str
    id: str | None
    type: str | None


class _FirstSpellings(dict[str, str]):
    """Maps each way of typing a keyword to the one that came first."""

    def __missing__(self, written: str) -> str:
        self[written] = self.setdefault(keyword(written), written)
        return self[written]


class KnowledgeBase:
    """Facts from a CSV, TSV or Parquet file, a `Dataset` or a list of dicts.

    An entity's key is its id, or without one its folded name.
    """

    def __init__(self, facts: Facts) -> None:
        self.entries: dict[str, Entry] = {}
        self.keys_by_name: dict[str, tuple[str, ...]] = {}
        self.relations_by_pair: dict[tuple[str, str], tuple[str, ...]] = {}
        self.fact_counts: Counter[str] = Counter()
        self._capitalised: set[str] = set()
        self._relation_names, self._type_names = _FirstSpellings(), _FirstSpellings()

        if isinstance(facts, str | PathLike):
            source, unit, rows = str(facts), "line", read_table(facts, _COLUMNS, header_optional=True)
        else:
            source, unit, rows = "facts", "row", _numbered_rows(facts)
        skipped = []
        for number, row in rows:
            if empty := [column for column in ("head", "relation", "tail") if not row.get(column)]:
                raise InputError(f"{source}, {unit} {number}: the fact has no {empty[0]}")
            if not self._add_fact(row):
                skipped.append(number)
        if skipped:
            message = "%s: ignoring %d row(s) that state no relation or relate an entity to itself (first: %s %d)"
            logger.warning(message, source, len(skipped), unit, skipped[0])
        if not self.relations_by_pair:
            raise InputError(f"{source}: there are no facts")

    def has_fact(self, head_name: str, relation: str, tail_name: str) -> bool:
        """Whether the relation, however it is typed, holds between any entities that bear the two folded names."""
        relation = self._relation_names[relation]
        pairs = product(self.keys_by_name.get(head_name, ()), self.keys_by_name.get(tail_name, ()))
        return any(relation in self.relations_by_pair.get(pair, ()) for pair in pairs)

    @cached_property
    def matcher(self) -> NameMatcher:
        return NameMatcher(self.keys_by_name, self._capitalised)

    def link(self, matches: Sequence[tuple[int, int, str]]) -> list[Entity]:
        """The matches of one sentence as entities whose `id` is their key, or None where it cannot be told."""
        names = [name for _, _, name in matches]
        entities: list[Entity] = []
        for start, end, name in matches:
            key = self.resolve(name, names)
            entities.append({"start": start, "end": end, "type": self.entries[key].type if key else None, "id": key})
        return entities

    def resolve(self, name: str, nearby_names: Iterable[str]) -> str | None:
        """The key of a folded name. Of several, it is the only one that shares a fact with a nearby name."""
        keys: Sequence[str] = self.keys_by_name.get(name, ())
        if len(keys) > 1:
            others = [key for other in nearby_names if other != name for key in self.keys_by_name.get(other, ())]
            pairs = self.relations_by_pair
            keys = [key for key in keys if any((key, other) in pairs or (other, key) in pairs for other in others)]
        return keys[0] if len(keys) == 1 else None

    def _add_fact(self, row: Mapping[str, str]) -> bool:
        pair = self._add_entity(row, "head"), self._add_entity(row, "tail")
        relation = self._relation_names[row["relation"]]
        if pair[0] == pair[1] or canonical_label(relation) == NO_RELATION:
            return False
        relations = self.relations_by_pair.get(pair, ())
        if relation not in relations:
            self.relations_by_pair[pair] = (*relations, relation)
            self.fact_counts[relation] += 1
        return True

    def _add_entity(self, row: Mapping[str, str], role: str) -> str:
        name, given_id, kind = row[role], row.get(f"{role}_id"), row.get(f"{role}_type")
        if given_id and (whole := _POINT_ZERO.fullmatch(given_id)):
            given_id = whole[1]
        folded = fold(name)
        key = given_id or folded
        entry = self.entries.get(key)
        if entry is None or (kind and not entry.type):
            shown = entry.name if entry else " ".join(name.split())
            self.entries[key] = Entry(shown, given_id or None, self._type_names[kind] if kind else None)
        self._add_name(name, folded, key)
        if aliases := row.get(f"{role}_aliases"):
            for alias in aliases.replace(";", LIST_SEPARATOR).split(LIST_SEPARATOR):
                self._add_name(alias, fold(alias), key)
        return key

    def _add_name(self, written: str, folded: str, key: str) -> None:
        keys = self.keys_by_name.get(folded, ())
        if written.islower():
            self._capitalised.discard(folded)
        elif not keys:
            self._capitalised.add(folded)
        if folded and key not in keys:
            self.keys_by_name[folded] = (*keys, key)


def as_knowledge_base(facts: KnowledgeBase | Facts) -> KnowledgeBase:
    return facts if isinstance(facts, KnowledgeBase) else KnowledgeBase(facts)


def _numbered_rows(rows: Iterable[Mapping[str, Any]]) -> Iterator[tuple[int, dict[str, str]]]:
    header: list[str] = []
    positions: dict[Column, int] = {}
    for number, row in enumerate(rows, start=1):
        if list(row) != header:
            header = list(row)
            positions = match_columns(header, _COLUMNS)
        yield number, {column.name: cell_text(row[header[at]]).strip() for column, at in positions.items()}
