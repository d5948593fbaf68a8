"""Distant supervision (Mintz et al., 2009): a sentence that names both entities of a fact is labelled with it."""

import logging
import math
import random
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations, islice

import orjson
import pyarrow as pa
from datasets import Dataset, DatasetDict

from modeling_relnoise.data.coverage import Coverage
from modeling_relnoise.data.documents import Documents, Sentence, read_sentences
from modeling_relnoise.data.knowledge_base import Facts, KnowledgeBase, as_knowledge_base
from modeling_relnoise.data.matching import MAX_NAMES_IN_SENTENCE
from modeling_relnoise.data.records import SCHEMA, from_table
from modeling_relnoise.data.splits import split_by_pair
from modeling_relnoise.models.schema import NO_RELATION, Entity, InputError, Record, Relation

logger = logging.getLogger(__name__)

NEGATIVES_PER_POSITIVE = 3.0
HELD_OUT_SHARE = 0.1
_BATCH_ROWS = 1_000

Pair = tuple[int, int]


def label_documents(
    kb: KnowledgeBase | Facts,
    documents: Documents,
    negatives_per_positive: float = NEGATIVES_PER_POSITIVE,
    seed: int = 0,
) -> tuple[DatasetDict, Coverage]:
    """Label the documents' sentences with the facts, and split them into train, validation and test by entity pair.

    For each pair with a fact, up to `negatives_per_positive` pairs with none are drawn evenly and labelled `NA`.
    """
    if not 0 <= negatives_per_positive < math.inf:
        raise InputError(f"negatives_per_positive must be a number from 0 up, not {negatives_per_positive}")
    kb = as_knowledge_base(kb)
    coverage = Coverage(facts=kb.fact_counts())
    # How many unrelated pairs to keep is known only at the end. Until then they wait on disk, not in memory.
    with tempfile.TemporaryFile() as spool:
        for candidate in _candidates(kb, read_sentences(documents), coverage):
            spool.write(orjson.dumps(candidate, option=orjson.OPT_APPEND_NEWLINE))
        if not coverage.related_pairs:
            raise InputError(_why_nothing_matched(kb, coverage))
        coverage.negatives = min(coverage.unrelated_pairs, round(negatives_per_positive * coverage.related_pairs))
        chosen = set(random.Random(seed).sample(range(coverage.unrelated_pairs), coverage.negatives))
        spool.seek(0)
        dataset = _to_dataset(_with_negatives(map(orjson.loads, spool), chosen))
    return _split(dataset, seed), coverage


def _candidates(
    kb: KnowledgeBase, sentences: Iterable[Sentence], coverage: Coverage
) -> Iterator[tuple[Record, list[Pair]]]:
    """Each sentence that has a pair, as a record of its facts and a list of its unrelated pairs."""
    for text, source, offset in sentences:
        matches = kb.matcher.find(text)
        coverage.sentences += 1
        coverage.mentions += len(matches)
        if len(matches) < 2:
            continue
        if len(matches) > MAX_NAMES_IN_SENTENCE:
            coverage.lists_skipped += 1
            continue
        entities = kb.link(matches)
        for entity, (_, _, name) in zip(entities, matches, strict=True):
            if entity["id"] is None:
                coverage.ambiguous_mentions[name] += 1

        relations: list[Relation] = []
        unrelated, facts = [], []
        for keys, pair in _closest_pairs(entities).items():
            if labels := kb.relations_by_pair.get(keys):
                coverage.related_pairs += 1
                relations += [{"head": pair[0], "tail": pair[1], "label": label} for label in labels]
                facts += [(label, keys) for label in labels]
            else:
                unrelated.append(pair)
        coverage.unrelated_pairs += len(unrelated)
        if facts:
            coverage.add_sentence(facts)
        record = Record(
            text=text, entities=entities, relations=relations, all_pairs=False, source=source, offset=offset
        )
        yield record, unrelated


def _closest_pairs(entities: Sequence[Entity]) -> dict[tuple[str, str], Pair]:
    """Each ordered pair of distinct entities once, at the two mentions that are closest."""
    linked = [(index, key) for index, entity in enumerate(entities) if (key := entity["id"])]
    mention_pairs: Iterable[tuple[tuple[int, str], tuple[int, str]]] = combinations(linked, 2)
    if len({key for _, key in linked}) < len(linked):
        # The closest come last, and so replace the others below.
        mention_pairs = sorted(mention_pairs, key=lambda two: entities[two[0][0]]["end"] - entities[two[1][0]]["start"])
    pairs = {}
    for (first, first_key), (second, second_key) in mention_pairs:
        if first_key != second_key:
            pairs[first_key, second_key] = first, second
            pairs[second_key, first_key] = second, first
    return pairs


def _with_negatives(candidates: Iterable[tuple[Record, list[Pair]]], chosen: set[int]) -> Iterator[Record]:
    first = 0
    for record, unrelated in candidates:
        for number, (head, tail) in enumerate(unrelated, start=first):
            if number in chosen:
                record["relations"].append({"head": head, "tail": tail, "label": NO_RELATION})
        first += len(unrelated)
        if record["relations"]:
            yield record


def _to_dataset(records: Iterator[Record]) -> Dataset:
    batches = iter(lambda: list(islice(records, _BATCH_ROWS)), [])
    return from_table(
        pa.concat_tables(pa.Table.from_struct_array(pa.array(rows, pa.struct(SCHEMA))) for rows in batches)
    )


def _split(train: Dataset, seed: int) -> DatasetDict:
    held_out = {}
    with suppress(InputError):
        train, held_out["validation"] = split_by_pair(train, HELD_OUT_SHARE, seed)
        train, held_out["test"] = split_by_pair(train, HELD_OUT_SHARE / (1 - HELD_OUT_SHARE), seed)
    if "test" not in held_out:
        logger.warning(
            "Too few facts were matched to hold out a %s split", "test" if held_out else "validation or test"
        )
    return DatasetDict(train=train, **held_out)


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
        f"the {coverage.sentences:,} sentences hold {coverage.mentions:,} name(s) from the knowledge base, but never "
        f"both ends of one fact ({coverage.ambiguous_mentions.total():,} ambiguous name(s) and "
        f"{coverage.lists_skipped:,} list(s) were left out); add aliases, facts or documents"
    )
