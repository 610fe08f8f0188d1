"""A window driven by plain numbers, with its journal, and a literal version to compare it with."""

from dataclasses import dataclass, replace

import numpy as np

from engine.belief import Masses
from stream_app.events.batches import SECOND
from stream_app.events.reader import EventReader
from stream_app.pipeline.envelopes import Envelopes
from stream_app.pipeline.identity import hashes
from stream_app.pipeline.network import BeliefNetwork
from stream_app.pipeline.window import Held, MessageWindow
from stream_app.settings import Settings
from tests.support.events import records

HOUR, DAY, YEAR = 3600, 86_400, 365 * 86_400
NOW = 1_800_000_000
PC, IC = 1, 4


@dataclass
class Traffic:
    """Times are seconds. Each message gives a little mass to one class, which makes conflict."""

    time: np.ndarray
    arrived: np.ndarray
    id: np.ndarray
    sender: np.ndarray
    receiver: np.ndarray
    kind: np.ndarray
    mass: np.ndarray

    def __len__(self):
        return len(self.time)

    def __getitem__(self, rows):
        return Traffic(*(column[rows] for column in vars(self).values()))

    def __add__(self, other):
        return Traffic(*map(np.append, vars(self).values(), vars(other).values()))

    def at(self, arrived):
        return replace(self, arrived=np.broadcast_to(arrived, len(self)))


def traffic(times, *, seed=0, senders=7, receivers=5, **columns):
    random, rows = np.random.default_rng(seed), len(times)
    given = {
        "time": times,
        "arrived": NOW,
        "id": seed * 10**7 + np.arange(rows),
        "sender": random.integers(senders, size=rows),
        "receiver": random.integers(receivers, size=rows),
        "kind": random.choice([PC, IC], rows),
        "mass": random.random(rows) / 100,
    } | columns
    return Traffic(**{name: np.broadcast_to(column, rows) for name, column in given.items()})


def named(numbers):
    return hashes([str(number) for number in np.asarray(numbers).tolist()])


class Partition:
    """``send`` gives each message its count (0 for a duplicate), conflict and lateness."""

    def __init__(self, number=0, of=1, folder=None, belief=None, **fusion):
        self.settings = Settings.model_validate({"fusion": fusion, "belief": belief or {}})
        self.network, self.journal, self.erasures = BeliefNetwork(self.settings), [], []
        self._arguments = self.settings, number, of, folder, lambda: (NOW + 10 * YEAR) * SECOND
        self.window = MessageWindow(*self._arguments)

    def send(self, messages, batch=10**9):
        parts = (messages[start : start + batch] for start in range(0, len(messages), batch))
        return np.concatenate([self._send(part) for part in parts])

    def delete(self, node, time):
        event = {"node": str(node), "time": int(time), "deleted": True}
        self.network.learn(EventReader(self.settings).nodes(records(event))[0])

    def restart(self, *predecessors):
        """From the journals, read backwards, of itself or of those whose state it takes over."""
        states = [each.window.state() for each in predecessors or [self]]
        for each in predecessors:
            each.compact()
            self.journal += each.journal
        self.window.close()
        self.window = MessageWindow(*self._arguments)
        for state in states:
            self.window.resume(state)
        for notes in self.erasures:
            self.window.restore_erasures(notes)
        for piece in reversed(self.journal):
            self.window.restore(Held.unpack(piece))

    def compact(self):
        held = Held.concatenate([Held.unpack(piece) for piece in self.journal])
        self.journal = list(held.take(np.flatnonzero(self.window.needed(held))).pack())

    def _send(self, messages):
        times = (np.asarray(each * SECOND, np.int64) for each in (messages.time, messages.arrived))
        names = map(named, (messages.id, messages.sender, messages.receiver))
        envelopes = Envelopes(*times, *names, np.zeros(len(messages), int), messages.receiver)
        rows = np.flatnonzero(self.window.admit(envelopes))
        sets, vacuous = messages.kind[rows].astype(np.uint8), Masses.vacuous(len(rows))
        content = Masses.from_counts(np.ones(len(rows), int), sets, messages.mass[rows])
        fused, late, held = self.window.fuse(envelopes.take(rows), content, vacuous, self.network)
        self.journal += held.pack()
        results = np.zeros((len(messages), 3))
        results[rows] = np.column_stack([fused.messages, fused.conflict, late])
        return results


def literally(messages, voices="sender", span=DAY, deletions=(), erasures=()):
    """As ``Partition.send``, with nothing ever dropped.

    Deletions are (known from row, node, time), and erasures (before row, node).
    """
    m, results = messages, np.zeros((len(messages), 3))
    for row, time in enumerate(m.time):
        held = (results[:, 0] > 0) & (m.receiver == m.receiver[row])
        for before, node in erasures:
            if before <= row:
                held[:before] &= (m.sender[:before] != node) & (m.receiver[:before] != node)
        same = (m.id == m.id[row]) & (m.sender == m.sender[row])
        if np.any(held & same & (abs(m.time - time) < span)):
            continue
        held[row] = True
        held &= (time - span < m.time) & (m.time <= time)
        for known, node, deleted in deletions:
            if known <= row and deleted <= time:
                its = (m.sender == node) | (m.receiver == node)
                held &= ~(its & (m.time <= deleted) & (m.time < time))
        heard = np.flatnonzero(held)
        if voices == "sender":
            latest_first = heard[np.argsort(m.time[heard], kind="stable")][::-1]
            heard = latest_first[np.unique(m.sender[latest_first], return_index=True)[1]]
        pc, ic = (1 - np.prod(1 - m.mass[heard][m.kind[heard] == kind]) for kind in (PC, IC))
        results[row] = held.sum(), pc * ic, False
    return results
