"""Records as flat arrays. Each distinct sentence is tokenised once, however many rows hold it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .arrays import distinct, number_sets, number_values, offsets_of, owners, ranges
from .schema import NO_RELATION, InputError, Record, keyword
from .tokens import Tokens

UNLABELLED = -1
MAX_ENTITIES = 500


class Coded(NamedTuple):
    """A column of strings, as its distinct values and an index into them for each row."""

    values: Sequence
    codes: np.ndarray

    @classmethod
    def of(cls, column: Iterable[str | None]) -> "Coded":
        return cls(*number_values(column))

    def among(self, known: Sequence[str | None], default: int) -> np.ndarray:
        """Each row's place in `known`."""
        places = {value: place for place, value in enumerate(known)}
        return np.array([places.get(value, default) for value in self.values], np.int64)[self.codes]

    def spelled_as(self, known: Sequence[str]) -> "Coded":
        """With one spelling of each keyword: a known one, or else the first."""
        if set(self.values) <= {None, *known}:
            return self
        spellings = {keyword(name): name for name in reversed([*known, *filter(None, self.values)])}
        merged = Coded.of(name if not name or name in known else spellings[keyword(name)] for name in self.values)
        return Coded(merged.values, merged.codes[self.codes])


@dataclass(frozen=True)
class Columns:
    """Records with their entities and their relations each laid end to end."""

    texts: Coded
    all_pairs: np.ndarray
    entity_counts: np.ndarray
    spans: np.ndarray
    types: Coded
    ids: Coded
    relation_counts: np.ndarray
    pairs: np.ndarray
    labels: Coded
    reviewed: np.ndarray

    @classmethod
    def of(cls, records: Sequence[Record]) -> "Columns":
        entities = [entity for record in records for entity in record["entities"]]
        relations = [relation for record in records for relation in record["relations"]]
        return cls(
            texts=Coded.of(record["text"] for record in records),
            all_pairs=np.array([record["all_pairs"] for record in records], bool),
            entity_counts=np.array([len(record["entities"]) for record in records], np.int64),
            spans=np.array([(entity["start"], entity["end"]) for entity in entities], np.int64).reshape(-1, 2),
            types=Coded.of(entity.get("type") for entity in entities),
            ids=Coded.of(entity.get("id") for entity in entities),
            relation_counts=np.array([len(record["relations"]) for record in records], np.int64),
            pairs=np.array([(each["head"], each["tail"]) for each in relations], np.int64).reshape(-1, 2),
            labels=Coded.of(relation.get("label") for relation in relations),
            reviewed=np.array([bool(relation.get("reviewed")) for relation in relations], bool),
        )

    def spelled_as(self, relations: list[str], entity_types: list[str]) -> "Columns":
        return replace(self, labels=self.labels.spelled_as(relations), types=self.types.spelled_as(entity_types))


class Mentions(NamedTuple):
    """The distinct entity mentions, in order of sentence and place."""

    sentences: np.ndarray
    characters: np.ndarray
    tokens: np.ndarray
    types: np.ndarray
    entities: np.ndarray


class Rows(NamedTuple):
    """Each label as the records give it, the implied no-relation labels included, in order of record."""

    records: np.ndarray
    # The head's and the tail's index within the record.
    pairs: np.ndarray
    examples: np.ndarray
    labels: np.ndarray
    reviewed: np.ndarray


@dataclass(frozen=True)
class Corpus:
    """An example is a distinct ordered pair of mentions, with all its rows' labels. Examples follow their sentences."""

    tokens: Tokens
    mentions: Mentions
    pairs: np.ndarray
    rows: Rows
    record_sentences: np.ndarray
    # The model's relations, then any others that the records name.
    relations: list[str]

    @classmethod
    def of(cls, columns: Columns, tokens: Tokens, relations: list[str], entity_types: list[str]) -> "Corpus":
        _check_places(columns, tokens)
        columns = columns.spelled_as(relations, entity_types)
        mentions, mention_of_entity = _merge_mentions(columns, tokens, entity_types)
        relations = relations + sorted(set(columns.labels.values) - {None, *relations})
        records, pairs, labels, reviewed = _list_rows(columns, relations)
        mention_pairs = mention_of_entity[pairs + offsets_of(columns.entity_counts)[records, None]]
        first, examples = distinct(mention_pairs[:, 0] * len(mentions.types) + mention_pairs[:, 1])
        rows = Rows(records, pairs, examples, labels, reviewed)
        return cls(tokens, mentions, mention_pairs[first], rows, columns.texts.codes, relations)

    def __len__(self) -> int:
        return len(self.pairs)

    @cached_property
    def sentences(self) -> np.ndarray:
        return self.mentions.sentences[self.pairs[:, 0]]

    @cached_property
    def labels(self) -> np.ndarray:
        """[example, relation]. No relation is set only where nothing else is."""
        labels = np.zeros((len(self), len(self.relations)), bool)
        stated = self.rows.labels > 0
        labels[self.rows.examples[stated], self.rows.labels[stated]] = True
        labels[:, 0] = ~labels.any(axis=1)
        return labels

    @cached_property
    def entity_pairs(self) -> np.ndarray:
        """A number for each example's ordered pair of entities."""
        return distinct(*self.mentions.entities[self.pairs].T)[1]

    @cached_property
    def label_sets(self) -> np.ndarray:
        """A number for each example's set of labels."""
        return number_sets(self.labels)

    @cached_property
    def bags(self) -> np.ndarray:
        """A number for each example's training bag: its ordered pair of entities and its labels."""
        return distinct(self.entity_pairs, self.label_sets)[1]

    @cached_property
    def bag_sizes(self) -> np.ndarray:
        """The size of each example's bag."""
        return np.bincount(self.bags)[self.bags]

    @cached_property
    def labelled_by_pair(self) -> bool:
        """Whether the labels look distant: related pairs recur, and keep their labels in every sentence."""
        # A verdict breaks its bag's uniformity, but says nothing of how the other labels were made.
        given = ~self.reviewed
        positives = self.positives[given[self.positives]]
        pair_sizes = np.bincount(self.entity_pairs, given)[self.entity_pairs[positives]]
        recurring = pair_sizes > 1
        constant = np.bincount(self.bags, given)[self.bags[positives]] == pair_sizes
        return bool(recurring.sum() > 0.25 * len(positives) and constant[recurring].mean() > 0.8)

    @cached_property
    def gaps(self) -> np.ndarray:
        """The number of tokens between each example's entities."""
        spans = self.mentions.tokens[self.pairs]
        return np.maximum(spans[:, :, 0].max(axis=1) - spans[:, :, 1].min(axis=1), 0)

    @cached_property
    def positives(self) -> np.ndarray:
        return np.flatnonzero(~self.labels[:, 0])

    @cached_property
    def reviewed(self) -> np.ndarray:
        """Whether a person has given a verdict on any of an example's rows."""
        return np.bincount(self.rows.examples[self.rows.reviewed], minlength=len(self)) > 0

    def require_labels(self) -> None:
        if (missing := self.rows.records[self.rows.labels == UNLABELLED]).size:
            raise InputError(f"{missing.size:,} rows have no relation label; the first is record {missing[0] + 1}")


def _check_places(columns: Columns, tokens: Tokens) -> None:
    """In flat arrays, a place outside its record would quietly point into the next one."""
    records, (starts, ends) = owners(columns.entity_counts), columns.spans.T
    lengths = np.diff(tokens.character_offsets)[columns.texts.codes[records]]
    if (faulty := records[(starts < 0) | (starts >= ends) | (ends > lengths)]).size:
        raise InputError(f"record {faulty[0] + 1} has an entity that is empty or outside its text")
    records = owners(columns.relation_counts)
    outside = (columns.pairs < 0) | (columns.pairs >= columns.entity_counts[records, None])
    if (faulty := records[outside.any(axis=1)]).size:
        raise InputError(f"record {faulty[0] + 1} has a relation whose head or tail is not one of its entities")


def _merge_mentions(columns: Columns, tokens: Tokens, entity_types: list[str]) -> tuple[Mentions, np.ndarray]:
    sentences = columns.texts.codes[owners(columns.entity_counts)]
    if (blank := sentences[tokens.lengths[sentences] == 0]).size:
        raise InputError(f"a text with entities has no words: {tokens.texts[blank[0]]!r}")
    types = columns.types.among([None, *entity_types], default=0)
    places = columns.spans + tokens.character_offsets[sentences, None]
    first, mention_of_entity = distinct(places[:, 0], places[:, 1], types, columns.ids.codes)
    sentences, characters, entities = sentences[first], columns.spans[first], columns.ids.codes[first]
    if None in columns.ids.values:
        unnamed = np.flatnonzero(entities == columns.ids.values.index(None))
        spans = zip(sentences[unnamed].tolist(), characters[unnamed].tolist(), strict=True)
        names = Coded.of(tokens.texts[sentence][start:end].casefold() for sentence, (start, end) in spans)
        entities[unnamed] = names.codes + len(columns.ids.values)
    covering = tokens.covering(sentences, characters)
    return Mentions(sentences, characters, covering, types[first], entities), mention_of_entity


def _list_rows(columns: Columns, relations: list[str]) -> tuple[np.ndarray, ...]:
    records = owners(columns.relation_counts)
    rows = (records, columns.pairs, columns.labels.among(relations, default=UNLABELLED), columns.reviewed)
    if not columns.all_pairs.any():
        return rows
    counts = columns.entity_counts * columns.all_pairs
    if counts.max() > MAX_ENTITIES:
        raise InputError(f"record {counts.argmax() + 1} has {counts.max():,} entities; the limit is {MAX_ENTITIES}")
    owner = owners(counts**2)
    pairs = np.stack(np.divmod(ranges(np.zeros_like(counts), counts**2), counts[owner]), axis=1)
    implied = pairs[:, 0] != pairs[:, 1]
    listed = columns.all_pairs[records]
    heads, tails = columns.pairs[listed].T
    implied[offsets_of(counts**2)[records[listed]] + heads * counts[records[listed]] + tails] = False
    total = int(implied.sum())
    added = (owner[implied], pairs[implied], np.full(total, relations.index(NO_RELATION)), np.zeros(total, bool))
    order = np.argsort(np.concatenate([records, added[0]]), kind="stable")
    return tuple(np.concatenate(parts)[order] for parts in zip(rows, added, strict=True))
