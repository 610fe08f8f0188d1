"""Every classifier reads all evidence and observations, and one of them journals the result.

That one is whoever owns partition 0. It also hands the events to the monitor, tells the partitions
of erasures and reports dead letters, all in one transaction.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Container
from contextlib import suppress
from uuid import uuid4

import msgspec
import numpy as np

from stream_app.broker.classifier.context import Context
from stream_app.broker.classifier.pacing import Frontier, Pacing
from stream_app.broker.classifier.shared import Erasing, NodeIds, SharedState
from stream_app.broker.topics import Role
from stream_app.events.batches import Nodes
from stream_app.events.records import DeadLetter, Kind, Records
from stream_app.pipeline.history import NEVER
from stream_app.pipeline.identity import hashes
from stream_app.state import feed
from stream_app.state.classes import Events
from stream_app.state.entries import Holds, entries_in
from stream_app.state.journal import STUCK_SECONDS, Journal, claim
from stream_app.state.log import Bound, Fetched, LostError, Reader, TopicPartition
from stream_app.state.tasks import first_of

logger = logging.getLogger(__name__)

EVIDENCE = {Role.EDGES: Holds.EDGES, Role.ATTRIBUTES: Holds.NODES, Role.VERDICTS: Holds.VERDICTS}
_GATHER_SECONDS = 0.01
_HEARING_SECONDS = 0.1
_COMMIT_SECONDS = 0.1
_IDLE_COMMIT_SECONDS = 1
"""Observations alone are in no hurry, since their topic keeps them until then."""
_OWN_SECONDS = 0.5
"""A partition's observations are fetched only this often while they are this state's own."""
_ROOM_BYTES = 64 << 20
"""Enough for what comes while the whole state is written."""
_HASHES_A_RECORD = 100_000
_STRAGGLER_SECONDS = 20
"""By then, the other classifiers have read what this one has."""


class EvidenceFollower:
    """The shared state of this process, and how far it has read."""

    def __init__(self, context: Context, pacing: Pacing) -> None:
        self._context, self._topics, self._pacing = context, context.topics, pacing
        self._at = self._topics.partition(Role.EVIDENCE_CHECKPOINTS, 0)
        self.state = SharedState(context.settings, context.now)
        self.author = uuid4().bytes
        """Marks the observations that this state made itself, and need not read back."""
        self.loaded = asyncio.Event()
        self._moved, self._awaited = asyncio.Event(), asyncio.Event()
        self._turn = asyncio.Lock()
        """Held by the one call of ``follow`` that runs, until it has quite ended."""
        self._loaded_at: dict[TopicPartition, int] = {}
        self._ends_at_load: dict[TopicPartition, int] = {}
        self._resting: dict[TopicPartition, float] = {}
        self._holding_up = self._overtaken = False
        self._reader: Reader | None = None
        self._journal: Journal | None = None
        self._committed: dict[TopicPartition, int] = {}
        self._counts: Counter[tuple[Kind, str]] = Counter()

    @property
    def caught_up(self) -> bool:
        """Whether it holds all the evidence that there was at first, and keeps up."""
        return self.has_reached(self._ends_at_load) and not self._holding_up

    @property
    def flushed(self) -> bool:
        """Whether all the evidence that it has read is committed, if that is its job."""
        offsets = self.state.progress.offsets
        inputs = self._topics.partitions(*EVIDENCE)
        return not self._journal or all(self._committed.get(at) == offsets.get(at) for at in inputs)

    @property
    def lag(self) -> dict[str, int]:
        if not (reader := self._reader):
            return {}
        positions = self._positions()
        return {
            role: reader.behind({at: positions[at] for at in self._topics[role]})
            for role in (*EVIDENCE, Role.OBSERVATIONS)
        }

    async def follow(self, agent: Callable[[feed.Round], Awaitable[None]], journals: bool) -> None:
        """Load the state and keep it up to date, until cancelled or lost."""
        log, classes = self._context.log, self._context.classes
        async with self._turn, log.reader() as reader:
            try:
                if journals:
                    async with claim(log, self._at, classes) as journal:
                        await self._load(journal)
                        self._journal = journal
                        upkeep = self._commit(journal), self._trim(journal)
                        await first_of(self._read(reader, agent), *upkeep)
                else:
                    await self._load(Journal(log, self._at, classes))
                    await self._read(reader, agent)
            finally:
                self._journal = self._reader = None
                self.loaded.clear()

    async def ends(self) -> dict[TopicPartition, int]:
        """Where the evidence that Kafka has acknowledged by now ends."""
        # The very end: a committed event may lie behind another producer's open transaction.
        return await self._context.log.offsets(self._topics.partitions(*EVIDENCE), Bound.END)

    async def hear_out(self, ours: Container[int]) -> None:
        """Give the other classifiers a moment to take their turn, and read what they commit."""
        theirs = [at for at in self._topics[Role.OBSERVATIONS] if at.partition not in ours]
        with suppress(TimeoutError):
            async with asyncio.timeout(_HEARING_SECONDS):
                while self._pacing.leads(ours):
                    self._moved.clear()
                    await self._moved.wait()
                await self.reach(await self._context.log.offsets(theirs, Bound.END))

    def has_reached(self, ends: feed.Positions) -> bool:
        offsets = self.state.progress.offsets
        current = self.loaded.is_set() and not self._remade()
        return current and all(offsets.get(at, 0) >= end for at, end in ends.items())

    async def reach(self, ends: dict[TopicPartition, int]) -> None:
        """Wait until the state has read this far."""
        clock = asyncio.get_running_loop().time
        began = clock()
        while not self.has_reached(ends):
            if clock() - began > STUCK_SECONDS:
                self._holding_up = True
                logger.warning("messages wait for a backlog of evidence, or an open transaction")
            self._moved.clear()
            self._awaited.set()
            try:
                async with asyncio.timeout(1):
                    await self._moved.wait()
            except TimeoutError:  # A topic that has lost records ends sooner.
                now = await self.ends()
                ends |= {at: min(end, now.get(at, 0)) for at, end in ends.items()}
        self._holding_up = False

    async def take(self, found: feed.Round) -> None:
        state, observations = self.state, self._topics[Role.OBSERVATIONS].name
        if any(at.topic != observations for at in found):
            await self._topics.refresh(*EVIDENCE)
        for at, fetched in found.items():
            if at.topic == observations:
                if self._follows(state, at, fetched):
                    self._observe(at, fetched)
            else:
                await self._learn(state, at, fetched)
        self._moved.set()

    async def _load(self, journal: Journal) -> None:
        context, log = self._context, self._context.log
        state = SharedState(context.settings, context.now)
        await journal.recover(state)
        await context.adopt_inputs(state.progress, *EVIDENCE)
        sources = self._topics.partitions(*EVIDENCE, Role.OBSERVATIONS)
        state.progress.offsets = await log.offsets(sources, Bound.START) | state.progress.offsets
        self._ends_at_load = await log.offsets(sources, Bound.STABLE)
        context.live.reader.attribute_names = state.progress.attribute_names
        self.state, self.author = state, uuid4().bytes
        self._loaded_at = dict(state.progress.offsets)
        self._committed, self._overtaken = {}, False
        self._counts.clear()
        self.loaded.set()
        self._moved.set()

    async def _read(self, reader: Reader, agent: Callable[[feed.Round], Awaitable[None]]) -> None:
        self._reader = reader
        rounds = self._due, agent, lambda _: _GATHER_SECONDS
        following = feed.follow(reader, *rounds, hurry=self._awaited)
        await first_of(following, self._watch_topics(), self._erase_stragglers())

    def _positions(self) -> dict[TopicPartition, int]:
        offsets = self.state.progress.offsets
        sources = self._topics.partitions(*EVIDENCE, Role.OBSERVATIONS)
        return {at: offsets.get(at, 0) for at in sources}

    def _due(self) -> dict[TopicPartition, int]:
        now = asyncio.get_running_loop().time()
        return {at: to for at, to in self._positions().items() if self._resting.get(at, 0) <= now}

    def _remade(self) -> bool:
        return any(self._context.remade(self.state.progress, role) for role in EVIDENCE)

    async def _watch_topics(self) -> None:
        while not (self._remade() or self._overtaken):
            await asyncio.sleep(_COMMIT_SECONDS)
        raise LostError("a topic was made again, or has dropped records that the journal may have")

    def _follows(self, state: SharedState, at: TopicPartition, fetched: Fetched) -> bool:
        """Whether to take a batch now. It was perhaps fetched for an earlier state."""
        current = state is self.state and self.has_reached({})
        if not current or fetched.start != state.progress.offsets.get(at, 0):
            return False
        if self._journal and self._journal.gathered > _ROOM_BYTES:
            return False
        if fetched.gap:
            expired = fetched.end > fetched.start != self._loaded_at.get(at, 0)
            if expired and not self._journal:
                self._overtaken = True
                return False
            if at.topic != self._topics[Role.OBSERVATIONS].name:  # Those are no input.
                self._context.report_gap(at, fetched)
        return True

    async def _learn(self, state: SharedState, at: TopicPartition, fetched: Fetched) -> None:
        context = self._context
        records = await context.records(at, fetched)
        if not self._follows(state, at, fetched):
            return
        [role] = (role for role in EVIDENCE if self._topics[role].name == at.topic)
        reader, evicted = context.live.reader, state.network.evicted
        readers: dict[Role, Callable[[Records], tuple[Events, list[DeadLetter]]]] = {
            Role.EDGES: reader.edges,
            Role.ATTRIBUTES: reader.nodes,
            Role.VERDICTS: reader.verdicts,
        }
        events, dead = readers[role](records)
        state.learn(events)
        state.progress.offsets[at] = fetched.end
        if state.network.evicted > evicted:
            logger.warning("the oldest evidence is being dropped: raise belief.max_evidence")
            context.metrics.evicted(masses=state.network.evicted - evicted)
        if journal := self._journal:
            pieces = list(events.pack())
            journal.append(EVIDENCE[role], pieces)
            journal.pass_on(self._topics.partition(Role.TRAFFIC, 0), EVIDENCE[role], pieces)
            context.report(dead, at, journal)
            self._counts[Kind(role), "applied"] += len(events)
            self._counts[Kind(role), "dead_letter"] += len(dead)
            if isinstance(events, Nodes) and events.erased.any():
                self._tell_partitions(journal, events.take(np.flatnonzero(events.erased)))

    def _tell_partitions(self, journal: Journal, erased: Nodes) -> None:
        self.state.progress.erased_at = self._context.now()
        lots = np.array_split(hashes(erased.node), len(erased) // _HASHES_A_RECORD + 1)
        for forwards in self._topics[Role.FORWARDS]:
            journal.pass_on(forwards, Holds.ERASED, [lot.tobytes() for lot in lots])

    def _observe(self, at: TopicPartition, fetched: Fetched) -> None:
        now, author = asyncio.get_running_loop().time(), None
        for entry in entries_in(fetched, at):
            author, piece = entry.piece[: len(self.author)], entry.piece[len(self.author) :]
            if entry.holds == Holds.FRONTIER and author != self.author:
                frontier = msgspec.msgpack.decode(piece, type=Frontier)
                self._pacing.hear(at.partition, frontier, now)
            elif entry.holds == Holds.ERASED:
                nodes = NodeIds.unpack(piece).node
                self.state.watch_for(erasing := Erasing(nodes, np.full(len(nodes), NEVER)))
                if self._journal:
                    self._journal.append(Holds.ERASING, erasing.pack())
            elif entry.holds == Holds.OBSERVATIONS and entry.classes == self._context.classes:
                if author != self.author:
                    self.state.apply(entry._replace(piece=piece))
                if self._journal:
                    self._journal.append(entry.holds, [piece])
        self.state.progress.offsets[at] = fetched.end
        if author == self.author and self._reader and not self._reader.behind({at: fetched.end}):
            self._resting[at] = now + _OWN_SECONDS

    async def _erase_stragglers(self) -> None:
        while True:
            nodes = sorted(self.state.erasing)
            await asyncio.sleep(_STRAGGLER_SECONDS)
            if nodes:
                await self.reach(await self.ends())  # Verdicts on them may wait in a backlog.
                self.state.erase_again(nodes)
            if nodes and self._journal:
                self._journal.append(Holds.ERASED, NodeIds(nodes).pack())
                self.state.progress.erased_at = self._context.now()

    async def _commit(self, journal: Journal) -> None:
        context, progress = self._context, self.state.progress
        clock, due = asyncio.get_running_loop().time, 0.0
        while True:
            size = self.state.network.nbytes + self.state.learner.nbytes
            whole = journal.outgrown(size) or progress.owes_erasure(context.now())
            changed = journal.gathered or self._committed != progress.offsets
            if whole or not self.flushed or (changed and clock() >= due):
                offsets, counts, self._counts = dict(progress.offsets), self._counts, Counter()
                if whole:
                    progress.rewritten_at = context.now()
                await journal.commit(progress, self.state.dump() if whole else None)
                self._committed, due = offsets, clock() + _IDLE_COMMIT_SECONDS
                for (kind, outcome), events in counts.items():
                    context.metrics.count(kind, outcome, events)
            await asyncio.sleep(_COMMIT_SECONDS)

    async def _trim(self, journal: Journal) -> None:
        while True:
            observations = self._topics[Role.OBSERVATIONS]
            spent = {at: self._committed.get(at, 0) for at in observations}
            await asyncio.sleep(_STRAGGLER_SECONDS)
            await self._context.log.trim(spent | journal.spent)
