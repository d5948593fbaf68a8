"""Vectorised ranges and grouping, in NumPy."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import count

import numpy as np


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where each run starts, followed by the total."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(dtype=np.int64, out=offsets[1:])
    return offsets


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`arange(start, start + length)` for every run, end to end."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(lengths)


def owners(lengths: np.ndarray) -> np.ndarray:
    """The run that each element belongs to."""
    return np.arange(len(lengths)).repeat(lengths)


def distinct(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Groups equal rows. Gives each group's first row, in sorted order of the columns, and each row's group."""
    order = np.lexsort(columns[::-1])
    opens_group = np.zeros(len(order), bool)
    opens_group[:1] = True
    for column in columns:
        ordered = column[order]
        opens_group[1:] |= ordered[1:] != ordered[:-1]
    groups = np.empty(len(order), np.int64)
    groups[order] = opens_group.cumsum() - 1
    return order[opens_group], groups


def group_sums(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """[group, column] sums of [row, column] values."""
    return np.stack([np.bincount(groups, column).astype(np.float32) for column in values.T], axis=1)


def number_values(values: Iterable[Hashable]) -> tuple[list, np.ndarray]:
    """The distinct values in order of appearance, and each value's place among them."""
    places: dict[Hashable, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(places.__getitem__, values), np.int32)
    return list(places), codes


def number_sets(members: np.ndarray) -> np.ndarray:
    """A number for each row of a boolean matrix, the same for equal rows."""
    return distinct(*np.packbits(members, axis=1).T)[1]
