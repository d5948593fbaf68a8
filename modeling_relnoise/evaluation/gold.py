"""Scoring extracted facts against the true ones: a table, or documents that are annotated with their relations."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import PurePath
from typing import Any, NamedTuple, Unpack

import numpy as np

from modeling_relnoise.data.alignment.documents import annotated_texts, holds_documents
from modeling_relnoise.data.alignment.fact_rows import FactRows, Listing
from modeling_relnoise.data.files import AnyPath, InputFile, Reading
from modeling_relnoise.data.labels import sole_relation_renamed
from modeling_relnoise.data.text.annotated import Annotated
from modeling_relnoise.models.names import canonical_label, fold, keyword
from modeling_relnoise.models.schema import NO_RELATION, InputError

logger = logging.getLogger(__name__)

Fact = Mapping[str, Any]

# No folded name starts with these.
_ID, _NO_ID = "\n", "\t"
_SUFFIX = re.compile(r"\.(txt|md|ann)$")


class _True(NamedTuple):
    document: str | None
    head: Listing
    relation: str
    tail: Listing


class Gold:
    """Entities match by id where both sides number them alike, and otherwise by any of their names."""

    def __init__(
        self,
        path: AnyPath,
        relations: Sequence[str],
        symmetric: Collection[str],
        per_document: bool,
        **reading: Unpack[Reading],
    ) -> None:
        file = InputFile(path, **reading)
        facts = _of_documents(path, reading) if holds_documents(file) else _of_table(path, reading)
        stated = [fact for fact in facts if canonical_label(fact.relation) != NO_RELATION]
        if not stated:
            raise InputError(f"{file}: there are no facts")
        if per_document and any(fact.document is None for fact in stated):
            raise InputError(f"{file}: with --per_document, each fact needs its document's id, in a column 'document'")
        names = {fact.relation for fact in stated}
        spelled = {keyword(name): name for name in relations}
        renamed = {name: spelled.get(keyword(name), name) for name in names} | sole_relation_renamed(names, relations)
        if unknown := sorted(set(renamed.values()) - set(relations)):
            logger.warning("These relations are unknown to the model, and count as missed: %s", ", ".join(unknown))
        self.facts = [
            _True(fact.document if per_document else None, fact.head, renamed[fact.relation], fact.tail)
            for fact in stated
        ]
        self.file, self.symmetric = file, symmetric
        self.counts = Counter(fact.relation for fact in self.facts)

    def place_in(self, documents: Collection[str]) -> None:
        """A document that is a whole file may be named by the end of its path, with its suffix or without."""
        by_ending: dict[str, set[str]] = {}
        for document in documents:
            for ending in _endings(document):
                by_ending.setdefault(ending, set()).add(document)
        places = {}
        for name in {fact.document for fact in self.facts if fact.document}:
            matches = {name} if name in documents else next(filter(None, map(by_ending.get, _endings(name))), set())
            places[name] = min(matches) if len(matches) == 1 else None
        missing = sorted(name for name, place in places.items() if place is None)
        if documents and missing and len(missing) == len(places):
            raise InputError(
                f"{self.file}: its documents have ids such as {missing[0]!r}, but those read have {min(documents)!r}"
            )
        if missing:
            logger.warning(
                "%d document(s) of %s were not read or gave no pair; their facts count as missed (first: %r)",
                *(len(missing), self.file, missing[0]),
            )
        self.facts = [fact._replace(document=places.get(fact.document or "") or fact.document) for fact in self.facts]

    def hits(self, facts: Sequence[Fact]) -> tuple[np.ndarray, int]:
        """Which of the facts are true, and how many true ones there are. Each is found once, by the first to say it."""
        by_id = self._shares_ids(facts)
        numbers: dict[tuple, int] = {}
        distinct: dict[tuple, int] = {}
        for true in self.facts:
            heads, tails = _known_as(true.head, by_id), _known_as(true.tail, by_id)
            own = self._key(true.document, heads[0], true.relation, tails[0])
            number = distinct.setdefault(own, len(distinct))
            for head, tail in product(heads, tails):
                numbers.setdefault(self._key(true.document, head, true.relation, tail), number)
        hits, found = np.zeros(len(facts), bool), set()
        for place, fact in enumerate(facts):
            ends = [_sought_as(fact, role, by_id) for role in ("head", "tail")]
            keys = (self._key(fact.get("document"), head, fact["relation"], tail) for head, tail in product(*ends))
            matched = next((numbers[key] for key in keys if key in numbers and numbers[key] not in found), None)
            hits[place] = matched is not None
            found.add(matched)
        return hits, len(distinct)

    def _shares_ids(self, facts: Sequence[Fact]) -> bool:
        ends = (end for true in self.facts for end in (true.head, true.tail) if end.id)
        known = {(end.id, fold(name)) for end in ends for name in (end.name, *end.aliases)}
        names = {name for _, name in known}
        ours = {(fact[f"{role}_id"], fold(fact[role])) for fact in facts for role in ("head", "tail")}
        comparable = [each for each in ours if each[0] and each[1] in names]
        return 2 * len(known.intersection(comparable)) > len(comparable)

    def _key(self, document: str | None, head: str, relation: str, tail: str) -> tuple:
        return document, relation, frozenset((head, tail)) if relation in self.symmetric else (head, tail)


def _known_as(entity: Listing, by_id: bool) -> list[str]:
    """An entity with an id is not found by the name of one that has another id."""
    names = [fold(name) for name in (entity.name, *entity.aliases)]
    return [f"{_ID}{entity.id}", *names] if by_id and entity.id else [*names, *(f"{_NO_ID}{name}" for name in names)]


def _sought_as(fact: Fact, role: str, by_id: bool) -> list[str]:
    names = list(dict.fromkeys(map(fold, [fact[role], *(each[role]["text"] for each in fact["evidence"])])))
    identifier = fact[f"{role}_id"]
    return [f"{_ID}{identifier}", *(f"{_NO_ID}{name}" for name in names)] if by_id and identifier else names


def _endings(document: str) -> list[str]:
    """From the whole path down to the file's name, and then the same without its suffix."""
    parts = PurePath(document).parts
    endings = ["/".join(parts[first:]) for first in range(len(parts))]
    return [*endings, *(_SUFFIX.sub("", each) for each in endings)]


def _of_table(path: AnyPath, reading: Reading) -> Iterator[_True]:
    return (_True(row.document, row.head, row.relation, row.tail) for _, row in FactRows(path, **reading))


def _of_documents(path: AnyPath, reading: Reading) -> Iterator[_True]:
    for source, document in annotated_texts(path, **reading):
        if isinstance(document, Annotated) and document.accepted:
            entities = list(_listings(document))
            for each in document.relations:
                yield _True(document.id or source, entities[each["head"]], str(each["label"]), entities[each["tail"]])


def _listings(document: Annotated) -> Iterable[Listing]:
    names = [document.text[entity["start"] : entity["end"]] for entity in document.entities]
    synonyms: dict[str | None, dict[str, None]] = {}
    for entity, name in zip(document.entities, names, strict=True):
        synonyms.setdefault(entity.get("id"), {})[name] = None
    for entity, name in zip(document.entities, names, strict=True):
        first, *others = synonyms[entity["id"]] if entity.get("id") else [name]
        yield Listing(first, entity.get("id"), entity.get("type"), tuple(others))
