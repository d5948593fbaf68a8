"""The entities of a table of facts. An id is not trusted to merge names that are clearly different."""

import re
from collections.abc import Hashable
from typing import NamedTuple

from modeling_relnoise.data.alignment.fact_rows import Listing
from modeling_relnoise.data.alignment.matching import Case
from modeling_relnoise.data.files import Place
from modeling_relnoise.models.names import fold, keyword, type_group
from modeling_relnoise.models.schema import InputError

# In a table that is typed all in capitals, only names this short are taken for abbreviations.
LONGEST_ABBREVIATION = 3
_WORD = re.compile(r"[^\W_]+")
_LEFT_OUT_OF_INITIALS = {"of", "the", "and", "for"}


class Entry(NamedTuple):
    """An entity as the table first gives it."""

    name: str
    id: str | None
    type: str | None


class _Holder(NamedTuple):
    """An entity that bears an id. Tables often number each kind of entity from 1, so `kind` is the id's scope."""

    key: str
    kind: Hashable
    place: Place


class FirstSpellings(dict[str, str]):
    """Maps each way of typing a keyword to the one that came first."""

    def __missing__(self, written: str) -> str:
        self[written] = self.setdefault(keyword(written), written)
        return self[written]


class Entities:
    """An entity's key is its id, or without one its folded name. The later bearers of an id have both in their key."""

    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}
        self.keys_by_name: dict[str, list[str]] = {}
        self._cases: dict[str, Case] = {}
        self._holders: dict[str, list[_Holder]] = {}
        self._names: set[tuple[str, str]] = set()
        self._type_names = FirstSpellings()

    @property
    def cases(self) -> dict[str, Case]:
        if any(entry.name.upper() != entry.name for entry in self.entries.values()):
            return self._cases
        return {
            name: min(case, Case.CAPITALISED) if len(name) > LONGEST_ABBREVIATION else case
            for name, case in self._cases.items()
        }

    def add_with_id(self, listing: Listing, column: Hashable, place: Place) -> str:
        """The entity's key. `column` stands for its kind if it has no type."""
        given_id, folded = str(listing.id), fold(listing.name)
        kind = type_group(listing.type) if listing.type else column
        holders = self._holders.setdefault(given_id, [])
        for holder in holders:
            if self._is_named(holder.key, listing, folded):
                return self._add(holder.key, listing, folded)
        for holder in holders:
            if holder.kind == kind:
                raise InputError(
                    f"the id {given_id} stands for {listing.name!r} here and for {self.entries[holder.key].name!r} "
                    f"at {holder.place}; give each its own id, or list one among the aliases of the other"
                )
        key = f"{given_id} {folded}" if holders else given_id
        holders.append(_Holder(key, kind, place))
        return self._add(key, listing, folded)

    def add_by_name(self, listing: Listing) -> str:
        """The key of the one entity with an id that has this name and type, or else of an entity without an id."""
        folded = fold(listing.name)
        keys = self.keys_by_name.get(folded, ())
        if len(keys) == 1 and self.entries[keys[0]].id and self._may_have_type(keys[0], listing):
            return self._add(keys[0], listing, folded)
        # A name may be spelled like another entity's id.
        return self._add(f"{folded} " if folded in self._holders else folded, listing, folded)

    def key_of(self, given_id: str, kind: str | None, folded: str) -> str | None:
        """The entity that a mention's id stands for. A bare number may be any file's own, so its name must agree."""
        listing = Listing(folded, given_id, kind, ())
        keys = [holder.key for holder in self._holders.get(given_id, ())]
        if given_id.isdecimal() or len(keys) > 1:
            return next((key for key in keys if self._is_named(key, listing, folded)), None)
        return keys[0] if keys else None

    def add_synonym(self, listing: Listing) -> None:
        """For a list of names, in which sharing an id and a type is how synonyms are given."""
        folded = fold(listing.name)
        self._add(f"{listing.id or folded} {type_group(listing.type or '')}", listing, folded)

    def _is_named(self, key: str, listing: Listing, folded: str) -> bool:
        if (folded, key) in self._names or any((fold(alias), key) in self._names for alias in listing.aliases):
            return True
        return self._may_have_type(key, listing) and _are_variants(folded, fold(self.entries[key].name))

    def _may_have_type(self, key: str, listing: Listing) -> bool:
        known = self.entries[key].type
        return not known or not listing.type or type_group(known) == type_group(listing.type)

    def _add(self, key: str, listing: Listing, folded: str) -> str:
        entry = self.entries.get(key) or Entry(" ".join(listing.name.split()), listing.id, None)
        if listing.type and not entry.type:
            entry = entry._replace(type=self._type_names[listing.type])
        self.entries[key] = entry
        self._add_name(listing.name, folded, key)
        for alias in listing.aliases:
            self._add_name(alias, fold(alias), key)
        return key

    def _add_name(self, written: str, folded: str, key: str) -> None:
        if not folded:
            return
        self._cases[folded] = min(Case.of(written), self._cases.get(folded, Case.CAPITALS))
        if (folded, key) not in self._names:
            self._names.add((folded, key))
            self.keys_by_name.setdefault(folded, []).append(key)


def _are_variants(one: str, other: str) -> bool:
    """Whether one name is the other shortened: to some of its words, to their beginnings, or to its initials."""
    short, long = sorted((_WORD.findall(name) for name in (one, other)), key=lambda words: len("".join(words)))
    initials = "".join(word[0] for word in long if word not in _LEFT_OUT_OF_INITIALS)
    if "".join(short) in ("".join(long), initials):
        return True
    return all(any(word == part or (part.isalpha() and word.startswith(part)) for word in long) for part in short)
