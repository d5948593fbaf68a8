"""Which mentions are of the same entity. An id merges different names only as far as the data lets it be trusted."""

import logging
from itertools import chain, repeat
from operator import getitem

import numpy as np

from modeling_relnoise.models.arrays import distinct, owners
from modeling_relnoise.models.columns import Categorical, Columns
from modeling_relnoise.models.names import entity_key, type_group

logger = logging.getLogger(__name__)

# Aliases are the exception. Where they are over this share of the mentions, the ids count within a row or a document.
MOST_ALIASES = 0.5
_NONE = -1


def entity_numbers(columns: Columns) -> np.ndarray:
    """A number for each listed entity, the same for those that are one."""
    names = _names(columns)
    ids = _codes(columns.ids)
    ids = _trusted(ids, names, _codes(columns.types.renamed(type_group)))
    given = ids != _NONE
    # A name without an id belongs to the id that it has elsewhere, if that is always the same.
    first, _ = distinct(names[given], ids[given])
    named, id_of_name = names[given][first], np.full(names.max(initial=0) + 1, _NONE)
    id_of_name[named] = ids[given][first]
    id_of_name[np.bincount(named, minlength=len(id_of_name)) > 1] = _NONE
    ids = np.where(given, ids, id_of_name[names])
    return np.where(ids != _NONE, ids, names + len(columns.ids.values))


def _trusted(ids: np.ndarray, names: np.ndarray, types: np.ndarray) -> np.ndarray:
    """The ids, less those that stand for another entity than their commonest name does."""
    given = np.flatnonzero(ids != _NONE)
    first, groups = distinct(ids[given], names[given])
    # The commonest name of each id is written last.
    by_count = given[first[np.argsort(np.bincount(groups, minlength=len(first)), kind="stable")]]
    usual = np.zeros(ids.max(initial=0) + 1, np.int64)
    usual[ids[by_count]] = by_count
    usual = usual[ids[given]]
    alias = names[given] != names[usual]
    if alias.sum() > MOST_ALIASES * len(given):
        logger.info("Most entity ids stand for several names, so entities are told apart by name.")
        return np.full_like(ids, _NONE)
    other_type = (types[given] != types[usual]) & (types[given] != _NONE) & (types[usual] != _NONE)
    ids = ids.copy()
    ids[given[alias & other_type]] = _NONE
    return ids


def _codes(column: Categorical) -> np.ndarray:
    missing = column.values.index(None) if None in column.values else _NONE
    return np.where(column.codes == missing, _NONE, column.codes)


def _names(columns: Columns) -> np.ndarray:
    """A number for each listed entity's name. Each distinct mention is sliced once."""
    sentences = columns.texts.codes[owners(columns.entity_counts)]
    first, mentions = distinct(sentences, *columns.spans.T)
    counts = np.bincount(sentences[first], minlength=len(columns.texts.values))
    parts = np.array_split(columns.spans[first], len(first) // 10_000 + 1)
    spans = chain.from_iterable(map(slice, *part.T.tolist()) for part in parts)
    texts = chain.from_iterable(map(repeat, columns.texts.values, counts.tolist()))
    written = Categorical.of(map(getitem, texts, spans))
    return written.renamed(entity_key).codes[mentions]
