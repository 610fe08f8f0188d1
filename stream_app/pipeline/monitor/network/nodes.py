"""What node events declare. For each field the event with the latest time holds."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.belief import Frame, Mass
from stream_app.events.attributes import AttributeReader
from stream_app.events.batches import AttributeValue, Nodes
from stream_app.pipeline.monitor.network.graph_window import NEVER
from stream_app.pipeline.monitor.network.names import NOBODY, widened

FocalSets = list[tuple[int, float]]


class Declaration(msgspec.Struct, array_like=True, gc=False):
    """One node's fields, each with the time from which it holds."""

    exists: tuple[int, bool] | None = None
    mass: tuple[int, FocalSets] | None = None
    attributes: dict[str, tuple[int, AttributeValue | None]] = {}
    cleared: int | None = None
    """When all attributes were last cleared."""
    deleted: int = NEVER
    deletion_dated: bool = False
    deletion_noted: int = NEVER
    """The real time at which the deletion came."""

    def set_exists(self, exists: bool, time: int, first: int) -> None:
        if self.exists is None or time >= self.exists[0]:
            self.exists = time if self.exists else first, exists

    def set_mass(self, mass: FocalSets, time: int, first: int) -> None:
        if self.mass is None or time >= self.mass[0]:
            self.mass = time if self.mass else first, mass

    def set_attribute(self, name: str, value: AttributeValue | None, time: int, first: int) -> bool:
        """False if a later event has overtaken this one."""
        since = self.attributes[name][0] if name in self.attributes else self.cleared
        if since is not None and time < since:
            return False
        self.attributes[name] = first if since is None else time, value
        return True

    def clear_attributes(self, time: int) -> list[str]:
        """Gives the names of those that it cleared."""
        names = [name for name, (since, _) in self.attributes.items() if since <= time]
        for name in names:
            del self.attributes[name]
        self.cleared = time if self.cleared is None else max(time, self.cleared)
        return names

    def delete(self, time: int, dated: bool, now: int) -> None:
        self.set_exists(False, time, time)
        self.set_mass([], time, time)
        if time >= self.deleted:
            self.deleted, self.deletion_dated, self.deletion_noted = time, dated, now


# A million nodes take a quarter of the memory as bytes, and give the garbage collector no work.
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Declaration).decode


class Deletions(NamedTuple):
    """By slot, when a node was last deleted, and whether that event gave its own time."""

    time: Ints
    dated: Bools


@dataclass(frozen=True, slots=True, eq=False)
class Declarations:
    """The declarations at one moment, by slot."""

    frame: Frame
    records: list[bytes | None]
    crisp: dict[str, Floats]
    """Each attribute as numbers, NaN where it is missing."""

    def attributes(self, slot: int) -> dict[str, AttributeValue]:
        held = sorted(_read(self.records[slot]).attributes.items())
        return {name: value for name, (_, value) in held if value is not None}

    def betp(self, slot: int) -> dict[str, float] | None:
        mass = _read(self.records[slot]).mass
        return Mass.from_masks(self.frame, mass[1]).betp() if mass and mass[1] else None


class DeclaredNodes:
    def __init__(self, frame: Frame, reader: AttributeReader) -> None:
        self._frame, self._reader = frame, reader
        self._records: list[bytes | None] = []
        self._frozen: list[bytes | None] = []
        """A copy of the records, which is emptied when one changes."""
        self._crisp: dict[str, Floats] = {}
        self._exists = np.zeros(0, np.bool_)
        self._deleted = np.zeros(0, np.int64)
        self._dated = np.zeros(0, np.bool_)
        self._gone: dict[int, int] = {}
        """The slots of deleted nodes, with the real time of each deletion."""

    def widen(self, slots: int) -> None:
        self._records.extend([None] * (slots - len(self._records)))
        self._exists, self._dated = widened(self._exists, slots), widened(self._dated, slots)
        self._deleted = widened(self._deleted, slots, NEVER)
        self._crisp = {name: widened(x, slots, np.nan) for name, x in self._crisp.items()}

    @property
    def exists(self) -> Bools:
        return self._exists[: len(self._records)]

    @property
    def deletions(self) -> Deletions:
        return Deletions(self._deleted[: len(self._records)], self._dated[: len(self._records)])

    def learn(self, nodes: Nodes, slots: Ints, now: int) -> None:
        flags = zip(nodes.time.tolist(), nodes.dated.tolist(), nodes.deleted.tolist(), strict=True)
        events = zip(slots.tolist(), flags, _masses(nodes), nodes.attributes, strict=True)
        for slot, (time, dated, deleted), mass, attributes in events:
            if slot == NOBODY:
                continue
            node = _read(self._records[slot])
            # A field's first value, if it came without a time, has always held.
            first = time if dated else NEVER
            if deleted:
                node.delete(time, dated, now)
            else:
                node.set_exists(True, time, first)
                if mass is not None:
                    node.set_mass(mass, time, first)
            if deleted or attributes is None:
                for name in node.clear_attributes(time):
                    self._set_crisp(slot, name, None)
            else:
                for name, value in attributes.items():
                    if node.set_attribute(name, value, time, first):
                        self._set_crisp(slot, name, value)
            self._store(slot, node)

    def forget(self, before: int) -> None:
        """Drop what is left of the nodes whose deletion came before this real time."""
        self.erase(np.array([slot for slot, noted in self._gone.items() if noted < before], int))

    def erase(self, slots: Ints) -> None:
        self._exists[slots], self._deleted[slots] = False, NEVER
        for values in self._crisp.values():
            values[slots] = np.nan
        for slot in slots.tolist():
            self._records[slot], self._frozen = None, []
            self._gone.pop(slot, None)

    def frozen(self) -> Declarations:
        crisp = {name: x[: len(self._records)].copy() for name, x in sorted(self._crisp.items())}
        if len(self._frozen) != len(self._records):
            self._frozen = self._records.copy()
        return Declarations(self._frame, self._frozen, crisp)

    def restore(self, records: Sequence[bytes | None]) -> None:
        """Take stored declarations back. A value that the settings no longer allow is not used."""
        self.widen(len(records))
        for slot, record in enumerate(records):
            if record is not None:
                node = _decode(record)
                self._store(slot, node)
                for name, (_, value) in node.attributes.items():
                    with suppress(ValueError):
                        self._set_crisp(slot, name, self._reader.check(name, value))

    def _store(self, slot: int, node: Declaration) -> None:
        self._records[slot], self._frozen = _encode(node), []
        self._exists[slot] = node.exists is not None and node.exists[1]
        self._deleted[slot], self._dated[slot] = node.deleted, node.deletion_dated
        if self._exists[slot]:
            self._gone.pop(slot, None)
        else:
            self._gone[slot] = node.deletion_noted

    def _set_crisp(self, slot: int, name: str, value: AttributeValue | None) -> None:
        if name not in self._crisp:
            self._crisp[name] = np.full(len(self._exists), np.nan)
        self._crisp[name][slot] = np.nan if value is None else self._reader.crisp(name, value)


def revised(
    records: list[bytes | None], revise: Callable[[Declaration], None]
) -> list[bytes | None]:
    """Stored declarations, each changed by ``revise``."""

    def rewritten(record: bytes) -> bytes:
        revise(node := _decode(record))
        return _encode(node)

    return [record and rewritten(record) for record in records]


def _read(record: bytes | None) -> Declaration:
    return _decode(record) if record else Declaration()


def _masses(nodes: Nodes) -> Iterator[FocalSets | None]:
    focal = list(zip(nodes.mass.sets.tolist(), nodes.mass.values.tolist(), strict=True))
    bounds = pairwise(nodes.mass.starts.tolist())
    for (start, end), given in zip(bounds, nodes.sets_mass.tolist(), strict=True):
        yield focal[start:end] if given else None
