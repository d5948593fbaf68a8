"""Records as flat columns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .arrays import number_values
from .names import keyword, known_type
from .schema import Record


class Categorical(NamedTuple):
    """A column of strings, as its distinct values and an index into them for each row."""

    values: Sequence
    codes: np.ndarray

    @classmethod
    def of(cls, column: Iterable[str | None]) -> "Categorical":
        return cls(*number_values(column))

    def among(self, known: Sequence[str | None], default: int) -> np.ndarray:
        """Each row's place in `known`."""
        places = {value: place for place, value in enumerate(known)}
        return np.array([places.get(value, default) for value in self.values], np.int64)[self.codes]

    def renamed(self, rename: Callable[[str], str]) -> "Categorical":
        merged = Categorical.of(None if name is None else rename(name) for name in self.values)
        return Categorical(merged.values, merged.codes[self.codes])

    def spelled_as(self, known: Sequence[str]) -> "Categorical":
        """With one spelling of each keyword: a known one, or else the first."""
        if set(self.values) <= {None, *known}:
            return self
        spellings = {keyword(name): name for name in reversed([*known, *filter(None, self.values)])}
        return self.renamed(lambda name: name if name in known else spellings[keyword(name)])


@dataclass(frozen=True)
class Columns:
    """Records with their entities and their relations each laid end to end."""

    texts: Categorical
    all_pairs: np.ndarray
    entity_counts: np.ndarray
    spans: np.ndarray
    types: Categorical
    ids: Categorical
    relation_counts: np.ndarray
    pairs: np.ndarray
    labels: Categorical
    reviewed: np.ndarray

    @classmethod
    def of(cls, records: Sequence[Record]) -> "Columns":
        entities = [entity for record in records for entity in record["entities"]]
        relations = [relation for record in records for relation in record["relations"]]
        return cls(
            texts=Categorical.of(record["text"] for record in records),
            all_pairs=np.array([record["all_pairs"] for record in records], bool),
            entity_counts=np.array([len(record["entities"]) for record in records], np.int64),
            spans=np.array([(entity["start"], entity["end"]) for entity in entities], np.int64).reshape(-1, 2),
            types=Categorical.of(entity.get("type") for entity in entities),
            ids=Categorical.of(entity.get("id") for entity in entities),
            relation_counts=np.array([len(record["relations"]) for record in records], np.int64),
            pairs=np.array([(each["head"], each["tail"]) for each in relations], np.int64).reshape(-1, 2),
            labels=Categorical.of(relation.get("label") for relation in relations),
            reviewed=np.array([bool(relation.get("reviewed")) for relation in relations], bool),
        )

    def spelled_as(self, relations: list[str], entity_types: list[str]) -> "Columns":
        """With labels and types under the names that a model knows them by."""
        types = self.types
        if not set(types.values) <= {None, *entity_types}:
            types = types.renamed(lambda name: known_type(name, entity_types) or name).spelled_as(entity_types)
        return replace(self, labels=self.labels.spelled_as(relations), types=types)
