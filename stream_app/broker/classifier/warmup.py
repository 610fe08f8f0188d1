"""Loads or compiles the classifier's kernels before it joins the group and holds anyone up."""

import numpy as np

from stream_app.broker.plumbing import wire
from stream_app.events.reader import EventReader
from stream_app.events.records import Records
from stream_app.events.writer import DecisionWriter
from stream_app.pipeline.classifier import Classifier
from stream_app.pipeline.identity import partitions_of
from stream_app.pipeline.network import BeliefNetwork
from stream_app.settings import Settings
from stream_app.settings.events import FieldSettings

_NODE = b'{"node": "a", "mass": {"*": 1}}'
_MESSAGE = b'{"id": %d, "time": %d, "sender": "a", "receiver": "b", "mass": {"*": 1}, "text": "a"}'
_MESSAGES = 5000
"""Enough for the window to be swept."""


def warm_up(settings: Settings) -> None:
    """Decide, sweep and restore some made-up messages, and throw the results away."""
    settings = settings.model_copy(update={"fields": FieldSettings()})
    reader, network = EventReader(settings), BeliefNetwork(settings)
    network.learn(reader.nodes(_records([_NODE]))[0])
    classifier = Classifier(settings, network)
    for first in (0, _MESSAGES):
        sent = [_MESSAGE % (number, number) for number in range(first, first + _MESSAGES)]
        outcome = classifier.classify(reader.messages(_records(sent))[0])
    Classifier(settings, network).restore(outcome.held)
    receivers = outcome.decisions.receiver
    partitions_of(receivers, 2)
    list(wire.encode_lines(DecisionWriter(settings).lines(outcome.decisions), receivers))
    wire.decode(b"", 0)


def _records(values: list[bytes]) -> Records:
    return Records(values, np.zeros(len(values), np.int64), lambda row: {"line": row})
