"""Turns what events say about their class (a mass, a label, a score, a text) into masses."""

from functools import partial, reduce
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np

from engine.arrays import Bools, Bytes, Floats
from engine.belief import Frame, Masses, conjoin, discount
from engine.belief.frame import MAX_CLASSES
from engine.belief.mass import NEGLIGIBLE, ROUNDING
from stream_app.events.fields import Fields, number, shown, uniform_numbers
from stream_app.settings.belief import BeliefSettings

_MAX_FOCAL_SETS = 1 << MAX_CLASSES
_NO_MASS: dict[str, Any] = {}


class TextReader(Protocol):
    def read(self, texts: list[str], harmful: int) -> tuple[Masses, Floats]: ...


class Content(NamedTuple):
    """What messages say of themselves: the columns of these names in ``Messages``."""

    mass: Masses
    scored: Bools
    unfamiliar: Floats


class _Masks(dict[str, int]):
    """Remembers the bit mask of each spelling of a set. One that names no classes has 0."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame

    def __missing__(self, name: str) -> int:
        try:
            mask = self._frame.mask(name)
        except ValueError:
            return 0
        if len(self) < 4096 and len(name) < 256:
            self[name] = mask
        return mask


class MassReader:
    """Reads the evidence in events as masses on one frame."""

    def __init__(
        self, frame: Frame, belief: BeliefSettings, text: TextReader | None = None
    ) -> None:
        self._frame, self._belief, self._text = frame, belief, text
        self._masks = _Masks(frame)

    def read(self, fields: Fields) -> Masses:
        """Each event's evidence, combined. An event with none has an empty row."""
        return self.content(fields).mass

    def content(self, fields: Fields) -> Content:
        kinds, scored, unfamiliar = [], np.zeros(len(fields), np.bool_), np.zeros(len(fields))
        if column := fields.present("mass"):
            kinds.append(self._masses(fields, column))
        if fields.present("label"):
            kinds.append(self._labels(fields))
        if column := fields.present("score"):
            kinds.append(self._scores(fields, column))
            scored |= kinds[-1].counts > 0
        if self._text and (column := fields.present("text")):
            texts = fields.each("text", column, _text, "")
            masses, unfamiliar = self._text.read(texts, self._belief.harmful_mask())
            kinds.append(masses)
            scored |= np.fromiter(map(bool, texts), np.bool_, len(texts))
        doubted = [discount(self._frame, masses) for masses in kinds]
        mass = reduce(partial(conjoin, self._frame), doubted or [Masses.vacuous(len(fields))])
        return Content(mass, scored, unfamiliar)

    def labels(self, fields: Fields) -> Bytes:
        """The set of classes that each event's label names, or 0."""
        column = fields.raw("label")
        if set(map(type, column)) == {str} and (sets := self._sets(column)).all():
            return sets
        return np.array(fields.each("label", column, self._label, 0), np.uint8)

    def _masses(self, fields: Fields, column: list[Any]) -> Masses:
        if set(map(type, column)) != {dict} or max(map(len, column)) > _MAX_FOCAL_SETS:
            odd = [
                row
                for row, mass in enumerate(column)
                if type(mass) is not dict or len(mass) > _MAX_FOCAL_SETS
            ]
            column = fields.each("mass", column, _mass_object, _NO_MASS, odd)
        counts = np.fromiter(map(len, column), np.int64, len(column))
        rows = np.repeat(np.arange(len(column)), counts)
        sets = self._sets(chain.from_iterable(column))
        values = uniform_numbers(list(chain.from_iterable(map(dict.values, column))))
        if values is None:
            values = np.array([_number_or_nan(v) for mass in column for v in mass.values()])
        totals = np.bincount(rows, values, len(column))
        wrong = totals > ROUNDING + NEGLIGIBLE
        wrong[rows[(sets == 0) | ~(values >= 0)]] = True
        for row in np.flatnonzero(wrong).tolist():
            fields.refuse(row, "mass", self._fault(column[row]))
        values = np.where(wrong[rows], 0, values) / np.where(wrong, 1, np.maximum(totals, 1))[rows]
        return Masses.from_counts(counts, sets, values)

    def _fault(self, mass: dict[str, Any]) -> str:
        for name, value in mass.items():
            if not self._masks[name]:
                return self._no_such_set(name)
            if not _number_or_nan(value) >= 0:
                return f"of {shown(name)} must be a number from 0 to 1, not {shown(value)}"
        return f"sums to {sum(map(number, mass.values())):g}, and may sum to at most 1"

    def _labels(self, fields: Fields) -> Masses:
        sets = self.labels(fields)
        confidence = fields.numbers("confidence", fields.raw("confidence"), most=1)
        confidence[np.isnan(confidence)] = self._belief.confidence
        labelled = sets != 0
        return Masses.from_counts(labelled.astype(np.int64), sets[labelled], confidence[labelled])

    def _label(self, label: object) -> int:
        if label == "":
            return 0
        if type(label) not in (str, int) or not (mask := self._masks[str(label)]):
            raise ValueError(self._no_such_set(label))
        return mask

    def _scores(self, fields: Fields, column: list[Any]) -> Masses:
        scores = fields.numbers("score", column, most=1)
        scored = ~np.isnan(scores)
        try:
            sides = np.array(self._belief.score.sets(self._frame), np.uint8)
        except ValueError:
            for row in np.flatnonzero(scored).tolist():
                fields.refuse(row, "score", "is of no known classes: set belief.score.positive")
            return Masses.vacuous(len(column))
        both: Floats = np.column_stack([scores[scored], 1 - scores[scored]]).ravel()
        sets = np.tile(sides, len(both) // 2)
        return Masses.from_counts(2 * scored, sets, self._belief.score.reliability * both)

    def _sets(self, names: Any) -> Bytes:
        return np.frombuffer(bytearray(map(self._masks.__getitem__, names)), np.uint8)

    def _no_such_set(self, name: object) -> str:
        classes = ", ".join(self._frame.classes)
        return f"names {shown(name)}, but may name only {classes}, joined by |, or *"


def _mass_object(mass: object) -> dict[str, Any]:
    if not isinstance(mass, dict):
        raise ValueError(f"must be an object from focal sets to numbers, not {shown(mass)}")
    if len(mass) > _MAX_FOCAL_SETS:
        raise ValueError(f"lists {len(mass):,} focal sets, and the limit is {_MAX_FOCAL_SETS}")
    return mass


def _number_or_nan(value: object) -> float:
    try:
        return number(value)
    except ValueError:
        return np.nan


def _text(text: object) -> str:
    # The reason never quotes the value, since message text must stay out of logs.
    if type(text) not in (str, int, float):
        raise ValueError("must be text")
    return str(text)
