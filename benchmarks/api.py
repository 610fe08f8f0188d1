"""The dashboard's API and map at 1,000,000 nodes and 10,000 communities."""

import statistics
import time
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import urlencode
from urllib.request import urlopen

import numpy as np
import orjson

from benchmarks.harness import chromium
from benchmarks.harness.report import Timing, cpu_seconds, table
from engine.arrays import Ints
from stream_app.events.batches import SECOND, Decisions
from stream_app.events.records import Kind, Records
from stream_app.replay.pipeline import Pipeline
from stream_app.settings import Settings
from stream_app.web.live import LiveView
from stream_app.web.server import serve_in_background

MEAN_SIZE = 60
BATCH = 1000
START = 1_800_000_000
REPEATS = 20

# Each frame gets one turn of the wheel, in for 40 frames and out again, and so one full repaint.
_ZOOMING = """async () => {
  const canvas = document.querySelector("canvas");
  const { left, top, width, height } = canvas.getBoundingClientRect();
  const at = { clientX: left + width / 2, clientY: top + height / 2 };
  const times = [];
  for (let frame = 0; frame <= 160; frame++) {
    canvas.dispatchEvent(new WheelEvent("wheel", { ...at, deltaY: frame % 80 < 40 ? -25 : 25 }));
    await new Promise(requestAnimationFrame);
    times.push(performance.now());
  }
  return times.slice(1).map((time, frame) => time - times[frame]);
}"""


class _Times(NamedTuple):
    """Milliseconds for one request. The mean CPU time is that of server and client together."""

    first: float
    median: float
    cpu: float


def run(quick: bool) -> dict[str, Any]:
    settings = Settings.model_validate({"web": {"port": 0}})
    view, pipeline = LiveView(settings), Pipeline(settings)
    batches = list(_fill(pipeline, 100_000 if quick else 1_000_000))
    snapshot = pipeline.snapshot().snapshot

    def observe() -> None:
        for batch in batches:
            view.observe(batch)

    observing, _ = cpu_seconds(observe, 3)
    first, _ = cpu_seconds(lambda: LiveView(settings).publish(snapshot), 3)
    view.publish(snapshot)
    later = Timing([_publish_next(pipeline, view, seed) for seed in range(3)])
    figures = {
        "nodes": len(snapshot.nodes),
        "ties": snapshot.graph.tie_count,
        "sugeno_communities": len(snapshot.sugeno),
        "preference_communities": len(snapshot.preference),
        "largest_community": int(snapshot.sugeno.sizes.max()),
        "observe_us_a_message": observing.median * 1e6 / (len(batches) * BATCH),
        "first_layout_s": first.median,
        "later_layout_s": later.median,
    }
    with serve_in_background(settings, view) as server:
        answers = {path: _time(f"{server.url}/api/{path}") for path in _requests(server.url)}
        frames = _frames(server.url) if chromium.executable() else None
    rows = [(path, *times) for path, times in answers.items()]
    table(
        "API, ms from request to last byte (target: under 50)", ["Request", *_Times._fields], rows
    )
    for name, column in zip(_Times._fields, zip(*answers.values(), strict=True), strict=True):
        figures[f"slowest_{name}_ms"] = max(column)
    if frames:
        figures["frame_median_ms"] = statistics.median(frames)
        figures["frame_p95_ms"] = statistics.quantiles(frames, n=20)[-1]
    else:
        print(f"The map was not measured. {chromium.MISSING}")
    table("The view and the map", ["Figure", "Value"], figures.items())
    return {name: round(value, 3) for name, value in figures.items()}


def _fill(pipeline: Pipeline, nodes: int) -> Iterator[Decisions]:
    """Groups of heavy-tailed sizes, each a wheel around its hub, and messages along their ties.

    One group holds a fifth of all nodes.
    """
    random = np.random.default_rng(0)
    weights = random.pareto(1.5, nodes // MEAN_SIZE) + 1
    weights[0] = weights.sum() / 4
    group = np.sort(random.choice(len(weights), nodes, p=weights / weights.sum()))
    node = np.arange(nodes)
    hub = group.searchsorted(group)
    spoke = node[node != hub]
    across = random.integers(nodes, size=(2, nodes // 100))
    source = np.concatenate([spoke, spoke, across[0]])
    target = np.concatenate([hub[spoke], spoke - 1, across[1]])
    for part in np.array_split(np.arange(len(source)), 20):
        ends = zip(_names(source[part]), _names(target[part]), strict=True)
        pipeline.feed({Kind.EDGES: _records([{"source": u, "target": v} for u, v in ends])})
    people = [
        {"node": name, "label": "Person", "attributes": {"age": 20 + number % 50}}
        for number, name in enumerate(_names(node[::5]))
    ]
    pipeline.feed({Kind.ATTRIBUTES: _records(people)})
    for second in range(START, START + 200):
        ties = random.integers(len(source), size=BATCH)
        labels = random.choice(["PC", "PNC", "IC", "INC"], BATCH, p=[0.1, 0.6, 0.1, 0.2]).tolist()
        messages = [
            {"sender": u, "receiver": v, "label": label, "time": second}
            for u, v, label in zip(_names(source[ties]), _names(target[ties]), labels, strict=True)
        ]
        if decisions := pipeline.feed({Kind.MESSAGES: _records(messages)}).decisions:
            yield decisions


def _publish_next(pipeline: Pipeline, view: LiveView, seed: int) -> float:
    """CPU seconds to show the snapshot after 1% of the nodes got a new neighbour from outside."""
    nodes = pipeline.monitor.nodes
    hosts = _names(np.random.default_rng(seed).integers(nodes, size=nodes // 100))
    edges = [{"source": host, "target": f"guest-{seed}-{host}"} for host in hosts]
    pipeline.feed({Kind.EDGES: _records(edges)})
    snapshot = pipeline.snapshot().snapshot
    return cpu_seconds(lambda: view.publish(snapshot), 1)[0].median


def _names(nodes: Ints) -> list[str]:
    return [f"account-{node}" for node in nodes.tolist()]


def _records(events: list[dict[str, Any]]) -> Records:
    times = np.full(len(events), START * SECOND)
    return Records(list(map(orjson.dumps, events)), times, lambda row: {"line": row})


def _get(url: str) -> bytes:
    with urlopen(url) as response:
        return bytes(response.read())


def _requests(url: str) -> list[str]:
    """Every endpoint, asked about the largest community, its hub, and what is not there."""
    (largest,) = orjson.loads(_get(f"{url}/api/communities?limit=1"))["items"]
    (latest,) = orjson.loads(_get(f"{url}/api/decisions?limit=1"))["items"]
    community, hub = largest["community"], largest["top_members"][0]
    return [
        "status",
        "mix",
        "decisions",
        "decisions?limit=500",
        f"decisions?node={hub}",
        "decisions?class=IC&conflict=0.1&only=overruled",
        "decision?" + urlencode({"receiver": latest["receiver"], "key": latest["key"]}),
        "flooded",
        "flooded?scope=recent",
        "flooded?scope=suspects",
        "nodes?q=99999",
        "nodes?q=account-nobody",
        f"node?id={hub}",
        "map",
        "map?method=preference",
        "communities?limit=500",
        "communities?method=preference&sort=advertising&offset=900",
        f"community?id={community}",
        f"members?community={community}",
        f"members?community={community}&offset={largest['size'] - 50}",
        "timeline",
    ]


def _time(url: str) -> _Times:
    waits, cpu_start = [], time.process_time()
    for _ in range(REPEATS):
        start = time.perf_counter()
        _get(url)
        waits.append(1000 * (time.perf_counter() - start))
    cpu = 1000 * (time.process_time() - cpu_start) / REPEATS
    return _Times(waits[0], statistics.median(waits), cpu)


def _frames(url: str) -> list[float]:
    """Milliseconds from one frame to the next while the map is zoomed, drawn without a GPU."""
    with chromium.chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(f"{url}/#/communities")
        page.locator(".map .legend").wait_for()
        return list(page.evaluate(_ZOOMING))
