"""GML and GraphML."""

import networkx as nx
import pytest

from stream_app.errors import ServiceError
from stream_app.files.formats.graphs import read_graph

GML = """Creator "node [ in a string"
graph [
  node [ id 0 label "Zoë" age 31 ]
  node [ id 1 label "bo" mass [ Company 0.5 ] ]
  edge [ source 0 target 1 value 2 ]
  edge [ source 0 target 1 value 3 ]
]
"""


def test_gml_gives_labels_as_ids_and_may_repeat_an_edge(read, saved):
    path = saved("g.gml", GML)
    found = read(path, attributes=("age",))
    assert found.events == [
        {"node": "Zoë", "attributes": {"age": 31}},
        {"node": "bo", "mass": {"Company": 0.5}},
        {"source": "Zoë", "target": "bo", "weight": 2},
        {"source": "Zoë", "target": "bo", "weight": 3},
    ]
    assert found.lines == [3, 4, 5, 6]
    assert read_graph(path).nodes["Zoë"] == {"age": 31}


def test_gml_labels_that_repeat_are_not_ids(read, saved):
    path = saved("g.gml", 'graph [ node [ id 4 label "Person" ] node [ id 5 label "Person" ] ]')
    assert read(path).events == [{"node": "4", "label": "Person"}, {"node": "5", "label": "Person"}]


def test_graphml_keeps_ids_weights_and_lines(read, tmp_path):
    graph = nx.DiGraph([("007", "bo", {"weight": 1.5})])
    graph.nodes["007"]["label"] = "A display name"
    nx.write_graphml(graph, path := tmp_path / "g.xml")
    found = read(path)
    edge = {"source": "007", "target": "bo", "weight": 1.5}
    assert found.events == [{"node": "007"}, {"node": "bo"}, edge]
    assert "<edge" in path.read_text().splitlines()[found.lines[-1] - 1]


@pytest.mark.parametrize("content", [GML[:-20], "graph [ node 5 ]", "<graphml><graph></graphml>"])
def test_a_malformed_graph_is_named(read, saved, content):
    with pytest.raises(ServiceError, match="broken: cannot be read as G"):
        read(saved("broken", content))
