"""Labelled windows as a corpus: every pair with a relation, and a draw of those that could have one."""

import logging
import math
import tempfile
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from datasets import Dataset, DatasetDict

from modeling_relnoise.data.labels import label_counts
from modeling_relnoise.data.records import SCHEMA, from_table, to_table
from modeling_relnoise.data.splits import pair_draws
from modeling_relnoise.data.text.windows import Mention, Window
from modeling_relnoise.models.names import type_group
from modeling_relnoise.models.schema import NO_RELATION, InputError

logger = logging.getLogger(__name__)

NEGATIVES_PER_POSITIVE = 3.0
HELD_OUT_SHARE = 0.1
# Pairs in neighbouring sentences are kept if so many are related, and at this part of the rate within sentences.
LEAST_ACROSS, ACROSS_RATE = 20, 0.2
_UNRELATED = (NO_RELATION,)


class Labelled(NamedTuple):
    """`labels` has the relations of each of the window's pairs."""

    source: str
    window: Window
    labels: Sequence[Sequence[str]]


class Drawn(NamedTuple):
    """Counts of labels. `related_across` is 0 if the pairs in neighbouring sentences were left out."""

    related: int = 0
    related_across: int = 0
    unrelated: int = 0
    impossible: int = 0
    negatives: int = 0

    def __str__(self) -> str:
        across = f"{self.related_across:,} in neighbouring sentences"
        if not self.related_across:
            across = "neighbouring sentences hold too few to learn from, and are left out"
        return (
            f"Pairs with a fact: {self.related:,} ({across})\n"
            f"Pairs with none, kept as NA: {self.negatives:,} of {self.unrelated:,}"
            f" (besides {self.impossible:,} whose types no fact has)"
        )


class _Kind(NamedTuple):
    """All that the draw needs to know of a label."""

    head_type: str | None
    tail_type: str | None
    across: bool
    related: bool


class LabelledBatch(NamedTuple):
    """Windows as records. Each of their labels has a code, which is its place in `kinds`."""

    records: pa.RecordBatch
    kinds: list[_Kind]
    codes: np.ndarray

    @classmethod
    def of(cls, windows: Iterable[Labelled]) -> "LabelledBatch":
        kinds: dict[tuple, int] = {}
        codes = array("i")
        records = pa.array([_record(labelled, kinds, codes) for labelled in windows], pa.struct(SCHEMA))
        return cls(pa.RecordBatch.from_struct_array(records), [_Kind(*kind) for kind in kinds], np.asarray(codes))


def sampled_corpus(
    batches: Iterable[LabelledBatch], negatives_per_positive: float, seed: int
) -> tuple[DatasetDict, Drawn]:
    if not 0 <= negatives_per_positive < math.inf:
        raise InputError(f"negatives_per_positive must be a number from 0 up, not {negatives_per_positive}")
    kinds: dict[_Kind, int] = {}
    codes = array("i")
    # Which labels to keep is known only at the end. Until then they wait on disk, not in memory.
    with tempfile.TemporaryFile() as spool:
        with pa.ipc.new_stream(spool, SCHEMA) as writer:
            for batch in batches:
                if batch.kinds:
                    numbers = np.array([kinds.setdefault(kind, len(kinds)) for kind in batch.kinds], np.int32)
                    codes.frombytes(numbers[batch.codes].tobytes())
                    writer.write_batch(batch.records)
        kept, drawn = _draw(list(kinds), np.asarray(codes), negatives_per_positive, seed)
        spool.seek(0)
        table = pa.Table.from_batches(_only(pa.ipc.open_stream(spool), kept), SCHEMA)
    return split_corpus(from_table(table), seed), drawn


def _record(labelled: Labelled, kinds: dict[tuple, int], codes: array) -> tuple:
    """In the order of the schema's fields. It notes the kind of each label."""
    source, window, labels = labelled
    mentions, relations = window.mentions, []
    for (head, tail), own in zip(window.pairs, labels, strict=True):
        code = kinds.setdefault((mentions[head].type, mentions[tail].type, window.across, bool(own)), len(kinds))
        for label in own or _UNRELATED:
            relations.append((head, tail, label, None))
            codes.append(code)
    entities = [(each.start, each.end, each.type, _corpus_id(each)) for each in mentions]
    return window.text, entities, relations, False, source, window.offset


def _corpus_id(mention: Mention) -> str:
    """A bare number from elsewhere may be the table's for another entity."""
    return mention.listed or (mention.id if mention.id and not mention.id.isdecimal() else mention.key)


def _draw(kinds: list[_Kind], codes: np.ndarray, ratio: float, seed: int) -> tuple[np.ndarray, Drawn]:
    """Which labels to keep."""
    counts = np.bincount(codes, minlength=len(kinds))
    across, related = np.array([(kind.across, kind.related) for kind in kinds]).T
    patterns = [kind for kind in kinds if kind.related and not kind.across]
    possible = related | [any(_alike(kind, pattern) for pattern in patterns) for kind in kinds]
    if not (possible & ~related & ~across).any():
        # A model must see some pair that is not related.
        possible[:] = True
    within, beyond = (
        counts[related & each].sum() / max(counts[possible & each].sum(), 1) for each in (~across, across)
    )
    reads_across = counts[related & across].sum() >= LEAST_ACROSS and beyond >= ACROSS_RATE * within
    read = ~across | reads_across

    kept, unrelated = (read & related)[codes], np.flatnonzero((read & possible & ~related)[codes])
    count = min(len(unrelated), round(ratio * kept.sum()))
    kept[np.random.default_rng(seed).choice(unrelated, count, replace=False)] = True
    totals = [int(counts[read & each].sum()) for each in (related, related & across, possible & ~related, ~possible)]
    return kept, Drawn._make([*totals, count])


def _alike(one: _Kind, other: _Kind) -> bool:
    """An entity with no type may be of any."""
    pairs = [(one.head_type, other.head_type), (one.tail_type, other.tail_type)]
    return all(not mine or not theirs or type_group(mine) == type_group(theirs) for mine, theirs in pairs)


def _only(batches: Iterable[pa.RecordBatch], kept: np.ndarray) -> Iterator[pa.RecordBatch]:
    first = 0
    for batch in batches:
        relations, owners = batch["relations"].flatten(), batch["relations"].value_parent_indices().to_numpy()
        own = kept[first : first + len(relations)]
        first += len(relations)
        yield _with_relations(batch, relations.filter(own), owners[own])


def _with_relations(batch: pa.RecordBatch, relations: pa.StructArray, records: np.ndarray) -> pa.RecordBatch:
    """The batch with the given relations in the given records, and without the records that get none."""
    counts = np.bincount(records, minlength=len(batch))
    column = pa.ListArray.from_arrays(np.r_[0, counts.cumsum()], relations)
    return batch.set_column(SCHEMA.get_field_index("relations"), "relations", column).filter(counts > 0)


def split_corpus(records: Dataset, seed: int) -> DatasetDict:
    """A pair's split follows from its two entities alone, so it stays when documents or facts are added.

    A sentence goes to each split that has one of its pairs. A relation that would miss training is kept there whole.
    """
    parts: dict[str, list[pa.RecordBatch]] = {"train": [], "validation": [], "test": []}
    batches = to_table(records).to_batches()
    draws = [pair_draws(batch, seed) for batch in batches]
    labels = [batch["relations"].flatten().field("label").to_numpy(zero_copy_only=False) for batch in batches]
    every_draw, every_label = np.concatenate(draws), np.concatenate(labels)
    untrained = set(every_label) - set(every_label[every_draw >= 2 * HELD_OUT_SHARE])
    kept = every_draw[np.isin(every_label, list(untrained))]
    for batch, own in zip(batches, draws, strict=True):
        splits = np.select([np.isin(own, kept) | (own >= 2 * HELD_OUT_SHARE), own >= HELD_OUT_SHARE], [0, 1], 2)
        relations, owners = batch["relations"].flatten(), batch["relations"].value_parent_indices().to_numpy()
        for number, chosen in enumerate(parts.values()):
            chosen.append(_with_relations(batch, relations.filter(splits == number), owners[splits == number]))

    tables = {name: pa.Table.from_batches(chosen, SCHEMA) for name, chosen in parts.items()}
    if empty := [name for name, table in tables.items() if set(label_counts(table)) <= {NO_RELATION}]:
        logger.warning("Too few facts were matched to hold out a %s split", " or ".join(empty))
        tables["train"] = pa.concat_tables([tables["train"], *map(tables.pop, empty)])
    return DatasetDict({name: from_table(table) for name, table in tables.items()})
