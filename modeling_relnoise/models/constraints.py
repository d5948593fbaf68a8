"""What a relation's wording rules out: entities of the wrong types, and a symmetric fact said twice."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from .names import known_type
from .schema import Wording


def may_relate(wording: Wording, head_type: str | None, tail_type: str | None) -> bool:
    """An entity with no type may take any role."""
    heads, tails = wording.get("head_types"), wording.get("tail_types")
    if _fits(head_type, heads) and _fits(tail_type, tails):
        return True
    return wording.get("symmetric", False) and _fits(tail_type, heads) and _fits(head_type, tails)


def type_table(wordings: Sequence[Wording], entity_types: Sequence[str]) -> np.ndarray:
    """[head type, tail type, relation]. Type 0 is none."""
    types = [None, *entity_types]
    table = np.empty((len(types), len(types), len(wordings)), bool)
    for column, wording in enumerate(wordings):
        heads = np.array([_fits(name, wording.get("head_types")) for name in types])
        tails = np.array([_fits(name, wording.get("tail_types")) for name in types])
        fitting = np.outer(heads, tails)
        table[:, :, column] = fitting | fitting.T if wording.get("symmetric") else fitting
    return table


def said_once(triples: Sequence[Mapping[str, Any]], symmetric: Collection[str]) -> list[Mapping[str, Any]]:
    """Of a symmetric triple's two directions the better one, with the earlier entity as its head."""
    best: dict[tuple, Mapping[str, Any]] = {}
    for triple in triples:
        head, tail = triple["head"], triple["tail"]
        if triple["relation"] in symmetric and head["start"] > tail["start"]:
            head, tail = tail, head
        key = head["start"], head["end"], triple["relation"], tail["start"], tail["end"]
        if key not in best or triple["score"] > best[key]["score"]:
            best[key] = {**triple, "head": head, "tail": tail}
    return list(best.values())


def _fits(name: str | None, declared: Collection[str] | None) -> bool:
    return not name or not declared or known_type(name, declared) is not None
