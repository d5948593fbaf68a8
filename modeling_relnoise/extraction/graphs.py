"""Extracted facts as a graph: GraphML, the files of Neo4j's importer, or RDF."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, BinaryIO
from urllib.parse import quote

import networkx as nx

from modeling_relnoise.data.output import Output
from modeling_relnoise.extraction.pooling import ExtractedFact, flattened
from modeling_relnoise.models.names import fold, type_group

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_IRI = re.compile(r'https?://[^\s<>"{}|\\^`]+')
# What is kept of a fact, with its header for Neo4j.
_PROPERTIES = {
    "score": "score:float",
    "status": "status",
    "sentences": "sentences:long",
    "document": "document",
    "evidence": "evidence",
    "source": "source",
    "offset": "offset:long",
}


def fact_graph(facts: Sequence[ExtractedFact]) -> nx.MultiDiGraph:
    """Entities are nodes, with a `label` and any `type` and `identifier`. Facts are edges, with their best sentence."""
    graph = nx.MultiDiGraph()
    nodes: dict[object, str] = {}
    for number, fact in enumerate(facts):
        row, ends = _plain(flattened(fact)), []
        for role in ("head", "tail"):
            name, identifier, kind = row.pop(role), row.pop(f"{role}_id", None), row.pop(f"{role}_type", None)
            # A table may number each kind of entity, or each column, from 1.
            scope = type_group(kind or "") if kind or not (identifier or "").isdecimal() else fold(name)
            key = (identifier, scope) if identifier else fold(name)
            if key not in nodes:
                node = identifier or fold(name)
                nodes[key] = f"{node} {len(nodes)}" if node in graph else node
                graph.add_node(nodes[key], **_plain({"label": name, "type": kind, "identifier": identifier}))
            ends.append(nodes[key])
        graph.add_edge(*ends, key=number, **row)
    return graph


def write_graphml(facts: Sequence[ExtractedFact], output: Output) -> None:
    with output.open() as file:
        nx.write_graphml(fact_graph(facts), file)


def write_neo4j(facts: Sequence[ExtractedFact], relationships: Output, nodes: Output) -> None:
    """CSV for `neo4j-admin database import`. It is not named so, as its text is not guarded against spreadsheets."""
    graph = fact_graph(facts)
    entities = (
        [node, each["label"], each.get("identifier"), ";".join(_neo4j_labels(each.get("type")))]
        for node, each in graph.nodes(data=True)
    )
    edges = ([head, tail, each["relation"], *map(each.get, _PROPERTIES)] for head, tail, each in graph.edges(data=True))
    with nodes.open() as node_file, relationships.open() as edge_file:
        _write_rows(node_file, ["key:ID", "name", "id", ":LABEL"], entities)
        _write_rows(edge_file, [":START_ID", ":END_ID", ":TYPE", *_PROPERTIES.values()], edges)


def write_rdf(facts: Sequence[ExtractedFact], output: Output) -> None:
    """Turtle. Each fact is a triple, and an `rdf:Statement` that holds its score and its best sentence."""
    # It is slow to import, and only this format needs it.
    from rdflib import RDF, RDFS, BNode, Graph, Literal, Namespace, URIRef

    def named(kind: str, name: str) -> URIRef:
        return URIRef(name if _IRI.fullmatch(name) else f"urn:relnoise:{kind}:{quote(name, safe='')}")

    graph, triples, own = fact_graph(facts), Graph(), Namespace("urn:relnoise:property:")
    triples.bind("relnoise", own)
    for node, each in graph.nodes(data=True):
        triples.add((named("entity", node), RDFS.label, Literal(each["label"])))
        if "type" in each:
            triples.add((named("entity", node), RDF.type, named("type", each["type"])))
    for head, tail, number, each in graph.edges(keys=True, data=True):
        triple = named("entity", head), named("relation", each["relation"]), named("entity", tail)
        statement = BNode(f"fact{number}")
        triples.add(triple)
        triples.add((statement, RDF.type, RDF.Statement))
        for part, value in zip((RDF.subject, RDF.predicate, RDF.object), triple, strict=True):
            triples.add((statement, part, value))
        for name in _PROPERTIES.keys() & each.keys():
            triples.add((statement, own[name], Literal(each[name])))
    with output.open() as file:
        triples.serialize(file, format="turtle")


def _plain(values: Mapping[str, Any]) -> dict[str, Any]:
    """Graphs have no nulls. Control characters, and the CR that XML drops, become spaces, so offsets stay right."""
    return {
        name: _CONTROL_CHARACTER.sub(" ", value) if isinstance(value, str) else value
        for name, value in values.items()
        if value is not None
    }


def _neo4j_labels(kind: str | None) -> list[str]:
    return ["Entity", kind.replace(";", ",")] if kind else ["Entity"]


def _write_rows(file: BinaryIO, header: list[str], rows: Iterable[list]) -> None:
    text = io.TextIOWrapper(file, encoding="utf-8", newline="")
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    # By default the importer takes no line break in a field.
    writer.writerows([cell.replace("\n", " ") if isinstance(cell, str) else cell for cell in row] for row in rows)
    text.detach()
