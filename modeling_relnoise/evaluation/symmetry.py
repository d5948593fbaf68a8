"""A symmetric fact counts once, whichever way round it is labelled or found."""

from typing import NamedTuple

import numpy as np

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.models.arrays import distinct


class Bags(NamedTuple):
    scores: np.ndarray
    gold: np.ndarray
    pair_ids: np.ndarray


def one_way(corpus: Corpus, symmetric: np.ndarray, values: np.ndarray) -> np.ndarray:
    """[example, relation] scores or labels. Of a pair's two directions, the first gets the greater and the other 0."""
    first = np.flatnonzero(corpus.reverses > np.arange(len(corpus)))
    kept, emptied = np.ix_(first, symmetric), np.ix_(corpus.reverses[first], symmetric)
    values = values.copy()
    values[kept] = np.maximum(values[kept], values[emptied])
    values[emptied] = 0
    return values


def bags_of(corpus: Corpus, symmetric: np.ndarray, scores: np.ndarray, gold: np.ndarray) -> Bags:
    """Each example twice: with its other relations in its ordered pair's bag, and with those in the unordered one's."""
    if not symmetric.any():
        return Bags(scores, gold, corpus.entity_pairs)
    unordered = distinct(*np.sort(corpus.entities[corpus.pairs], axis=1).T)[1] + len(corpus)
    return Bags(
        np.concatenate([np.where(symmetric, -np.inf, scores), np.where(symmetric, scores, -np.inf)]),
        np.concatenate([gold & ~symmetric, gold & symmetric]),
        np.concatenate([corpus.entity_pairs, unordered]),
    )
