"""A learner's state as pieces of bytes, and how it carries over to other classes or fields."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import msgspec
import numpy as np

from engine.arrays import Bools, Bytes, Floats, Ints
from engine.belief import Frame
from engine.learning.layout import SUBJECT, Shape, Sightings, Signals, Singles
from engine.learning.model import OnlineModel
from engine.learning.traffic import ROW
from engine.learning.verdicts import VerdictRows
from stream_app.events.columns import Columns, check_format

VERSION = 1
_PIECE_BYTES = 800_000


class Meaning(NamedTuple):
    """The settings that give the stored columns their meaning."""

    classes: tuple[str, ...]
    harmful: int
    fields: tuple[str, ...]

    @property
    def shape(self) -> Shape:
        return Shape(len(self.classes), self.harmful, len(self.fields))


@dataclass(frozen=True, slots=True)
class _Totals(Columns):
    totals: Floats


@dataclass(frozen=True, slots=True)
class _Traffic(Columns):
    rows: Bytes


@dataclass(frozen=True, slots=True)
class _Recent(Columns):
    ids: Ints
    odds: Singles
    signals: Signals


@dataclass(frozen=True, slots=True)
class _Verdicts(Columns):
    ids: Ints
    until: Ints
    repeated: Ints
    label: Bytes
    sampled: Bools
    sent: Ints
    odds: Singles
    signals: Signals


def dump(model: OnlineModel, meaning: Meaning) -> Iterator[bytes]:
    """It copies the state at once, and packs it as it is read."""
    parts: dict[str, Columns] = {
        "totals": _Totals(model.traffic.totals.copy()),
        "traffic": _Traffic(model.traffic.rows().view(np.uint8).reshape(-1, ROW.itemsize)),
        "passing": _Recent(*model.recent[0].held()),
        "lasting": _Recent(*model.recent[1].held()),
        "verdicts": _Verdicts(*model.verdicts.held.take(np.arange(len(model.verdicts)))),
    }
    return chain.from_iterable(_pieces(meaning, name, part) for name, part in parts.items())


def _pieces(meaning: Meaning, name: str, part: Columns) -> Iterator[bytes]:
    row_bytes = sum(column[:1].nbytes for column in part.by_name().values())
    rows = _PIECE_BYTES // max(row_bytes, 1)
    for first in range(0, len(part), rows):
        for packed in part.take(np.arange(first, min(first + rows, len(part)))).pack():
            yield msgspec.msgpack.encode((VERSION, meaning, name, packed))


def load(model: OnlineModel, meaning: Meaning, piece: bytes) -> None:
    """Under other settings, the histories carry over and the weights are learned anew."""
    version, *stored = msgspec.msgpack.decode(piece)
    check_format(version, "learned state", VERSION)
    (classes, harmful, fields), name, packed = stored
    old = Meaning(tuple(classes), harmful, tuple(fields))
    if name == "totals":
        model.traffic.restore_totals(_Totals.unpack(packed).totals)
    elif name == "traffic":
        model.traffic.restore(_Traffic.unpack(packed).rows.view(ROW).ravel())
    elif name == "verdicts":
        verdicts = VerdictRows(**_Verdicts.unpack(packed).by_name())
        model.restore(verdicts if old == meaning else _carried_over(verdicts, old, meaning))
    elif old == meaning:
        seen = Sightings(**_Recent.unpack(packed).by_name())
        model.recent[name == "lasting"].add(seen, np.arange(len(seen.ids)))


def _carried_over(verdicts: VerdictRows, old: Meaning, new: Meaning) -> VerdictRows:
    ids = new.shape.blank(len(verdicts.ids)).ids
    ids[:, : SUBJECT + 1] = verdicts.ids[:, : SUBJECT + 1]
    for at, field in enumerate(new.fields):
        if field in old.fields:
            ids[:, SUBJECT + 1 + at] = verdicts.ids[:, SUBJECT + 1 + old.fields.index(field)]
    images = Frame(old.classes).images_in(Frame(new.classes))
    carried = VerdictRows.of(new.shape, ids, images[verdicts.label], verdicts.sampled)
    if (old.classes, old.harmful) == (new.classes, new.harmful):
        # All but the further fields mean what they did, so the weights need not start from nothing.
        carried.sent[:], carried.odds[:] = verdicts.sent, verdicts.odds
        carried.signals[:] = new.shape.without_fields(verdicts.signals, old.shape)
    return carried
