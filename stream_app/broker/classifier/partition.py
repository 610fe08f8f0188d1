"""One partition's receivers: their window, and the transactions that keep it in step with Kafka.

Memory runs ahead of the journal. That is safe because nothing leaves but by the next commit, and
a partition whose commit fails is thrown away and recovered.
"""

import asyncio
import logging
import time
from dataclasses import dataclass, field

import msgspec
import numpy as np

from engine.arrays import Ints
from stream_app.broker.classifier.cleaner import Cleaner
from stream_app.broker.classifier.context import Context, records
from stream_app.broker.classifier.watermark import Note
from stream_app.broker.plumbing.cluster import Bound, Place
from stream_app.broker.plumbing.topics import Role
from stream_app.broker.plumbing.wire import Fetched, encode, encode_lines
from stream_app.broker.worker import journal
from stream_app.broker.worker.journal import LostError, Tag
from stream_app.broker.worker.transactions import Journal
from stream_app.events.batches import SECOND, Decisions, Messages
from stream_app.events.records import Kind
from stream_app.pipeline.classifier import Classifier, Held, Outcome
from stream_app.pipeline.identity import partitions_of
from stream_app.pipeline.network import BeliefNetwork

log = logging.getLogger(__name__)

_RESTORED_AT_ONCE = 100_000


class Progress(msgspec.Struct):
    settings: dict[str, object]
    messages: int
    forwards: int
    journal: int
    """Where the journal begins. What lies before is dead or was written again."""
    classifier: bytes
    note: Note
    topic_id: str = ""


@dataclass(slots=True)
class _Pending:
    """What the next commit will make true."""

    outcomes: list[Outcome] = field(default_factory=list)
    dead_letters: int = 0
    timestamps: list[Ints] = field(default_factory=list)
    held_times: list[Ints] = field(default_factory=list)


class Partition:
    committed: Progress
    positions: dict[Place, int]
    """Where the next fetch begins. It is ahead by the batches that wait for the agent."""

    def __init__(
        self, context: Context, number: int, writer: Journal, network: BeliefNetwork
    ) -> None:
        self._context, self._number, self.journal = context, number, writer
        self.input = context.place(Role.MESSAGES, number)
        self.forwards = context.place(Role.FORWARDS, number)
        self._place = context.place(Role.JOURNAL, number)
        count = context.topics[Role.MESSAGES].partitions
        self.classifier = Classifier(context.settings, network, number, count)
        self._cleaner = Cleaner()
        self._pending = _Pending()
        self._changed = asyncio.Event()
        self._committing = False
        self._overtaken = False
        self._promise: tuple[int, int] | None = None
        self._released: int | None = None
        self._evicted = 0

    @property
    def flushed(self) -> bool:
        return not (self._committing or self._changed.is_set())

    @property
    def offset(self) -> tuple[int, str]:
        """What to commit for the group."""
        return self.committed.messages, Note(self.committed.note.clock, self._released).encode()

    @property
    def spent(self) -> dict[Place, int]:
        """How far the internal topics may be trimmed."""
        return {self.forwards: self.committed.forwards, self._place: self.committed.journal}

    async def recover(self) -> None:
        """Read the journal, which the claim has settled, and go on from the offsets in it."""
        context = self._context
        present = journal.frames(context.settings) | {
            "fusion.window": context.settings.fusion.window,
            "topics.messages": self.input.topic,
        }
        forwards = await context.cluster.offsets([self.forwards], Bound.START)
        entries = await journal.read(context.cluster, self._place)
        if progress := journal.last_progress(entries, Progress):
            way = (
                f"delete the topic {self._place.topic} while no classifier runs: after a stop by "
                "SIGTERM, they go on where they were, with an empty window"
            )
            journal.refuse_changes(progress.settings, present, self._place, way)
            ends = await context.cluster.offsets([self.forwards], Bound.END)
            journal.refuse_loss({self.forwards: progress.forwards}, forwards, ends)
            self.classifier.resume(progress.classifier)
            self._released = progress.note.released
            if await context.remade(Role.MESSAGES, progress.topic_id):
                starts = await context.cluster.offsets([self.input], Bound.START)
                progress.messages = starts[self.input]
            await self._restore([entry for entry in entries if entry.offset >= progress.journal])
        else:
            start = await self._first_offset()
            progress = Progress(present, start, forwards[self.forwards], 0, b"", Note())
        progress.topic_id = context.topics[Role.MESSAGES].id
        self._progress = progress
        self.positions = {self.input: progress.messages, self.forwards: progress.forwards}
        # At once: "latest" must stay where it was, and a stale owner learns here that it is one.
        await self._commit()

    def take(self, place: Place, fetched: Fetched, network: BeliefNetwork) -> None:
        """Decide a batch, for the next commit."""
        self.classifier.network = network
        if place == self.input:
            self._take_input(fetched)
            self._progress.messages = fetched.end
        else:
            self._take_forwards(fetched)
            self._progress.forwards = fetched.end
        self._changed.set()

    async def commit_continually(self) -> None:
        while True:
            await self._changed.wait()
            if self._overtaken:
                raise LostError("its forwards were trimmed, as a successor would do")
            await self._commit()

    def release(self, watermark: int | None, forwards_end: int) -> None:
        """Empty the window to a watermark, once the forwards sent before it have been decided."""
        self._keep_promise()
        if self._promise is None and watermark is not None:
            self._promise = watermark, forwards_end
            self._keep_promise()

    async def clean(self) -> None:
        """Move the journal's beginning past what the window no longer needs."""
        while self.journal.has_room and (cut := self._cleaner.next_cut(self.classifier.needed)):
            front = journal.entries(self._context.cluster, self._place, cut.survivors, cut.end)
            if parts := [Held.unpack(each.piece) async for each in front if each.tag == Tag.HELD]:
                held = Held.concatenate(parts)
                self._hold(held.take(np.flatnonzero(self.classifier.needed(held.time))))
            self._cleaner.drop(cut)
            self._progress.journal = cut.end
            self._changed.set()

    async def _first_offset(self) -> int:
        cluster = self._context.cluster
        if committed := await cluster.committed(self._context.group, [self.input]):
            return committed[self.input][0]
        bound = Bound.START if self._context.settings.service.start == "earliest" else Bound.STABLE
        return (await cluster.offsets([self.input], bound))[self.input]

    async def _restore(self, entries: list[journal.Entry]) -> None:
        parts: list[Held] = []
        times: list[Ints] = []
        first, rows = None, 0
        for entry in entries:
            first = entry.offset if first is None else first
            if entry.tag == Tag.HELD:
                parts.append(held := Held.unpack(entry.piece))
                times.append(held.time)
                rows += len(held)
            else:
                self._cleaner.add(first, times)
                first, times = None, []
            if parts and (rows >= _RESTORED_AT_ONCE or entry is entries[-1]):
                self.classifier.restore(Held.concatenate(parts))
                parts, rows = [], 0
                await asyncio.sleep(0)

    def _take_input(self, fetched: Fetched) -> None:
        if fetched.gap:
            self._context.report_gap(self.input, fetched)
        if fetched.values:
            messages, dead = self._context.reader.messages(records(self.input, fetched))
            self._context.report(dead, self.input, self.journal)
            self._gather(self.classifier.classify(messages))
            self._pending.dead_letters += len(dead)
            self._pending.timestamps.append(fetched.timestamps)

    def _take_forwards(self, fetched: Fetched) -> None:
        self._overtaken |= fetched.gap
        if pieces := [journal.untagged(value, self.forwards)[1] for value in fetched.values]:
            messages = Messages.concatenate([Messages.unpack(piece) for piece in pieces])
            self._gather(self.classifier.accept(messages))

    def _gather(self, outcome: Outcome) -> None:
        for number, messages in outcome.forwards.items():
            self._send_columns(Role.FORWARDS, number, Tag.MESSAGES, messages)
        if len(outcome.decisions):
            self._send_decisions(outcome.decisions)
        if len(outcome.decisions) and self._context.settings.service.traffic:
            self._send_columns(Role.TRAFFIC, self._number, Tag.DECISIONS, outcome.decisions)
        self._hold(outcome.held)
        self._pending.outcomes.append(outcome)

    def _send_columns(self, role: Role, number: int, tag: Tag, rows: Messages | Decisions) -> None:
        batches = encode(journal.tagged(tag, rows.pack()))
        self.journal.send(self._context.place(role, number), batches)

    def _send_decisions(self, decisions: Decisions) -> None:
        context, count = self._context, self._context.topics[Role.DECISIONS].partitions
        shares = {self._number: decisions}
        if context.topics[Role.MESSAGES].partitions % count:  # Else this number says where.
            homes = partitions_of(decisions.receiver, count)
            shares = {int(at): decisions.take(np.flatnonzero(homes == at)) for at in set(homes)}
        for number, share in shares.items():
            batches = encode_lines(context.writer.lines(share), share.receiver)
            self.journal.send(context.place(Role.DECISIONS, number), batches)

    def _hold(self, held: Held) -> None:
        self.journal.append(Tag.HELD, held.pack())
        self._pending.held_times.append(held.time)

    def _keep_promise(self) -> None:
        if self._promise and self._promise[1] <= self.committed.forwards:
            self._released, self._promise = self._promise[0], None
            self.classifier.release(self._released)

    async def _commit(self) -> None:
        started, self._committing = time.monotonic(), True
        self._changed.clear()
        pending, self._pending = self._pending, _Pending()
        note = Note(self.classifier.clock, self._released)
        state = self.classifier.state()
        progress = msgspec.structs.replace(self._progress, classifier=state, note=note)
        first = await self.journal.commit(progress)
        self.committed, self._committing = progress, False
        self._cleaner.add(first, pending.held_times)
        self._measure(pending, time.monotonic() - started)

    def _measure(self, pending: _Pending, seconds: float) -> None:
        metrics = self._context.metrics
        ages = time.time() - np.concatenate([np.empty(0), *pending.timestamps]) / SECOND
        metrics.committed(seconds, ages)
        metrics.count(Kind.MESSAGES, "dead_letter", pending.dead_letters)
        if evicted := self.classifier.evicted - self._evicted:
            log.warning("messages are leaving the window early: raise fusion.max_messages")
            metrics.evicted(evicted)
            self._evicted += evicted
        for outcome in pending.outcomes:
            if outcome.decisions.late.any():
                log.warning(
                    "messages more than fusion.lateness behind the stream are decided alone: "
                    "for a history, use replay or another topics.prefix"
                )
            metrics.decided(outcome.decisions)
            metrics.count(Kind.MESSAGES, "duplicate", outcome.duplicates)
            metrics.count(Kind.MESSAGES, "forwarded", sum(map(len, outcome.forwards.values())))
