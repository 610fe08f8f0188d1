"""Endpoints about single messages."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Annotated, Literal

import orjson
from pydantic import BeforeValidator, Field
from xxhash import xxh32_hexdigest

from engine.communities.cores import side_by_side
from stream_app.events.batches import MILLION, Decisions
from stream_app.events.times import parse_time
from stream_app.events.writer import DecisionWriter
from stream_app.history.index import Flag, is_named
from stream_app.pipeline.explanation import explain, reasons
from stream_app.pipeline.identity import message_names
from stream_app.web.api.query import AsOf, Id, Json, Limited, NotFoundError, Query, QueryError
from stream_app.web.api.reading import Reading

_FETCHED = 2000
"""More than a page holds. If fewer match, no second scan has to count them."""

Only = Literal["overruled", "suspect", "advertising", "undecided", "late", "review", "block"]
Time = Annotated[int | None, BeforeValidator(parse_time, json_schema_input_type=str)]


class DecisionsQuery(Limited, AsOf):
    classes: str | None = Field(None, alias="class")
    """It names one of these classes, such as `PC|IC`."""
    id: Id | None = None
    """The message's id."""
    node: Id | None = None
    """The node at either end."""
    sender: Id | None = None
    receiver: Id | None = None
    since: Time = None
    """From this time on, in Unix seconds or ISO 8601."""
    until: Time = None
    """Before this time."""
    conflict: float = Field(0, ge=0, le=1)
    """The least conflict."""
    only: Only | None = None
    """`overruled`: it names no class that the content alone gave. `suspect`: harmful content was
    overruled. `advertising`: it names only harmful classes. `review`, `block`: that action."""
    before: int | None = Field(None, ge=0, lt=2**62)
    """The `next` of the page before."""


class DecisionQuery(Query):
    receiver: Id = ""
    """A public post has none."""
    key: str = Field(max_length=64)
    """As a list gave it."""


def decisions(reading: Reading, query: DecisionsQuery) -> Json:
    """Decisions, the latest first. Each must meet all the filters given."""
    older = "true" if query.before is None else f"number < {query.before}"
    total, numbers = 0, []
    for source in _matching(reading, query):
        newest = f"SELECT number FROM {source} AND {older} ORDER BY 1 DESC LIMIT {_FETCHED}"
        numbers += (found := reading.column(newest))
        is_all = len(found) < _FETCHED and query.before is None
        total += len(found) if is_all else reading.count(source)
    numbers = sorted(numbers, reverse=True)[: query.limit + 1]
    return {
        "total": total,
        "next": numbers[-2] if len(numbers) > query.limit else None,
        "items": listed(reading, numbers[: query.limit]),
    }


def decision(reading: Reading, query: DecisionQuery) -> Json:
    """One decision, with the steps that led to it."""
    time = query.key.partition(".")[0]
    if time.removeprefix("-").isdecimal() and len(time) < 19:
        alike = f"time = {int(time)} AND {is_named('receiver', query.receiver)}"
        numbers = reading.column(f"SELECT number FROM decisions WHERE {alike} ORDER BY 1 DESC")
        for number, (found, row) in reading.storage.find(numbers).items():
            if _key(found, row) == query.key:
                for item in listed(reading, [number]):
                    return item | explain(reading.settings, found, row)
    raise NotFoundError("this message is not in the history")


def listed(reading: Reading, numbers: Sequence[int], *, with_reasons: bool = False) -> list[Json]:
    """The decisions of these numbers as their topic has them, with what the dashboard adds."""
    if not numbers:
        return []
    gathered, labels = side_by_side(
        partial(reading.storage.gathered, numbers), partial(_verdicts, reading, numbers)
    )
    found, stored = gathered
    if not found:
        return []
    items = list(map(orjson.loads, DecisionWriter(reading.settings).lines(found).splitlines()))
    names, overruled = message_names(found.id, found.time), found.overruled.tolist()
    for row, (item, number) in enumerate(zip(items, stored, strict=True)):
        item["key"], item["verdict_on"] = _key(found, row), names[row]
        item["late"], item["overruled"] = bool(found.late[row]), overruled[row]
        item["audit"], item["verdict"] = bool(found.audit[row]), labels.get(number)
    for item, words in zip(
        items, reasons(reading.settings, found) if with_reasons else (), strict=False
    ):
        item["reasons"] = words
    return items


def _matching(reading: Reading, query: DecisionsQuery) -> list[str]:
    """The rows that match, in parts. Only numbers of our own making go into the SQL."""
    try:
        classes = reading.frame.mask(query.classes) if query.classes else 0
    except ValueError as error:
        raise QueryError(f"class: {error}") from None
    named = {"id": query.id, "sender": query.sender, "receiver": query.receiver}
    conditions = [
        reading.until(query.snapshot),
        *(is_named(column, name) for column, name in named.items() if name is not None),
        classes and f"decision & {classes} != 0",
        query.conflict and f"conflict >= {round(query.conflict * MILLION)}",
        query.only and f"flags & {Flag[query.only.upper()].value} != 0",
        query.since is not None and f"time >= {query.since}",
        query.until is not None and f"time < {query.until}",
    ]
    source = f"decisions WHERE {' AND '.join(map(str, filter(None, conditions)))}"
    if query.node is None:
        return [source]
    # Two scans for one value each are quicker than one for either.
    sent, received = is_named("sender", query.node), is_named("receiver", query.node)
    return [f"{source} AND {sent}", f"{source} AND {received} AND NOT to_itself"]


def _verdicts(reading: Reading, numbers: Iterable[int]) -> dict[int, str]:
    """The label that stands, for each of these decisions that has one."""
    wanted = sorted(numbers)
    labels = reading.select(
        f"""SELECT message, arg_max(label, (given, number)) FROM verdicts
        WHERE message BETWEEN {wanted[0]} AND {wanted[-1]}
        AND message IN (SELECT unnest({wanted})) GROUP BY message"""
    )
    return {n: reading.frame.name(label) for n, label in labels if label != reading.frame.whole}


def _key(found: Decisions, row: int) -> str:
    """Names a decision among its receiver's, in any history that holds it."""
    identity = found.id[row], found.sender[row], found.subject[row], found.betp[row].tolist()
    digest = xxh32_hexdigest(ascii(identity).encode())
    return f"{found.time[row]}.{found.fused_messages[row]}.{digest}"
