"""Word vectors in GloVe or word2vec text format."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

import numpy as np

from modeling_relnoise.data.files import AnyPath, InputFile
from modeling_relnoise.models.schema import InputError


def read_word_vectors(path: AnyPath) -> tuple[list[str], np.ndarray]:
    """The words, in file order, and their float32 vectors. A repeated word keeps its first vector."""
    lines = ((number, text) for number, line in InputFile(path).lines() if (text := line.replace("\t", " ").rstrip()))
    opening = list(islice(lines, 2))
    declared = None
    if len(opening) == 2 and len(sizes := opening[0][1].split()) == 2 and all(map(str.isdecimal, sizes)):
        declared, width = map(int, sizes)
        del opening[0]
    else:
        width = len(opening[0][1].partition(" ")[2].split()) if opening else 0
    if not width:
        raise InputError(f"{path}, line 1: expected a word and its numbers, separated by spaces")

    words: list[str] = []
    blocks = []
    rows = _rows(chain(opening, lines), width)
    while batch := list(islice(rows, 10_000)):
        block = _parse([numbers for _, _, numbers in batch], width)
        if block is None:
            line = next(number for number, _, numbers in batch if _parse([numbers], width) is None)
            raise InputError(f"{path}, line {line}: expected a word and {width} finite numbers")
        words += [word for _, word, _ in batch]
        blocks.append(block)
    if declared not in (None, len(words)):
        raise InputError(f"{path} announces {declared:,} words but holds {len(words):,}; if it is whole, delete line 1")

    first_rows: dict[str, int] = {}
    for row, word in enumerate(words):
        first_rows.setdefault(word, row)
    vectors = np.concatenate(blocks)
    return list(first_rows), vectors if len(first_rows) == len(words) else vectors[list(first_rows.values())]


def _rows(lines: Iterator[tuple[int, str]], width: int) -> Iterator[tuple[int, str, str]]:
    for number, line in lines:
        word, _, numbers = line.partition(" ")
        # The largest GloVe file has words with spaces, such as ". . .". A number too many is a fault, though.
        if numbers.count(" ") >= width:
            longer = line.rsplit(maxsplit=width)[0]
            if _parse([longer.rpartition(" ")[2]], 1) is None:
                word, numbers = longer, line[len(longer) :]
        yield number, word, numbers


def _parse(rows: list[str], width: int) -> np.ndarray | None:
    """The matrix that the rows spell, or None if any is faulty."""
    with suppress(ValueError):
        matrix = np.loadtxt(rows, dtype=np.float32, comments=None, ndmin=2) if all(rows) else np.empty(0)
        if matrix.shape == (len(rows), width) and np.isfinite(matrix).all():
            return matrix
    return None
