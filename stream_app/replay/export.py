"""Writes a snapshot's graph for Gephi and its like, as GEXF or GraphML.

It goes out a line at a time. networkx would first hold kilobytes for each tie.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from engine.communities.graph import Graph
from stream_app.pipeline.monitor import Snapshot
from stream_app.replay.members import community_cells, degree_cells

_NOT_IN_XML = (*range(32), 0xFFFE, 0xFFFF)
_ESCAPES = {point: ascii(chr(point))[1:-1] for point in _NOT_IN_XML}
_ESCAPES |= {ord(mark): f"&#{ord(mark)};" for mark in '&<>"\t\n\r'}
_TIES_PER_BLOCK = 1 << 16

_Tie = tuple[str, str, float]


class _Column(NamedTuple):
    title: str
    type: str
    """``string``, ``long`` or ``double``, in both formats."""
    cells: Sequence[str]
    """One for each node. An empty one is left out."""


def export(snapshot: Snapshot, path: Path) -> None:
    names = _escaped(snapshot.nodes)
    document = _gexf if path.suffix.lower() == ".gexf" else _graphml
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="utf-8"?>\n')
        file.writelines(document(names, [*_columns(snapshot)], _ties(snapshot.graph, names)))


def _columns(snapshot: Snapshot) -> Iterator[_Column]:
    preferences = community_cells(snapshot.preference)
    yield _Column("sugeno", "string", community_cells(snapshot.sugeno))
    # One community a node is what a graph can be coloured by.
    yield _Column("preference", "string", [ids.partition(" ")[0] for ids in preferences])
    yield _Column("preferences", "string", preferences)
    yield _Column("degrees", "string", degree_cells(snapshot.preference))
    yield _Column("received", "long", _escaped(snapshot.mail.messages.tolist()))
    attributes = [*map(snapshot.attributes_of, range(len(snapshot.nodes)))]
    for name in sorted({name for own in attributes for name in own}):
        values = [own.get(name, "") for own in attributes]
        numeric = all(value == "" or isinstance(value, float) for value in values)
        title = f"attributes.{name}".translate(_ESCAPES)
        yield _Column(title, "double" if numeric else "string", _escaped(values))


def _ties(graph: Graph, names: list[str]) -> Iterator[_Tie]:
    edges = graph.edges()
    for start in range(0, graph.tie_count, _TIES_PER_BLOCK):
        block = (column[start : start + _TIES_PER_BLOCK].tolist() for column in edges)
        yield from ((names[u], names[v], weight) for u, v, weight in zip(*block, strict=True))


def _graphml(names: list[str], columns: list[_Column], ties: Iterable[_Tie]) -> Iterator[str]:
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for key, (title, type_, _) in enumerate(columns):
        yield f'<key id="d{key}" for="node" attr.name="{title}" attr.type="{type_}"/>\n'
    yield '<key id="weight" for="edge" attr.name="weight" attr.type="double"/>\n'
    yield '<graph edgedefault="undirected">\n'
    for name, *cells in zip(names, *(column.cells for column in columns), strict=True):
        data = (f'<data key="d{key}">{cell}</data>' for key, cell in enumerate(cells) if cell)
        yield f'<node id="{name}">{"".join(data)}</node>\n'
    for u, v, weight in ties:
        yield f'<edge source="{u}" target="{v}"><data key="weight">{weight}</data></edge>\n'
    yield "</graph>\n</graphml>\n"


def _gexf(names: list[str], columns: list[_Column], ties: Iterable[_Tie]) -> Iterator[str]:
    yield '<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">\n'
    yield '<graph defaultedgetype="undirected" mode="static">\n'
    yield '<attributes class="node" mode="static">\n'
    for key, (title, type_, _) in enumerate(columns):
        yield f'<attribute id="{key}" title="{title}" type="{type_}"/>\n'
    yield "</attributes>\n<nodes>\n"
    for name, *cells in zip(names, *(column.cells for column in columns), strict=True):
        data = (f'<attvalue for="{key}" value="{cell}"/>' for key, cell in enumerate(cells) if cell)
        yield f'<node id="{name}" label="{name}"><attvalues>{"".join(data)}</attvalues></node>\n'
    yield "</nodes>\n<edges>\n"
    for number, (u, v, weight) in enumerate(ties):
        yield f'<edge id="{number}" source="{u}" target="{v}" weight="{weight}"/>\n'
    yield "</edges>\n</graph>\n</gexf>\n"


def _escaped(values: Iterable[object]) -> list[str]:
    return [str(value).translate(_ESCAPES) for value in values]
