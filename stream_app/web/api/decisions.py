"""Endpoints about single messages."""

from collections.abc import Sequence

from pydantic import Field

from engine.arrays import Indices, Ints
from engine.belief import Frame
from stream_app.events.batches import MILLION, SECOND
from stream_app.pipeline.explanation import explain
from stream_app.web.api.query import Json, Limited, NotFoundError, Query, QueryError
from stream_app.web.live import LiveView
from stream_app.web.live.recent import Entry, Flag, Selection


class DecisionsQuery(Limited):
    classes: str | None = Field(None, alias="class")
    node: str | None = None
    sender: str | None = None
    receiver: str | None = None
    conflict: float = Field(0, ge=0, le=1)
    only: Flag | None = None
    before: int | None = Field(None, ge=0, lt=2**62)


class DecisionQuery(Query):
    receiver: str
    key: str = Field(max_length=64)


def decisions(view: LiveView, query: DecisionsQuery) -> Json:
    try:
        classes = message_frame(view).mask(query.classes) if query.classes else 0
    except ValueError as error:
        raise QueryError(f"class: {error}") from None
    wanted = Selection(
        classes, query.node, query.sender, query.receiver, query.conflict, query.only
    )
    total, entries = view.traffic()[0].select(wanted, query.before, query.limit + 1)
    return {
        "total": total,
        "next": entries[-2].number if len(entries) > query.limit else None,
        "items": listed(view, entries[: query.limit]),
    }


def decision(view: LiveView, query: DecisionQuery) -> Json:
    entry = view.traffic()[0].find(query.receiver, query.key)
    if entry is None:
        raise NotFoundError("this message is not among the latest decisions")
    return listed(view, [entry])[0] | explain(view.settings, entry.block.decisions, entry.row)


def message_frame(view: LiveView) -> Frame:
    return Frame(view.settings.belief.frames.messages)


def verdict(frame: Frame, decision: int, betp: Indices | Ints, conflict: int) -> Json:
    return {
        "decision": frame.name(int(decision)) if decision else None,
        "betp": dict(zip(frame.classes, (betp / MILLION).tolist(), strict=True)),
        "conflict": int(conflict) / MILLION,
    }


def listed(view: LiveView, entries: Sequence[Entry]) -> list[Json]:
    """Decisions as their topic has them, with what the dashboard adds.

    The topic's writer is compiled, and a page must not wait for the compiler.
    """
    frame = message_frame(view)

    def describe(entry: Entry) -> Json:
        found, row = entry.block.decisions, entry.row
        fused = found.fused_decision[row], found.fused_betp[row], found.fused_conflict[row]
        return {
            "key": entry.key,
            "id": found.id[row],
            "time": int(found.time[row]) / SECOND,
            "sender": found.sender[row],
            "receiver": found.receiver[row],
            "subject": found.subject[row],
            "content": frame.name(int(found.content[row])) if found.content[row] else None,
            **verdict(frame, found.decision[row], found.betp[row], found.conflict[row]),
            "fused": verdict(frame, *fused) | {"messages": int(found.fused_messages[row])},
            "late": bool(found.late[row]),
            "overruled": bool(entry.block.overruled[row]),
        }

    return [describe(entry) for entry in entries]
