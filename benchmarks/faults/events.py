"""The seeded events of a fault run: groups of accounts, changing evidence and repeated ids."""

from collections.abc import Iterator

import numpy as np

from stream_app.events.records import Kind

START = 1_700_000_000
SECONDS = 6 * 3600
SETTINGS = {"fusion.window": "20m", "fusion.lateness": "10m"}
"""Short beside the run, so that state expires and journals are trimmed while faults strike."""
GROUPS, GROUP_SIZE = 40, 50
ACCOUNTS = GROUPS * GROUP_SIZE

_NODES = ("Person", "Company", "Association", "Place")
_LINKS = ("Friendly", "Family", "Professional")
_CONTENTS = ("PC", "PNC", "IC", "INC", "PC|IC", "PNC|INC")
_REPEATED = 0.02
_EVIDENCE_PER_MESSAGE = 0.02

Chunk = dict[Kind, list[str]]


def chunks(messages: int, count: int, seed: int) -> Iterator[Chunk]:
    """The events in time order. A chunk's evidence is dated among its messages.

    A message's ``route`` is its key. For a third of the receivers it is not their id, so their
    messages arrive on another partition and have to be forwarded.
    """
    random = np.random.default_rng(seed)
    for rows in np.array_split(np.arange(messages), count):
        times = (START + rows * SECONDS / messages).round(3)
        senders, receivers = _pairs(random, len(rows))
        ids = rows.copy()
        again = np.flatnonzero(random.random(len(rows)) < _REPEATED)
        earlier = (again * random.random(len(again))).astype(int)
        ids[again], receivers[again] = ids[earlier], receivers[earlier]
        contents = random.integers(len(_CONTENTS), size=len(rows))
        masses = random.integers(5, 95, len(rows))
        columns = (each.tolist() for each in (ids, times, senders, receivers, contents, masses))
        sent = [
            f'{{"id":"m{id}","time":{time},"sender":"u{u}","receiver":"u{v}","subject":"s{u % 2}",'
            f'"route":"{"u" if v % 3 else "via"}{v}",'
            f'"mass":{{"{_CONTENTS[content]}":{mass / 100}}}}}'
            for id, time, u, v, content, mass in zip(*columns, strict=True)
        ]
        changes = np.sort(random.choice(times, round(_EVIDENCE_PER_MESSAGE * len(rows)) + 1))
        nodes, edges = [], []
        for time, u, v in zip(changes.tolist(), *_pairs(random, len(changes)), strict=True):
            nodes.append(f'{{"node":"u{u}","time":{time},{_change(random, _NODES)}}}')
            ends = f'"source":"u{u}","target":"u{v}"'
            edges.append(f'{{{ends},"time":{time},{_change(random, _LINKS)}}}')
        yield {Kind.ATTRIBUTES: nodes, Kind.EDGES: edges, Kind.MESSAGES: sent}


def _pairs(random: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each account deals with ten others of its group."""
    one = random.integers(ACCOUNTS, size=count)
    step = random.choice([1, 3, 7, 12, 20, 30, 38, 43, 47, 49], count)
    return one, one // GROUP_SIZE * GROUP_SIZE + (one + step) % GROUP_SIZE


def _change(random: np.random.Generator, classes: tuple[str, ...]) -> str:
    if random.random() < 0.05:
        return '"mass":null'
    return f'"mass":{{"{random.choice(classes)}":{random.integers(20, 95) / 100}}}'
