"""Metrics of extracted entities and triples."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from modeling_relnoise.evaluation.metrics import precision_recall_f1
from modeling_relnoise.models.names import canonical_label, keyword, known_type, without_accents
from modeling_relnoise.models.schema import NO_RELATION, Record


def set_metrics(predicted: Set[Any], gold: Set[Any]) -> dict[str, float]:
    """Precision, recall and F1 of exact matches."""
    return precision_recall_f1(len(predicted & gold), len(predicted), len(gold))


def extraction_metrics(predictions: Iterable[Mapping[str, Any]], records: Iterable[Record]) -> dict[str, float]:
    """Score the entities and triples predicted for each record.

    Plain `precision`, `recall` and `f1` match triples by name, accents aside. `boundary_*` match them by span, and
    `strict_*` by span and type. `entity_*` match entities by span and type. Types count only if the records have some.
    """
    pairs = list(zip(predictions, records, strict=True))
    gold = [_as_extraction(record) for _, record in pairs]
    found = [prediction for prediction, _ in pairs]
    true_types, found_types = _types(gold), _types(found)
    # A predicted type that the records lack counts as their synonym for it, unless that is predicted too.
    spare = sorted(true_types - found_types)
    synonyms = {name: known_type(name, spare) or name for name in found_types - true_types}
    said = _match_keys(found, synonyms if true_types else None)
    true = _match_keys(gold, {} if true_types else None)
    return {prefix + name: value for prefix in true for name, value in set_metrics(said[prefix], true[prefix]).items()}


def triple_candidates(
    predictions: Iterable[Mapping[str, Any]], records: Iterable[Record]
) -> tuple[np.ndarray, np.ndarray, int]:
    """The arguments of `pr_curve`, for triples matched by name. One found at several mentions has its best score."""
    gold = _match_keys([_as_extraction(record) for record in records], synonyms=None)[""]
    best: dict[tuple, float] = {}
    for row, prediction in enumerate(predictions):
        for triple in prediction["triples"]:
            key = row, _name(triple["head"]), keyword(triple["relation"]), _name(triple["tail"])
            best[key] = max(triple["score"], best.get(key, 0))
    return np.array(list(best.values())), np.array([key in gold for key in best], bool), len(gold)


def _as_extraction(record: Record) -> dict[str, Any]:
    """A record's labels in the shape of a prediction."""
    entities = [{**entity, "text": record["text"][entity["start"] : entity["end"]]} for entity in record["entities"]]
    triples = [
        {"head": entities[relation["head"]], "relation": relation["label"], "tail": entities[relation["tail"]]}
        for relation in record["relations"]
        if canonical_label(relation.get("label")) not in (None, "", NO_RELATION)
    ]
    return {"entities": entities, "triples": triples}


def _types(extractions: Sequence[Mapping[str, Any]]) -> set[str]:
    return {keyword(entity["type"]) for each in extractions for entity in each["entities"] if entity.get("type")}


def _name(entity: Mapping[str, Any]) -> str:
    return without_accents(entity["text"])


def _match_keys(extractions: Sequence[Mapping[str, Any]], synonyms: Mapping[str, str] | None) -> dict[str, set[tuple]]:
    """What must be equal for a match, by the prefix of each measure's name. Without `synonyms`, no type counts."""

    def span(entity: Mapping[str, Any]) -> tuple:
        return entity["start"], entity["end"]

    def typed_span(entity: Mapping[str, Any]) -> tuple:
        kind = keyword(entity.get("type") or "")
        return span(entity), None if synonyms is None else synonyms.get(kind, kind)

    triples = [(row, triple) for row, extraction in enumerate(extractions) for triple in extraction["triples"]]
    keys: dict[str, set[tuple]] = {
        prefix: {
            (row, key(triple["head"]), keyword(triple["relation"]), key(triple["tail"])) for row, triple in triples
        }
        for prefix, key in {"": _name, "boundary_": span, "strict_": typed_span}.items()
    }
    keys["entity_"] = {
        (row, typed_span(entity)) for row, extraction in enumerate(extractions) for entity in extraction["entities"]
    }
    return keys
