"""Quix Streams: a stateful ``apply`` on RocksDB with its changelog, exactly once."""

from quixstreams import Application, State

from benchmarks.peers import Assignment
from benchmarks.peers.job import Event, Job


def run(assignment: Assignment) -> None:
    job = Job(assignment.folder)
    app = Application(
        broker_address=assignment.broker,
        consumer_group=assignment.decisions,
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        commit_interval=assignment.checkpoint_seconds,
        state_dir=assignment.folder / "quix",
    )

    def decide(message: Event, state: State) -> Event | None:
        held, decision = job.decide(state.get("held"), message)
        state.set("held", held)
        return decision

    stream = app.dataframe(app.topic(assignment.messages)).apply(decide, stateful=True)
    stream.filter(lambda decision: decision is not None).to_topic(app.topic(assignment.decisions))
    app.run()
