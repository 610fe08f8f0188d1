"""One partition at work: it commits its decisions together with what they changed."""

import asyncio
import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np

from engine.arrays import Ints
from stream_app.broker.classifier import handover
from stream_app.broker.classifier.cleaner import clean
from stream_app.broker.classifier.context import Context, Written
from stream_app.broker.classifier.evidence import EvidenceFollower
from stream_app.broker.classifier.pacing import Frontier
from stream_app.broker.classifier.share import TRANSACTION_ROWS, Share
from stream_app.broker.classifier.shared import NodeIds
from stream_app.broker.topics import Role
from stream_app.events.batches import SECOND, Messages
from stream_app.events.records import DeadLetter, Kind
from stream_app.events.strings import Strings
from stream_app.metrics import Decided
from stream_app.pipeline.classifier import Classifier, Outcome
from stream_app.pipeline.identity import hashes
from stream_app.state.classes import unpack
from stream_app.state.entries import Holds, entries_in
from stream_app.state.journal import Journal
from stream_app.state.log import Bound, Fetched, LostError, TopicPartition
from stream_app.state.tasks import first_of

logger = logging.getLogger(__name__)

_CLEAN_SECONDS = 5
_TICK = 3600 * SECOND
"""Kafka ends a segment, and so can delete it, only when a record comes."""


@dataclass(slots=True)
class _Pending:
    """What the next commit will make true."""

    decided: list[Decided] = field(default_factory=list)
    others: Counter[str] = field(default_factory=Counter)
    """The messages that got no decision here, by their outcome."""
    timestamps: list[Ints] = field(default_factory=list)


class Partition(ExitStack):
    """Leaving it frees the window's files."""

    def __init__(self, context: Context, journal: Journal, evidence: EvidenceFollower) -> None:
        super().__init__()
        self._context, self.journal, self._evidence = context, journal, evidence
        self.number = journal.at.partition
        self.input = context.topics.partition(Role.MESSAGES, self.number)
        self.forwards = context.topics.partition(Role.FORWARDS, self.number)
        self.share = Share(self._classifier_among)
        self.committed: dict[TopicPartition, int] = {}
        """The offsets of the last commit."""
        self._pending = _Pending()
        self._changed = asyncio.Event()
        self._committing = False
        self._lost: str | None = None
        self._stop_at: int | None = None
        self._ticked, self._evicted = context.now(), 0

    @property
    def flushed(self) -> bool:
        return not (self._committing or self._changed.is_set())

    @property
    def has_input(self) -> bool:
        return self.number < self._context.topics[Role.MESSAGES].partitions

    @property
    def positions(self) -> dict[TopicPartition, int]:
        """What it reads now, and from where."""
        progress = self.share.progress
        if self._lost or self._drained:
            return {}
        reading = self.has_input and not progress.stopping
        return {at: progress.offsets[at] for at in (self.forwards, self.input)[: 1 + reading]}

    @property
    def _drained(self) -> bool:
        """Whether all partitions have stopped, so that nothing more is forwarded to this one."""
        return len(self.share.progress.stopped) == self.share.progress.partitions

    async def recover(self) -> None:
        await self.journal.recover(self.share)
        self.share.finish()
        progress = self.share.progress
        await self._context.adopt_inputs(progress, Role.MESSAGES)
        if self.input not in progress.offsets:
            progress.offsets[self.input] = await self._first_offset()
        # At once: "latest" must stay where it was, and a stale owner learns here that it is one.
        await self._commit()

    async def work(self) -> None:
        """Commit and clean, until the receivers are to be shared out anew."""
        await first_of(self._commit_continually(), self._keep_up())

    def wants(self, source: TopicPartition, fetched: Fetched) -> bool:
        if self._context.remade(self.share.progress, Role.MESSAGES):
            self._lose("its input topic was deleted and made again")
        return self.positions.get(source) == fetched.start and self.journal.has_room

    def classifier(self) -> Classifier:
        """With the shared state and the rules as they are now."""
        classifier, shared = self.share.classifier, self._evidence.state
        classifier.network, classifier.learner = shared.network, shared.learner
        classifier.rules = self._context.live.rules
        return classifier

    def note_input(self, fetched: Fetched, dead: Sequence[DeadLetter], skipped: int) -> None:
        """Move past a slice of the input, with the next commit."""
        self.share.progress.offsets[self.input] = fetched.end
        if fetched.gap:
            self._context.report_gap(self.input, fetched)
        self._context.report(dead, self.input, self.journal)
        self._pending.others.update(dead_letter=len(dead), skipped=skipped)
        self._pending.timestamps.append(fetched.timestamps)
        self._changed.set()

    def keep(self, messages: Messages, outcome: Outcome, written: Written) -> None:
        """Gather for the next commit what came of some messages.

        One that was waiting when its node was erased gets its decision, and is gone.
        """
        window, erased_at = self.share.classifier.window, self.share.progress.erased_at
        erased: list[str] = []
        if erased_at is not None and (messages.arrived <= erased_at).any():
            ends = [*messages.sender, *messages.receiver]
            rows = window.erase_stragglers(hashes(ends), np.tile(messages.arrived, 2))
            erased = [ends[row] for row in rows]
        if erased:
            held = outcome.held
            outcome = replace(outcome, held=held.take(np.flatnonzero(window.needed(held))))
        self._gather(outcome, written)
        self._tell_classifiers(Holds.ERASED, list(NodeIds(erased).pack()))

    def take_forwards(self, fetched: Fetched) -> None:
        if fetched.gap:
            self._lose("its forwards were trimmed, as a successor would do")
            return
        context, progress, parts = self._context, self.share.progress, []
        progress.offsets[self.forwards] = fetched.end
        for entry in entries_in(fetched, self.forwards):
            if entry.holds == Holds.MESSAGES:
                parts.append(unpack(Messages, entry, progress.released_classes, context.classes))
            elif entry.holds == Holds.ERASED:
                nodes = np.frombuffer(entry.piece, np.int64)
                self.journal.append(Holds.ERASED, self.share.classifier.window.erase(nodes).pack())
                progress.erased_at = context.now()
            elif entry.holds == Holds.STOPPED:
                stopped = msgspec.msgpack.decode(entry.piece, type=handover.Stopped)
                progress.stopped[stopped.partition] = stopped.among
                if self._drained:
                    progress.offsets[self.forwards] = entry.offset + 1
                    break
        if parts:
            outcome = self.classifier().accept(messages := Messages.concatenate(parts))
            [written] = context.written(outcome.decisions, [len(outcome.decisions)])
            self.keep(messages, outcome, written)
        self._changed.set()

    def publish(self, frontier: Frontier) -> None:
        self._tell_classifiers(Holds.FRONTIER, [msgspec.msgpack.encode(frontier)])

    async def stop_if_outgrown(self) -> None:
        """Once partitions were added, stop after the input that waited then."""
        context, progress = self._context, self.share.progress
        if progress.stopping or context.topics.shares <= progress.partitions:
            return
        ends = await context.log.offsets([self.input] * self.has_input, Bound.STABLE)
        end = ends.get(self.input, 0)
        self._stop_at = end if self._stop_at is None else min(end, self._stop_at)
        if progress.offsets[self.input] >= self._stop_at and not progress.stopping:
            handover.stop(context, self.journal, progress)
            self._changed.set()

    def _classifier_among(self, partitions: int) -> Classifier:
        context, shared = self._context, self._evidence.state
        place = self.number, partitions, context.now, context.live.rules
        classifier = Classifier(context.settings, shared.network, shared.learner, *place)
        self.callback(classifier.window.close)
        return classifier

    def _lose(self, reason: str) -> None:
        self._lost = reason
        self._changed.set()

    async def _first_offset(self) -> int:
        context = self._context
        if not self.has_input:
            return 0
        if committed := await context.log.committed(context.group, [self.input]):
            return committed[self.input]
        bound = Bound.START if context.settings.service.start == "earliest" else Bound.STABLE
        return (await context.log.offsets([self.input], bound))[self.input]

    async def _commit_continually(self) -> None:
        while not (self._drained and self.flushed):
            await self._changed.wait()
            if self._lost:
                raise LostError(self._lost)
            await self._commit()

    async def _keep_up(self) -> None:
        context = self._context
        while True:
            await asyncio.sleep(_CLEAN_SECONDS)
            if context.now() - self._ticked > _TICK:
                self._ticked = context.now()
                for role in (Role.FORWARDS, Role.TRAFFIC, Role.OBSERVATIONS):
                    to = context.topics.partition(role, self.number)
                    self.journal.pass_on(to, Holds.NOTHING, [b""])
                self._changed.set()
            await clean(self.journal, self.share, context.now, self._changed)

    def _gather(self, outcome: Outcome, written: Written) -> None:
        context, topics = self._context, self._context.topics
        for number, messages in outcome.forwards.items():
            to = topics.partition(Role.FORWARDS, number)
            self.journal.pass_on(to, Holds.MESSAGES, messages.pack())
        if decisions := outcome.decisions:
            for role, (values, keys) in written.items():
                self._send(role, values, keys)
            self._tell_classifiers(Holds.OBSERVATIONS, list(outcome.observations.pack()))
        if decisions and context.settings.service.traffic:
            to = topics.partition(Role.TRAFFIC, self.number)
            self.journal.pass_on(to, Holds.DECISIONS, decisions.pack())
        self.journal.append(Holds.HELD, outcome.held.pack())
        self.share.rows += len(outcome.held)
        forwarded = sum(map(len, outcome.forwards.values()))
        self._pending.others.update(duplicate=outcome.duplicates, forwarded=forwarded)
        self._pending.decided.append(Decided.of(decisions))

    def _send(self, role: Role, values: Strings, keys: Strings) -> None:
        topics = self._context.topics
        count = topics[role].partitions
        if self.share.progress.partitions % count == 0:  # Then this partition's number says where.
            self.journal.send(topics.partition(role, self.number % count), values, keys)
            return
        for to, rows in topics.by_key(role, keys):
            self.journal.send(to, values.take(rows), keys.take(rows))

    def _tell_classifiers(self, holds: Holds, pieces: list[bytes]) -> None:
        to = self._context.topics.partition(Role.OBSERVATIONS, self.number)
        self.journal.pass_on(to, holds, [self._evidence.author + piece for piece in pieces])

    async def _commit(self) -> None:
        clock, progress = asyncio.get_running_loop().time, self.share.progress
        started, self._committing = clock(), True
        self._changed.clear()
        pending, self._pending, offsets = self._pending, _Pending(), dict(progress.offsets)
        progress.window = self.share.classifier.window.state()
        self.share.rows += TRANSACTION_ROWS
        await self.journal.commit(progress)
        self.committed, self._committing = offsets, False
        self._measure(pending, clock() - started)

    def _measure(self, pending: _Pending, seconds: float) -> None:
        metrics = self._context.metrics
        ages = self._context.now() - np.concatenate([np.empty(0), *pending.timestamps])
        metrics.committed(seconds, ages / SECOND)
        for outcome, messages in (+pending.others).items():
            metrics.count(Kind.MESSAGES, outcome, messages)
        if evicted := self.share.classifier.window.evicted - self._evicted:
            logger.warning("messages are leaving the window early: raise fusion.max_messages")
            metrics.evicted(evicted)
            self._evicted += evicted
        if pending.decided:
            metrics.decided(decided := Decided.concatenate(pending.decided))
            if decided.late.any():
                logger.warning(
                    "messages are late, as part of their window is no longer held: "
                    "see fusion.lateness and fusion.max_messages"
                )
