"""Decisions as the JSON that users read."""

from typing import Any

import orjson

from engine.belief import Frame
from stream_app.events.batches import Decisions
from stream_app.events.template import Slot, Template, Words
from stream_app.settings import Settings


class DecisionWriter:
    def __init__(self, settings: Settings) -> None:
        frame = Frame(settings.belief.frames.messages)
        # A decision's bit mask is the number of its name, and the two marks follow the names.
        names = [orjson.dumps(frame.name(mask) if mask else None) for mask in range(frame.whole)]
        self._words = [*names, b"", b',"late":true']
        self._first_mark = len(names)
        verdict: list[bytes | Slot] = [b'"decision":', Slot.WORD, b',"betp":{']
        for position, name in enumerate(frame.classes):
            verdict += [b"," * bool(position) + orjson.dumps(name) + b":", Slot.MILLIONTHS]
        verdict += [b'},"conflict":', Slot.MILLIONTHS]
        self._template = Template([
            b'{"id":', Slot.WORD, b',"time":', Slot.MILLIONTHS,
            b',"sender":', Slot.WORD, b',"receiver":', Slot.WORD, b',"subject":', Slot.WORD,
            b',"content":', Slot.WORD, b",", *verdict,
            b',"fused":{', *verdict, b',"messages":', Slot.INTEGER, b"}", Slot.WORD, b"}",
        ])  # fmt: skip

    def lines(self, decisions: Decisions) -> bytes:
        """One line of JSON a decision."""
        words = Words(self._words)
        columns: list[Any] = [
            words.add(decisions.id), decisions.time, words.add(decisions.sender),
            words.add(decisions.receiver), words.add(decisions.subject),
            decisions.content, decisions.decision, *decisions.betp.T, decisions.conflict,
            decisions.fused_decision, *decisions.fused_betp.T, decisions.fused_conflict,
            decisions.fused_messages, decisions.late + self._first_mark,
        ]  # fmt: skip
        return self._template.lines(words, columns)
