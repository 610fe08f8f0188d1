"""GML and GraphML."""

import networkx as nx
import pytest

from stream_app.errors import ServiceError
from stream_app.files.formats.gml import parse_gml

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


def test_gml_is_read_as_networkx_wrote_it():
    graph = nx.DiGraph([('"Zoë" & 名\n', "?a=1&copy=2 # ]", {"weight": 1e-7})])
    graph.add_node("😀", age=-3, sport=[1, 2.5, 3, 4], gt=["red"], mass={"Person": 0.5})
    nodes, edges = parse_gml("\n".join(nx.generate_gml(graph)))
    assert [(node.pop("node"), node) for _, node in nodes] == [*graph.nodes(data=True)]
    assert [(e.pop("source"), e.pop("target"), e) for _, e in edges] == [*graph.edges(data=True)]


@pytest.mark.parametrize("name", ["football", "polbooks"])
def test_public_gml_is_read_as_networkx_reads_it(read, data, name):
    graph = nx.read_gml(path := data / f"classics/{name}.gml")
    events = read(path).events
    assert [event["node"] for event in events if "node" in event] == [*graph]
    ties = nx.Graph((event["source"], event["target"]) for event in events if "source" in event)
    assert nx.utils.edges_equal(ties.edges, graph.edges)


@pytest.mark.parametrize(
    "content",
    [
        "graph [ node [ id 0 ] node [ id 1 ] edge [ source 1 target 0 ] ]",
        '<graphml><graph edgedefault="undirected"><node id="0"/><node id="1"/>'
        '<edge source="1" target="0"/></graph></graphml>',
    ],
)
def test_an_undirected_edge_keeps_the_ends_that_it_was_written_with(read, saved, content):
    assert read(saved("graph", content)).events[-1] == {"source": "1", "target": "0"}


GRAPHML = """
<?xml version="1.0"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="http://www.yworks.com/xml/graphml">
<key id="w" for="edge" attr.name="weight" attr.type="double"><default>2</default></key>
<key id="s" for="edge" attr.name="source"/><key id="y" for="node" yfiles.type="nodegraphics"/>
<key id="age" for="all"/>
<graph>
<node id="a&amp;b"><data key="y"><y:Shape>round</y:Shape></data>
  <graph><data key="age">1</data><node id="c"/></graph><data key="age">31</data></node>
<edge source="c" target="a&amp;b"><data key="s">a survey</data></edge>
<edge source="c" target="a&amp;b"><data key="w">0.5</data></edge>
</graph></graphml>
"""


def test_graphml_may_have_defaults_drawings_and_graphs_within_nodes(read, saved):
    found = read(saved("g.graphml", GRAPHML), attributes=("age",))
    assert found.events == [
        {"node": "a&b", "attributes": {"age": 31}},
        {"node": "c"},
        {"source": "c", "target": "a&b", "weight": 2},
        {"source": "c", "target": "a&b", "weight": 0.5},
    ]
    assert found.lines == [8, 9, 10, 11]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (GML[:-3], r"GML: it ends before every \[ is closed"),
        (GML + "]", "GML: line 8: ']' is out of place"),
        ("graph [\n node 5 ]", "GML: line 2: 'node 5' is out of place"),
        (GML.replace("id 1", "id 0"), "GML: line 4: the node has no id of its own"),
        (GML.replace("target 1", "target 2"), "GML: line 5: the edge's target is no node's id"),
        ("graph [ node [ id 0 " + "a [ " * 5000 + "]" * 5002, "GML: maximum recursion"),
        ("<graphml>\n<graph></graphml>", "GraphML: line 2: mismatched tag"),
        (GRAPHML.replace('key="w"', 'key="v"'), "GraphML: line 11: the data's key is not"),
        ("<graphml><graph><hyperedge/></graph></graphml>", "GraphML: line 1: .* hyperedge"),
    ],
    ids=range(9),
)
def test_a_malformed_graph_is_named_with_its_line(read, saved, content, cause):
    with pytest.raises(ServiceError, match=f"broken: cannot be read as {cause}"):
        read(saved("broken", content))
