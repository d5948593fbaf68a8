"""Distant supervision (Mintz et al., 2009): a sentence that names both entities of a fact is labelled with it."""

import logging
import math
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset, DatasetDict

from modeling_relnoise.data.alignment.coverage import Coverage
from modeling_relnoise.data.alignment.documents import Documents, Sentence, read_sentences
from modeling_relnoise.data.alignment.fact_rows import Facts
from modeling_relnoise.data.alignment.knowledge_base import KnowledgeBase, as_knowledge_base
from modeling_relnoise.data.alignment.matching import MAX_NAMES_IN_SENTENCE
from modeling_relnoise.data.files import Reading
from modeling_relnoise.data.labels import label_counts
from modeling_relnoise.data.records import SCHEMA, from_table, to_table
from modeling_relnoise.data.splits import pair_draws
from modeling_relnoise.models.schema import NO_RELATION, InputError, Record

logger = logging.getLogger(__name__)

NEGATIVES_PER_POSITIVE = 3.0
HELD_OUT_SHARE = 0.1
_BATCH_SENTENCES = 2_000
_UNRELATED = (NO_RELATION,)


def label_documents(
    kb: KnowledgeBase | Facts,
    documents: Documents,
    negatives_per_positive: float = NEGATIVES_PER_POSITIVE,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> tuple[DatasetDict, Coverage]:
    """Label the documents' sentences with the facts, and split them into train, validation and test by entity pair.

    Args:
        kb: a table of head, relation and tail: a file, a `Dataset` or a list of dicts.
        documents: a folder, a file, or any iterable of texts.
        negatives_per_positive: for each pair with a fact, this many pairs with none are drawn and labelled `NA`.
        seed: for that draw and the split.
        reading: `encoding` and `skip_bad_rows`, as for `as_records`.

    Returns:
        The splits, and a printable report of what was matched.

    Example:
        >>> facts = [{"head": "Ada", "relation": "born_in", "tail": "Leeds"}]
        >>> splits, coverage = label_documents(facts, ["Ada was born in Leeds. It rained."])
        >>> len(splits["train"]), coverage.sentences
        (1, 2)
    """
    check_ratio(negatives_per_positive)
    kb = as_knowledge_base(kb, **reading)
    coverage = Coverage(facts=kb.fact_counts)
    # How many unrelated pairs to keep is known only at the end. Until then they wait on disk, not in memory.
    with tempfile.TemporaryFile() as spool:
        with pa.ipc.new_stream(spool, SCHEMA) as writer:
            for batch in _linked_batches(kb, read_sentences(documents, **reading), coverage):
                writer.write_batch(_label_every_pair(kb, batch, coverage))
        if not coverage.related_pairs:
            raise InputError(_why_nothing_matched(kb, coverage))
        coverage.negatives = min(coverage.unrelated_pairs, round(negatives_per_positive * coverage.related_pairs))
        chosen = np.sort(
            np.random.default_rng(seed).choice(coverage.unrelated_pairs, coverage.negatives, replace=False)
        )
        spool.seek(0)
        table = pa.Table.from_batches(_keep_negatives(pa.ipc.open_stream(spool), chosen), SCHEMA)
    return split_corpus(from_table(table), seed), coverage


def check_ratio(negatives_per_positive: float) -> None:
    if not 0 <= negatives_per_positive < math.inf:
        raise InputError(f"negatives_per_positive must be a number from 0 up, not {negatives_per_positive}")


def _linked_batches(kb: KnowledgeBase, sentences: Iterator[Sentence], coverage: Coverage) -> Iterator[pa.RecordBatch]:
    """The sentences that name two or more entities, as records with no labels yet."""
    while batch := list(islice(sentences, _BATCH_SENTENCES)):
        records, names, ambiguous = [], [], []
        for text, source, offset in batch:
            matches = kb.matcher.find(text)
            names += [name for _, _, name in matches]
            if len(matches) > MAX_NAMES_IN_SENTENCE:
                coverage.lists_skipped += 1
            elif len(matches) > 1:
                entities = kb.link(matches)
                ambiguous += [matches[at][2] for at, entity in enumerate(entities) if not entity["id"]]
                records.append(
                    Record(text=text, entities=entities, relations=[], all_pairs=False, source=source, offset=offset)
                )
        coverage.sentences += len(batch)
        coverage.mentions.update(names)
        coverage.ambiguous_mentions.update(ambiguous)
        if records:
            yield pa.RecordBatch.from_struct_array(pa.array(records, pa.struct(SCHEMA)))


def _label_every_pair(kb: KnowledgeBase, batch: pa.RecordBatch, coverage: Coverage) -> pa.RecordBatch:
    """Give each ordered pair of entities all its relations in the knowledge base, or `NA`."""
    entities = batch["entities"]
    record_of, first_entity = entities.value_parent_indices().to_numpy(), entities.offsets.to_numpy()
    heads, tails = _closest_pairs(entities)
    keys = entities.flatten().field("id").to_numpy(zero_copy_only=False)
    pairs = list(zip(keys[heads], keys[tails], strict=True))
    labels = [kb.relations_by_pair.get(pair, _UNRELATED) for pair in pairs]

    related = [at for at, found in enumerate(labels) if found is not _UNRELATED]
    coverage.add_pairs([(record_of[heads[at]], pairs[at], labels[at]) for at in related], len(pairs) - len(related))

    label_lists = pa.array(labels, pa.list_(pa.string()))
    pair_of = label_lists.value_parent_indices().to_numpy()
    records = record_of[heads[pair_of]]
    columns = [pa.array(ends[pair_of] - first_entity[records], pa.int32()) for ends in (heads, tails)]
    columns += [label_lists.flatten(), pa.nulls(len(records), pa.bool_())]
    return _with_relations(batch, pa.StructArray.from_arrays(columns, ["head", "tail", "label", "reviewed"]), records)


def _closest_pairs(entities: pa.ListArray) -> tuple[np.ndarray, np.ndarray]:
    """Each record's ordered pairs of distinct entities, at their two closest mentions, as indices into all mentions."""
    mentions, record_of = entities.flatten(), entities.value_parent_indices().to_numpy()
    start, end = mentions.field("start").to_numpy(), mentions.field("end").to_numpy()
    code = mentions.field("id").dictionary_encode().indices.fill_null(-1).to_numpy()

    partners = entities.value_lengths().to_numpy()[record_of]
    heads = np.repeat(np.arange(len(mentions)), partners)
    rank = np.arange(len(heads)) - (partners.cumsum() - partners)[heads]
    tails = entities.offsets.to_numpy()[record_of[heads]] + rank
    distinct = (code[heads] != code[tails]) & (code[heads] >= 0) & (code[tails] >= 0)
    heads, tails = heads[distinct], tails[distinct]

    pair = (record_of[heads] * len(mentions) + code[heads]) * len(mentions) + code[tails]
    order = np.argsort(np.maximum(start[tails] - end[heads], start[heads] - end[tails]), kind="stable")
    closest = np.sort(order[np.unique(pair[order], return_index=True)[1]])
    return heads[closest], tails[closest]


def _with_relations(batch: pa.RecordBatch, relations: pa.StructArray, records: np.ndarray) -> pa.RecordBatch:
    """The batch with the given relations in the given records, and without the records that get none."""
    counts = np.bincount(records, minlength=len(batch))
    column = pa.ListArray.from_arrays(np.r_[0, counts.cumsum()], relations)
    return batch.set_column(SCHEMA.get_field_index("relations"), "relations", column).filter(counts > 0)


def _keep_negatives(batches: Iterable[pa.RecordBatch], chosen: np.ndarray) -> Iterator[pa.RecordBatch]:
    """Drop each `NA` label whose running number is not in the sorted `chosen`."""
    first = 0
    for batch in batches:
        relations = batch["relations"].flatten()
        keep = pc.not_equal(relations.field("label"), NO_RELATION).to_numpy(zero_copy_only=False)
        negatives = np.flatnonzero(~keep)
        low, high = np.searchsorted(chosen, [first, first + len(negatives)])
        keep[negatives[chosen[low:high] - first]] = True
        first += len(negatives)
        yield _with_relations(batch, relations.filter(keep), batch["relations"].value_parent_indices().to_numpy()[keep])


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


def _why_nothing_matched(kb: KnowledgeBase, coverage: Coverage) -> str:
    if not coverage.sentences:
        return "the documents hold no text"
    if not coverage.mentions:
        examples = ", ".join(repr(entry.name[:60]) for entry in islice(kb.entries.values(), 3))
        return (
            f"no name of the knowledge base, such as {examples}, is in any of the {coverage.sentences:,} sentences; "
            "head and tail must be names as the text spells them, not ids, and in lower case if the text has them so"
        )
    return (
        f"the {coverage.sentences:,} sentences hold {len(coverage.mentions):,} known name(s), but never "
        f"both ends of one fact ({coverage.ambiguous_mentions.total():,} ambiguous name(s) and "
        f"{coverage.lists_skipped:,} list(s) were left out); add aliases, facts or documents"
    )
