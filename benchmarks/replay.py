"""CPU time and peak memory of the replay command, by file format and size."""

from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks.harness.commands import Cost, cost_of, generate, report_costs

_FORMATS = ("jsonl", "csv", "parquet")
_GRAPHS = {
    "txt": ("", "", "{} {}\n", ""),
    "gml": ("graph [\n", "node [ id {} ]\n", "edge [ source {} target {} ]\n", "]"),
    "graphml": (
        "<graphml><graph>\n",
        '<node id="{}"/>\n',
        '<edge source="{}" target="{}"/>\n',
        "</graph></graphml>",
    ),
}
"""For each format: its start, a node, an edge and its end."""
# Three messages a second, a little out of order, among 20,000 accounts in groups of 50.
MESSAGES = """
    select 'm' || i as id,
        strftime(make_timestamp((1700000000 + i // 3 + hash(i) % 1000)::bigint * 1000000),
            '%Y-%m-%dT%H:%M:%SZ') as time,
        'u' || account as sender,
        'u' || account // 50 * 50 + hash('to' || i) % 50 as receiver,
        's' || hash('on' || i) % 5 as subject,
        hash('score' || i) % 1000 / 1000 as score
    from (select i, hash('from' || i) % 20000 as account from range($rows) numbers(i))
"""


def run(quick: bool) -> dict[str, object]:
    sizes = (100_000,) if quick else (100_000, 1_000_000)
    cases = [(form, rows) for rows in (10, *sizes) for form in _FORMATS]
    cases += [] if quick else [("csv", 10_000_000)]
    with TemporaryDirectory() as name:
        folder = Path(name)
        _messages(folder, "jsonl", 1000)  # Compiles the kernels, if they are not yet.
        graphs = {(form, size): _graph(folder, form, size) for size in sizes for form in _GRAPHS}
        messages = {case: _messages(folder, *case) for case in cases}
    return report_costs("replay of messages", messages) | report_costs("replay of edges", graphs)


def _messages(folder: Path, form: str, rows: int) -> Cost:
    path = generate(folder / f"messages.{form}", MESSAGES, rows)
    return cost_of("replay", path, "--out", folder, prints=f"\n{rows:,} decisions")


def _graph(folder: Path, form: str, edges: int) -> Cost:
    """Ten edges a node, within groups of 50."""
    start, node, edge, end = _GRAPHS[form]
    nodes, random = range(edges // 10), Random(0)
    with (path := folder / f"graph.{form}").open("w") as file:
        file.write(start)
        file.writelines(map(node.format, nodes))
        for source in random.choices(nodes, k=edges):
            file.write(edge.format(source, source - source % 50 + random.randrange(50)))
        file.write(end)
    return cost_of("replay", path, "--out", folder, prints=f"{edges:,} edge events")
