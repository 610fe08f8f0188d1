"""The floor for a record at a time: librdkafka copies each record, unread and with no guarantee."""

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

from benchmarks.peers import Assignment


def run(assignment: Assignment) -> None:
    broker = {"bootstrap.servers": assignment.broker}
    consumer = Consumer(broker | {"group.id": assignment.decisions})
    partitions = range(assignment.partitions)
    consumer.assign([TopicPartition(assignment.messages, p, OFFSET_BEGINNING) for p in partitions])
    producer = Producer(broker | {"queue.buffering.max.messages": 0})
    while True:
        for record in consumer.consume(1000, 0.1):
            producer.produce(assignment.decisions, record.value(), record.key())
        producer.poll(0)
