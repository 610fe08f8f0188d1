"""Decisions as the JSON that users read."""

from collections.abc import Iterator, Mapping
from typing import Any, get_args, get_type_hints

import numpy as np
import orjson

from engine.arrays import Ints
from engine.belief import Frame
from stream_app.events.batches import Decisions
from stream_app.events.forms import Form, Json
from stream_app.events.strings import Strings
from stream_app.events.template import Slot, Template, Words
from stream_app.settings import Settings

DECISION_FIELDS: dict[str, Json] = {
    name: mark
    for name, hint in get_type_hints(Decisions, include_extras=True).items()
    for mark in get_args(hint)
    if isinstance(mark, Json)
}
"""The columns of ``Decisions`` that users see."""

_NUMBERS = {form: Slot[form.name] for form in (Form.INTEGER, Form.MILLIONTHS, Form.SHARE, Form.HEX)}
_OPTIONAL = (Form.OBJECT, Form.MARK)


class JsonWriter:
    """Writes columns as one JSON object a row. Fields of one inner object stand together."""

    def __init__(self, fields: Mapping[str, Json], frame: Frame) -> None:
        self._fields, self._frame = fields, frame
        self._words: list[bytes] = []
        self._first_words: dict[str, int] = {}
        for name, field in fields.items():
            self._first_words[name] = len(self._words)
            self._words += self._fixed_words(field)
        self._template = Template([b"{", *self._parts(), b"}"])

    def records(self, columns: Mapping[str, Any]) -> Strings:
        words = Words(self._words)
        cells = [cell for name in self._fields for cell in self._cells(name, columns[name], words)]
        return self._template.fill(words, cells)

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
            else:
                yield _NUMBERS.get(form, Slot.WORD)
        yield b"}" if inside else b""

    def _cells(self, name: str, column: Any, words: Words) -> list[Ints]:
        path, form, _ = self._fields[name]
        match form:
            case Form.TEXT:
                return [words.add(column)]
            case Form.RECEIVER:
                return [words.add(column if all(column) else [name or None for name in column])]
            case Form.BY_CLASS:
                return list(column.T)
            case Form.OBJECT if any(column):
                key = b"," + _key(path)
                return [words.add_written([text and key + text for text in column])]
            case Form.OBJECT:
                return [np.full(len(column), self._first_words[name])]
            case Form.CLASSES | Form.NAME | Form.MARK:
                return [column + np.int64(self._first_words[name])]
        return [column]


class DecisionWriter:
    def __init__(self, settings: Settings) -> None:
        self._writer = JsonWriter(DECISION_FIELDS, Frame(settings.belief.frames.messages))

    def records(self, decisions: Decisions) -> Strings:
        return self._writer.records(decisions.by_name())

    def lines(self, decisions: Decisions) -> bytes:
        """One line of JSON a decision."""
        return self.records(decisions).data.tobytes()


def _key(name: str) -> bytes:
    return orjson.dumps(name) + b":"
