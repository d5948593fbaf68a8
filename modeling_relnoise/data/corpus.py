"""Labelled examples, with the entities and bags that training and evaluation group them by."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import torch
from datasets import Dataset

from modeling_relnoise.data.columns import columns_of
from modeling_relnoise.data.identity import entity_numbers
from modeling_relnoise.models.arrays import distinct, number_sets
from modeling_relnoise.models.columns import Columns
from modeling_relnoise.models.examples import UNLABELLED, Examples
from modeling_relnoise.models.priors import gaps_between
from modeling_relnoise.models.processing import RelNoiseProcessor
from modeling_relnoise.models.schema import InputError


@dataclass(frozen=True)
class Corpus(Examples):
    """A data set as flat arrays. `entities` numbers each mention's entity."""

    entities: np.ndarray

    @classmethod
    def read(cls, records: Dataset | Columns, processor: RelNoiseProcessor) -> "Corpus":
        columns = records if isinstance(records, Columns) else columns_of(records)
        examples = processor.prepare(columns)
        parts = {each.name: getattr(examples, each.name) for each in fields(examples)}
        return cls(**parts, entities=entity_numbers(columns)[examples.mentions.listed])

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
        return gaps_between(torch.from_numpy(self.mentions.tokens[self.pairs])).numpy()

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
