"""What ``beliefstream run`` starts for each role."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from stream_app.broker.classifier.app import classifier_app
from stream_app.broker.plumbing.topics import Topics, ensure_topics
from stream_app.broker.service.child import Link, Status, accompany
from stream_app.broker.service.process import run_process, serving
from stream_app.broker.worker.tasks import first_of
from stream_app.logs import configure_logging
from stream_app.settings import Settings
from stream_app.web.server import WebServer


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


async def _classifier(settings: Settings, topics: Topics, stop: asyncio.Event) -> None:
    async with classifier_app(settings, topics) as app:
        server = WebServer(
            settings, live=lambda: app.live, ready=lambda: app.ready, metrics=app.metrics.exposition
        )
        async with serving(server):
            await app.run(stop)


async def _monitor(
    settings: Settings, topics: Topics, stop: asyncio.Event, link: Link | None = None
) -> None:
    """With a link to a classifier, it answers probes and scrapes for both."""
    from stream_app.broker.monitor.app import (
        monitor_app,  # A classifier has no use for its imports.
    )

    def other() -> Status:
        return link.status if link else Status(True, True, b"")

    async with monitor_app(settings, topics) as app:
        server = WebServer(
            settings,
            app.view,
            live=lambda: app.live and other().live,
            ready=lambda: (app.ready or (app.waiting and link is not None)) and other().ready,
            metrics=lambda: app.metrics.exposition() + other().metrics,
        )
        async with serving(server):
            await app.run(stop)


async def _classifier_with_monitor(settings: Settings, topics: Topics, stop: asyncio.Event) -> None:
    async with classifier_app(settings, topics) as app:
        monitor = accompany(
            partial(_monitor_beside_classifier, settings, topics),
            lambda: Status(app.live, app.ready, app.metrics.exposition()),
            stop,
        )
        await first_of(app.run(stop), monitor)


def _monitor_beside_classifier(settings: Settings, topics: Topics, link: Link) -> None:
    """The second process of ``--role all``. It has the port."""

    async def work(stop: asyncio.Event) -> None:
        link.listen(stop)
        await _monitor(settings, topics, stop, link)

    configure_logging(settings, "monitor")
    run_process(settings, work)
