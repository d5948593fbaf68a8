"""Holding out validation data without leaking entity pairs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from modeling_relnoise.data.records import from_table, to_table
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
    links = _Links.of(table)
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


def summarise(splits: Mapping[str, Dataset]) -> dict[str, dict[str, int]]:
    """Each split's rows, distinct sentences and unordered entity pairs, and how many of those train also has."""
    tables = {name: to_table(split) for name, split in splits.items()}
    distinct = {
        name: {"sentences": table["text"].unique(), "pairs": _link_table(table)["pair"].unique()}
        for name, table in tables.items()
    }
    summary = {name: {"rows": len(table)} for name, table in tables.items()}
    for name, kinds in distinct.items():
        for kind, values in kinds.items():
            summary[name][kind] = len(values)
            if name != "train":
                summary[name][f"{kind}_also_in_train"] = pc.is_in(values, distinct["train"][kind]).true_count
    return summary


@dataclass(frozen=True)
class _Links:
    """One entry for each relation that counts: its record, its entity pair and its label (-1 for none)."""

    records: np.ndarray
    pairs: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, table: pa.Table) -> "_Links":
        links = _link_table(table)
        return cls(links["record"].to_numpy(), _codes(links["pair"]), _codes(links["label"]))

    def groups(self, record_count: int) -> np.ndarray:
        """Number the sets of records that shared pairs tie together."""
        nodes = record_count + self.pairs.max(initial=0) + 1
        edges = np.ones(len(self.records), bool), (self.records, record_count + self.pairs)
        components = connected_components(coo_array(edges, shape=(nodes, nodes)), directed=False)[1]
        return np.unique(components[:record_count], return_inverse=True)[1]


def _codes(values: pa.ChunkedArray) -> np.ndarray:
    return pc.index_in(values, values.drop_null().unique()).fill_null(-1).to_numpy().astype(np.int64)


def _link_table(table: pa.Table) -> pa.Table:
    parts, first_record = [], 0
    for batch in table.to_batches(10_000):
        relations = batch["relations"].flatten()
        records = np.repeat(np.arange(len(batch)), batch["relations"].value_lengths().to_numpy())
        counts = batch["entities"].value_lengths().to_numpy()
        first_entity = (np.cumsum(counts) - counts)[records]
        keys = _entity_keys(batch, counts)
        head, tail = (keys.take(first_entity + relations.field(role).to_numpy()) for role in ("head", "tail"))
        pair = pc.binary_join_element_wise(pc.min_element_wise(head, tail), pc.max_element_wise(head, tail), "\t")
        label = pc.if_else(pc.equal(relations.field("label"), NO_RELATION), None, relations.field("label"))
        counted = pc.or_(label.is_valid(), pc.invert(batch["all_pairs"].take(records)))
        parts.append(pa.table({"record": first_record + records, "pair": pair, "label": label}).filter(counted))
        first_record += len(batch)
    return pa.concat_tables(parts)


def _entity_keys(batch: pa.RecordBatch, counts: np.ndarray) -> pa.Array:
    entities = batch["entities"].flatten()
    if not entities.field("id").null_count:
        return entities.field("id")
    # Arrow cannot slice each string at its own offsets.
    texts = np.repeat(batch["text"].to_numpy(zero_copy_only=False), counts)
    spans = zip(
        texts, entities.field("start").to_numpy().tolist(), entities.field("end").to_numpy().tolist(), strict=True
    )
    names = pa.array([text[start:end].casefold() for text, start, end in spans], pa.string())
    return pc.coalesce(entities.field("id"), names)


def _home_groups(groups: np.ndarray, labels: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each label, the largest group that has it. These stay in train."""
    order = np.lexsort((groups, -sizes[groups]))
    return groups[order][np.unique(labels[order], return_index=True)[1]]
