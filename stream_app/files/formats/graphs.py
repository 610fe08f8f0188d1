"""GML and GraphML graphs, read by networkx."""

import re
from pathlib import Path
from typing import Any
from xml.parsers import expat

import networkx as nx

from stream_app.files.formats.grid import Grid, grid_of
from stream_app.files.sources import Format, Source, opened

_LINE = "beliefstreamline"
_GML_MARKS = re.compile(r'"[^"]*"|#.*|\b(graph|node|edge)\s*\[')


def read_graph(path: Path, encoding: str = "utf-8-sig") -> "nx.Graph[str]":
    """A graph with the node ids that ``replay`` gives it: in GML, labels if they are unique."""
    with opened(path, encoding) as source:
        graph = _parse(source, source.format())
    for *_, data in (*graph.nodes(data=True), *graph.edges(data=True)):
        data.pop(_LINE, None)
    return graph


def graph_grids(source: Source, form: Format) -> tuple[Grid, Grid]:
    """A graph's nodes and edges as two tables."""
    graph = _parse(source, form)
    nodes = [(data.pop(_LINE, 0), data | {"node": node}) for node, data in graph.nodes(data=True)]
    edges = []
    for start, end, data in graph.edges(data=True):
        if form is Format.GML and "value" in data and "weight" not in data:
            data["weight"] = data.pop("value")
        edges.append((data.pop(_LINE, 0), data | {"source": start, "target": end}))
    edges.sort(key=lambda edge: edge[0])
    return grid_of(form, nodes), grid_of(form, edges)


def _parse(source: Source, form: Format) -> Any:
    with source.text() as file:
        text = file.read()
    try:
        return _graphml(text.lstrip()) if form is Format.GRAPHML else _gml(text)
    # On a malformed file, networkx raises whatever its code happens to run into.
    except (nx.NetworkXError, expat.ExpatError, *_ACCIDENTS) as error:
        raise source.error(f"cannot be read as {form}: {error}") from None


_ACCIDENTS = (AttributeError, LookupError, RecursionError, SyntaxError, TypeError, ValueError)


def _gml(text: str) -> Any:
    line, counted = 1, 0

    def with_line(found: re.Match[str]) -> str:
        nonlocal line, counted
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        if found[1] == "graph":  # networkx refuses a repeated edge unless it is told to expect one.
            return found[0] if re.search(r"\bmultigraph\s+1", text) else f"{found[0]} multigraph 1 "
        return f"{found[0]} {_LINE} {line} " if found[1] else found[0]

    graph = nx.parse_gml(_GML_MARKS.sub(with_line, text), label=None)
    labels = {node: str(label) for node, label in graph.nodes(data="label", default="")}
    if len(set(labels.values()) - {""}) < len(graph):
        return nx.relabel_nodes(graph, str)
    for _, data in graph.nodes(data=True):
        del data["label"]
    return nx.relabel_nodes(graph, labels)


def _graphml(text: str) -> Any:
    lines: dict[tuple[str | None, ...], int] = {}
    parser = expat.ParserCreate()

    def note_line(tag: str, given: dict[str, str]) -> None:
        if tag in ("node", "edge"):
            keys = ("id",) if tag == "node" else ("source", "target")
            lines[tuple(map(given.get, keys))] = parser.CurrentLineNumber

    parser.StartElementHandler = note_line
    parser.Parse(text, True)
    graph = nx.parse_graphml(text)
    for node, data in graph.nodes(data=True):
        data.update(graph.graph["node_default"] | data | {_LINE: lines.get((node,), 0)})
    for start, end, data in graph.edges(data=True):
        line = lines.get((start, end)) or lines.get((end, start), 0)
        data.update(graph.graph["edge_default"] | data | {_LINE: line})
    return graph
