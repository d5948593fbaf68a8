"""Holding out validation data without leaking entity pairs."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from datasets import Dataset
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from modeling_relnoise.data.columns import columns_of
from modeling_relnoise.data.identity import entity_numbers
from modeling_relnoise.data.records import SCHEMA, from_table, to_table
from modeling_relnoise.models.arrays import distinct, offsets_of, owners
from modeling_relnoise.models.columns import Columns
from modeling_relnoise.models.names import entity_key
from modeling_relnoise.models.schema import NO_RELATION, InputError


def split_by_pair(dataset: Dataset, fraction: float = 0.1, seed: int = 0) -> tuple[Dataset, Dataset]:
    """Split records into (train, validation), in their order, with about `fraction` of them held out.

    No unordered entity pair is on both sides; in `all_pairs` records only related pairs count.
    Every relation keeps examples in train, and validation gets at least one example of a relation.
    """
    if not 0 < fraction < 1:
        raise InputError(f"the validation fraction must be between 0 and 1, not {fraction}")
    table = to_table(dataset)
    if not len(table):
        raise InputError("there are no rows to split")
    links = _Links.of(columns_of(dataset))
    group_of_record = links.groups(len(table))
    sizes = np.bincount(group_of_record)
    groups = group_of_record[links.records]
    related = links.labels >= 0

    target = fraction * len(table)
    free = np.setdiff1d(np.arange(len(sizes)), _home_groups(groups[related], links.labels[related], sizes))
    order = np.random.default_rng(seed).permutation(free)
    # A group that alone exceeds the target is a last resort.
    order = order[np.argsort(np.maximum(sizes[order], target), kind="stable")]
    useful = np.isin(order, groups[related]) if related.any() else np.full(len(order), len(sizes) > 1)
    if not useful.any():
        raise InputError(
            f"too little data to hold out for validation: {len(table)} rows form {len(sizes)} group(s) by entity pair, "
            "and training needs one for each relation; add examples or give a validation file"
        )
    first = useful.argmax()
    order = np.r_[order[first], np.delete(order, first)]
    count = np.abs(np.cumsum(sizes[order]) - target).argmin() + 1
    held_out = np.isin(group_of_record, order[: min(count, len(sizes) - 1)])
    return from_table(table.filter(~held_out)), from_table(table.filter(held_out))


def pair_draws(batch: pa.RecordBatch, seed: int) -> np.ndarray:
    """For each listed relation a number from 0 to 1, set by the seed and its two entities, in either order."""
    entities, relations = batch["entities"].flatten(), batch["relations"].flatten()
    ids, texts = entities.field("id").to_pylist(), batch["text"].to_pylist()
    places = zip(
        batch["entities"].value_parent_indices().to_pylist(),
        *(entities.field(end).to_pylist() for end in ("start", "end")),
        strict=True,
    )
    keys = [
        given or entity_key(texts[record][start:end]) for given, (record, start, end) in zip(ids, places, strict=True)
    ]
    firsts = offsets_of(batch["entities"].value_lengths().to_numpy())[batch["relations"].value_parent_indices()]
    heads, tails = (firsts + relations.field(role).to_numpy() for role in ("head", "tail"))
    pairs = ("\n".join([str(seed), *sorted([keys[head], keys[tail]])]) for head, tail in zip(heads, tails, strict=True))
    digests = b"".join(hashlib.blake2b(pair.encode(), digest_size=8).digest() for pair in pairs)
    return np.frombuffer(digests, "<u8") / 2.0**64


def summarise(splits: Mapping[str, Dataset]) -> dict[str, dict[str, int]]:
    """Each split's rows, distinct sentences and unordered entity pairs, and how many of those train also has."""
    tables = [to_table(split).select(SCHEMA.names) for split in splits.values()]
    columns = columns_of(from_table(pa.concat_tables(tables)))
    links, split_of_record = _Links.of(columns), owners(np.array([len(table) for table in tables]))
    kinds = {
        "sentences": (columns.texts.codes, split_of_record),
        "pairs": (links.pairs, split_of_record[links.records]),
    }
    summary = {name: {"rows": len(split)} for name, split in splits.items()}
    for kind, (values, places) in kinds.items():
        found = {name: np.unique(values[places == place]) for place, name in enumerate(splits)}
        for name, own in found.items():
            summary[name][kind] = len(own)
            if name != "train":
                summary[name][f"{kind}_also_in_train"] = int(np.isin(own, found["train"]).sum())
    return summary


@dataclass(frozen=True)
class _Links:
    """One entry for each relation that counts: its record, its entity pair and its label (-1 for none)."""

    records: np.ndarray
    pairs: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, columns: Columns) -> "_Links":
        records = owners(columns.relation_counts)
        entities = entity_numbers(columns)[columns.pairs + offsets_of(columns.entity_counts)[records, None]]
        pairs = distinct(entities.min(axis=1), entities.max(axis=1))[1]
        related = columns.labels.among([None, NO_RELATION], default=-1) < 0
        counted = related | ~columns.all_pairs[records]
        return cls(records[counted], pairs[counted], np.where(related, columns.labels.codes, -1)[counted])

    def groups(self, record_count: int) -> np.ndarray:
        """Number the sets of records that shared pairs tie together."""
        nodes = record_count + self.pairs.max(initial=0) + 1
        edges = np.ones(len(self.records), bool), (self.records, record_count + self.pairs)
        components = connected_components(coo_array(edges, shape=(nodes, nodes)), directed=False)[1]
        return np.unique(components[:record_count], return_inverse=True)[1]


def _home_groups(groups: np.ndarray, labels: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each label, the largest group that has it. These stay in train."""
    order = np.lexsort((groups, -sizes[groups]))
    return groups[order][np.unique(labels[order], return_index=True)[1]]
