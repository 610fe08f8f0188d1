"""A replay from start to end: files in, results out."""

import signal
from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import chain

from stream_app.errors import ServiceError, UsageError
from stream_app.events.records import BATCH_ROWS
from stream_app.files.timeline import Timeline
from stream_app.pipeline.monitor import Snapshot
from stream_app.replay.graph_file import save_graph
from stream_app.replay.periods import Periods, Schedule
from stream_app.replay.pipeline import Pipeline
from stream_app.replay.request import Request
from stream_app.replay.results import FILES, Results
from stream_app.replay.summary import summary
from stream_app.settings import Settings
from stream_app.terminal import Report, progress


def run_replay(request: Request, settings: Settings, say: Callable[[str], None]) -> None:
    _refuse_to_overwrite_input(request)
    pipeline = view = server = None
    with ExitStack() as serving:
        if request.serve:
            from stream_app.web.live import LiveView
            from stream_app.web.server import serve_in_background

            def metrics() -> bytes:
                return pipeline.metrics() if pipeline else b""

            view = LiveView(settings)
            server = serving.enter_context(serve_in_background(settings, view, metrics))
        with progress() as report, ExitStack() as writing:
            with Timeline(request.files, request.options, settings, report) as timeline:
                timeline.cut(request.since, request.until)
                periods = Periods.of(timeline.times(request.since), request.every, request.since)
                pipeline = Pipeline(settings, periods.span, view)
                schedule = Schedule(pipeline, periods)
                results = writing.enter_context(Results(request.out, settings))
                _drive(timeline, pipeline, schedule, results, report)
            # The last snapshot may be the largest, so it gets the memory of all that is done.
            pipeline.end_messages()
            report("Finding communities")
            for update in schedule.finish() if pipeline.tally.usable else ():
                results.write_snapshot(update)
                report("Snapshot", update.snapshot.number, len(periods.ends))
            if last := pipeline.monitor.latest:
                _keep_graph(last, request, report)
        say(summary(request, timeline, pipeline, results, settings))
        if not pipeline.tally.usable:
            raise ServiceError("no usable event in the input")
        if server:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            with suppress(KeyboardInterrupt):
                say(f"The dashboard is at {server.url} until Ctrl-C")
                signal.pause()


def _drive(
    timeline: Timeline, pipeline: Pipeline, schedule: Schedule, results: Results, report: Report
) -> None:
    done, total = 0, len(timeline)
    for chunk in chain.from_iterable(whole.split(BATCH_ROWS) for whole in timeline):
        report("Replaying", done, total)
        fed = pipeline.classify(chunk.records)
        results.write_dead_letters(chunk.dead + fed.dead)
        for evidence in fed.evidence:
            schedule.learn(evidence)
        if fed.decisions:
            results.write_decisions(fed.decisions)
            for update in schedule.observe(fed.decisions):
                results.write_snapshot(update)
                report("Replaying", done, total)
        done += len(chunk.dead) + sum(map(len, chunk.records.values()))


def _keep_graph(snapshot: Snapshot, request: Request, report: Report) -> None:
    save_graph(request.out, snapshot.number, snapshot.graph)
    if request.export:
        from stream_app.replay.export import export  # networkx is slow to import.

        report(f"Writing {request.export}")
        export(snapshot, request.export)


def _refuse_to_overwrite_input(request: Request) -> None:
    written = [request.out / name for name in FILES] + ([request.export] if request.export else [])
    for path in request.files:
        if path.exists() and any(out.exists() and path.samefile(out) for out in written):
            raise UsageError(f"the results would overwrite the input {path}: choose another place")
