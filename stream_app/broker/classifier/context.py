"""What the parts of one classifier process share, and the chores that they have in common."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from stream_app.broker.plumbing.cluster import Cluster, Place
from stream_app.broker.plumbing.topics import Role, Topics
from stream_app.broker.plumbing.wire import Fetched, encode
from stream_app.broker.worker.journal import Journal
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
    """For recovery and upkeep. Nothing that a decision waits for goes through it."""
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

    def remade(self, role: Role, stored_id: str) -> bool:
        """Whether offsets that were stored with this topic id belong to a deleted topic."""
        topic = self.topics[role]
        if remade := bool(stored_id and topic.id and stored_id != topic.id):
            log.warning("%s was deleted and made again: reading it from its start", topic.name)
        return remade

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
