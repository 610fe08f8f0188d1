"""The request for a topic's id, which aiokafka lacks: version 10 of Kafka's Metadata.

The layout is that of https://kafka.apache.org/protocol#The_Messages_Metadata.
"""

import struct
from typing import Any
from uuid import UUID

from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Int64,
    Schema,
    TaggedFields,
)

_TEXT, _TAGS = CompactString("utf-8"), ("tags", TaggedFields)
_ID = ("id_high", Int64), ("id_low", Int64)
_BROKER = ("node", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS


class _Answer(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    # Only one topic is asked for, so nothing after its id needs to be read.
    SCHEMA = Schema(
        ("throttle_ms", Int32),
        ("brokers", CompactArray(*_BROKER)),
        ("cluster", _TEXT),
        ("controller", Int32),
        ("topics", CompactArray(("error", Int16), ("name", _TEXT), *_ID)),
    )


class _Question(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 3, 10, True, _Answer
    SCHEMA = Schema(
        ("topics", CompactArray(*_ID, ("name", _TEXT), _TAGS)),
        ("create_if_missing", Boolean),
        ("with_cluster_operations", Boolean),
        ("with_topic_operations", Boolean),
        _TAGS,
    )


class TopicIdRequest(Request[_Question]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, topic: str) -> None:
        self._topic = topic

    def build(self, version: type[_Question]) -> _Question:
        return version([(0, 0, self._topic, {})], False, False, False, {})


def error_and_id(answer: Any) -> tuple[int, str]:
    [(error, _, *halves)] = answer.topics
    return error, str(UUID(bytes=struct.pack(">qq", *halves)))
