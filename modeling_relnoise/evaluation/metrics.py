"""Metrics over NumPy arrays. Every figure is a Python float from 0 to 1, or None when the data cannot give it.

`scores` is float [rows, labels]; `gold` and `predicted` are bool [rows, labels]. Column 0 is the no-relation label and
never counts.
"""

import logging
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from modeling_relnoise.models.schema import InputError

logger = logging.getLogger(__name__)

Metrics = dict[str, float | None]

PRECISION_RANKS = (100, 200, 300)
TRIVIAL_MARGIN = 0.02
_SEMEVAL_LABEL = re.compile(r"(.+)\((?:e1,e2|e2,e1)\)")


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


def relation_metrics(
    predicted: np.ndarray, scores: np.ndarray, gold: np.ndarray, labels: Sequence[str]
) -> dict[str, Metrics]:
    """For each relation in use: its rows, precision, recall and F1, and the mean score of its predictions."""
    table: dict[str, Metrics] = {}
    for column, (hits, said, true) in enumerate(_relation_counts(predicted, gold).T.tolist(), 1):
        if said or true:
            mean_score = float(scores[predicted[:, column], column].mean()) if said else None
            table[labels[column]] = {"rows": true, **precision_recall_f1(hits, said, true), "mean_score": mean_score}
    return table


def calibration_error(scores: np.ndarray, gold: np.ndarray) -> float:
    """For each row's best relation, the mean gap between score and accuracy, in ten bins of equal width."""
    best = np.arange(len(scores)), scores[:, 1:].argmax(axis=1) + 1
    return binned_gap(scores[best], gold[best])


def binned_gap(probabilities: np.ndarray, outcomes: np.ndarray) -> float:
    bins = (10 * probabilities).astype(np.int64).clip(0, 9)
    return float(np.abs(np.bincount(bins, probabilities - outcomes)).sum() / len(bins))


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

    Args:
        scores: of any shape. Every cell counts; a score of 0 or less is never predicted.
        gold: of the same shape.
        true: the number of gold positives, when `gold` does not show them all.

    Returns:
        The cut; 0.5 with no positive in reach.

    Example:
        >>> best_threshold(np.array([0.75, 0.25]), np.array([True, False]))
        0.5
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


def precise_threshold(scores: np.ndarray, gold: np.ndarray, precision: float) -> float:
    """The lowest cut at which `scores > cut` has that precision. The arrays are as for `best_threshold`."""
    reachable = scores > 0
    order = np.argsort(-scores[reachable], kind="stable")
    descending, hits = scores[reachable][order], gold[reachable][order]
    below = np.append(descending[1:], 0)
    # A cut cannot part equal scores.
    precisions = np.where(descending > below, hits.cumsum() / np.arange(1, len(hits) + 1), 0)
    if not (reached := np.flatnonzero(precisions >= precision)).size:
        raise InputError(f"no threshold gives a precision of {precision}; the most is {precisions.max(initial=0):.2f}")
    return float(below[reached[-1]])


def baseline_f1(possible: np.ndarray, gold: np.ndarray) -> float:
    """Of giving every pair the commonest relation that its types allow."""
    merits = possible[:, 1:] * (1 + gold[:, 1:].sum(axis=0))
    guessed = merits.any(axis=1)
    hits = gold[np.arange(len(gold)), merits.argmax(axis=1) + 1] & guessed
    return precision_recall_f1(hits.sum(), guessed.sum(), gold[:, 1:].sum())["f1"]


def warn_if_trivial(figures: Mapping[str, Any]) -> None:
    if figures.get("baseline_f1") and figures["f1"] < min(figures["baseline_f1"] + TRIVIAL_MARGIN, 1):
        message = "The model's F1, %.2f, is hardly over the %.2f of relating every pair that has the right types."
        logger.warning(message, figures["f1"], figures["baseline_f1"])


def pr_curve(scores: np.ndarray, hits: np.ndarray, facts: int) -> PRCurve:
    """The curve of flat candidates, of which `hits` are among the `facts` to be found. Ties keep their order."""
    found = np.cumsum(hits[np.argsort(-scores, kind="stable")])
    return PRCurve(found / np.arange(1, len(found) + 1), found / max(facts, 1))


def bag_curve(scores: np.ndarray, gold: np.ndarray, pair_ids: ArrayLike) -> PRCurve:
    """The curve of (entity pair, relation) candidates, each scored by the pair's best row.

    Args:
        scores: [row, label]. A column of -inf is a relation that the model does not know: facts, but no candidates.
        gold: [row, label].
        pair_ids: each row's entity pair.

    Returns:
        Precision and recall after each candidate.

    Example:
        >>> gold = np.array([[False, True], [True, False]])
        >>> bag_curve(np.array([[0.1, 0.9], [0.6, 0.4]]), gold, ["ada/leeds", "ada/york"]).precision.tolist()
        [1.0, 0.5]
    """
    return _fact_curve(*_pool_by_pair(scores, gold, pair_ids))


def bag_metrics(scores: np.ndarray, gold: np.ndarray, pair_ids: ArrayLike, threshold: float) -> Metrics:
    """The area under `bag_curve`, its precision at fixed ranks, and F1 of the candidates over a threshold.

    Args:
        scores, gold, pair_ids: as for `bag_curve`.
        threshold: for `bag_micro_f1` and `bag_macro_f1`.

    Returns:
        The figures by name, those that OpenNRE reports among them.

    Example:
        >>> gold = np.array([[False, True], [True, False]])
        >>> bag_metrics(np.array([[0.1, 0.9], [0.6, 0.4]]), gold, ["ada/leeds", "ada/york"], 0.5)["max_micro_f1"]
        1.0
    """
    scores, gold = _pool_by_pair(scores, gold, pair_ids)
    curve = _fact_curve(scores, gold)
    decided = sentence_metrics(scores > threshold, gold)
    return {
        "auc": curve.auc if gold[:, 1:].any() else None,
        "average_precision": curve.average_precision if gold[:, 1:].any() else None,
        **{f"p@{n}": float(curve.precision[n - 1]) if n <= len(curve.precision) else None for n in PRECISION_RANKS},
        "bag_micro_f1": decided["f1"],
        "bag_macro_f1": decided["macro_f1"],
        **_best_f1s(scores, gold, curve),
    }


def opennre_metrics(scores: np.ndarray, gold: np.ndarray) -> Metrics:
    """Of [bag, label] scores: F1 at 0.5, with the macro mean over every relation, as OpenNRE gives them."""
    counts = _relation_counts(scores >= 0.5, gold)
    return {"micro_f1": precision_recall_f1(*counts.sum(axis=1))["f1"], "macro_f1": _mean_f1(*counts)}


def _best_f1s(scores: np.ndarray, gold: np.ndarray, curve: PRCurve) -> Metrics:
    """The best micro F1 on the curve, the macro F1 at that cut, and the mean of the three precisions."""
    if not len(curve.precision):
        return dict.fromkeys(("max_micro_f1", "max_macro_f1", "avg_p300"))
    f1s = 2 * curve.precision * curve.recall / np.maximum(curve.precision + curve.recall, 1e-20)
    cut = -np.partition(-scores[:, 1:], f1s.argmax(), axis=None)[f1s.argmax()]
    ranks = np.array(PRECISION_RANKS)
    return {
        "max_micro_f1": float(f1s.max()),
        "max_macro_f1": _mean_f1(*_relation_counts(scores >= cut, gold)),
        "avg_p300": float(curve.precision[ranks - 1].mean()) if ranks.max() <= len(f1s) else None,
    }


def _mean_f1(hits: np.ndarray, predicted: np.ndarray, true: np.ndarray) -> float:
    return float(np.mean(2 * hits / np.maximum(predicted + true, 1)))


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
