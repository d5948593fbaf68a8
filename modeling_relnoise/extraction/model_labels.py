"""A training corpus whose labels are a model's predictions, so that a slow model can teach a fast one."""

from collections import Counter
from itertools import permutations
from typing import Unpack

import numpy as np
from datasets import DatasetDict

from modeling_relnoise.data.alignment.documents import Documents, read_sentences
from modeling_relnoise.data.alignment.labelling import NEGATIVES_PER_POSITIVE, check_ratio, split_corpus
from modeling_relnoise.data.files import Reading
from modeling_relnoise.data.reading import as_records
from modeling_relnoise.extraction.entities import EntityFinder
from modeling_relnoise.extraction.predictions import check_open_set, read_triples
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.models.schema import NO_RELATION, InputError, Record, Relation


def label_by_model(
    model: Predictor,
    find_entities: EntityFinder,
    documents: Documents,
    negatives_per_positive: float = NEGATIVES_PER_POSITIVE,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> tuple[DatasetDict, Counter[str]]:
    """The splits, and how many pairs got each label."""
    check_open_set(model)
    check_ratio(negatives_per_positive)
    records: list[Record] = []
    unrelated: list[tuple[Record, int, int]] = []
    for record, triples in read_triples(model, find_entities, read_sentences(documents, **reading)):
        places = {(entity["start"], entity["end"]): place for place, entity in enumerate(record["entities"])}
        for triple in triples:
            head, tail = (places[triple[role]["start"], triple[role]["end"]] for role in ("head", "tail"))
            record["relations"].append(Relation(head=head, tail=tail, label=triple["relation"]))
        related = {(each["head"], each["tail"]) for each in record["relations"]}
        unrelated += [(record, *pair) for pair in permutations(places.values(), 2) if pair not in related]
        records.append(record)

    positives = sum(len(record["relations"]) for record in records)
    if not positives:
        raise InputError("the model reads no relation in the documents; check its templates, and the entities' types")
    for drawn in np.sort(
        np.random.default_rng(seed).permutation(len(unrelated))[: round(negatives_per_positive * positives)]
    ):
        record, head, tail = unrelated[drawn]
        record["relations"].append(Relation(head=head, tail=tail, label=NO_RELATION))
    labelled = [record | {"all_pairs": False} for record in records if record["relations"]]
    counts = Counter(str(each["label"]) for record in records for each in record["relations"])
    return split_corpus(as_records(labelled), seed), counts
