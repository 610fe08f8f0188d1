"""Decisions as the JSON that users read."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import Any, get_args, get_type_hints

import numpy as np
import orjson

from engine.arrays import Ints
from engine.belief import Frame
from stream_app.events.batches import Decisions
from stream_app.events.forms import MOST_SENTENCES, Form, Json, Sentences
from stream_app.events.strings import Strings, Texts
from stream_app.events.template import Slot, Template, Words
from stream_app.settings import Settings

DECISION_FIELDS: dict[str, Json] = {
    name: mark
    for name, hint in get_type_hints(Decisions, include_extras=True).items()
    for mark in get_args(hint)
    if isinstance(mark, Json)
}
"""The columns of ``Decisions`` that users see."""

_SLOTS = {form: Slot[form.name] for form in Form if form.name in Slot.__members__}
_SLOTS[Form.RECEIVER] = Slot.TEXT
_OPTIONAL = (Form.OBJECT, Form.MARK)


class JsonWriter:
    """Writes columns as one JSON object a row. Fields of one inner object stand together."""

    def __init__(self, fields: Mapping[str, Json], frame: Frame) -> None:
        self._fields, self._frame = fields, frame
        self._template = Template([b"{", *self._parts(), b"}"])

    def records(self, columns: Mapping[str, Any]) -> Strings:
        (words := Words()).written(self._fixed[0])
        cells = [cell for name in self._fields for cell in self._cells(name, columns[name], words)]
        return self._template.fill(words, cells)

    @cached_property
    def _fixed(self) -> tuple[Strings, dict[str, Ints]]:
        """The fixed words, and each field's cells. Made late, since it may compile a kernel."""
        fixed = [self._fixed_words(field) for field in self._fields.values()]
        words = Strings.of([*chain.from_iterable(fixed)])
        cells = np.split(Words().written(words), np.cumsum([*map(len, fixed)]))
        return words, dict(zip(self._fields, cells, strict=False))

    def _fixed_words(self, field: Json) -> list[bytes]:
        """The texts that a field's numbers stand for."""
        if field.form is Form.CLASSES:
            masks = range(1, self._frame.whole + 1)
            return [b"null", *(orjson.dumps(self._frame.name(mask)) for mask in masks)]
        if field.form in _OPTIONAL:
            return [b"", b"," + _key(field.path) + b"true"]
        return [orjson.dumps(name) for name in field.names]

    def _parts(self) -> Iterator[bytes | Slot]:
        inside = ""
        for position, (path, form, _) in enumerate(self._fields.values()):
            outer, _, name = path.rpartition(".")
            yield b"}" if inside and outer != inside else b""
            if form not in _OPTIONAL:
                yield b"," if position else b""
                yield _key(outer) + b"{" if outer and outer != inside else b""
                yield _key(name)
            inside = outer
            if form is Form.BY_CLASS:
                for number, each in enumerate(self._frame.classes):
                    yield from ((b"," if number else b"{") + _key(each), Slot.MILLIONTHS)
                yield b"}"
            elif form is Form.SENTENCES:
                yield b"["
                yield from [Slot.WORD] * MOST_SENTENCES
                yield b"]"
            else:
                yield _SLOTS.get(form, Slot.WORD)
        yield b"}" if inside else b""

    def _cells(self, name: str, column: Any, words: Words) -> list[Ints]:
        path, form, _ = self._fields[name]
        match form:
            case Form.TEXT:
                return [words.texts(column)]
            case Form.RECEIVER:
                cells = words.texts(column)
                cells[Texts.of(column).missing] = -1
                return [cells]
            case Form.BY_CLASS:
                return list(column.T)
            case Form.SENTENCES:
                return _sentence_cells(column, words)
            case Form.OBJECT if Strings.of(column).nbytes:
                key = b"," + _key(path)
                return [words.written(Strings.of([text and key + text for text in column]))]
            case Form.OBJECT:
                return [np.zeros(len(column), np.int64)]
            case Form.CLASSES | Form.NAME | Form.MARK:
                return [self._fixed[1][name].take(column)]
        return [column]


class DecisionWriter:
    def __init__(self, settings: Settings) -> None:
        self._writer = JsonWriter(DECISION_FIELDS, Frame(settings.belief.frames.messages))

    def records(self, decisions: Decisions) -> Strings:
        return self._writer.records(decisions.by_name())

    def lines(self, decisions: Decisions) -> bytes:
        """One line of JSON a decision."""
        return self.records(decisions).data.tobytes()


def _sentence_cells(sentences: Sentences, words: Words) -> list[Ints]:
    texts = [*map(orjson.dumps, sentences.texts)]
    first = words.written(Strings.of([*texts, b""]))
    later = words.written(Strings.of([*(b"," + text for text in texts), b""]))
    cells, begun = [], np.zeros(len(sentences.chosen), np.bool_)
    for chosen in sentences.chosen.T:
        cells.append(np.where(begun, later[chosen], first[chosen]))
        begun |= chosen >= 0
    return cells


def _key(name: str) -> bytes:
    return orjson.dumps(name) + b":"
