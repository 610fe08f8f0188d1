"""A journal on real Kafka, while another writer has a transaction open in it."""

import asyncio

import msgspec
import pytest
from kafka import TopicPartition

from stream_app.broker.plumbing.cluster import Bound, Place, connect
from stream_app.broker.plumbing.wire import encode
from stream_app.broker.worker import journal
from stream_app.broker.worker.journal import LostError, Tag
from stream_app.broker.worker.transactions import claim, persist

PATIENCE = 60
"""Far less than the five minutes after which Kafka ends a transaction by itself."""


class Progress(msgspec.Struct):
    step: int


@pytest.fixture
def place(deployment):
    deployment.make_topics()
    return Place(deployment.topic("journal"), 0)


def leave_open(deployment, place):
    """As a worker would that claims a journal too late and is then killed. Gives the offset."""
    stale = deployment.producer(transactional_id=f"{place.topic}.0", transaction_timeout_ms=300_000)
    stale.init_transactions()
    stale.begin_transaction()
    return deployment.send("journal", journal.tagged(Tag.PROGRESS, [b"never"]), stale, partition=0)[
        0
    ]


def run(deployment, work):
    async def connected():
        async with asyncio.timeout(PATIENCE), connect(deployment.settings.broker) as cluster:
            return await work(cluster)

    return asyncio.run(connected())


def test_a_recovery_does_not_wait_for_a_stale_writers_open_transaction(deployment, place):
    broker, attempts = deployment.settings.broker, []

    async def recover(cluster):
        async with claim(broker, place) as writer:
            await writer.commit(Progress(1))
        recovered = asyncio.Future()

        async def attempt():
            async with claim(broker, place):
                attempts.append(None if attempts else leave_open(deployment, place))
                recovered.set_result(await journal.read(cluster, place))
                await asyncio.Future()

        owner = asyncio.create_task(persist("the test", attempt, lambda: asyncio.sleep(0)))
        try:
            return await recovered
        finally:
            owner.cancel()

    assert journal.last_progress(run(deployment, recover), Progress) == Progress(1)
    assert len(attempts) == 2


def test_a_journal_trimmed_up_to_an_unfinished_commit_is_not_taken_for_empty(deployment, place):
    async def write(_):
        async with claim(deployment.settings.broker, place) as writer:
            await writer.commit(Progress(1))

    run(deployment, write)
    # A commit returns before its marker is written, and the trim follows at once.
    with deployment.admin() as admin:
        admin.delete_records({TopicPartition(*place): leave_open(deployment, place)})
    with pytest.raises(LostError):
        run(deployment, lambda cluster: journal.read(cluster, place, Bound.STABLE))


def test_a_writer_that_is_stopped_in_mid_commit_leaves_no_transaction_open(deployment, place):
    async def write():
        async with claim(deployment.settings.broker, place) as writer:
            # It waits for this topic, with its own record already in the journal.
            writer.send(Place(f"{deployment.prefix}.absent", 0), encode([b"{}"]))
            await writer.commit(Progress(1))

    async def interrupt(cluster):
        writing = asyncio.create_task(write())
        while await cluster.offsets([place], Bound.END) == {place: 0}:
            await asyncio.sleep(0.05)
        writing.cancel()
        while await cluster.offsets([place], Bound.STABLE) == {place: 0}:
            await asyncio.sleep(0.05)
        return await journal.read(cluster, place)

    assert run(deployment, interrupt) == []
