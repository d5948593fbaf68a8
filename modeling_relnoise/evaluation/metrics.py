"""Metrics over NumPy arrays. Every figure is a Python float from 0 to 1, or None when the data cannot give it.

`scores` is float [rows, labels]; `gold` and `predicted` are bool [rows, labels]. Column 0 is the no-relation label and
never counts.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from modeling_relnoise.models.schema import NO_RELATION, Record, keyword

Metrics = dict[str, float | None]

PRECISION_RANKS = (100, 200, 300)
_SEMEVAL_LABEL = re.compile(r"(.+)\((?:e1,e2|e2,e1)\)")
_ACCENT = re.compile("[\u0300-\u036f]")


class PRCurve(NamedTuple):
    """Precision and recall after each candidate, best first."""

    precision: np.ndarray
    recall: np.ndarray

    @property
    def auc(self) -> float:
        """The trapezoid area, starting at the first candidate as is usual in distant supervision."""
        return float(np.trapezoid(self.precision, self.recall))

    @property
    def average_precision(self) -> float:
        """Unlike `auc`, it counts the first candidate, and so is 1 for a perfect ranking of however few facts."""
        return float(self.precision @ np.diff(self.recall, prepend=0))


def precision_recall_f1(hits: int, predicted: int, true: int) -> dict[str, float]:
    """From counts. A figure whose denominator is zero is 0."""
    return {
        "precision": float(hits / max(predicted, 1)),
        "recall": float(hits / max(true, 1)),
        "f1": float(2 * hits / max(predicted + true, 1)),
    }


def sentence_metrics(predicted: np.ndarray, gold: np.ndarray) -> Metrics:
    """Micro precision, recall and F1, and macro F1 over the relations that occur in `gold`."""
    counts = _relation_counts(predicted, gold)
    return {**precision_recall_f1(*counts.sum(axis=1)), "macro_f1": _macro_f1(*counts)}


def semeval_macro_f1(predicted: np.ndarray, gold: np.ndarray, labels: Sequence[str]) -> float | None:
    """The official measure of SemEval-2010 task 8, or None unless the labels look like `Cause-Effect(e1,e2)`.

    A relation's two directions are one class, in which the wrong direction is a miss and a false alarm.
    """
    relations = [match[1] for label in labels[1:] if (match := _SEMEVAL_LABEL.fullmatch(label))]
    if not relations or len(relations) < len(labels) - 1:
        return None
    classes = np.unique(relations, return_inverse=True)[1]
    return _macro_f1(*(np.bincount(classes, weights=count) for count in _relation_counts(predicted, gold)))


def best_threshold(scores: np.ndarray, gold: np.ndarray, true: int | None = None) -> float:
    """The cut at which `scores > cut` has the best micro F1, half way between two neighbouring scores.

    The arrays have any one shape, and every cell counts; a score of 0 or less is never predicted. `true` is the number
    of gold positives, when `gold` does not show them all. With no positive in reach, the cut is 0.5.
    """
    reachable = scores > 0
    ascending, positives = np.sort(scores[reachable]), np.sort(scores[reachable & gold])
    if not len(positives):
        return 0.5
    # F1 rises only where a positive is admitted, so theirs are the only cuts to try.
    rejected = np.searchsorted(ascending, positives)
    hits = len(positives) - np.searchsorted(positives, positives)
    best = np.argmax(hits / (len(ascending) - rejected + (gold.sum() if true is None else true)))
    above = positives[best]
    below = ascending[rejected[best] - 1] if rejected[best] else 0
    middle = (above + below) / 2
    # Between two adjacent floats, the middle may round up to the score that it has to admit.
    return float(middle if middle < above else below)


def pr_curve(scores: np.ndarray, hits: np.ndarray, facts: int) -> PRCurve:
    """The curve of flat candidates, of which `hits` are among the `facts` to be found. Ties keep their order."""
    found = np.cumsum(hits[np.argsort(-scores, kind="stable")])
    return PRCurve(found / np.arange(1, len(found) + 1), found / max(facts, 1))


def bag_curve(scores: np.ndarray, gold: np.ndarray, pair_ids: ArrayLike) -> PRCurve:
    """The curve of (entity pair, relation) candidates, each scored by the pair's best row.

    A column of -inf stands for a relation that the model does not know: it holds facts, but no candidates.
    """
    return _fact_curve(*_pool_by_pair(scores, gold, pair_ids))


def bag_metrics(scores: np.ndarray, gold: np.ndarray, pair_ids: ArrayLike, threshold: float) -> Metrics:
    """The area under `bag_curve`, its precision at fixed ranks, and F1 of the candidates over `threshold`."""
    scores, gold = _pool_by_pair(scores, gold, pair_ids)
    curve = _fact_curve(scores, gold)
    decided = sentence_metrics(scores > threshold, gold)
    return {
        "auc": curve.auc if gold[:, 1:].any() else None,
        "average_precision": curve.average_precision if gold[:, 1:].any() else None,
        **{f"p@{n}": float(curve.precision[n - 1]) if n <= len(curve.precision) else None for n in PRECISION_RANKS},
        "bag_micro_f1": decided["f1"],
        "bag_macro_f1": decided["macro_f1"],
    }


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
    typed = any(entity.get("type") for extraction in gold for entity in extraction["entities"])
    said, true = _match_keys([prediction for prediction, _ in pairs], typed), _match_keys(gold, typed)
    return {prefix + name: value for prefix in true for name, value in set_metrics(said[prefix], true[prefix]).items()}


def triple_candidates(
    predictions: Iterable[Mapping[str, Any]], records: Iterable[Record]
) -> tuple[np.ndarray, np.ndarray, int]:
    """The arguments of `pr_curve`, for triples matched by name. One found at several mentions has its best score."""
    gold = _match_keys([_as_extraction(record) for record in records], typed=False)[""]
    best: dict[tuple, float] = {}
    for row, prediction in enumerate(predictions):
        for triple in prediction["triples"]:
            key = row, _name(triple["head"]), keyword(triple["relation"]), _name(triple["tail"])
            best[key] = max(triple["score"], best.get(key, 0))
    return np.array(list(best.values())), np.array([key in gold for key in best], bool), len(gold)


def noise_metrics(noise_scores: ArrayLike, is_noise: ArrayLike) -> Metrics:
    """AUROC: the chance that a wrong label scores above a right one, a tie counting half."""
    scores, noisy = np.asarray(noise_scores), np.asarray(is_noise, dtype=bool)
    wrong, right = scores[noisy], np.sort(scores[~noisy])
    if not len(wrong) or not len(right):
        return {"auroc": None}
    beaten = (np.searchsorted(right, wrong, "left") + np.searchsorted(right, wrong, "right")) / 2
    return {"auroc": float(beaten.mean() / len(right))}


def _relation_counts(predicted: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """Hits, predictions and gold labels of each relation, as [3, labels - 1]."""
    return np.stack([np.count_nonzero(marks[:, 1:], axis=0) for marks in (predicted & gold, predicted, gold)])


def _macro_f1(hits: np.ndarray, predicted: np.ndarray, true: np.ndarray) -> float | None:
    present = true > 0
    return float(np.mean(2 * hits[present] / (predicted + true)[present])) if present.any() else None


def _pool_by_pair(scores: np.ndarray, gold: np.ndarray, pair_ids: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """One row for each pair, in order of first appearance: its best scores, and all its labels."""
    _, first_rows, pairs = np.unique(pair_ids, return_index=True, return_inverse=True)
    first_row_of_pair = first_rows[pairs]
    order = np.argsort(first_row_of_pair)
    starts = np.flatnonzero(np.diff(first_row_of_pair[order], prepend=-1))
    return np.maximum.reduceat(scores[order], starts), np.logical_or.reduceat(gold[order], starts)


def _fact_curve(scores: np.ndarray, gold: np.ndarray) -> PRCurve:
    scores, gold = scores[:, 1:], gold[:, 1:]
    candidates = scores != -np.inf
    return pr_curve(scores[candidates], gold[candidates], int(gold.sum()))


def _as_extraction(record: Record) -> dict[str, Any]:
    """A record's labels in the shape of a prediction."""
    entities = [{**entity, "text": record["text"][entity["start"] : entity["end"]]} for entity in record["entities"]]
    triples = [
        {"head": entities[relation["head"]], "relation": relation["label"], "tail": entities[relation["tail"]]}
        for relation in record["relations"]
        if relation.get("label") not in (None, NO_RELATION)
    ]
    return {"entities": entities, "triples": triples}


def _name(entity: Mapping[str, Any]) -> str:
    return _ACCENT.sub("", unicodedata.normalize("NFKD", entity["text"]))


def _match_keys(extractions: Sequence[Mapping[str, Any]], typed: bool) -> dict[str, set[tuple]]:
    """What has to be equal for a match under each measure, by the prefix of the measure's name."""

    def span(entity: Mapping[str, Any]) -> tuple:
        return entity["start"], entity["end"]

    def typed_span(entity: Mapping[str, Any]) -> tuple:
        return span(entity), keyword(entity.get("type") or "") if typed else None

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
