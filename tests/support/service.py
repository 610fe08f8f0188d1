"""A deployment of the service on the tests' Kafka, used as an operator would use it."""

from contextlib import ExitStack

import orjson
import pytest
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from benchmarks.workers import Worker, assignments, wait_for
from stream_app.broker.connection import administration
from stream_app.broker.topics import ensure_topics
from stream_app.settings.sources import load_settings

QUICK = {"service.session_timeout": 4, "service.idle_after": 2, "communities.interval": 1}


class Deployment(ExitStack):
    """Workers, and plain kafka-python clients, which share no code with the service."""

    def __init__(self, address, prefix, folder):
        super().__init__()
        self.address, self.prefix, self.folder = address, prefix, folder
        self.given = {"topics.prefix": prefix, **QUICK}
        self.workers = []
        self._producers = {}

    @property
    def options(self):
        """The command-line options that select this deployment."""
        return ["--broker", self.address, *assignments(self.given)]

    @property
    def settings(self):
        given = assignments({**self.given, "broker.address": self.address})
        return load_settings(None, tuple(option.removeprefix("--set=") for option in given))

    def topic(self, role):
        return self.settings.topics.name(role)

    def make_topics(self):
        ensure_topics(self.settings)

    def admin(self):
        return administration(self.settings.broker)

    def start(self, role="classifier", settings=None):
        log = self.folder / f"{role}-{len(self.workers)}.log"
        self.workers.append(Worker(self.address, role, self.given | (settings or {}), log))
        return self.enter_context(self.workers[-1])

    def producer(self, **options):
        key = tuple(options.items())
        if key not in self._producers:
            self._producers[key] = KafkaProducer(bootstrap_servers=self.address, **options)
            self.callback(self._producers[key].close, 1)
        return self._producers[key]

    def send(self, role, events, producer=None, **where):
        """Events are dicts, bytes or None. It returns once Kafka has them."""
        producer, topic = producer or self.producer(), self.topic(role)
        values = [orjson.dumps(each) if isinstance(each, dict) else each for each in events]
        where = {"key": b"k"} | where if None in values else where
        sent = [producer.send(topic, value, **where) for value in values]
        producer.flush()
        return [future.get(30).offset for future in sent]

    def records(self, role):
        """All that is committed to a topic by now."""
        topic, found = self.topic(role), []
        consumer = KafkaConsumer(
            bootstrap_servers=self.address,
            isolation_level="read_committed",
            fetch_max_wait_ms=20,
            max_poll_records=100_000,
        )
        try:
            places = [TopicPartition(topic, p) for p in consumer.partitions_for_topic(topic)]
            consumer.assign(places)
            consumer.seek_to_beginning()
            ends = consumer.end_offsets(places)
            while any(consumer.position(place) < end for place, end in ends.items()):
                found += [record for batch in consumer.poll(100).values() for record in batch]
        finally:
            consumer.close()
        return found

    def read(self, role, count=0):
        """A topic's JSON values, once it holds at least so many."""

        def enough():
            values = [record.value and orjson.loads(record.value) for record in self.records(role)]
            return [values] if len(values) >= count else None

        return self.until(enough, f"{count} {role}")[0]

    def until(self, found, what):
        running = [worker for worker in self.workers if worker.process.poll() is None]
        return running[-1].until(found, what) if running else wait_for(found, what, 5)

    def span(self, role):
        """The first and the end offset of each of a topic's partitions."""
        consumer, topic = KafkaConsumer(bootstrap_servers=self.address), self.topic(role)
        try:
            places = [
                TopicPartition(topic, p) for p in sorted(consumer.partitions_for_topic(topic))
            ]
            starts, ends = consumer.beginning_offsets(places), consumer.end_offsets(places)
        finally:
            consumer.close()
        return {place: (starts[place], ends[place]) for place in places}

    def expire(self, role):
        """What retention would do to everything in a topic."""
        with self.admin() as admin:
            admin.delete_records({place: end for place, (_, end) in self.span(role).items()})


@pytest.fixture
def deployment(kafka, prefix, tmp_path):
    with Deployment(kafka.address, prefix, tmp_path) as deployed:
        yield deployed
