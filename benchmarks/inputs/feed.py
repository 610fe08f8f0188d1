"""The traffic of the Kafka benchmarks: a seeded network with evidence, and messages along it."""

from collections.abc import Iterator

import numpy as np

from benchmarks.peers.job import CLASSES, LINKS, NODES

Record = tuple[str | None, str]
"""A key and a JSON value."""

ACCOUNTS = 100_000
GROUP_SIZE = 50
BLOCK = 10_000
"""Messages are made in blocks of this many distinct ones."""
START = 1_700_000_000
SUBJECTS = ("offer", "plans", "photos")
REPEAT_EVERY = 100
"""Every hundredth message is sent twice."""

FLAT = (
    '{{"id":"m{}","time":{},"sender":"user-{}","receiver":"user-{}","subject":"{}",'
    '"mass":{{"{}":{},"{}":{}}}}}'
)
NESTED = (
    '{{"meta":{{"uid":"m{}","sent_at":{}}},"author":{{"handle":"user-{}"}},'
    '"envelope":{{"audience":"user-{}","thread":"{}"}},"filter":{{"belief":{{"{}":{},"{}":{}}}}}}}'
)
NESTED_FIELDS = {
    "fields.messages.id": "meta.uid",
    "fields.messages.time": "meta.sent_at",
    "fields.messages.sender": "author.handle",
    "fields.messages.receiver": "envelope.audience",
    "fields.messages.subject": "envelope.thread",
    "fields.messages.mass": "filter.belief",
}


class Feed:
    """100,000 accounts in groups of 50. Four ties in five stay within a group."""

    def __init__(self, ties: int) -> None:
        random = np.random.default_rng(0)
        sources = random.integers(ACCOUNTS, size=2 * ties)
        near = sources // GROUP_SIZE * GROUP_SIZE + random.integers(GROUP_SIZE, size=2 * ties)
        far = random.integers(ACCOUNTS, size=2 * ties)
        targets = np.where(random.random(2 * ties) < 0.8, near, far)
        pairs = np.minimum(sources, targets) * ACCOUNTS + np.maximum(sources, targets)
        first = np.sort(np.unique(pairs, return_index=True)[1])
        kept = first[sources[first] != targets[first]][:ties]
        self._ends = np.stack([sources[kept], targets[kept]])

    def attributes(self) -> Iterator[Record]:
        for node, (name, mass) in enumerate(_evidence(NODES, ACCOUNTS)):
            yield None, f'{{"node":"user-{node}","mass":{{"{name}":{mass}}}}}'

    def edges(self) -> Iterator[Record]:
        evidence = _evidence(LINKS, self._ends.shape[1])
        for source, target, (name, mass) in zip(*self._ends.tolist(), evidence, strict=True):
            ends = f'"source":"user-{source}","target":"user-{target}"'
            yield None, f'{{{ends},"mass":{{"{name}":{mass}}}}}'

    def messages(self, blocks: range, per_day: int, layout: str = FLAT) -> Iterator[Record]:
        """These blocks of the endless stream ``m0``, ``m1``, …, keyed by receiver."""
        for block in blocks:
            columns = self._block(block * BLOCK + np.arange(BLOCK), per_day)
            for number, row in enumerate(zip(*columns, strict=True)):
                record = f"user-{row[3]}", layout.format(*row)
                yield record
                if number % REPEAT_EVERY == 0:
                    yield record

    def _block(self, numbers: np.ndarray, per_day: int) -> list[list[object]]:
        """Half of the messages belong to the conversations of the hour, and so get fused."""
        random, count, ties = np.random.default_rng(numbers[0]), len(numbers), self._ends.shape[1]
        lively = (numbers // 8 + random.integers(2000, size=count)) % ties
        tie = np.where(random.random(count) < 0.5, lively, random.integers(ties, size=count))
        reply = (random.random(count) < 0.2).astype(np.int64)
        sender, receiver = self._ends[reply, tie], self._ends[1 - reply, tie]
        stranger = random.random(count) < 0.02
        sender[stranger] = random.integers(ACCOUNTS, size=stranger.sum())
        columns = (
            numbers,
            START + numbers * 86_400_000 // per_day / 1000,
            sender,
            receiver,
            np.take(SUBJECTS, tie % len(SUBJECTS)),
            random.choice(CLASSES, count),
            random.integers(30, 70, count) / 100,
            random.choice(["PC|IC", "PNC|INC"], count),
            random.integers(5, 25, count) / 100,
        )
        return [column.tolist() for column in columns]


def _evidence(classes: tuple[str, ...], count: int) -> Iterator[tuple[str, float]]:
    random = np.random.default_rng(count)
    masses = random.integers(50, 95, count) / 100
    return zip(random.choice(classes, count).tolist(), masses.tolist(), strict=True)
