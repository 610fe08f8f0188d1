"""Fills numba's cache by rehearsing the service without a broker. The image's build runs it.

A kernel is compiled for the types that it meets, so data takes the same round trips as in Kafka.
"""

from itertools import islice

import numpy as np

from engine.communities.graph import Graph
from engine.text.training import train
from stream_app.broker.plumbing import wire
from stream_app.demo.simulation import TICKS, Simulation
from stream_app.events.batches import Decisions, Edges, Messages, Nodes
from stream_app.events.reader import EventReader
from stream_app.events.records import Kind
from stream_app.events.writer import DecisionWriter
from stream_app.pipeline.classifier import Classifier, Held
from stream_app.pipeline.monitor import Monitor
from stream_app.pipeline.network import BeliefNetwork
from stream_app.settings import Settings
from stream_app.settings.sources import load_settings
from stream_app.web.live import LiveView

_SHORT_WINDOWS = ("fusion.window=5s", "fusion.lateness=1s", "communities.window=10s")
_OTHER_METHODS = (
    "belief.mapping=image",
    "belief.reliability.messages=0.9",
    "communities.sugeno.theta=blend",
    "communities.preference.method=grow",
)
_TICKS_PER_SNAPSHOT = 20


def rehearse(settings: Settings, ticks: int) -> None:
    """Play the demo's plot through both stages, and restore their state at each snapshot."""
    reader, writer = EventReader(settings), DecisionWriter(settings)
    network, monitor, view = BeliefNetwork(settings), Monitor(settings), LiveView(settings)
    classifiers = [Classifier(settings, network, partition, 2) for partition in range(2)]
    for number, tick in enumerate(islice(Simulation(0), ticks), 1):
        nodes, edges = tick.records[Kind.ATTRIBUTES], tick.records[Kind.EDGES]
        evidence: tuple[Nodes | Edges, ...] = reader.nodes(nodes)[0], reader.edges(edges)[0]
        for events in evidence:
            network.learn(events)
            for piece in events.pack():
                monitor.learn(type(events).unpack(piece))

        outcome = classifiers[0].classify(reader.messages(tick.records[Kind.MESSAGES])[0])
        for piece in outcome.forwards[1].pack():
            classifiers[1].accept(Messages.unpack(piece))
        for piece in outcome.decisions.pack():
            monitor.observe(decisions := Decisions.unpack(piece))
            view.observe(decisions)
        for batch in wire.encode_lines(writer.lines(decisions), decisions.receiver):
            batch._set_producer_state(0, 0, 0)
            list(wire.encode(wire.decode(bytes(batch._build()), 0).values))
        classifiers[0].release(tick.end)
        network.forget(tick.end)

        if number % _TICKS_PER_SNAPSHOT == 0:
            update = monitor.snapshot()
            view.publish(update.snapshot)
            Monitor(settings).load(list(update.checkpoint(full=True)))
            for piece in network.dump():
                BeliefNetwork(settings).load(piece)
            for piece in outcome.held.pack():
                Classifier(settings, network).restore(Held.unpack(piece))


def main() -> None:
    rehearse(load_settings(None, _SHORT_WINDOWS, {}), TICKS)
    for seeds in ("random", "betweenness"):
        others = *_SHORT_WINDOWS, *_OTHER_METHODS, f"communities.preference.grow.seeds={seeds}"
        rehearse(load_settings(None, others, {}), 2 * _TICKS_PER_SNAPSHOT)
    Graph.from_edges(2, [0], [1])  # Only a graph with faint communities is tested against chance.
    texts = [f"{words} {number}" for words in ("win cash", "see you") for number in range(5)]
    train(texts, np.repeat(np.array([1, 2], np.uint8), 5), ("spam", "ham")).model.masses(texts)


if __name__ == "__main__":
    main()
