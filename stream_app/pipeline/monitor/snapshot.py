"""What one snapshot found. Any thread may read it, but a large graph only through ``held``."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple

from engine.arrays import Bools, Floats, Ints
from engine.communities.graph import Graph
from stream_app.events.batches import AttributeValue
from stream_app.pipeline.monitor.communities import Communities, Happening, Method
from stream_app.pipeline.monitor.counts import MESSAGES, MessageCounts
from stream_app.pipeline.monitor.held_graph import HeldGraph
from stream_app.pipeline.monitor.network.nodes import Declarations
from stream_app.pipeline.monitor.network.slices import Fused
from stream_app.pipeline.monitor.profiles import Profile
from stream_app.pipeline.monitor.subjects import Campaign
from stream_app.pipeline.monitor.table import SparseTable


class Fit(NamedTuple):
    """How the Sugeno partition came about."""

    resolution: float = 1.0
    estimate: float | None = None
    """What the resolution was fitted from, which tells when to fit it again."""
    better_than_chance: bool = False
    left_out: tuple[str, ...] = ()
    """The attributes that were found unrelated to the ties."""
    weights: dict[str, float] = {}  # noqa: RUF012
    """What each attribute that was used weighs, from 0 to 1."""


@dataclass(frozen=True, slots=True, eq=False)
class Snapshot:
    """Nodes are numbered in the order of their names. One without ties is in no community."""

    number: int
    time: int
    """Microseconds of event time."""
    classes: tuple[str, ...]
    """The message classes, which are the columns of every BetP."""
    nodes: list[str]
    slots: Ints
    """Where the monitor keeps each node."""
    held: HeldGraph
    sugeno: Communities
    preference: Communities
    preference_screened: bool
    """Whether only preference communities that beat chance were formed."""
    fit: Fit
    received: MessageCounts
    sent: MessageCounts
    advertisers: Bools
    campaigns: list[Campaign]
    """The most harmful first."""
    fused: SparseTable
    """By slot; see ``fused_of``."""
    declarations: Declarations
    """By slot; see ``attributes_of`` and ``type_of``."""
    profiles: dict[Method, dict[str, Profile]]
    shaping: dict[str, Floats]
    """How much each attribute holds each Sugeno community together, from 0 to 1."""

    @property
    def graph(self) -> Graph:
        return self.held.whole

    @property
    def methods(self) -> tuple[Communities, Communities]:
        return self.sugeno, self.preference

    def index(self, name: str) -> int | None:
        """The number of the node with this name."""
        node = bisect_left(self.nodes, name)
        return node if node < len(self.nodes) and self.nodes[node] == name else None

    def attributes_of(self, node: int) -> dict[str, AttributeValue]:
        """A node's attributes, as its events gave them."""
        return self.declarations.attributes(int(self.slots[node]))

    def type_of(self, node: int) -> dict[str, float] | None:
        """The BetP of a node's mass, or ``None`` if it has none."""
        return self.declarations.betp(int(self.slots[node]))

    def fused_of(self, node: int) -> Fused | None:
        """The fused result of the last message that a node received within the window."""
        slot = self.slots[node : node + 1]
        [row], [received] = self.fused.rows(slot), self.received.table.column(slot, MESSAGES)
        return Fused.from_row(row) if received and row[0] else None

    @property
    def moved(self) -> Bools:
        """The nodes whose memberships differ from the last snapshot's."""
        return self.sugeno.lineage.moved | self.preference.lineage.moved

    @property
    def happenings(self) -> list[Happening]:
        """Every event since the last snapshot, once, with those of the most members first."""
        events = [event for found in self.methods for event in found.counted_once()]
        return sorted(events, key=lambda event: -event.members)
