"""What only real brokers do to the log: restarts, moves, lost records, quotas and old versions.

The workers' own suite checks the rest of it, beside the log in memory.
"""

import asyncio

import pytest
from kafka import KafkaConsumer

from benchmarks.harness.workers import settings_of
from benchmarks.local_kafka import free_ports
from stream_app.broker.kafka import cluster as cluster_module
from stream_app.broker.kafka.admin import administration
from stream_app.broker.kafka.batches import append
from stream_app.broker.kafka.log import open_log
from stream_app.broker.kafka.writer import Producer
from stream_app.broker.topics import Role, ensure_topics
from stream_app.errors import ServiceError
from stream_app.state.log import Bound, LostError, TopicPartition
from tests.support.kafka import local_kafka, read_to_the_end, write


@pytest.fixture(scope="module")
def wayward():
    """A broker that makes any topic that it is asked about, and allows only short transactions."""
    properties = {"auto.create.topics.enable": "true", "transaction.max.timeout.ms": 60_000}
    with local_kafka(properties=properties) as cluster:
        yield cluster


def on_log(values, test):
    """Run ``test(log, journal)`` on a new deployment's topics."""
    settings = settings_of(values)
    [journal, *_] = ensure_topics(settings, [Role.JOURNAL])[Role.JOURNAL]

    async def main():
        async with open_log(settings.broker) as log:
            await test(log, journal)

    asyncio.run(main())


def test_another_client_reads_what_was_committed_in_order(kafka, connected):
    many = [b"%07d" % number * 30 for number in range(12_000)]  # Three batches.

    async def test(log, journal):
        other = journal._replace(partition=1)
        async with log.claim(journal) as writer:
            writer.send(journal, many)
            writer.send(other, [b"a", b"b"], ["k", "l"])
            assert await writer.commit() == {journal: 0, other: 0}
            writer.send(other, [None], ["k"])
            assert await writer.commit() == {other: 3}

    on_log(connected, test)
    consumer = KafkaConsumer(
        f"{connected['topics.prefix']}.journal",
        bootstrap_servers=kafka.address,
        isolation_level="read_committed",
        auto_offset_reset="earliest",
    )
    found = [[], []]
    for _, record in zip(range(12_003), consumer, strict=False):
        found[record.partition].append((record.key, record.value))
    consumer.close()
    assert found == [[(None, value) for value in many], [(b"k", b"a"), (b"l", b"b"), (b"k", None)]]


def test_a_new_claim_fences_the_old_writer(connected):
    async def test(log, journal):
        async with log.claim(journal) as old, log.claim(journal) as new:
            old.send(journal, [b"old"])
            with pytest.raises(LostError):
                await old.commit()
            new.send(journal, [b"new"])
            await new.commit()
        assert await read_to_the_end(log, journal) == [b"new"]

    on_log(connected, test)


def test_a_commit_that_is_cancelled_leaves_no_transaction_open(connected):
    async def test(log, journal):
        await write(log, journal, [b"kept"])
        async with log.claim(journal) as writer:
            writer.send(journal, [b"dropped"])
            commit = asyncio.create_task(writer.commit())
            await asyncio.sleep(0)
            commit.cancel()
        assert await read_to_the_end(log, journal) == [b"kept"]

    on_log(connected, test)


def test_a_partition_can_be_written_as_soon_as_it_is_added(connected):
    async def test(log, journal):
        added = journal._replace(partition=5)
        async with log.claim(journal) as writer:
            await log.offsets([journal], Bound.END)
            await asyncio.gather(log.grow(journal.topic, 6), log.grow(journal.topic, 6))
            writer.send(added, [b"first"])
            assert await writer.commit() == {added: 0}
        [topic] = await log.describe([journal.topic])
        assert topic.partitions == 6
        theirs = await asyncio.to_thread(ensure_topics, settings_of(connected), [Role.JOURNAL])
        assert topic.id == theirs[Role.JOURNAL].id != ""

    on_log(connected, test)


def test_a_deleted_topic_is_named_and_not_made_again(wayward, prefix, monkeypatch):
    monkeypatch.setattr(cluster_module, "_MISSING_SECONDS", 1)
    values = {"broker.address": wayward.address, "topics.prefix": prefix}

    def delete(name):
        with administration(settings_of(values).broker) as admin:
            admin.delete_topics([name])

    async def test(log, journal):
        await write(log, journal, [b"one"])
        await asyncio.to_thread(delete, journal.topic)
        async with log.reader() as reader:
            with pytest.raises(ServiceError, match=f"{journal.topic} was deleted"):
                while True:
                    await reader.fetch({journal: 2}, 0.1)
        with pytest.raises(ServiceError, match="was deleted"):
            await log.describe([journal.topic])

    on_log(values, test)
    with administration(settings_of(values).broker) as admin:
        assert f"{prefix}.journal" not in admin.list_topics()


def test_a_broker_that_comes_back_elsewhere_without_its_last_records_is_followed(wayward, prefix):
    spare = free_ports(1)[0]
    address = f"{wayward.address},127.0.0.1:{spare}"

    def crash_and_move(sizes):
        wayward.kill()
        for segment, size in sizes.items():
            with segment.open("r+b") as file:
                file.truncate(size)
        wayward.move(spare)
        wayward.start()

    async def test(log, journal):
        shorter, overwritten = journal, TopicPartition(journal.topic, 1)
        producer = await Producer.start(log.cluster)
        await producer.write({at: append([], [b"kept"] * 5) for at in (shorter, overwritten)})
        segments = wayward.folder.glob(f"*/{journal.topic}-[01]/*.log")
        sizes = {segment: segment.stat().st_size for segment in segments}
        await producer.write({at: append([], [b"lost"] * 10) for at in (shorter, overwritten)})
        async with log.reader() as reader:
            found = await reader.fetch({shorter: 0, overwritten: 0}, 1)
            positions = {at: fetched.end for at, fetched in found.items()}
            assert positions == {shorter: 15, overwritten: 15}

            await asyncio.to_thread(crash_and_move, sizes)
            await write(log, overwritten, [b"new"] * 20)
            gaps = {}
            while len(gaps) < 2:
                gaps |= await reader.fetch(positions, 0.1)
            assert [(gap.gap, gap.end) for gap in gaps.values()] == [(True, 5)] * 2
            anew = await reader.fetch({overwritten: 5}, 5)
            assert list(anew[overwritten].values) == [b"new"] * 20

    on_log({"broker.address": address, "topics.prefix": prefix}, test)
