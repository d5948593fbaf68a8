"""Labelled examples, with the entities and bags that training and evaluation group them by."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
import torch
from datasets import Dataset
from transformers import PreTrainedTokenizerFast

from modeling_relnoise.data.columns import columns_of
from modeling_relnoise.data.identity import entity_numbers
from modeling_relnoise.data.records import SCHEMA, VERDICTS, to_table
from modeling_relnoise.data.words import word_tokenizer
from modeling_relnoise.models.arrays import distinct, number_sets
from modeling_relnoise.models.columns import Columns
from modeling_relnoise.models.examples import UNLABELLED, Examples, Tokenise
from modeling_relnoise.models.names import keyword
from modeling_relnoise.models.pair_processing import PairProcessor
from modeling_relnoise.models.priors import gaps_between
from modeling_relnoise.models.processing import RelNoiseProcessor
from modeling_relnoise.models.schema import NO_RELATION, InputError

# Where more of the labels than this follow from the two names, a model would learn the names and not the sentence.
MEMORABLE_SHARE = 0.25


class Mention(NamedTuple):
    start: int
    end: int
    type: str | None


@dataclass(frozen=True)
class Corpus(Examples):
    """A data set as flat arrays. `entities` numbers each mention's entity; `fields` holds any further columns."""

    entities: np.ndarray
    entity_types: list[str]
    fields: dict[str, list]
    # Whether most records are whole sentences, in which an unlisted pair has no relation.
    marks_all_pairs: bool

    @classmethod
    def read(
        cls, records: Dataset | Columns, processor: RelNoiseProcessor, tokenise: Tokenise | None = None
    ) -> "Corpus":
        columns = records if isinstance(records, Columns) else columns_of(records)
        examples = processor.prepare(columns, tokenise)
        parts = {each.name: getattr(examples, each.name) for each in fields(examples)}
        further = [name for name in getattr(records, "column_names", ()) if name not in SCHEMA.names]
        kept = to_table(cast(Dataset, records)).select(further).to_pydict() if further else {}
        entities = entity_numbers(columns)[examples.mentions.listed]
        whole = bool(columns.all_pairs.mean() > 0.5)
        return cls(**parts, entities=entities, entity_types=processor.entity_types, fields=kept, marks_all_pairs=whole)

    @classmethod
    def of_words(cls, records: Dataset) -> "Corpus":
        """For work that needs no model: with the data's own labels and types, and words that have no ids."""
        columns = columns_of(records).spelled_as([NO_RELATION], [])
        labels = {keyword(label): label for label in (*_given_labels(records), *filter(None, columns.labels.values))}
        relations = [NO_RELATION, *sorted(set(labels.values()) - {NO_RELATION})]
        types = sorted(set(columns.types.values) - {None})
        return cls.read(
            records, PairProcessor(PreTrainedTokenizerFast(tokenizer_object=word_tokenizer()), relations, types)
        )

    @cached_property
    def verdicts(self) -> dict[int, dict]:
        """For each row that has one, its entry in the `VERDICTS` column."""
        records = [(record, notes) for record, notes in enumerate(self.fields.get(VERDICTS, ())) if notes]
        firsts = np.searchsorted(self.rows.records, [record for record, _ in records]).tolist()
        return {
            first + note["place"]: note for first, (_, notes) in zip(firsts, records, strict=True) for note in notes
        }

    @cached_property
    def as_given(self) -> "Corpus":
        """The same examples, with the labels that they had before any verdict."""
        if not self.verdicts:
            return self
        columns = {keyword(name): column for column, name in enumerate(self.relations)}
        labels, reviewed = self.rows.labels.copy(), self.rows.reviewed.copy()
        for row, note in self.verdicts.items():
            if keyword(note["given"]) in columns:
                labels[row], reviewed[row] = columns[keyword(note["given"])], False
        return replace(self, rows=self.rows._replace(labels=labels, reviewed=reviewed))

    @cached_property
    def entity_pairs(self) -> np.ndarray:
        """A number for each example's ordered pair of entities."""
        return distinct(*self.entities[self.pairs].T)[1]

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
    def share_labelled_by_pair(self) -> float:
        """The share of the positives whose entities recur and keep their labels throughout, as distant labels do."""
        # A verdict breaks its bag's uniformity, but says nothing of how the other labels were made.
        given = ~self.reviewed
        positives = self.positives[given[self.positives]]
        pair_sizes = np.bincount(self.entity_pairs, given)[self.entity_pairs[positives]]
        constant = np.bincount(self.bags, given)[self.bags[positives]] == pair_sizes
        return float((constant & (pair_sizes > 1)).sum() / max(len(positives), 1))

    @property
    def is_labelled_by_pair(self) -> bool:
        return self.share_labelled_by_pair > MEMORABLE_SHARE

    @property
    def seems_annotated(self) -> bool:
        """Sentences with all their entities and relations marked one by one are people's work, with little to mend."""
        return self.marks_all_pairs and not self.is_labelled_by_pair

    @cached_property
    def gaps(self) -> np.ndarray:
        """The number of tokens between each example's entities."""
        return gaps_between(torch.from_numpy(self.mentions.tokens[self.pairs])).numpy()

    @cached_property
    def positives(self) -> np.ndarray:
        return np.flatnonzero(~self.labels[:, 0])

    @cached_property
    def is_closed_set(self) -> bool:
        """Whether every example is labelled with a relation, verdicts aside."""
        return not (self.labels[:, 0] & ~self.reviewed).any()

    @cached_property
    def reviewed(self) -> np.ndarray:
        """Whether a person has given a verdict on any of an example's rows."""
        return np.bincount(self.rows.examples[self.rows.reviewed], minlength=len(self)) > 0

    def mentioned(self, example: int) -> tuple[str, Mention, Mention]:
        """An example's sentence, head and tail."""
        spans = self.mentions.characters[self.pairs[example]].tolist()
        types = [self.entity_types[kind - 1] if kind else None for kind in self.mentions.types[self.pairs[example]]]
        head, tail = (Mention(start, end, kind) for (start, end), kind in zip(spans, types, strict=True))
        return self.tokens.texts[self.sentences[example]], head, tail

    def require_labels(self) -> None:
        if (missing := self.rows.records[self.rows.labels == UNLABELLED]).size:
            raise InputError(f"{missing.size:,} rows have no relation label; the first is record {missing[0] + 1}")


def _given_labels(records: Dataset) -> set[str]:
    notes = to_table(records)[VERDICTS].drop_null().to_pylist() if VERDICTS in records.column_names else []
    return {note["given"] for each in notes for note in each}
