"""Extracted facts as JSON Lines, CSV or GraphML."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import networkx as nx

from modeling_relnoise.data.matching import fold
from modeling_relnoise.data.output import atomic_output, write_csv, write_jsonl
from modeling_relnoise.extraction.facts import ExtractedFact
from modeling_relnoise.models.schema import InputError

Writer = Callable[[Sequence[ExtractedFact], Path], None]

_CSV_COLUMNS = [*ExtractedFact.__annotations__, "source", "offset", "head_start", "head_end", "tail_start", "tail_end"]
_NOT_ALLOWED_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def writer_for(path: Path) -> Writer:
    """The writer for the format that the file's name asks for."""
    writers: dict[str, Writer] = {".jsonl": write_jsonl, ".csv": _write_table, ".graphml": _write_graph}
    if path.suffix.lower() not in writers:
        raise InputError(f"{path}: the name of the output file must end in one of {', '.join(writers)}")
    return writers[path.suffix.lower()]


def _flatten(fact: ExtractedFact) -> dict[str, Any]:
    """A fact with only its best sentence, for the formats that cannot nest."""
    best = fact["evidence"][0]
    return {
        **fact,
        "evidence": best["text"],
        "source": best["source"],
        "offset": best["offset"],
        "head_start": best["head"]["start"],
        "head_end": best["head"]["end"],
        "tail_start": best["tail"]["start"],
        "tail_end": best["tail"]["end"],
    }


def _write_table(facts: Sequence[ExtractedFact], path: Path) -> None:
    write_csv(map(_flatten, facts), path, _CSV_COLUMNS)


def _write_graph(facts: Sequence[ExtractedFact], path: Path) -> None:
    graph = nx.MultiDiGraph()
    for number, fact in enumerate(facts):
        row = _fit_for_xml(_flatten(fact))
        ends = []
        for role in ("head", "tail"):
            name = row.pop(role)
            ends.append(row.pop(f"{role}_id", None) or fold(name))
            graph.add_node(ends[-1], **_fit_for_xml({"label": name, "type": row.pop(f"{role}_type", None)}))
        graph.add_edge(*ends, key=number, **row)
    with atomic_output(path) as file:
        nx.write_graphml(graph, file)


def _fit_for_xml(values: Mapping[str, Any]) -> dict[str, Any]:
    """GraphML has no nulls. Control characters become spaces, which keeps the offsets right."""
    return {
        name: _NOT_ALLOWED_IN_XML.sub(" ", value) if isinstance(value, str) else value
        for name, value in values.items()
        if value is not None
    }
