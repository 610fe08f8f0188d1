"""A graph file as two tables: its nodes, and its edges as they are written.

networkx reads both formats, but it keeps no lines, turns undirected edges around, and needs most
of a minute for a million edges of GML.
"""

from stream_app.files.formats.gml import parse_gml
from stream_app.files.formats.graphml import parse_graphml
from stream_app.files.formats.grid import Grid, grid_of
from stream_app.files.sources import Format, Source


def graph_grids(source: Source, form: Format) -> tuple[Grid, Grid]:
    """The first has the column ``node``, and the second ``source`` and ``target``."""
    with source.text() as file:
        text = file.read()
    try:
        nodes, edges = parse_gml(text) if form is Format.GML else parse_graphml(text)
        return grid_of(form, nodes), grid_of(form, edges)
    except (RecursionError, ValueError) as error:
        raise source.error(f"cannot be read as {form}: {error}") from None
