"""Holds the pipeline's published results against the simulation's truth."""

from collections import Counter, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import orjson

from engine.communities.cover import Cover
from engine.communities.quality import ami, overlapping_nmi
from stream_app.demo.traffic import CLASSES

Result = dict[str, Any]

VIEWS = {"content": "message alone", "decision": "with sender and link", "fused": "fused"}
_TURNS = {"born": "is born", "split": "splits from", "merged": "takes in", "died": "is gone"}


@dataclass(slots=True)
class Results:
    """JSON records, as the output topics hold them."""

    decisions: list[bytes] = field(default_factory=list)
    communities: list[bytes] = field(default_factory=list)
    memberships: list[bytes] = field(default_factory=list)


def credit(decision: str | None, truth: str) -> float:
    """The chance of being right when picking among the classes that tie.

    >>> credit("PC", "PC"), credit("PC|IC", "PC"), credit(None, "PC"), credit("IC", "PC")
    (1.0, 0.5, 0.25, 0.0)
    """
    named = decision.split("|") if decision else CLASSES
    return (truth in named) / len(named)


class Scoreboard:
    def __init__(self) -> None:
        self.awaited: dict[str, str] = {}
        """The true class of each message that has no decision yet."""
        self.decided = 0
        self.latest: deque[tuple[Result, str]] = deque(maxlen=5)
        """Some recent decisions, each with the truth."""
        self.snapshot = 0
        self.events: Counter[str] = Counter()
        """Of the Sugeno communities, after the first snapshot."""
        self._credits = dict.fromkeys(VIEWS, 0.0)
        self._methods: dict[str, str] = {}
        self._memberships: dict[str, Result] = {}
        self._first_snapshot = 0

    @property
    def accuracy(self) -> dict[str, float]:
        return {VIEWS[view]: total / max(self.decided, 1) for view, total in self._credits.items()}

    @property
    def communities(self) -> Counter[str]:
        """How many are alive, by method."""
        return Counter(self._methods.values())

    def take(self, results: Results) -> list[str]:
        """Count the results, and tell of the turns in the communities' lives."""
        self._score(map(orjson.loads, results.decisions))
        for membership in map(orjson.loads, results.memberships):
            self._memberships[membership["node"]] = membership
        return [turn for c in results.communities if (turn := self._follow(orjson.loads(c)))]

    def agreement(self, planted: Mapping[str, Sequence[int]]) -> tuple[float, float]:
        """AMI of the Sugeno communities, and overlapping NMI of the preference communities."""
        found = [self._memberships.get(name, {}) for name in planted]
        sugeno = np.unique([each.get("sugeno") or "" for each in found], return_inverse=True)[1]
        main = np.unique([groups[0] for groups in planted.values()], return_inverse=True)[1]
        preference = [[own["community"] for own in each.get("preference", ())] for each in found]
        return ami(main, sugeno), overlapping_nmi(_cover([*planted.values()]), _cover(preference))

    def _score(self, decisions: Iterable[Result]) -> None:
        last = None
        for decision in decisions:
            # Topics that are used again also hold the decisions of earlier runs.
            if truth := self.awaited.pop(decision["id"], None):
                self.decided += 1
                self._credits["content"] += credit(decision["content"], truth)
                self._credits["decision"] += credit(decision["decision"], truth)
                self._credits["fused"] += credit(decision["fused"]["decision"], truth)
                last = decision, truth
        if last:
            self.latest.append(last)

    def _follow(self, record: Result) -> str | None:
        if record.get("deleted"):
            return None  # The tombstone of a community that died long ago.
        name, event, self.snapshot = record["community"], record["event"], record["snapshot"]
        self._first_snapshot = self._first_snapshot or self.snapshot
        # A split or a merger has a record for each side. The new or the surviving one tells it.
        echo = name in self._methods if event == "split" else event == "died" and record["related"]
        self._methods[name] = record["method"]
        if event == "died":
            del self._methods[name]
        first = self.snapshot == self._first_snapshot
        if record["method"] != "sugeno" or event not in _TURNS or echo or first:
            return None
        self.events[event] += 1
        return f"Community {name} {_TURNS[event]} {', '.join(record['related'])}".rstrip()


def _cover(memberships: Sequence[Sequence[object]]) -> Cover:
    members: dict[object, list[int]] = {}
    for node, groups in enumerate(memberships):
        for group in groups:
            members.setdefault(group, []).append(node)
    return Cover.from_groups(len(memberships), members.values())
