"""Everyone's communities at a snapshot, as the rows of ``members.csv``."""

import re
from collections.abc import Sequence

import numpy as np

from engine.arrays import Indices, Ints
from engine.communities.cover import Cover
from stream_app.files.wording import moment
from stream_app.pipeline.monitor import Snapshot
from stream_app.pipeline.monitor.communities import Communities

HEADER = b"snapshot,time,node,sugeno,preference,degrees\r\n"
_FORMULA = re.compile(r"\s*(?:[=+\-@']|\Z)")
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')


def member_rows(snapshot: Snapshot) -> bytes:
    """Only a node's id can need quoting, so the rest is spared ``csv``'s look at each character."""
    stamp = f"{snapshot.number},{moment(snapshot.time)}"
    columns = (
        [node if node.isalnum() else _inert(node) for node in snapshot.nodes],
        community_cells(snapshot.sugeno),
        community_cells(snapshot.preference),
        degree_cells(snapshot.preference),
    )
    rows = map(",".join, zip(*columns, strict=True))
    return "".join([f"{stamp},{row}\r\n" for row in rows]).encode()


def community_cells(found: Communities) -> list[str]:
    """For each node, the ids of its communities, the strongest first."""
    return _cells(found.cover, found.ids, found.cover.communities)


def degree_cells(found: Communities) -> list[str]:
    """For each node, its degrees in the same order."""
    degrees, places = np.unique(found.cover.degrees.round(6), return_inverse=True)
    return _cells(found.cover, [*map("{:g}".format, degrees.tolist())], places)


def _cells(cover: Cover, words: Sequence[str], places: Indices | Ints) -> list[str]:
    """Each membership is spelled by one of the words, and a node's are joined by spaces."""
    spelled = np.array(words, object)[places]
    cells = np.full(cover.n, "", object)
    cells[cover.held > 0] = spelled[cover.offsets[:-1][cover.held > 0]]
    several, entries = np.flatnonzero(cover.held > 1), spelled.tolist()
    spans = zip(cover.offsets[several].tolist(), cover.offsets[several + 1].tolist(), strict=True)
    cells[several] = [" ".join(entries[start:end]) for start, end in spans]
    joined: list[str] = cells.tolist()
    return joined


def _inert(node: str) -> str:
    """Puts an apostrophe before what a spreadsheet would run as a formula, and before another."""
    cell = f"'{node}" if _FORMULA.match(node) else node
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell
