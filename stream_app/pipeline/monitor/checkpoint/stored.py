"""What the monitor must keep to go on from a snapshot, and how it is laid out for a checkpoint."""

from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np

from engine.arrays import Ints
from engine.belief import Frame
from engine.communities.cover import Cover
from engine.communities.tracking import Lineage
from engine.pairs import ends, joined
from stream_app.events.columns import FormatError
from stream_app.pipeline.monitor.checkpoint.pieces import State
from stream_app.pipeline.monitor.communities import Method
from stream_app.pipeline.monitor.dead import Dead
from stream_app.pipeline.monitor.ledger.layered import Layered
from stream_app.pipeline.monitor.ledger.ledger import Clocks, Frozen
from stream_app.pipeline.monitor.ledger.nodes import Declarations
from stream_app.pipeline.monitor.ledger.traffic import Totals
from stream_app.pipeline.monitor.snapshot import Fit, Snapshot
from stream_app.pipeline.monitor.tally import Tally
from stream_app.settings.belief import FrameSettings


class Header(msgspec.Struct):
    number: int
    time: int
    node_classes: tuple[str, ...]
    message_classes: tuple[str, ...]
    method_settings: str
    clocks: Clocks
    slice_clocks: dict[int, int]
    fit: Fit
    next_ids: dict[Method, int]


def state_of(frozen: Frozen, snapshot: Snapshot, dead: Dead, method_settings: str) -> State:
    header = Header(
        number=snapshot.number,
        time=snapshot.time,
        node_classes=tuple(frozen.declarations.frame.classes),
        message_classes=snapshot.classes,
        method_settings=method_settings,
        clocks=frozen.clocks,
        slice_clocks={start: totals.clock for start, totals in frozen.slices.items()},
        fit=snapshot.fit,
        next_ids={found.method: found.lineage.next_id for found in snapshot.methods},
    )
    tallies = {
        "edges": frozen.edges.settled,
        "recent edges": frozen.edges.recent,
        "fused": frozen.fused,
        "dead": dead.since,
    }
    for start, totals in frozen.slices.items():
        tallies |= {f"worth {start}": totals.worth, f"mail {start}": totals.mail}
    for found in snapshot.methods:
        tallies[found.method] = _memberships(found.lineage, snapshot.slots)
    names, records = frozen.names, frozen.declarations.records
    return State(msgspec.msgpack.encode(header), tallies, {"names": names, "declarations": records})


@dataclass(frozen=True, slots=True)
class Stored:
    """A state that was read back."""

    header: Header
    state: State

    @classmethod
    def read(cls, state: State, frames: FrameSettings) -> Self:
        header = msgspec.msgpack.decode(state.header, type=Header)
        for frame, classes in (
            ("nodes", header.node_classes),
            ("messages", header.message_classes),
        ):
            if classes != getattr(frames, frame):
                raise FormatError(
                    f"the monitor's state was stored with belief.frames.{frame} = {list(classes)}: "
                    "set that again, or start afresh under another topics.prefix"
                )
        return cls(header, state)

    def ledger(self) -> Frozen:
        """Without what follows from the rest, which ``Ledger.restore`` works out."""
        header, tallies, lists = self.header, self.state.tallies, self.state.lists
        return Frozen(
            time=header.time,
            clocks=header.clocks,
            names=lists["names"],
            present=np.empty(0, np.bool_),
            declarations=Declarations(Frame(header.node_classes), lists["declarations"], {}),
            edges=Layered(tallies["edges"], tallies["recent edges"]),
            touched=np.empty(0, np.int64),
            traffic=Totals.empty(len(header.message_classes)),
            slices={
                start: Totals(tallies[f"worth {start}"], tallies[f"mail {start}"], clock)
                for start, clock in header.slice_clocks.items()
            },
            fused=tallies["fused"],
        )

    def dead(self) -> Dead:
        return Dead(self.state.tallies["dead"])

    def lineage(self, method: Method, slots: Ints) -> Lineage:
        """One method's communities, for the nodes in these slots."""
        tally = self.state.tallies[method]
        ids, rows = np.unique(tally.values[:, 0], return_inverse=True)
        offsets = np.searchsorted(
            ends(tally.keys)[0], np.arange(len(self.state.lists["names"]) + 1)
        )
        by_slot = Cover(offsets, rows.astype(np.int32), tally.values[:, 1].view(np.float64))
        return Lineage.resumed(by_slot.take(slots), ids, self.header.next_ids[method])


def _memberships(lineage: Lineage, slots: Ints) -> Tally:
    """By slot and place in the node's list: the community's id, and the bits of the degree."""
    cover = lineage.cover
    places = np.arange(len(cover.communities)) - cover.offsets[cover.nodes]
    rows = np.column_stack((lineage.ids[cover.communities], cover.degrees.view(np.int64)))
    return Tally.summed(joined(slots[cover.nodes], places), rows)
