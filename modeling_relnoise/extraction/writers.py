"""Extracted facts as JSON Lines, CSV or GraphML."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import networkx as nx

from modeling_relnoise.data.output import Output
from modeling_relnoise.data.writing import write_csv, write_jsonl
from modeling_relnoise.extraction.facts import ExtractedFact
from modeling_relnoise.models.names import fold
from modeling_relnoise.models.schema import InputError

Writer = Callable[[Sequence[ExtractedFact], Output], None]

_CSV_COLUMNS = [*ExtractedFact.__annotations__, "source", "offset", "head_start", "head_end", "tail_start", "tail_end"]
_NOT_ALLOWED_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")


def writer_for(path: Path) -> Writer:
    """The writer for the format that the file's name asks for."""
    writers: dict[str, Writer] = {".jsonl": write_jsonl, ".csv": _write_table, ".graphml": _write_graph}
    if path.suffix.lower() not in writers:
        raise InputError(f"{path}: the name of the output file must end in one of {', '.join(writers)}, .html")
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


def _write_table(facts: Sequence[ExtractedFact], output: Output) -> None:
    write_csv(map(_flatten, facts), output, _CSV_COLUMNS, sentence="evidence")


def _write_graph(facts: Sequence[ExtractedFact], output: Output) -> None:
    graph = nx.MultiDiGraph()
    for number, fact in enumerate(facts):
        row = _fit_for_xml(_flatten(fact))
        ends = []
        for role in ("head", "tail"):
            name = row.pop(role)
            node = row.pop(f"{role}_id", None) or fold(name)
            # A table may give one id to entities of different kinds.
            if node in graph and fold(graph.nodes[node]["label"]) != fold(name):
                node = f"{node} {fold(name)}"
            ends.append(node)
            graph.add_node(node, **_fit_for_xml({"label": name, "type": row.pop(f"{role}_type", None)}))
        graph.add_edge(*ends, key=number, **row)
    with output.open() as file:
        nx.write_graphml(graph, file)


def _fit_for_xml(values: Mapping[str, Any]) -> dict[str, Any]:
    """GraphML has no nulls. Control characters, and the CR that XML drops, become spaces, so offsets stay right."""
    return {
        name: _NOT_ALLOWED_IN_XML.sub(" ", value) if isinstance(value, str) else value
        for name, value in values.items()
        if value is not None
    }
