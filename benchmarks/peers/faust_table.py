"""Faust: an agent with ``async for``, a Record and a Table, at least once."""

import faust

from benchmarks.peers import Assignment
from benchmarks.peers.job import Job


class Message(faust.Record, serializer="json"):
    id: str
    time: float
    sender: str
    receiver: str
    subject: str
    mass: dict  # type: ignore[type-arg]


def run(assignment: Assignment) -> None:
    job = Job(assignment.folder)
    app = faust.App(
        assignment.decisions,
        broker=f"kafka://{assignment.broker}",
        datadir=assignment.folder / "faust",
        topic_partitions=assignment.partitions,
        web_enabled=False,
    )
    messages = app.topic(assignment.messages, key_type=str, value_type=Message)
    decisions = app.topic(assignment.decisions, key_type=str, value_serializer="json")
    windows = app.Table("held", default=list)

    @app.agent(messages)
    async def classify(stream: faust.StreamT[Message]) -> None:
        async for message in stream:
            held, decision = job.decide(windows[message.receiver], message.asdict())
            windows[message.receiver] = held
            if decision is not None:
                await decisions.send(key=message.receiver, value=decision)

    faust.Worker(app, loglevel="warning").execute_from_commandline()
