"""Real Apache Kafka for the tests."""

import os
import signal
import uuid
from contextlib import contextmanager

import pytest
from kafka.protocol.admin import AlterClientQuotasRequest

from benchmarks.local_kafka import KafkaUnavailableError, LocalKafka
from stream_app.broker.kafka.admin import administration
from stream_app.settings.broker import BrokerSettings
from stream_app.state.log import Bound


def local_kafka(*arguments, **options):
    """A cluster of a test's own, to be entered with ``with``. Skips without Java and Maven."""
    try:
        return LocalKafka(*arguments, **options)
    except KafkaUnavailableError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def kafka():
    """One broker for the whole session. A test that stops it starts it again."""
    with local_kafka() as cluster:
        yield cluster


@pytest.fixture
def prefix():
    """A value for ``topics.prefix`` that gives a test topics and groups of its own."""
    return f"test-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def connected(kafka, prefix):
    """The settings of a deployment of this test's own, by dotted key."""
    return {"broker.address": kafka.address, "topics.prefix": prefix}


@contextmanager
def frozen(cluster):
    """Brokers that keep their connections and answer nothing, until the block ends."""
    for pid in cluster.pids:
        os.kill(pid, signal.SIGSTOP)
        os.waitid(os.P_PID, pid, os.WSTOPPED)  # Its threads would answer for a moment yet.
    try:
        yield
    finally:
        for pid in cluster.pids:
            os.kill(pid, signal.SIGCONT)


@contextmanager
def quota(cluster, bytes_a_second):
    """A limit on what our clients may write, until the block ends."""

    def alter(remove):
        entity = [("client-id", "beliefstream")]
        entry = entity, [("producer_byte_rate", float(bytes_a_second), remove)]
        request = AlterClientQuotasRequest(entries=[entry], validate_only=False)
        with administration(BrokerSettings(address=cluster.address)) as admin:
            [outcome] = admin._manager.run(admin._manager.send, request).entries
        assert outcome.error_code == 0

    alter(remove=False)
    try:
        yield
    finally:
        alter(remove=True)


async def write(log, journal, values):
    """Commit values to one partition, as its writer."""
    async with log.claim(journal) as writer:
        writer.send(journal, values)
        await writer.commit()


async def read_to_the_end(log, at):
    """The committed values of a partition. It waits for transactions that are open."""
    position, end = [(await log.offsets([at], bound))[at] for bound in (Bound.START, Bound.END)]
    values = []
    async with log.reader() as reader:
        while position < end:
            for fetched in (await reader.fetch({at: position}, 0.1)).values():
                values += fetched.values
                position = fetched.end
    return values
