"""The topics that the service needs: made when missing, and checked when someone else made them."""

import difflib
import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

import kafka.errors
from kafka import KafkaAdminClient
from kafka.admin import ConfigResource

from stream_app.broker.plumbing.connection import MAX_BATCH_BYTES, administration
from stream_app.errors import ServiceError, UsageError
from stream_app.settings import Settings
from stream_app.settings.broker import TopicSettings

log = logging.getLogger(__name__)

_USUAL_REPLICATION = 3
_INTENDED_REPLICATION = "transaction.state.log.replication.factor"
_LEADER_ELECTION_MS = 60_000


class Role(StrEnum):
    """What a topic is for. ``settings.topics.name(role)`` is its name."""

    MESSAGES = "messages"
    EDGES = "edges"
    ATTRIBUTES = "attributes"
    DECISIONS = "decisions"
    COMMUNITIES = "communities"
    MEMBERSHIPS = "memberships"
    DEAD_LETTERS = "dead-letters"
    FORWARDS = "forwards"
    JOURNAL = "journal"
    TRAFFIC = "traffic"
    EVIDENCE_CHECKPOINTS = "evidence-checkpoints"
    MONITOR_CHECKPOINTS = "monitor-checkpoints"


INPUTS = (Role.MESSAGES, Role.EDGES, Role.ATTRIBUTES)
COMPACTED = (Role.COMMUNITIES, Role.MEMBERSHIPS)
_PER_PARTITION = (Role.FORWARDS, Role.JOURNAL, Role.TRAFFIC)
"""Partition n of these belongs with partition n of the messages."""
INTERNAL = (*_PER_PARTITION, Role.EVIDENCE_CHECKPOINTS, Role.MONITOR_CHECKPOINTS)

# Trimming frees disk only by whole segments.
_SMALL_SEGMENTS = {"segment.bytes": str(32 << 20), "segment.ms": str(3_600_000)}


@dataclass(frozen=True, slots=True)
class Topic:
    name: str
    partitions: int
    id: str = field(default="", compare=False)
    """It tells a topic from an earlier one of the same name."""


Topics = Mapping[Role, Topic]


def ensure_topics(settings: Settings, roles: Collection[Role] = tuple(Role)) -> Topics:
    """Make the topics that are missing and check them all. Many processes may do so at once.

    It blocks: from an event loop, call it in a thread.
    """
    names = _distinct_names(settings.topics)
    wanted = {role: names[role] for role in (Role.MESSAGES, *roles)}
    with administration(settings.broker) as admin:
        # The messages come first, since other topics take their number of partitions.
        messages = {Role.MESSAGES: names[Role.MESSAGES]}
        found = _find_or_make(admin, messages, settings.topics.partitions, settings.topics)
        topics = _find_or_make(admin, wanted, found[Role.MESSAGES].partitions, settings.topics)
        problems = _problems(admin, topics)
        described = admin.describe_topics([topic.name for topic in topics.values()])
    if problems:
        raise ServiceError("; ".join(problems))
    ids = {topic["name"]: str(topic.get("topic_id") or "") for topic in described}
    return {role: replace(topic, id=ids[topic.name]) for role, topic in topics.items()}


def partitions_for(role: Role, of_messages: int) -> int:
    """How many partitions a new topic gets."""
    return of_messages if role in (Role.MESSAGES, Role.DECISIONS, *_PER_PARTITION) else 1


def configuration_for(role: Role, replication: int) -> dict[str, str]:
    """The Kafka settings of a new topic. It stays writable while one replica of three is down."""
    shared = {
        "min.insync.replicas": str(min(2, max(1, replication - 1))),
        "max.message.bytes": str(MAX_BATCH_BYTES),
    }
    return shared | _cleanup(role) | (_SMALL_SEGMENTS if role in INTERNAL else {})


def count_partitions(admin: KafkaAdminClient, names: Collection[str]) -> dict[str, int]:
    """The number of partitions of each of these topics that exists."""
    counts = {}
    for topic in admin.describe_topics(list(names)):
        error = kafka.errors.for_code(topic["error_code"])
        if error is kafka.errors.TopicAuthorizationFailedError:
            raise ServiceError(f"Kafka does not let this user use the topic {topic['name']}")
        if topic["partitions"]:
            counts[topic["name"]] = len(topic["partitions"])
    return counts


def suggestion(admin: KafkaAdminClient, name: str, others: Collection[str] = ()) -> str:
    """The end of a message about a topic that does not exist, if one with a like name does."""
    close = difflib.get_close_matches(name, [*admin.list_topics(), *others], n=1, cutoff=0.8)
    return f" (did you mean {close[0]}?)" if close else ""


def _cleanup(role: Role) -> dict[str, str]:
    if role in INTERNAL:
        # The service trims its own state. Kafka's retention or compaction would lose some of it.
        return {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
    return {"cleanup.policy": "compact" if role in COMPACTED else "delete"}


def _distinct_names(settings: TopicSettings) -> dict[Role, str]:
    roles: dict[str, Role] = {}
    for role in Role:
        name = settings.name(role)
        if roles.setdefault(name, role) != role:
            raise UsageError(f"topics: {name} cannot hold both {roles[name]} and {role}")
    return {role: name for name, role in roles.items()}


def _find_or_make(
    admin: KafkaAdminClient, names: Mapping[Role, str], partitions: int, settings: TopicSettings
) -> Topics:
    counts = count_partitions(admin, names.values())
    missing = {role: name for role, name in names.items() if name not in counts}
    if missing:
        _make(admin, missing, partitions, settings)
    while len(counts) < len(names):
        # Each broker learns of a new topic in its own time.
        admin.wait_for_topics(list(missing.values()), _LEADER_ELECTION_MS)
        counts |= count_partitions(admin, missing.values())
    return {role: Topic(name, counts[name]) for role, name in names.items()}


def _make(
    admin: KafkaAdminClient, missing: Mapping[Role, str], partitions: int, settings: TopicSettings
) -> None:
    for role, name in missing.items():
        if role in INPUTS and name != f"{settings.prefix}.{role}":
            hint = suggestion(admin, name)
            log.warning("topics.%s: there is no topic %s, so it starts empty%s", role, name, hint)
    replication = settings.replication or _fitting_replication(admin)
    requests = {
        name: {
            "num_partitions": partitions_for(role, partitions),
            "replication_factor": replication,
            "configs": configuration_for(role, replication),
        }
        for role, name in missing.items()
    }
    for result in admin.create_topics(requests, raise_errors=False)["topics"]:
        error = kafka.errors.for_code(result["error_code"])
        if error is kafka.errors.NoError:
            log.info("made the topic %s", result["name"], extra={"replicas": replication})
        elif error is not kafka.errors.TopicAlreadyExistsError:
            reason = result["error_message"] or error.__name__
            if error is kafka.errors.InvalidReplicationFactorError:
                reason += f" See topics.replication and the brokers' {_INTENDED_REPLICATION}."
            raise ServiceError(f"cannot make the topic {result['name']}: {reason}")


def _fitting_replication(admin: KafkaAdminClient) -> int:
    """Three, or fewer on a small cluster, but not because some of its brokers are down just now."""
    brokers = admin.describe_cluster()["brokers"]
    resource = ConfigResource("broker", str(brokers[0]["broker_id"]), [_INTENDED_REPLICATION])
    (shown,) = admin.describe_configs([resource], config_filter="all")["broker"].values()
    intended = int(shown[_INTENDED_REPLICATION]["value"]) if shown else 1
    return min(_USUAL_REPLICATION, max(len(brokers), intended))


def _problems(admin: KafkaAdminClient, topics: Topics) -> list[str]:
    """What would lose or misread data, each with the way forward."""
    messages = topics[Role.MESSAGES]
    problems = []
    if uneven := [
        topic
        for role, topic in topics.items()
        if role in _PER_PARTITION and topic.partitions != messages.partitions
    ]:
        counts = ", ".join(f"{topic.name} has {topic.partitions}" for topic in uneven)
        problems.append(
            f"{messages.name} has {messages.partitions} partitions but {counts}, and state is kept"
            " by partition: start afresh under a new topics.prefix, with topics.messages naming"
            " the same topic, or if these topics are unused, make them again to match"
        )
    resources = [ConfigResource("topic", topic.name) for topic in topics.values()]
    described = admin.describe_configs(resources, config_filter="all")["topic"]
    for role, topic in topics.items():
        if not described[topic.name]:
            log.warning("cannot check the topic %s: Kafka withholds its settings", topic.name)
        elif changes := _changes_needed(role, described[topic.name]):
            problems.append(f"the topic {topic.name} could lose data: set {', '.join(changes)}")
    return problems


def _changes_needed(role: Role, described: Mapping[str, Mapping[str, Any]]) -> list[str]:
    if role in INPUTS:
        return []
    needed = _cleanup(role)
    changes = [
        f"{key}={value}" for key, value in needed.items() if described[key]["value"] != value
    ]
    if int(described["max.message.bytes"]["value"]) < MAX_BATCH_BYTES:
        changes.append(f"max.message.bytes={MAX_BATCH_BYTES}")
    return changes
