"""What ``beliefstream run`` starts for each role."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from stream_app.broker.classifier.worker import ClassifierWorker
from stream_app.broker.gateway import open_gateway
from stream_app.broker.group import FaustGroup
from stream_app.broker.kafka.batches import warm_up
from stream_app.broker.kafka.log import open_log
from stream_app.broker.service.monitor_process import MonitorProcess
from stream_app.broker.service.process import run_process, serving
from stream_app.broker.topics import Topics, ensure_topics
from stream_app.logs import configure_logging
from stream_app.settings import Settings
from stream_app.state.tasks import aside, first_of
from stream_app.web.server import WebServer

_MONITOR_NICENESS = 10
"""Where they share cores, all the monitor's threads give way to the classifiers."""


def run_service(settings: Settings, role: str) -> None:
    """Work until SIGTERM or Ctrl-C."""
    configure_logging(settings, "monitor" if role == "monitor" else "classifier")
    if role != "classifier":
        settings.web.refuse_open_dashboard()
    topics = ensure_topics(settings)
    roles: dict[str, Callable[[Settings, Topics, asyncio.Event], Awaitable[None]]] = {
        "classifier": _classifier,
        "monitor": _monitor,
        "all": _classifier_with_monitor,
    }
    run_process(settings, partial(roles[role], settings, topics))


async def _classifier(
    settings: Settings, topics: Topics, stop: asyncio.Event, monitor: MonitorProcess | None = None
) -> None:
    """With a monitor beside it, it serves that one's pages and metrics too."""
    async with open_log(settings.broker) as log, AsyncExitStack() as stack:
        worker = ClassifierWorker(settings, topics, log, partial(FaustGroup, settings))
        gateway = stack.enter_context(open_gateway(worker.rules, log, worker.hurry))
        server = WebServer(
            settings,
            decider=gateway,
            verdicts=gateway,
            forward=monitor.socket if monitor else None,
            live=lambda: worker.live,
            ready=lambda: worker.ready and not (monitor and monitor.starting),
            metrics=lambda: worker.metrics.exposition() + (monitor.metrics() if monitor else b""),
        )
        async with serving(server):
            beside = [monitor.keep_running(stop)] if monitor else []
            await first_of(_once_warm(worker.run, stop), *beside)


async def _monitor(
    settings: Settings, topics: Topics, stop: asyncio.Event, socket: Path | None = None
) -> None:
    # A classifier has no use for its imports.
    from stream_app.broker.monitor.worker import MonitorWorker

    os.nice(_MONITOR_NICENESS)
    async with open_log(settings.broker) as log, AsyncExitStack() as stack:
        worker = MonitorWorker(settings, topics, log, partial(FaustGroup, settings))
        gateway = stack.enter_context(open_gateway(worker.rules, log))
        server = WebServer(
            settings,
            worker.history,
            verdicts=gateway,
            socket=socket,
            live=lambda: worker.live,
            ready=lambda: worker.ready or (worker.waiting and socket is not None),
            metrics=worker.metrics.exposition,
        )
        async with serving(server, announce=socket is None):
            await _once_warm(worker.run, stop)


async def _classifier_with_monitor(settings: Settings, topics: Topics, stop: asyncio.Event) -> None:
    with TemporaryDirectory(prefix="beliefstream-") as folder:
        main = partial(_monitor_beside_classifier, settings, topics)
        await _classifier(settings, topics, stop, MonitorProcess(main, Path(folder)))


def _monitor_beside_classifier(settings: Settings, topics: Topics, socket: Path) -> None:
    configure_logging(settings, "monitor")
    run_process(settings, partial(_monitor, settings, topics, socket=socket))


async def _once_warm(run: Callable[[asyncio.Event], Awaitable[None]], stop: asyncio.Event) -> None:
    await first_of(aside(warm_up), stop.wait())
    await run(stop)
