"""Every classifier reads all edge and node events, and one of them keeps the result in Kafka.

The keeper is whoever owns the first partition of the messages. It journals the events as
columns, hands them to the monitor and reports their dead letters, all in one transaction. When
the journal has outgrown the network it writes the network instead, so that a start reads the
network and not its history.
"""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple

import msgspec

from stream_app.broker.classifier.context import Context, records
from stream_app.broker.plumbing.cluster import Bound, Cluster, Place, places
from stream_app.broker.plumbing.topics import Role
from stream_app.broker.plumbing.wire import Fetched, encode
from stream_app.broker.worker import journal
from stream_app.broker.worker.journal import LostError, Tag
from stream_app.broker.worker.tasks import first_of
from stream_app.broker.worker.transactions import STUCK_SECONDS, Journal, claim
from stream_app.events.batches import Edges, Nodes
from stream_app.events.records import Kind
from stream_app.pipeline.network import BeliefNetwork

log = logging.getLogger(__name__)

_TAGS = {Kind.EDGES: Tag.EDGES, Kind.ATTRIBUTES: Tag.NODES}
_LONG_POLL_SECONDS = 0.5
_GATHER_SECONDS = 0.01
_COMMIT_SECONDS = 0.1
_ENTRY_COST = 100
"""Reading a transaction back costs about as much as this many events."""
_TOLERATED_WASTE = 20_000


class Progress(msgspec.Struct):
    frames: dict[str, object]
    positions: list[tuple[Place, int]]
    attribute_names: set[str]
    topic_ids: dict[Kind, str] = {}


class Delivery(NamedTuple):
    network: BeliefNetwork
    """The network that this was fetched for. After a reload there is another."""
    place: Place
    fetched: Fetched


Agents = Mapping[Kind, Callable[[Delivery], Awaitable[None]]]


class Evidence:
    """The belief network of this process, and how far it has read."""

    def __init__(self, context: Context, feed: Cluster, barrier: Cluster) -> None:
        self._context, self._feed, self._barrier = context, feed, barrier
        self._place = context.place(Role.EVIDENCE_CHECKPOINTS, 0)
        self._kinds = {at: kind for kind in _TAGS for at in places(context.topics, Role(kind))}
        self._topic_ids = {kind: context.topics[Role(kind)].id for kind in _TAGS}
        self.network = BeliefNetwork(context.settings)
        self.loaded = asyncio.Event()
        self._ends_at_load: dict[Place, int] = {}
        self._turn = asyncio.Lock()
        """Held by the one call of ``follow`` that runs, until it has quite ended."""
        self._holding_up = False
        self._applied: dict[Place, int] = {}
        self._moved = asyncio.Event()
        self._journal: Journal | None = None
        self._journal_cost = 0
        self._committed: dict[Place, int] | None = None
        self._counts: Counter[tuple[Kind, str]] = Counter()

    @property
    def caught_up(self) -> bool:
        """Whether the network holds all the evidence that there was at first, and keeps up."""
        return self._reached(self._ends_at_load) and not self._holding_up

    @property
    def lag(self) -> dict[str, int]:
        lag: Counter[str] = Counter()
        for place, offset in self._applied.items():
            lag[self._kinds[place]] += self._feed.behind({place: offset})
        return lag

    @property
    def flushed(self) -> bool:
        return self._journal is None or self._committed == self._applied

    async def follow(self, agents: Agents, keeper: bool) -> None:
        """Load the network and keep it up to date, until cancelled or lost."""
        async with self._turn:
            try:
                await (self._keep(agents) if keeper else self._read(agents))
            finally:
                self._journal = None
                self.loaded.clear()

    async def catch_up(self) -> None:
        """Return once all the evidence that Kafka has acknowledged by now is in the network."""
        applied = dict(self._applied)
        # The very end: a committed event may lie behind another producer's open transaction.
        ends = await self._barrier.offsets(self._kinds, Bound.END)
        for place, offset in applied.items():
            if ends[place] < offset:  # A new topic's events would pass for read.
                await self._context.refuse_remade(Role(self._kinds[place]))
        began = time.monotonic()
        while not self._reached(ends):
            if time.monotonic() - began > STUCK_SECONDS:
                self._holding_up = True
                log.warning("messages wait for a backlog of evidence, or an open transaction in it")
            self._moved.clear()
            try:
                async with asyncio.timeout(1):
                    await self._moved.wait()
            except TimeoutError:  # A topic that has lost records in an election ends sooner.
                now = await self._barrier.offsets(self._kinds, Bound.END)
                ends = {place: min(end, now[place]) for place, end in ends.items()}
        self._holding_up = False

    async def learn(self, delivery: Delivery) -> None:
        network, place, fetched = delivery
        if network is not self.network or not self.loaded.is_set():
            return
        kind, reader = self._kinds[place], self._context.reader
        read = reader.edges if kind == Kind.EDGES else reader.nodes
        events, dead = read(records(place, fetched))
        evicted = network.evicted
        network.learn(events)
        if network.evicted > evicted:
            log.warning("the oldest evidence is being dropped: raise belief.max_evidence")
            self._context.metrics.evicted(masses=network.evicted - evicted)
        if self._journal:
            pieces = list(events.pack())
            self._journal.append(_TAGS[kind], pieces)
            self._journal_cost += len(events)
            self._tell_monitor(self._journal, _TAGS[kind], pieces)
            self._context.report(dead, place, self._journal)
            self._counts.update({(kind, "applied"): len(events), (kind, "dead_letter"): len(dead)})
        self._applied[place] = fetched.end
        self._moved.set()

    async def _read(self, agents: Agents) -> None:
        await self._load(Bound.STABLE)
        await self._fetch(agents)

    async def _keep(self, agents: Agents) -> None:
        async with claim(self._context.settings.broker, self._place) as self._journal:
            await self._load(Bound.END)
            await first_of(self._fetch(agents), self._commit(self._journal))

    def _reached(self, ends: Mapping[Place, int]) -> bool:
        return self.loaded.is_set() and all(self._applied[at] >= end for at, end in ends.items())

    async def _load(self, until: Bound) -> None:
        context = self._context
        entries = await journal.read(context.cluster, self._place, until)
        positions = await context.cluster.offsets(self._kinds, Bound.START)
        self._ends_at_load = await context.cluster.offsets(self._kinds, Bound.STABLE)
        names: set[str] = set()
        if progress := journal.last_progress(entries, Progress):
            journal.refuse_changes(progress.frames, journal.frames(context.settings), self._place)
            remade = {
                kind
                for kind, id in progress.topic_ids.items()
                if await context.remade(Role(kind), id)
            }
            kept = {at for at, kind in self._kinds.items() if kind not in remade}
            positions |= {at: offset for at, offset in progress.positions if at in kept}
            names = progress.attribute_names
        self.network, added = BeliefNetwork(context.settings), 0
        for _, tag, piece in journal.since_reset(entries):
            if tag == Tag.NETWORK:
                self.network.load(piece)
            elif tag in (Tag.NODES, Tag.EDGES):
                events = (Nodes if tag == Tag.NODES else Edges).unpack(piece)
                self.network.learn(events)
                added += len(events)
            elif tag == Tag.PROGRESS:
                added += _ENTRY_COST
            await asyncio.sleep(0)
        self._journal_cost = max(len(self.network), added)
        context.reader.attribute_names = names
        self._applied, self._committed = positions, None
        self._counts.clear()
        self.loaded.set()
        self._moved.set()

    async def _fetch(self, agents: Agents) -> None:
        loaded_at, positions = dict(self._applied), dict(self._applied)
        while True:
            has_room = self._journal is None or self._journal.has_room
            found = await self._feed.fetch(positions, _LONG_POLL_SECONDS) if has_room else {}
            for place, fetched in found.items():
                if fetched.from_the_start:
                    await self._context.refuse_remade(Role(self._kinds[place]))
                if fetched.gap:
                    if not self._journal and fetched.start != loaded_at[place]:
                        raise LostError("events expired that the keeper may have read")
                    self._context.report_gap(place, fetched)
                positions[place] = fetched.end
                await agents[self._kinds[place]](Delivery(self.network, place, fetched))
            if not (has_room and self._feed.behind(positions)):
                await asyncio.sleep(_GATHER_SECONDS)

    async def _commit(self, writer: Journal) -> None:
        context, frames = self._context, journal.frames(self._context.settings)
        self._tell_monitor(writer, Tag.FRAMES, [msgspec.msgpack.encode(frames)])
        while True:
            outgrown = self._journal_cost > 2 * len(self.network) + _TOLERATED_WASTE
            if outgrown:
                writer.append(Tag.RESET, [b""])
                writer.append(Tag.NETWORK, self.network.dump())
                self._journal_cost = len(self.network)
            if outgrown or not self.flushed:
                self._journal_cost += _ENTRY_COST
                applied, counts, self._counts = dict(self._applied), self._counts, Counter()
                names = context.reader.attribute_names
                progress = Progress(frames, list(applied.items()), names, self._topic_ids)
                first = await writer.commit(progress)
                self._committed = applied
                for (kind, outcome), events in counts.items():
                    context.metrics.count(kind, outcome, events)
                if outgrown:
                    await context.cluster.trim({self._place: first})
            if writer.has_room:
                await asyncio.sleep(_COMMIT_SECONDS)

    def _tell_monitor(self, writer: Journal, tag: Tag, pieces: list[bytes]) -> None:
        writer.send(self._context.place(Role.TRAFFIC, 0), encode(journal.tagged(tag, pieces)))
