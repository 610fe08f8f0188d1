"""What the parts of one classifier process share, and the chores that they have in common."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from stream_app.broker.live_topics import LiveTopics
from stream_app.broker.topics import Role, Topics
from stream_app.events.batches import Decisions
from stream_app.events.columns import runs
from stream_app.events.records import DeadLetter, Origin, Records
from stream_app.events.strings import Strings
from stream_app.events.writer import DecisionWriter
from stream_app.formats import RegistryUnavailable, decoder_for
from stream_app.metrics import ClassifierMetrics
from stream_app.pipeline.live_rules import LiveRules
from stream_app.pipeline.reviews import ReviewWriter
from stream_app.settings import Settings
from stream_app.state.entries import Classes
from stream_app.state.journal import Journal
from stream_app.state.log import Bound, Fetched, Log, TopicPartition
from stream_app.state.progress import Progress
from stream_app.state.tasks import aside

logger = logging.getLogger(__name__)

_REGISTRY_RETRY_SECONDS = 1

Written = dict[Role, tuple[Strings, Strings]]
"""Values and their keys, by topic."""


class Context:
    def __init__(
        self, settings: Settings, topics: Topics, log: Log, now: Callable[[], int]
    ) -> None:
        self.settings, self.log, self.now = settings, log, now
        self.topics = LiveTopics(log, topics)
        self.group = f"{settings.topics.prefix}.classifier"
        self.classes = Classes.of(settings)
        self.live = LiveRules(settings)
        self._decisions, self._reviews = DecisionWriter(settings), ReviewWriter(settings)
        self.metrics = ClassifierMetrics(settings)
        self._decoder = decoder_for(settings)

    async def records(self, source: TopicPartition, fetched: Fetched) -> Records:
        """Input as JSON. It waits for as long as the schema registry is away."""

        def origin(row: int) -> Origin:
            return source._asdict() | {"offset": int(fetched.offsets[row])}

        records = Records(fetched.values, fetched.timestamps, origin, keys=fetched.keys)
        while self._decoder.lacks(records):
            try:
                await aside(partial(self._decoder.fetch, records))
            except RegistryUnavailable as error:
                logger.warning("records of %s wait: %s", source.topic, error)
                await asyncio.sleep(_REGISTRY_RETRY_SECONDS)
        return self._decoder.decode(records)

    def written(self, decisions: Decisions, counts: Iterable[int]) -> list[Written]:
        """The records of several partitions' decisions, which lie end to end."""
        values, keys = self._decisions.records(decisions), Strings.of(decisions.address)
        reviews, asked = self._reviews.records(decisions), np.flatnonzero(decisions.for_review)

        def part(rows: slice) -> Written:
            some = slice(*asked.searchsorted((rows.start, rows.stop)))
            return {
                Role.DECISIONS: (values[rows], keys[rows]),
                Role.REVIEWS: (reviews[some], keys.take(asked[some])),
            }

        return [*map(part, runs(counts))]

    def report(self, dead: Sequence[DeadLetter], source: TopicPartition, journal: Journal) -> None:
        if dead:
            topic = self.topics[Role.DEAD_LETTERS]
            to = TopicPartition(topic.name, source.partition % topic.partitions)
            journal.send(to, [letter.encode() for letter in dead])
            logger.warning("unusable records of %s go to %s", source.topic, topic.name)

    def report_gap(self, source: TopicPartition, gap: Fetched) -> None:
        logger.warning(
            "%s no longer has offset %d of partition %d: going on from %d",
            *(source.topic, gap.start, source.partition, gap.end),
        )
        self.metrics.gap(gap.end - gap.start)

    def remade(self, progress: Progress, role: Role) -> bool:
        """Whether an input topic is not the one that the progress knows by its name."""
        topic = self.topics[role]
        return bool(topic.id and progress.topic_ids and topic.id not in progress.topic_ids)

    async def adopt_inputs(self, progress: Progress, *roles: Role) -> None:
        """Note the input topics' ids. One that was made again is read from its start."""
        await self.topics.refresh(*roles)
        topics = {self.topics[role]: self.remade(progress, role) for role in roles}
        for topic, remade in topics.items():
            if remade and (stale := [at for at in progress.offsets if at.topic == topic.name]):
                logger.warning("%s was deleted and made again: reading it anew", topic.name)
                starts = await self.log.offsets(set(stale).intersection(topic), Bound.START)
                progress.offsets |= {at: starts.get(at, 0) for at in stale}
        progress.topic_ids |= {topic.id for topic in topics if topic.id}
