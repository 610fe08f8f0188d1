"""What the parts of one classifier process share, and the chores that they have in common."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from stream_app.broker.plumbing.cluster import Cluster, Place
from stream_app.broker.plumbing.topics import Role, Topics
from stream_app.broker.plumbing.wire import Fetched, encode
from stream_app.broker.worker.transactions import Journal
from stream_app.errors import ServiceError
from stream_app.events.reader import EventReader
from stream_app.events.records import DeadLetter, Origin, Records
from stream_app.events.writer import DecisionWriter
from stream_app.metrics import ClassifierMetrics
from stream_app.settings import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Context:
    settings: Settings
    topics: Topics
    cluster: Cluster
    """For recovery and upkeep. The usual round of decisions does not go through it."""
    reader: EventReader
    writer: DecisionWriter
    metrics: ClassifierMetrics

    @property
    def group(self) -> str:
        return f"{self.settings.topics.prefix}.classifier"

    def place(self, role: Role, partition: int) -> Place:
        """A topic's partition of that number, wrapping round if the topic has fewer."""
        topic = self.topics[role]
        return Place(topic.name, partition % topic.partitions)

    def report(self, dead: Sequence[DeadLetter], source: Place, journal: Journal) -> None:
        if dead:
            letters = self.place(Role.DEAD_LETTERS, source.partition)
            journal.send(letters, encode([letter.encode() for letter in dead]))
            log.warning("unusable records of %s go to %s", source.topic, letters.topic)

    async def remade(self, role: Role, stored_id: str) -> bool:
        """Whether offsets that were stored with this topic id belong to a deleted topic."""
        topic = self.topics[role]
        if remade := bool(stored_id and topic.id and stored_id != topic.id):
            await self.refuse_remade(role)  # Of the two ids, ours may be the old one.
            log.warning("%s was deleted and made again: reading it from its start", topic.name)
        return remade

    async def refuse_remade(self, role: Role) -> None:
        """Stop before offsets of a new topic are stored under the id that this process knows.

        The next start would take them for the old topic's, and decide the messages again.
        """
        topic = self.topics[role]
        if topic.id and await self.cluster.topic_id(topic.name) != topic.id:
            raise ServiceError(f"{topic.name} was deleted and made again: start again to read it")

    def report_gap(self, place: Place, fetched: Fetched) -> None:
        log.warning(
            "%s no longer has offset %d of partition %d: going on from %d",
            *(place.topic, fetched.start, place.partition, fetched.end),
        )
        self.metrics.skipped(max(0, fetched.end - fetched.start))


def records(place: Place, fetched: Fetched) -> Records:
    def origin(row: int) -> Origin:
        return place._asdict() | {"offset": int(fetched.offsets[row])}

    return Records(fetched.values, fetched.timestamps, origin)
