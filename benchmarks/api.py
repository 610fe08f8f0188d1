"""The API and the map over 50,000,000 decisions, 1,000 snapshots and 1,000,000 nodes.

The snapshots are real. All but the last two are of a tenth of the nodes, and the decisions are
copies of 50,000 real ones, with other ids, times, senders and receivers: both save an hour.
"""

import gc
import statistics
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from urllib.parse import urlencode
from urllib.request import urlopen

import numpy as np
import orjson

from benchmarks.harness import chromium
from benchmarks.harness.report import table
from engine.arrays import Ints
from stream_app.events.batches import SECOND, Decisions, Verdicts
from stream_app.events.records import Kind, Records
from stream_app.history import History
from stream_app.replay.pipeline import Pipeline
from stream_app.settings import Settings
from stream_app.web.server import serve_in_background

MEAN_SIZE = 60
DECISIONS_A_SNAPSHOT = 50_000
JUDGED = 100
"""One decision in this many gets a verdict."""
START = 1_700_000_000
PERIOD = 60
REPEATS = 7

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
    snapshots, nodes = (100, 100_000) if quick else (1000, 1_000_000)
    settings = Settings.model_validate({"web": {"port": 0}})
    gc.set_threshold(100_000)  # As the service does.
    with TemporaryDirectory() as folder, History(settings, Path(folder)) as history:
        figures = _fill(history, snapshots, nodes)
        figures["disk_mb"] = sum(path.stat().st_size for path in Path(folder).iterdir()) / 1e6
        with serve_in_background(settings, history) as server:
            answers = {path: _time(f"{server.url}/api/{path}") for path in _requests(server.url)}
            frames = _frames(server.url) if chromium.executable() else None
        figures["erase_usual_s"] = _erase(history, _names(np.array([nodes // 2]))[0])
        figures["erase_busiest_s"] = _erase(history, _names(np.array([0]))[0])
    rows = [(path, *times) for path, times in answers.items()]
    title = "API, ms from request to last byte (target: under 200)"
    table(title, ["Request", *_Times._fields], rows)
    for name, column in zip(_Times._fields, zip(*answers.values(), strict=True), strict=True):
        figures[f"slowest_{name}_ms"] = max(column)
    if frames:
        figures["frame_median_ms"] = statistics.median(frames)
        figures["frame_p95_ms"] = statistics.quantiles(frames, n=20)[-1]
    else:
        print(f"The map was not measured. {chromium.MISSING}")
    table("The history and the map", ["Figure", "Value"], figures.items())
    return {name: round(value, 3) for name, value in figures.items()}


def _fill(history: History, snapshots: int, nodes: int) -> dict[str, float]:
    random, pipeline = np.random.default_rng(0), Pipeline(history.settings)
    names = np.array(_names(np.arange(nodes)), object)
    ties = _add_groups(pipeline, 0, nodes // 10, random)
    real = _talk(pipeline, ties, DECISIONS_A_SNAPSHOT, 0, random)
    observing, publishing = 0.0, []
    for number in range(snapshots):
        if number == snapshots - 2:
            _add_groups(pipeline, nodes // 10, nodes, random)
        _talk(pipeline, ties, 1000, number, random)
        _talk(pipeline, random.integers(nodes // 10, size=ties.shape), 30, number, random)
        update, (decisions, verdicts) = pipeline.snapshot(), _copies(real, number, names, random)
        start = time.process_time()
        history.observe(decisions)
        history.judge(verdicts)
        history.flush()
        observed = time.process_time()
        history.publish(update)
        history.flush()
        observing += observed - start
        publishing.append(time.process_time() - observed)
    return {
        "decisions": snapshots * len(real),
        "snapshots": snapshots,
        "nodes": len(update.snapshot.nodes),
        "sugeno_communities": len(update.snapshot.sugeno),
        "largest_community": int(update.snapshot.sugeno.sizes.max()),
        "store_us_a_decision": observing * 1e6 / (snapshots * len(real)),
        "store_small_snapshot_s": statistics.median(publishing),
        "store_large_snapshot_s": publishing[-1],
    }


def _add_groups(pipeline: Pipeline, first: int, end: int, random: np.random.Generator) -> Ints:
    """Groups of heavy-tailed sizes, each a wheel around its hub. One holds a fifth of the nodes."""
    nodes = end - first
    weights = random.pareto(1.5, nodes // MEAN_SIZE) + 1
    weights[0] = weights.sum() / 4
    group = np.sort(random.choice(len(weights), nodes, p=weights / weights.sum()))
    node, hub = np.arange(nodes), group.searchsorted(group)
    spoke = node[node != hub]
    across = random.integers(nodes, size=(2, nodes // 100))
    ties: Ints = first + np.hstack([[spoke, hub[spoke]], [spoke, spoke - 1], across])
    for source, target in np.array_split(ties, 20, axis=1):
        ends = zip(_names(source), _names(target), strict=True)
        pipeline.feed({Kind.EDGES: _records([{"source": u, "target": v} for u, v in ends])})
    people = [
        {"node": name, "label": "Person", "attributes": {"age": 20 + number % 50}}
        for number, name in enumerate(_names(first + node[::5]))
    ]
    pipeline.feed({Kind.ATTRIBUTES: _records(people)})
    return ties


def _talk(
    pipeline: Pipeline, ties: Ints, count: int, period: int, random: np.random.Generator
) -> Decisions:
    source, target = ties[:, random.integers(ties.shape[1], size=count)]
    scores, subjects = random.beta(0.4, 1, count).round(3), random.integers(1000, size=count)
    messages = [
        {"sender": u, "receiver": v, "score": score, "subject": f"topic-{subject}"}
        | {"time": START + period * PERIOD}
        for u, v, score, subject in zip(
            _names(source), _names(target), scores.tolist(), subjects.tolist(), strict=True
        )
    ]
    decisions = pipeline.feed({Kind.MESSAGES: _records(messages)}).decisions
    assert decisions
    return decisions


def _copies(
    real: Decisions, period: int, names: Any, random: np.random.Generator
) -> tuple[Decisions, Verdicts]:
    """Low numbers are busy: the first account sends one message in 100, or in 46 if quick."""
    rows = len(real)
    senders, receivers = names[(random.random((2, rows)) ** 3 * len(names)).astype(int)].tolist()
    times = (START + period * PERIOD) * SECOND + np.arange(rows) * (PERIOD * SECOND // rows)
    ids = [f"{period}-{row}" for row in range(rows)]
    judged = len(ids[::JUDGED])
    verdicts = Verdicts(
        time=times[::JUDGED].copy(),
        arrived=times[::JUDGED].copy(),
        id=ids[::JUDGED],
        sender=senders[::JUDGED],
        receiver=receivers[::JUDGED],
        subject=[None] * judged,
        label=random.choice(np.array([1, 2], np.uint8), judged),
        sampled=np.ones(judged, np.bool_),
    )
    return replace(real, id=list(ids), time=times, sender=senders, receiver=receivers), verdicts


def _erase(history: History, name: str) -> float:
    """Seconds until a node has left the files."""
    event = _records([{"node": name, "erase": True}])
    erased, _ = Pipeline(history.settings).reader.nodes(event)
    start = time.perf_counter()
    history.learn(erased)
    history.flush()
    return time.perf_counter() - start


def _names(nodes: Ints) -> list[str]:
    return [f"account-{node}" for node in nodes.tolist()]


def _records(events: list[dict[str, Any]]) -> Records:
    times = np.full(len(events), START * SECOND)
    return Records(list(map(orjson.dumps, events)), times, lambda row: {"line": row})


def _get(url: str) -> bytes:
    with urlopen(url) as response:
        return bytes(response.read())


def _requests(url: str) -> list[str]:
    """Every endpoint, about the largest community, a busy node, a usual one and none."""
    (largest,) = orjson.loads(_get(f"{url}/api/communities?limit=1"))["items"]
    (old,) = orjson.loads(_get(f"{url}/api/decisions?id=3-7"))["items"]
    community, before = largest["community"], largest["snapshot"] - 1
    past = [
        "status?",
        "mix?",
        "decisions?",
        "decisions?node=account-0",
        "decisions?node=account-50000",
        "decisions?class=IC&conflict=0.1&only=overruled",
        "reviews?",
        "errors?",
        "flooded?",
        "flooded?scope=recent",
        "flooded?scope=suspects",
        "campaigns?",
        "node?id=account-0",
        "node?id=account-50000",
        "map?",
        "communities?limit=500",
        "communities?method=preference&sort=sent&offset=90",
        f"community?id={community}",
        f"members?community={community}",
        f"members?community={community}&offset={largest['size'] - 50}",
        f"drawing?id={community}",
        f"moves?community={community}",
    ]
    return [
        *(path.rstrip("?") for path in past),
        *(f"{path}&snapshot={before}".replace("?&", "?") for path in past),
        f"communities?snapshot={before // 2}",
        f"community?id=s1&snapshot={before // 2}",
        "decisions?limit=500",
        "decisions?limit=500&sender=account-2000",
        "decisions?id=3-7",
        "decisions?class=PC",
        "decisions?only=late",
        f"decisions?since={START + 100}&until={START + 1000}",
        "decision?" + urlencode({"receiver": old["receiver"], "key": old["key"]}),
        "nodes?q=99999",
        "nodes?q=account-nobody",
        "timeline",
        "lifetime?id=s1",
        f"lifetime?id={community}",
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
