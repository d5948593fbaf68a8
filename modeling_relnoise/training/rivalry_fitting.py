"""Learning from the validation pairs whether the facts of a passage compete."""

import logging

import numpy as np
from datasets import Dataset, concatenate_datasets

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.data.records import to_table
from modeling_relnoise.evaluation.scoring import LabelledSet
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.supervision.regression import Regression
from modeling_relnoise.supervision.rivalry import Rivalry, bounded_logits, numbered, passage_of, standings

logger = logging.getLogger(__name__)

# The model reads at most so many training records for this.
MOST_NEIGHBOURS = 3_000
# How much the lag must add to the labels' log-likelihood. Chance does so about one time in a hundred.
LEAST_GAIN = 2.7
MOST_WEIGHT = 1.0


def fit_rivalry(predictor: Predictor, validation: LabelledSet, train: Dataset, targets: np.ndarray) -> Rivalry | None:
    """`targets` are those that the scores were calibrated on. Only records with a `source` have a passage."""
    held_out = validation.dataset
    if any(to_table(each)["source"].null_count for each in (held_out, train)):
        return None
    passages = numbered([*_passages(held_out), *_passages(train)])
    own, others = np.split(passages, [len(held_out)])
    sizes = np.bincount(others, minlength=own.max() + 1)[: own.max() + 1]
    affordable = int(np.searchsorted(sizes.cumsum(), MOST_NEIGHBOURS, "right"))
    neighbours = np.flatnonzero(others < affordable)
    joined = Corpus.read(concatenate_datasets([held_out, train.select(neighbours)]), validation.processor)
    of_example = np.empty(len(joined), np.int64)
    of_example[joined.rows.examples] = np.r_[own, others[neighbours]][joined.rows.records]
    logits = bounded_logits(predictor.scores(joined))
    best, lags = standings(logits, of_example, joined.entity_pairs)

    # Each validation pair is judged on its likeliest relation.
    rows = validation.corpus.rows
    judged = np.flatnonzero(own[rows.records] < affordable)
    examples = joined.rows.examples[judged]
    relations = logits[examples, 1:].argmax(axis=1) + 1
    cells = examples, relations
    once = np.unique(np.c_[of_example[examples], joined.entity_pairs[examples]], axis=0, return_index=True)[1]
    weight = _weight(best[cells][once], lags[cells][once], joined.labels[cells][once])
    if not weight:
        return None
    lowered = logits[cells] - weight * lags[cells]
    (scale, offset), _ = _fit([lowered], targets[rows.examples[judged], relations])
    logger.info("The facts of a passage compete in this data, so `extract` will favour the most clearly stated.")
    return Rivalry(*(round(float(each), 4) for each in (weight, scale, offset))) if scale > 0 else None


def _passages(records: Dataset) -> map:
    table = to_table(records)
    return map(passage_of, table["source"].to_pylist(), table["offset"].to_pylist())


def _weight(best: np.ndarray, lags: np.ndarray, truths: np.ndarray) -> float:
    (slope, lag_slope, _), with_lags = _fit([best, lags], truths)
    if slope <= 0 or lag_slope >= 0 or with_lags - _fit([best], truths)[1] < LEAST_GAIN:
        return 0.0
    return min(-lag_slope / slope, MOST_WEIGHT)


def _fit(columns: list[np.ndarray], truths: np.ndarray) -> tuple[np.ndarray, float]:
    """The slopes and then the intercept of a logistic regression, and its log-likelihood."""
    features = np.column_stack([*columns, np.ones(len(truths))])
    regression = Regression(np.zeros(len(truths)), features, np.full(features.shape[1], 2.0))
    fitted = regression.fit(truths)
    log_odds = regression.log_odds(fitted)
    return fitted, float((truths * log_odds - np.logaddexp(0, log_odds)).sum())
