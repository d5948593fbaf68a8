"""The pairs of tokenised records. Each distinct sentence is tokenised once, however many rows hold it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .arrays import distinct, offsets_of, owners, ranges
from .columns import Columns
from .mentions import Span
from .schema import InputError
from .tokens import Tokens

UNLABELLED = -1
MAX_ENTITIES = 500

# From texts, and spans with the text of each, to the texts' tokens and those of each span.
Tokenise = Callable[[Sequence[str], np.ndarray, np.ndarray], tuple[Tokens, np.ndarray]]


class Mentions(NamedTuple):
    """The distinct entity mentions, in order of sentence and place."""

    sentences: np.ndarray
    characters: np.ndarray
    tokens: np.ndarray
    types: np.ndarray
    # Where each is first listed among the records' entities.
    listed: np.ndarray


class Rows(NamedTuple):
    """Each label as the records give it, the implied no-relation labels included, in order of record."""

    records: np.ndarray
    # The head's and the tail's index within the record.
    pairs: np.ndarray
    examples: np.ndarray
    labels: np.ndarray
    reviewed: np.ndarray


@dataclass(frozen=True)
class Examples:
    """An example is a distinct ordered pair of mentions, with all its rows' labels. Examples follow their sentences."""

    tokens: Tokens
    mentions: Mentions
    pairs: np.ndarray
    rows: Rows
    record_sentences: np.ndarray
    # The model's relations, then any others that the records name.
    relations: list[str]

    @staticmethod
    def of(columns: Columns, tokenise: Tokenise, relations: list[str], entity_types: list[str]) -> "Examples":
        tokens, mentions, mention_of_entity = _merge_mentions(columns, tokenise, entity_types)
        _check_places(columns, tokens)
        relations = relations + sorted(set(columns.labels.values) - {None, *relations})
        records, pairs, labels, reviewed = list_rows(columns, relations)
        mention_pairs = mention_of_entity[pairs + offsets_of(columns.entity_counts)[records, None]]
        first, examples = distinct(mention_pairs[:, 0] * len(mentions.types) + mention_pairs[:, 1])
        rows = Rows(records, pairs, examples, labels, reviewed)
        return Examples(tokens, mentions, mention_pairs[first], rows, columns.texts.codes, relations)

    def pair_in_text(self, example: int) -> tuple[str, Span, Span]:
        """Its sentence, and the characters of its head and its tail."""
        head, tail = map(tuple, self.mentions.characters[self.pairs[example]].tolist())
        return self.tokens.texts[self.sentences[example]], head, tail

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
    def reverses(self) -> np.ndarray:
        """For each example the one with its head and tail exchanged, or -1."""
        size = len(self.mentions.types)
        cells, wanted = self.pairs @ [size, 1], self.pairs @ [1, size]
        found = np.searchsorted(cells, wanted).clip(max=len(cells) - 1)
        return np.where(cells[found] == wanted, found, -1)

    def mirrored(self, symmetric: np.ndarray) -> "Examples":
        """A row of no relation takes the label of its reverse, if that is one of these relations."""
        rows, reverses = self.rows, self.reverses[self.rows.examples]
        theirs = self.labels[:, symmetric][reverses] & ((reverses >= 0) & (rows.labels == 0) & ~rows.reviewed)[:, None]
        labels = np.where(theirs.any(axis=1), symmetric[theirs.argmax(axis=1)], rows.labels)
        return replace(self, rows=rows._replace(labels=labels))

    @cached_property
    def in_record_order(self) -> np.ndarray:
        """The examples of each record in turn. One that two records hold comes twice."""
        first, _ = distinct(self.rows.records, self.rows.examples)
        return self.rows.examples[np.sort(first)]


def list_rows(columns: Columns, relations: list[str]) -> tuple[np.ndarray, ...]:
    """Each row's record, pair, label and whether it is reviewed."""
    records = owners(columns.relation_counts)
    labels = columns.labels.among(relations, default=UNLABELLED)
    listed = (records, columns.pairs, labels, columns.reviewed)
    if not columns.all_pairs.any():
        return listed
    other_records, other_pairs = _unlisted_pairs(columns, records)
    count = len(other_records)
    unlisted = (other_records, other_pairs, np.zeros(count, np.int64), np.zeros(count, bool))
    order = np.argsort(np.concatenate([records, other_records]), kind="stable")
    return tuple(np.concatenate(parts)[order] for parts in zip(listed, unlisted, strict=True))


def _unlisted_pairs(columns: Columns, records: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    counts = columns.entity_counts * columns.all_pairs
    if counts.max() > MAX_ENTITIES:
        raise InputError(f"record {counts.argmax() + 1} has {counts.max():,} entities; the limit is {MAX_ENTITIES}")
    owner = owners(counts**2)
    cells = ranges(np.zeros_like(counts), counts**2)
    pairs = np.stack(np.divmod(cells, counts[owner]), axis=1)
    unlisted = pairs[:, 0] != pairs[:, 1]
    whole = columns.all_pairs[records]
    (heads, tails), records = columns.pairs[whole].T, records[whole]
    unlisted[offsets_of(counts**2)[records] + heads * counts[records] + tails] = False
    return owner[unlisted], pairs[unlisted]


def _check_places(columns: Columns, tokens: Tokens) -> None:
    """In flat arrays, a place outside its record would quietly point into the next one."""
    records, (starts, ends) = owners(columns.entity_counts), columns.spans.T
    sentences = columns.texts.codes[records]
    lengths = np.diff(tokens.character_offsets)[sentences]
    if (faulty := records[(starts < 0) | (starts >= ends) | (ends > lengths)]).size:
        raise InputError(f"record {faulty[0] + 1} has an entity that is empty or outside its text")
    records = owners(columns.relation_counts)
    outside = (columns.pairs < 0) | (columns.pairs >= columns.entity_counts[records, None])
    if (faulty := records[outside.any(axis=1)]).size:
        raise InputError(f"record {faulty[0] + 1} has a relation whose head or tail is not one of its entities")
    if (blank := sentences[tokens.lengths[sentences] == 0]).size:
        raise InputError(f"a text with entities has no words: {tokens.texts[blank[0]]!r}")


def _merge_mentions(
    columns: Columns, tokenise: Tokenise, entity_types: list[str]
) -> tuple[Tokens, Mentions, np.ndarray]:
    sentences = columns.texts.codes[owners(columns.entity_counts)]
    types = columns.types.among([None, *entity_types], default=0)
    first, mention_of_entity = distinct(sentences, *columns.spans.T, types, columns.ids.codes)
    sentences, characters = sentences[first], columns.spans[first]
    tokens, covering = tokenise(columns.texts.values, sentences, characters)
    return tokens, Mentions(sentences, characters, covering, types[first], first), mention_of_entity
