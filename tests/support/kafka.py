"""Real Apache Kafka for the tests."""

import os
import signal
import uuid
from contextlib import contextmanager

import pytest

from benchmarks.local_kafka import KafkaUnavailableError, LocalKafka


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
    try:
        yield
    finally:
        for pid in cluster.pids:
            os.kill(pid, signal.SIGCONT)
