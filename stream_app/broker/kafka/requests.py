"""Requests that aiokafka lacks or is slow to write, laid out as at https://kafka.apache.org/protocol."""

from collections.abc import Sequence

from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.produce import ProduceRequest_v7
from aiokafka.protocol.types import (
    Array,
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Int64,
    Schema,
    String,
    TaggedFields,
)

from stream_app.broker.kafka.client import REQUEST_TIMEOUT_MS
from stream_app.state.log import TopicPartition

_ALL_REPLICAS = -1
_NAME = String("utf-8")
_TEXT, _NODES, _TAGS = CompactString("utf-8"), CompactArray(Int32), ("tags", TaggedFields)
_ID = ("id_high", Int64), ("id_low", Int64)
_BROKER = ("node", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS
_PARTITION = (
    *(("error", Int16), ("number", Int32), ("leader", Int32), ("leader_epoch", Int32)),
    *(("replicas", _NODES), ("in_sync", _NODES), ("offline", _NODES), _TAGS),
)
_TOPIC = (
    *(("error", Int16), ("name", _TEXT), *_ID, ("internal", Boolean)),
    *(("partitions", CompactArray(*_PARTITION)), ("operations", Int32), _TAGS),
)


class _TopicsResponse(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", CompactArray(*_BROKER)),
        ("cluster", _TEXT),
        ("controller", Int32),
        ("topics", CompactArray(*_TOPIC)),
    )


class _TopicsV10(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 3, 10, True, _TopicsResponse
    SCHEMA = Schema(
        ("topics", CompactArray(*_ID, ("name", _TEXT), _TAGS)),
        ("create_if_missing", Boolean),
        ("with_cluster_operations", Boolean),
        ("with_topic_operations", Boolean),
        _TAGS,
    )


class TopicsRequest(Request[_TopicsV10]):  # type: ignore[misc]
    """Metadata in version 10, the first that gives topics' ids. It came with Kafka 2.8."""

    API_KEY = 3

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names

    def build(self, version: type[_TopicsV10]) -> _TopicsV10:
        return version([(0, 0, name, {}) for name in self._names], False, False, False, {})


class _EpochEndResponse(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 23, 3
    _PARTITIONS = Array(("error", Int16), ("number", Int32), ("epoch", Int32), ("end", Int64))
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("topics", Array(("name", _NAME), ("partitions", _PARTITIONS))),
    )


class _EpochEndV3(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, RESPONSE_TYPE = 23, 3, _EpochEndResponse
    _PARTITIONS = Array(("number", Int32), ("current_epoch", Int32), ("epoch", Int32))
    SCHEMA = Schema(
        ("replica", Int32),
        ("topics", Array(("name", _NAME), ("partitions", _PARTITIONS))),
    )


class EpochEndRequest(Request[_EpochEndV3]):  # type: ignore[misc]
    """OffsetForLeaderEpoch: where the records that one leader wrote now end."""

    API_KEY = 23

    def __init__(self, at: TopicPartition, epoch: int) -> None:
        self._topics = [(at.topic, [(at.partition, -1, epoch)])]

    def build(self, version: type[_EpochEndV3]) -> _EpochEndV3:
        return version(-1, self._topics)


class _ProduceV7(ProduceRequest_v7):  # type: ignore[misc]
    def parts(self) -> list[bytes | memoryview]:
        parts = [_NAME.encode(self.transactional_id), Int16.encode(self.required_acks)]
        parts += Int32.encode(self.timeout), Int32.encode(len(self.topics))
        for topic, batches in self.topics:
            parts += _NAME.encode(topic), Int32.encode(len(batches))
            for partition, batch in batches:
                parts += Int32.encode(partition), Int32.encode(len(batch)), batch
        return parts


class ProduceRequest(Request[_ProduceV7]):  # type: ignore[misc]
    """A batch for each of some partitions. It is answered once all replicas have them."""

    API_KEY, IN_PARTS = 0, True

    def __init__(self, transactional_id: str | None, topics: Sequence[object]) -> None:
        self._transactional_id, self._topics = transactional_id, topics

    def build(self, version: type[_ProduceV7]) -> _ProduceV7:
        return version(self._transactional_id, _ALL_REPLICAS, REQUEST_TIMEOUT_MS, self._topics)
