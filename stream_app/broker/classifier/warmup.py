"""Loads or compiles the classifier's kernels before it joins the group and holds anyone up."""

from contextlib import closing

import numpy as np

from stream_app.events.batches import Messages
from stream_app.events.layout import Layout
from stream_app.events.reader import EventReader
from stream_app.events.records import Records
from stream_app.events.writer import DecisionWriter
from stream_app.pipeline.classifier import Classifier
from stream_app.pipeline.network import BeliefNetwork
from stream_app.pipeline.reviews import ReviewWriter
from stream_app.settings import Settings
from stream_app.settings.events import FieldSettings

_NODE = b'{"node": "a", "mass": {"*": 1}}'
_ENDS = b'"sender": "a", "receiver": "b"'
_MESSAGE = b'{"id": %d, "time": %d, %s, "mass": {"*": 1}, "text": "a"}'
_VERDICT = b'{"verdict_on": 0, "time": 1, %s, "label": "%s", "sampled": true}'


def warm_up(settings: Settings) -> None:
    """Decide and restore some made-up messages, and throw the results away."""
    settings = settings.model_copy(update={"fields": FieldSettings()})
    reader, network = EventReader(settings), BeliefNetwork(settings)
    network.learn(reader.nodes(_records([_NODE]))[0])
    messages, _ = reader.messages(_records([_MESSAGE % (n, n, _ENDS) for n in range(100)]))
    first = Classifier(settings, network)
    second = Classifier(settings, network, first.learner)
    label = settings.belief.frames.messages[0].encode()
    first.learner.learn(reader.verdicts(_records([_VERDICT % (_ENDS, label)]))[0])
    with closing(first.window), closing(second.window):
        outcome = first.classify(messages)
        second.window.restore(outcome.held)
        second.window.needed(outcome.held)
        second.learner.observe(outcome.observations)
    Layout([("id", "a.b")]).decode([b"{}"])
    Messages.concatenate([Messages.unpack(piece) for piece in (*messages.pack(),) * 2])
    DecisionWriter(settings).lines(outcome.decisions)
    ReviewWriter(settings).lines(outcome.decisions)


def _records(values: list[bytes]) -> Records:
    return Records(values, np.zeros(len(values), np.int64), lambda row: {"line": row})
