"""The model that learns from verdicts, as the stream goes by."""

from typing import NamedTuple

import numpy as np

from engine.arrays import Bools, Ints
from engine.learning.histories import VerdictHistories
from engine.learning.layout import (
    CONTENT,
    FINAL,
    FROM_SENDER,
    NAME,
    NEVER,
    ON_SUBJECT,
    RECEIVER,
    SENDER,
    SUBJECT,
    TIME,
    Shape,
    Sightings,
    Singles,
    history_keys,
    stranger_keys,
)
from engine.learning.recent import RecentMessages
from engine.learning.traffic import Traffic
from engine.learning.trail import Estimates, Trail
from engine.learning.verdicts import VerdictRows, VerdictTable


class Limits(NamedTuple):
    histories: int
    messages: int
    verdicts: int
    horizon: int
    """How long after its message a verdict still teaches the weights, in microseconds."""
    memory: int
    """The age at which a verdict counts half in a history."""
    doubtful: tuple[float, float]
    """The risks between which a message is likely to be reviewed."""


class Weighing(NamedTuple):
    keys: Ints
    counts: Singles
    estimates: Estimates


class OnlineModel:
    def __init__(self, shape: Shape, limits: Limits) -> None:
        self._shape, self._limits = shape, limits
        self.traffic = Traffic(limits.histories)
        passing = limits.messages // 4
        self.recent = (
            RecentMessages(shape, passing),
            RecentMessages(shape, limits.messages - passing),
        )
        """Most messages, and those that are likely to be reviewed, which therefore last longer."""
        self._forget_verdicts()

    @property
    def nbytes(self) -> int:
        parts = self.traffic, *self.recent, self.verdicts, self._histories, self._trail
        return sum(part.nbytes for part in parts)

    def learn(self, new: VerdictRows) -> None:
        """Take verdicts, whether or not their messages have come."""
        for recent in self.recent:
            found = recent.find(new.ids[:, NAME].copy())
            rows = np.flatnonzero((found >= 0) & (recent.ring.ids[found, TIME] <= new.ids[:, TIME]))
            seen = recent.ring.take(found[rows])
            new.odds[rows], new.signals[rows] = seen.odds, seen.signals
            new.sent[rows], new.ids[rows, SUBJECT:] = (
                seen.ids[:, TIME],
                _known(new.ids[rows], seen.ids),
            )
        self.restore(new)

    def restore(self, new: VerdictRows) -> None:
        """Take verdicts that already have all that is known of their messages."""
        rows, corrected = self.verdicts.add(new)
        if len(corrected):
            self._histories.recount(self._keys_of(corrected))
        self._enter(rows, self._keys_of(rows))
        self._trail.add(rows, corrected)
        if len(self.verdicts) > self._limits.verdicts:
            self._keep_verdicts(np.arange(len(self.verdicts))[-self._limits.verdicts * 3 // 4 :])

    def weigh(self, seen: Sightings, audit: Bools) -> Weighing:
        """Complete the signals and odds of some messages, and count those that are new."""
        new, keys = self._are_new(seen), history_keys(seen.ids)
        awaited = self._meet(seen, keys)
        self.traffic.count(keys, seen, new)
        strangers = self._enter_strangers(seen, *awaited)
        counts = self._histories.read(self.verdicts.rows, keys, strangers, seen)
        estimates = self._trail.follow(seen, counts, awaited)
        self._remember(seen, audit, new)
        return Weighing(keys, counts, estimates)

    def observe(self, seen: Sightings, audit: Bools) -> None:
        """Count messages that another model has weighed, and keep the signals that it found."""
        new, keys = self._are_new(seen), history_keys(seen.ids)
        messages, rows = self._meet(seen, keys)
        self.verdicts.rows.signals[rows] = seen.signals[messages]
        self._enter_strangers(seen, messages, rows)
        self._trail.add(rows, corrected=rows[:0])
        self.traffic.count(keys, seen._replace(signals=seen.signals.copy()), new)
        self._remember(seen, audit, new)

    def erase(self, nodes: Ints) -> None:
        """Forget the messages that these nodes sent or received, and the verdicts on them."""
        for part in (self.traffic, *self.recent):
            part.erase(nodes)
        gone = np.isin(self.verdicts.held.ids[:, [SENDER, RECEIVER]], nodes).any(axis=1)
        if gone.any():
            self._keep_verdicts(np.flatnonzero(~gone))

    def losses(self, most: int) -> tuple[float, float, int]:
        """The log loss of the risk and of the content on the last verdicts, and their number."""
        judged = self.verdicts.rows.take(self._trail.latest(most))
        harm, no_harm = (
            judged.label & ~np.uint8(self._shape.harmful) == 0,
            judged.label & self._shape.harmful == 0,
        )
        odds = np.r_[-judged.odds[harm], judged.odds[no_harm]].astype(float)
        if not len(odds):
            return np.nan, np.nan, 0
        risk, content = np.logaddexp(0, odds[:, [FINAL, CONTENT]]).mean(axis=0).tolist()
        return risk, content, len(odds)

    def _are_new(self, seen: Sightings) -> Bools:
        names, new = seen.ids[:, NAME].copy(), np.ones(len(seen.ids), np.bool_)
        for recent in self.recent:
            if len(again := np.flatnonzero((found := recent.find(names)) >= 0)):
                new[again] &= recent.ring.ids[found[again], TIME] != seen.ids[again, TIME]
        return new

    def _remember(self, seen: Sightings, audit: Bools, new: Bools) -> None:
        risk, alone = (1 / (1 + np.exp(-seen.odds[:, column])) for column in (FINAL, CONTENT))
        low, high = self._limits.doubtful
        lasting = audit | ((np.maximum(risk, alone) > low) & (risk < high))
        for recent, chosen in zip(self.recent, (new & ~lasting, new & lasting), strict=True):
            recent.add(seen, np.flatnonzero(chosen))

    def _meet(self, seen: Sightings, keys: Ints) -> tuple[Ints, Ints]:
        """Give the verdicts that came before their messages what only those can tell."""
        if not len(self.verdicts):
            return np.zeros(0, np.int64), np.zeros(0, np.int64)
        messages, rows = self.verdicts.awaiting(seen.ids)
        if len(rows):
            held, ids = self.verdicts.rows, seen.ids[messages]
            self._enter(rows, keys[messages, ON_SUBJECT:] * (held.ids[rows, SUBJECT:] == 0))
            held.sent[rows], held.ids[rows, SUBJECT:] = ids[:, TIME], _known(held.ids[rows], ids)
            held.odds[rows] = seen.odds[messages]
            self._histories.recount(keys[messages, FROM_SENDER])
        return messages, rows

    def _keys_of(self, rows: Ints) -> Ints:
        """The histories of these verdicts. Only its message can tell if one is on a stranger."""
        ids, held = self.verdicts.rows.ids[rows], self.verdicts.rows
        strangers = stranger_keys(ids, held.signals[rows]) * (held.sent[rows] != NEVER)
        return np.column_stack([history_keys(ids)[:, FROM_SENDER:], strangers])

    def _enter_strangers(self, seen: Sightings, messages: Ints, rows: Ints) -> Ints:
        strangers = stranger_keys(seen.ids, seen.signals)
        if len(rows):
            self._enter(rows, strangers[messages, None])
        return strangers

    def _enter(self, rows: Ints, keys: Ints) -> None:
        says = self.verdicts.rows.label[rows] != self._shape.whole
        self._histories.add(self.verdicts.rows, rows[says], keys[says])

    def _forget_verdicts(self) -> None:
        self.verdicts = VerdictTable(self._shape)
        self._histories = VerdictHistories(self._shape, self._limits.memory)
        self._trail = Trail(self._shape, self._limits.horizon, self.verdicts)

    def _keep_verdicts(self, rows: Ints) -> None:
        kept = self.verdicts.held.take(rows)
        self._forget_verdicts()
        self.restore(kept)


def _known(verdicts: Ints, messages: Ints) -> Ints:
    """The subject and further fields as the verdicts give them, or else as their messages do."""
    given = verdicts[:, SUBJECT:]
    return np.where(given != 0, given, messages[:, SUBJECT:])
