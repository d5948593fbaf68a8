"""A table of facts, and the linking of names in text to its entities."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Unpack

from modeling_relnoise.data.alignment.entities import Entities, FirstSpellings
from modeling_relnoise.data.alignment.fact_rows import FactRow, FactRows, Facts, Listing
from modeling_relnoise.data.alignment.matching import NameMatcher
from modeling_relnoise.data.files import BadRow, Place, Reading
from modeling_relnoise.models.names import canonical_label
from modeling_relnoise.models.schema import NO_RELATION, Entity, InputError

logger = logging.getLogger(__name__)


class KnowledgeBase:
    """Facts from a CSV, TSV, Excel or Parquet file, a `Dataset`, a `DataFrame` or a list of dicts."""

    def __init__(self, facts: Facts, **reading: Unpack[Reading]) -> None:
        self._entities = Entities()
        self.entries = self._entities.entries
        self.keys_by_name = self._entities.keys_by_name
        self.relations_by_pair: dict[tuple[str, str], tuple[str, ...]] = {}
        self.fact_counts: Counter[str] = Counter()
        self._relation_names = FirstSpellings()
        self._neighbours: dict[str, dict[str, set[str]]] = {}
        rows = FactRows(facts, **reading)
        if empty := self._read(rows):
            message = "%s: ignoring %d row(s) that state no relation or relate an entity to itself (first: %s %s)"
            logger.warning(message, rows.file, len(empty), rows.unit, empty[0])
        if not self.relations_by_pair:
            raise InputError(f"{rows.file}: there are no facts")

    def has_fact(self, head_name: str, relation: str, tail_name: str) -> bool:
        """Whether the relation, however it is typed, holds between any entities that bear the two folded names."""
        relation = self._relation_names[relation]
        return any(
            relation in self.relations_by_pair.get((head, tail), ())
            for head in self._linked(head_name, tail_name)
            for tail in self._linked(tail_name, head_name) & self._partners[head]
        )

    @cached_property
    def matcher(self) -> NameMatcher:
        return NameMatcher(self._entities.cases)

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
        keys = self.keys_by_name.get(name, [])
        if len(keys) < 2:
            return keys[0] if keys else None
        linked = [found for other in nearby_names if other != name and (found := self._linked(name, other))]
        if not linked or any(len(found) > 1 or found != linked[0] for found in linked):
            return None
        return next(iter(linked[0]))

    def _linked(self, name: str, other_name: str) -> set[str]:
        """The keys of a name that share a fact with the other name. Each name's are worked out once."""
        if name not in self._neighbours:
            by_name = self._neighbours[name] = {}
            for key in self.keys_by_name.get(name, ()):
                for partner in self._partners.get(key, ()):
                    for partner_name in self._names_by_key[partner]:
                        by_name.setdefault(partner_name, set()).add(key)
        return self._neighbours[name].get(other_name, set())

    @cached_property
    def _partners(self) -> dict[str, set[str]]:
        partners: dict[str, set[str]] = {}
        for head, tail in self.relations_by_pair:
            partners.setdefault(head, set()).add(tail)
            partners.setdefault(tail, set()).add(head)
        return partners

    @cached_property
    def _names_by_key(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name, keys in self.keys_by_name.items():
            for key in keys:
                names.setdefault(key, []).append(name)
        return names

    def _read(self, rows: FactRows) -> list[Place]:
        """Gives the places of the rows that state nothing."""
        keyed: list[tuple[Place, str | Listing, str, str | Listing]] = []
        clashes = []
        for number, (place, row) in enumerate(rows, 1):
            try:
                head, tail = (self._key_of_id(row, role, f"{rows.unit} {place}") for role in ("head", "tail"))
                keyed.append((place, head, row.relation, tail))
            except InputError as error:
                clashes.append(BadRow(rows.file.name, f"{rows.unit} {place}", number, str(error)))
        rows.file.report(clashes, len(keyed) + len(clashes))
        # Names come second, since any row may give a name its id.
        return [place for place, head, relation, tail in keyed if not self._add_fact(head, relation, tail)]

    def _key_of_id(self, row: FactRow, role: str, place: str) -> str | Listing:
        listing: Listing = getattr(row, role)
        return self._entities.add_with_id(listing, (role, row.relation), place) if listing.id else listing

    def _add_fact(self, head: str | Listing, relation: str, tail: str | Listing) -> bool:
        pair = self._key(head), self._key(tail)
        relation = self._relation_names[relation]
        if pair[0] == pair[1] or canonical_label(relation) == NO_RELATION:
            return False
        relations = self.relations_by_pair.get(pair, ())
        if relation not in relations:
            self.relations_by_pair[pair] = (*relations, relation)
            self.fact_counts[relation] += 1
        return True

    def _key(self, entity: str | Listing) -> str:
        return entity if isinstance(entity, str) else self._entities.add_by_name(entity)


def as_knowledge_base(facts: KnowledgeBase | Facts, **reading: Unpack[Reading]) -> KnowledgeBase:
    return facts if isinstance(facts, KnowledgeBase) else KnowledgeBase(facts, **reading)
