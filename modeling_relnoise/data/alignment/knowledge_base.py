"""A table of facts, and the linking of names in text to its entities."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from functools import cached_property
from itertools import product
from string import digits
from typing import Unpack

from modeling_relnoise.data.alignment.entities import Entities, Entry, FirstSpellings
from modeling_relnoise.data.alignment.fact_rows import FactRow, FactRows, Facts, Listing
from modeling_relnoise.data.alignment.matching import NameMatcher
from modeling_relnoise.data.files import BadRow, Place, Reading
from modeling_relnoise.data.text.windows import Mention
from modeling_relnoise.models.names import canonical_label, fold, type_group
from modeling_relnoise.models.schema import NO_RELATION, InputError, Wording

logger = logging.getLogger(__name__)

# A relation is symmetric if this share of its facts, and so many, are listed the other way round too.
MUTUAL_SHARE, LEAST_MUTUAL = 0.6, 6


class KnowledgeBase:
    """Facts from a CSV, TSV, Excel, Parquet or JSON file, a `Dataset`, a `DataFrame` or a list of dicts."""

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

    def has_fact(self, head: Mention, relation: str, tail: Mention) -> bool:
        """Whether the relation, however it is typed, holds between any entities that the linked mentions may be."""
        relation = self._relation_names[relation]
        pairs = product(self._meanings(head, tail), self._meanings(tail, head))
        return any(relation in self.relations_by_pair.get(pair, ()) for pair in pairs)

    @cached_property
    def matcher(self) -> NameMatcher:
        return NameMatcher(self._entities.cases)

    def find(self, texts: list[str]) -> list[list[Mention]]:
        """The table's names in each text, not yet linked."""
        return [
            [Mention(start, end, name=text[start:end]) for start, end, _ in self.matcher.find(text)] for text in texts
        ]

    def link(self, mentions: list[Mention]) -> list[Mention]:
        """The mentions of one sentence, with what the table knows of them. An id counts before a name."""
        names = [fold(mention.name) for mention in mentions]
        return [self._linked_mention(mention, name, names) for mention, name in zip(mentions, names, strict=True)]

    def relations_between(self, head: str | None, tail: str | None, symmetric: Set[str]) -> tuple[str, ...]:
        if head is None or tail is None:
            return ()
        relations = self.relations_by_pair.get((head, tail), ())
        mirrored = self.relations_by_pair.get((tail, head), ()) if symmetric else ()
        return (*relations, *(each for each in mirrored if each in symmetric and each not in relations))

    def symmetric_relations(self, wordings: Mapping[str, Wording]) -> set[str]:
        """Those declared so, and those that the table mostly lists in both directions."""
        if unknown := [name for name in wordings if self._relation_names[name] not in self.fact_counts]:
            logger.warning("There are templates for %s, which no fact has as its relation.", ", ".join(unknown))
        declared = {self._relation_names[name] for name, wording in wordings.items() if wording.get("symmetric")}
        mutual = self._mutual_counts
        learned = {name for name in mutual if mutual[name] >= max(MUTUAL_SHARE * self.fact_counts[name], LEAST_MUTUAL)}
        return (declared | learned) & self.fact_counts.keys()

    def distinct_facts(self, symmetric: Set[str]) -> Counter[str]:
        """For each relation, with a symmetric fact counted once."""
        return self.fact_counts - Counter({name: self._mutual_counts[name] // 2 for name in symmetric})

    @cached_property
    def _mutual_counts(self) -> Counter[str]:
        pairs = self.relations_by_pair
        return Counter(
            name for (head, tail), own in pairs.items() for name in pairs.get((tail, head), ()) if name in own
        )

    def _meanings(self, mention: Mention, other: Mention) -> set[str]:
        if mention.listed:
            return {mention.listed}
        return self._linked(fold(mention.name), fold(other.name)) if mention.ambiguous else set()

    @cached_property
    def types(self) -> list[str]:
        return list(dict.fromkeys(entry.type for entry in self.entries.values() if entry.type))

    def _is_namesake(self, mention: Mention, entry: Entry) -> bool:
        """Whether the mention has another id or type than the entry, of a kind that the table itself uses."""
        if mention.id and entry.id:
            if mention.id == entry.id:
                return False
            if (scheme := mention.id.rstrip(digits)) and scheme == entry.id.rstrip(digits):
                return True
        kind = type_group(mention.type or "")
        return mention.annotated and kind in map(type_group, self.types) and kind != type_group(entry.type or kind)

    def _linked_mention(self, mention: Mention, name: str, nearby_names: list[str]) -> Mention:
        key = (self._entities.key_of(mention.id, mention.type, name) if mention.id else None) or self.resolve(
            name, nearby_names
        )
        if key is None:
            types = {self.entries[each].type for each in self.keys_by_name.get(name, ())}
            shared = next(iter(types)) if len(types) == 1 else None
            return mention._replace(type=mention.type or shared, ambiguous=bool(types) and not mention.id)
        entry = self.entries[key]
        if self._is_namesake(mention, entry):
            # By name alone, its key could be the entry's.
            return mention if mention.id else mention._replace(key=f"{type_group(mention.type or '')}\n\n{name}")
        if mention.id and entry.id and mention.id != entry.id:
            # The ids are of another scheme, so it keeps its own.
            return mention._replace(type=entry.type or mention.type, listed=key)
        kind, identifier = entry.type or mention.type, entry.id or mention.id
        return Mention(mention.start, mention.end, kind, identifier, entry.name, key, key, False, mention.annotated)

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
