"""Turns what events say about their class (a mass, a label, a score, a text) into masses."""

from functools import partial, reduce
from typing import Any, NamedTuple, Protocol

import numpy as np

from engine.arrays import Bools, Bytes, Floats
from engine.belief import Frame, Masses, conjoin, discount
from engine.belief.frame import MAX_CLASSES
from engine.belief.mass import NEGLIGIBLE, ROUNDING
from engine.belief.masses import Sparse
from engine.compiled import kernel
from engine.keys import ABSENT, KeyTable
from stream_app.events.fields import MAX_ID_BYTES, Fields, number, shown
from stream_app.events.strings import Texts
from stream_app.events.values import Values
from stream_app.pipeline.identity import hashes
from stream_app.settings.belief import BeliefSettings

_MAX_FOCAL_SETS = 1 << MAX_CLASSES
_SPELLINGS = 4096
"""About so many are remembered."""


class TextReader(Protocol):
    def read(self, texts: list[str], harmful: int) -> tuple[Masses, Floats]: ...


class Content(NamedTuple):
    """What messages say of themselves: the columns of these names in ``Messages``."""

    mass: Masses
    scored: Bools
    unfamiliar: Floats


class _Masks:
    """The bit mask of each spelling of a set. One that names no classes has 0."""

    def __init__(self, frame: Frame) -> None:
        self._frame, self._known = frame, KeyTable()

    def of(self, name: str) -> int:
        try:
            return self._frame.mask(name)
        except ValueError:
            return 0

    def of_all(self, names: Texts) -> Bytes:
        masks = self._known.find(keys := hashes(names))
        if len(new := (masks == ABSENT).nonzero()[0]):
            keys, first, each = np.unique(keys[new], return_index=True, return_inverse=True)
            found = np.array([self.of(name or "") for name in names.take(new[first])])
            masks[new] = found[each]
            if len(self._known) < _SPELLINGS:
                kept = np.flatnonzero(found)[:_SPELLINGS]
                slots = self._known.place(keys[kept])
                self._known.values[slots] = found[kept]
        return masks.astype(np.uint8)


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
        if fields.has("mass"):
            kinds.append(self._masses(fields))
        if fields.has("label"):
            kinds.append(self._labels(fields))
        if fields.has("score"):
            kinds.append(self._scores(fields))
            scored |= kinds[-1].counts > 0
        if self._text and fields.has("text"):
            texts = fields.each("text", fields.raw("text"), _text, "")
            masses, unfamiliar = self._text.read(texts, self._belief.harmful_mask())
            kinds.append(masses)
            scored |= np.fromiter(map(bool, texts), np.bool_, len(texts))
        doubted = [discount(self._frame, masses) for masses in kinds]
        mass = reduce(partial(conjoin, self._frame), doubted or [Masses.vacuous(len(fields))])
        return Content(mass, scored, unfamiliar)

    def labels(self, fields: Fields) -> Bytes:
        """The set of classes that each event's label names, or 0."""
        names, odd = fields.values("label").ids(MAX_ID_BYTES)
        sets = self._masks.of_all(names)
        unknown = np.flatnonzero((sets == 0) & (names.lengths > 0)).tolist()
        fields.mend("label", sets, odd + unknown, self._label)
        return sets

    def _masses(self, fields: Fields) -> Masses:
        found, odd = fields.values("mass").entries(_MAX_FOCAL_SETS)
        if odd:
            numeric = fields.each("mass", fields.raw("mass"), _mass_object, None, odd)
            found, _ = Values.of(numeric).entries(_MAX_FOCAL_SETS)
        masses = Masses(found.starts, self._masks.of_all(found.names), found.numbers)
        _scale_to_one(masses.arrays, wrong := np.zeros(len(fields), np.bool_))
        for row in wrong.nonzero()[0].tolist():
            fields.refuse(row, "mass", self._fault(fields.raw("mass")[row]))
        return masses

    def _fault(self, mass: dict[str, Any]) -> str:
        for name, value in mass.items():
            if not self._masks.of(name):
                return self._no_such_set(name)
            if not _number_or_nan(value) >= 0:
                return f"of {shown(name)} must be a number from 0 to 1, not {shown(value)}"
        return f"sums to {sum(map(number, mass.values())):g}, and may sum to at most 1"

    def _labels(self, fields: Fields) -> Masses:
        sets = self.labels(fields)
        confidence = fields.numbers("confidence", most=1, rows=(labelled := sets != 0))
        confidence[np.isnan(confidence)] = self._belief.confidence
        return Masses.from_counts(labelled.astype(np.int64), sets[labelled], confidence[labelled])

    def _label(self, label: object) -> int:
        if label == "":
            return 0
        if type(label) not in (str, int) or not (mask := self._masks.of(str(label))):
            raise ValueError(self._no_such_set(label))
        return mask

    def _scores(self, fields: Fields) -> Masses:
        scores = fields.numbers("score", most=1)
        scored = ~np.isnan(scores)
        try:
            sides = np.array(self._belief.score.sets(self._frame), np.uint8)
        except ValueError:
            for row in np.flatnonzero(scored).tolist():
                fields.refuse(row, "score", "is of no known classes: set belief.score.positive")
            return Masses.vacuous(len(fields))
        both: Floats = np.column_stack([scores[scored], 1 - scores[scored]]).ravel()
        sets = np.tile(sides, len(both) // 2)
        return Masses.from_counts(2 * scored, sets, self._belief.score.reliability * both)

    def _no_such_set(self, name: object) -> str:
        classes = ", ".join(self._frame.classes)
        return f"names {shown(name)}, but may name only {classes}, joined by |, or *"


def _mass_object(mass: object) -> dict[str, Any]:
    if not isinstance(mass, dict):
        raise ValueError(f"must be an object from focal sets to numbers, not {shown(mass)}")
    if len(mass) > _MAX_FOCAL_SETS:
        raise ValueError(f"lists {len(mass):,} focal sets, and the limit is {_MAX_FOCAL_SETS}")
    return {name: _number_or_nan(value) for name, value in mass.items()}


@kernel
def _scale_to_one(masses: Sparse, wrong: Bools) -> None:
    """Rounding may have left a sum just above 1. A row that is wrong loses its values."""
    starts, sets, values = masses
    for row in range(len(wrong)):
        total = 0.0
        for k in range(starts[row], starts[row + 1]):
            total += values[k] if sets[k] and values[k] >= 0 else np.inf
        if total > 1:
            wrong[row] = total > ROUNDING + NEGLIGIBLE
            for k in range(starts[row], starts[row + 1]):
                values[k] = 0 if wrong[row] else values[k] / total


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
