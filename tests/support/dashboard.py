"""A real pipeline behind a real server, and a real browser in front of it."""

import json
from contextlib import ExitStack
from itertools import combinations
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import pytest

from stream_app.settings import Settings

NOON = 1_735_732_800
"""2025-01-01 12:00 UTC."""
HOSTILE_IDS = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "=1+1",
    "a/b?c#d",
    "名前",
    "..",
    "50% &amp; more+",
    "__proto__",
    " spaced ",
]


def clique(*names):
    return [{"source": u, "target": v, "time": 0} for u, v in combinations(names, 2)]


def team(letter, size=6):
    return [f"{letter}{number}" for number in range(size)]


def letter(sender, receiver, label=None, time=NOON, **fields):
    evidence = {"label": label} if label else {}
    return {"sender": sender, "receiver": receiver, "time": time, **evidence, **fields}


def fetch(url, data=None, **headers):
    """The response, whatever its status."""
    try:
        return urlopen(Request(url, data, headers))
    except HTTPError as refusal:
        return refusal


class Site:
    def __init__(self, web=None, **settings):
        # Imported here: every test run loads this module, and few need the community methods.
        from stream_app.replay.pipeline import Pipeline
        from stream_app.web.live import LiveView

        self.settings = Settings.model_validate({**settings, "web": {"port": 0, **(web or {})}})
        self.view = LiveView(self.settings)
        self.pipeline = Pipeline(self.settings)
        self._serving = ExitStack()

    def start(self):
        from stream_app.web.server import serve_in_background

        self.url = self._serving.enter_context(serve_in_background(self.settings, self.view)).url
        return self

    def stop(self):
        self._serving.close()

    def restart(self):
        """Come back on the same port with only what the service would have stored."""
        self.stop()
        port = int(self.url.rpartition(":")[2])
        web = self.settings.web.model_copy(update={"port": port})
        self.settings = self.settings.model_copy(update={"web": web})
        pieces, self.view = list(self.view.dump()), type(self.view)(self.settings)
        for piece in pieces:
            self.view.load(piece)
        if self.pipeline.monitor.latest:
            monitor = type(self.pipeline.monitor)(self.settings)
            monitor.load(self._update.checkpoint(full=True))
            self.pipeline.monitor = monitor
            self.view.publish(monitor.latest)
        self.start()

    def feed(self, *events):
        from stream_app.events.records import Kind
        from tests.support.events import records

        marks = {Kind.ATTRIBUTES: "node", Kind.EDGES: "source", Kind.MESSAGES: "sender"}
        kinds = {kind: [e for e in events if mark in e] for kind, mark in marks.items()}
        return self.play({kind: records(*own) for kind, own in kinds.items() if own})

    def play(self, records):
        fed = self.pipeline.feed(records)
        assert not fed.dead, fed.dead[0].reason
        if fed.decisions:
            self.view.observe(fed.decisions)
        return fed.decisions

    def snapshot(self):
        self._update = self.pipeline.snapshot()
        self.view.publish(self._update.snapshot)
        return self._update

    def get(self, endpoint, status=200, **query):
        with fetch(f"{self.url}/api/{endpoint}?{urlencode(query, doseq=True)}") as response:
            answer = json.load(response)
        assert response.status == status, answer
        return answer


@pytest.fixture
def serve():
    """Starts sites with the given settings, and stops them after the test."""
    with ExitStack() as running:

        def start(**settings):
            started = Site(**settings).start()
            running.callback(started.stop)
            return started

        yield start


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while Playwright runs, no other event loop can on this thread."""
    from benchmarks.harness import chromium

    if not chromium.executable():
        pytest.skip(chromium.MISSING)
    with chromium.chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    """A tab that fails its test on a script error, a dialog, a policy breach or a foreign host."""
    faults = []
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.set_default_timeout(30_000)
        tab = context.new_page()
        tab.on("pageerror", faults.append)
        tab.on("dialog", faults.append)
        tab.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        tab.on("request", lambda sent: "://127.0.0.1:" in sent.url or faults.append(sent.url))
        yield tab
    assert not faults
