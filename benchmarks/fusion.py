"""Classification and fusion in process, from JSON bytes to JSON bytes, beside pyds and pybelief.

The peers are spared some of our work: all messages fall within one window and come in order, so
they keep one running fusion a receiver, and they check nothing and keep no earlier evidence.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import orjson
import pybelief
import pyds

from benchmarks.harness.report import Timing, table
from benchmarks.inputs import streams
from engine.belief import Frame, Mass
from stream_app.settings import Settings

TARGET = 8
EIGHT = [f"C{k}" for k in range(8)]
CASES = {
    "4 classes": {},
    "4 classes, image": {"mapping": "image"},
    "8 classes": {
        "frames": {"messages": EIGHT},
        "gamma": {
            link: {node: f"C{i + j}|C{2 * i + 1}" for i, node in enumerate(("Person", "Company"))}
            for j, link in enumerate(("Friendly", "Family", "Professional"))
        },
    },
}


class Pyds:
    def __init__(self, frame: Frame) -> None:
        self._classes = frame.classes
        self.focal_set = cache(lambda mask: frozenset(frame.members(mask)))

    def mass(self, focal: dict[Any, float]) -> Any:
        return pyds.MassFunction(focal)

    def conjoin(self, first: Any, second: Any) -> Any:
        return first.combine_conjunctive(second, normalization=False)

    def read(self, mass: Any) -> tuple[dict[str, float], float]:
        betp = mass.pignistic()
        return {name: betp[(k,)] for k, name in enumerate(self._classes)}, mass[()]


class Pybelief:
    def __init__(self, frame: Frame) -> None:
        self.focal_set = int
        self.mass = partial(pybelief.MassFunction, frame.classes)
        self.conjoin = pybelief.MassFunction.combine_conjunctive

    def read(self, mass: Any) -> tuple[dict[str, float], float]:
        return mass.pignistic(), mass[0]


class Peer:
    """The same job, a message at a time, on a belief library."""

    def __init__(
        self, library: Any, settings: Settings, nodes: Sequence[bytes], edges: Sequence[bytes]
    ) -> None:
        gamma = settings.belief.gamma_table()
        self._library = library = library(gamma.messages)
        self._focal_set = cache(lambda name: library.focal_set(gamma.messages.mask(name)))

        @cache
        def image(sender: str, link: str) -> Any:
            (mask,) = gamma(Mass(gamma.nodes, {sender: 1}), Mass(gamma.links, {link: 1})).focal
            return library.focal_set(mask)

        self._image = image
        self._nodes = {e["node"]: _complete(e["mass"]) for e in map(orjson.loads, nodes)}
        self._links = {
            (e["source"], e["target"]): _complete(e["mass"]) for e in map(orjson.loads, edges)
        }
        self._seen: set[tuple[str, str]] = set()
        self._fused: dict[tuple[str, str | None], tuple[Any, int]] = {}

    def decide(self, values: Iterable[bytes]) -> list[bytes]:
        library, lines = self._library, []
        for message in map(orjson.loads, values):
            sender, receiver = message["sender"], message["receiver"]
            if (receiver, message["id"]) in self._seen:
                continue
            self._seen.add((receiver, message["id"]))
            given = _complete(message["mass"])
            content = library.mass({self._focal_set(name): x for name, x in given.items()})
            mass = library.conjoin(content, self._context(sender, receiver))
            matter = receiver, message.get("subject")
            fused, count = self._fused.get(matter, (None, 0))
            fused = library.conjoin(fused, mass) if count else mass
            self._fused[matter] = fused, count + 1
            decision = {"id": message["id"], "time": message["time"], "sender": sender}
            decision |= {"receiver": receiver, "subject": matter[1]}
            decision |= {"content": self._verdict(content)["decision"], **self._verdict(mass)}
            decision["fused"] = {**self._verdict(fused), "messages": count + 1}
            lines.append(orjson.dumps(decision, option=orjson.OPT_APPEND_NEWLINE))
        return lines

    def _context(self, sender: str, receiver: str) -> Any:
        link = self._links.get((sender, receiver)) or self._links.get((receiver, sender))
        context: dict[Any, float] = {}
        for a, x in self._nodes.get(sender, {"*": 1}).items():
            for b, y in (link or {"*": 1}).items():
                image = self._image(a, b)
                context[image] = context.get(image, 0) + x * y
        return self._library.mass(context)

    def _verdict(self, mass: Any) -> dict[str, Any]:
        exact, conflict = self._library.read(mass)
        betp = {name: round(p, 6) for name, p in exact.items()}
        most = max(betp.values())
        best = [name for name, p in betp.items() if p == most]
        decision = "|".join(best) if len(best) < len(betp) else None
        return {"decision": decision, "betp": betp, "conflict": round(conflict, 6)}


def _complete(mass: dict[str, float]) -> dict[str, float]:
    mass["*"] = 1 - sum(mass.values())
    return mass


def _figures(lines: list[bytes]) -> Any:
    decisions = map(orjson.loads, b"".join(lines).splitlines())
    return np.array(
        [
            [x for v in (d, d["fused"]) for x in (*v["betp"].values(), v["conflict"])]
            for d in decisions
        ]
    )


def _compare(settings: Settings, rows: int, repeats: int) -> dict[str, Timing]:
    """Microseconds a message for each contender, after checking that they agree."""
    random, nodes = np.random.default_rng(2), rows // 3
    ends = random.integers(nodes, size=(2 * nodes, 2))
    evidence = streams.evidence(settings, nodes, ends)
    senders, receivers = ends[random.integers(len(ends), size=rows)].T
    classes = settings.belief.frames.messages
    values = streams.messages(senders, receivers, np.arange(rows) // 100, classes)
    contenders: dict[str, Callable[..., Any]] = {
        "beliefstream": streams.InProcess,
        "pyds": partial(Peer, Pyds),
        "pybelief": partial(Peer, Pybelief),
    }
    streams.InProcess(settings, *evidence).decide(values[:10_000])
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    results = {}
    for _ in range(repeats):
        for name, build in contenders.items():
            contender, start = build(settings, *evidence), time.process_time()
            results[name] = contender.decide(values)
            samples[name].append((time.process_time() - start) / rows * 1e6)
    ours, *theirs = map(_figures, results.values())
    # Near complete conflict, a peer's 1 − m(∅) has lost digits.
    sound = ours[:, -1] < 0.999999
    if not all(np.allclose(ours[sound], figures[sound], rtol=0, atol=1.1e-6) for figures in theirs):
        raise AssertionError("the contenders' results differ")
    return {name: Timing(times) for name, times in samples.items()}


def run(quick: bool) -> dict[str, object]:
    rows, repeats = (15_000, 3) if quick else (60_000, 3)
    ratios: dict[str, list[float]] = {"pyds": [], "pybelief": []}
    shown = []
    for case, belief in CASES.items():
        timings = _compare(Settings.model_validate({"belief": belief}), rows, repeats)
        for peer, found in ratios.items():
            found.append(timings[peer].median / timings["beliefstream"].median)
        shown.append(
            [case, *timings.values(), f"{min(found[-1] for found in ratios.values()):.1f}"]
        )
    columns = ["Case", "beliefstream", "pyds", "pybelief", f"Ratio to the faster (target {TARGET})"]
    table(f"CPU µs a message, {rows:,} messages", columns, shown)
    return {"ratios": {peer: round(min(found), 2) for peer, found in ratios.items()}}
