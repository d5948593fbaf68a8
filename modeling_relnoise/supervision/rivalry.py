"""Where a passage tends to make one point, a fact that it states less clearly than another is less likely to hold."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from modeling_relnoise.models.arrays import number_values

PASSAGE_CHARACTERS = 5_000
# No score is trusted to be nearer than this to 0 or 1.
LEAST_DOUBT = 1e-3


class Rivalry(NamedTuple):
    """A logit becomes `scale` x (logit - `weight` x lag) + `offset`."""

    weight: float
    scale: float = 1.0
    offset: float = 0.0

    def apply(self, scores: np.ndarray, passages: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """`scores` is [row, relation]. What is ruled out stays so."""
        logits = bounded_logits(scores)
        _, lags = standings(logits, passages, pairs)
        return expit(self.scale * (logits - self.weight * lags) + self.offset) * (scores > 0)


def passage_of(source: str | None, offset: int | None) -> Hashable:
    return source, (offset or 0) // PASSAGE_CHARACTERS


def numbered(keys: Iterable[Hashable]) -> np.ndarray:
    return number_values(keys)[1]


def bounded_logits(scores: np.ndarray) -> np.ndarray:
    return logit(scores.astype(float).clip(LEAST_DOUBT, 1 - LEAST_DOUBT))


def standings(logits: np.ndarray, passages: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row and relation, the best logit of its pair in its passage, and its lag behind the passage's best."""
    own = _best_of_group(logits, numbered(zip(passages.tolist(), pairs.tolist(), strict=True)))
    return own, _best_of_group(logits, passages) - own


def _best_of_group(logits: np.ndarray, groups: np.ndarray) -> np.ndarray:
    best = np.full((groups.max() + 1, logits.shape[1]), -np.inf)
    np.maximum.at(best, groups, logits)
    return best[groups]
