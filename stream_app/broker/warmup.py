"""Loads or compiles the classifier's kernels before it joins the group and holds anyone up."""

import numpy as np

from stream_app.broker import wire
from stream_app.events.reader import EventReader
from stream_app.events.records import Records
from stream_app.events.writer import DecisionWriter
from stream_app.pipeline.classifier import Classifier
from stream_app.pipeline.identity import partitions_of
from stream_app.pipeline.network import BeliefNetwork
from stream_app.settings import Settings
from stream_app.settings.events import FieldSettings

_NODE = b'{"node": "a", "mass": {"*": 1}}'
_MESSAGE = b'{"id": "m", "time": 0, "sender": "a", "receiver": "b", "mass": {"*": 1}, "text": "a"}'


def warm_up(settings: Settings) -> None:
    """Decide one made-up message, and throw the result away."""
    settings = settings.model_copy(update={"fields": FieldSettings()})
    reader, network = EventReader(settings), BeliefNetwork(settings)
    network.learn(reader.nodes(_alone(_NODE))[0])
    messages, _ = reader.messages(_alone(_MESSAGE))
    decisions = Classifier(settings, network).classify(messages).decisions
    partitions_of(decisions.receiver, 2)
    list(wire.encode_lines(DecisionWriter(settings).lines(decisions), decisions.receiver))
    wire.decode(b"", 0)


def _alone(value: bytes) -> Records:
    return Records([value], np.zeros(1, np.int64), lambda row: {"line": row})
