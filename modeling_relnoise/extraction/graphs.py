"""Extracted facts as a graph: GraphML, the files of Neo4j's importer, or RDF."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, BinaryIO, NamedTuple
from urllib.parse import quote

import networkx as nx

from modeling_relnoise.data.output import Output
from modeling_relnoise.extraction.pooling import ExtractedFact, flattened
from modeling_relnoise.models.names import fold, type_group

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_IRI = re.compile(r'https?://[^\s<>"{}|\\^`]+')
_ROLES = ("head", "tail")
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


class _Entity(NamedTuple):
    kind: str
    id: str
    name: str

    @classmethod
    def of(cls, row: Mapping[str, Any], role: str) -> "_Entity":
        return cls(type_group(row.get(f"{role}_type", "")), row.get(f"{role}_id", ""), fold(row[role]))

    def names(self) -> list[str]:
        """A bare number never stands alone, as each type or each table may count from 1."""
        short = self.id or self.name
        names = [short, ":".join(filter(None, [self.kind, short])), ":".join(filter(None, self))]
        return [name for name in names if not (self.id and name.isdecimal())]


def fact_graph(facts: Sequence[ExtractedFact]) -> nx.MultiDiGraph:
    """Entities are nodes, with a `label` and any `type` and `identifier`. Facts are edges, with their best sentence."""
    graph = nx.MultiDiGraph()
    rows = [_plain(flattened(fact)) for fact in facts]
    nodes = _node_names([_Entity.of(row, role) for row in rows for role in _ROLES])
    for number, row in enumerate(rows):
        ends = [nodes[_Entity.of(row, role)] for role in _ROLES]
        for node, role in zip(ends, _ROLES, strict=True):
            details = {"label": role, "type": f"{role}_type", "identifier": f"{role}_id"}
            known = {name: row.pop(field) for name, field in details.items() if field in row}
            graph.add_node(node, **known | graph.nodes.get(node, {}))
        graph.add_edge(*ends, key=number, **row)
    return graph


def _node_names(entities: Sequence[_Entity]) -> dict[_Entity, str]:
    """Each entity's shortest name that no other has, so that it depends on neither the scores nor the order."""
    kinds: dict[_Entity, set[str]] = {}
    for entity in entities:
        kinds.setdefault(entity._replace(kind=""), set()).update(filter(None, [entity.kind]))
    # One with no type is the same as its only typed namesake.
    typed = {each: each._replace(kind=min(own)) for each, own in kinds.items() if len(own) == 1}
    distinct = {typed.get(each, each) for each in entities}
    uses = Counter(name for each in distinct for name in set(each.names()))
    chosen = {each: next((name for name in each.names() if uses[name] == 1), repr(each[:])) for each in distinct}
    return {each: chosen[typed.get(each, each)] for each in entities}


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
