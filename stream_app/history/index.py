"""The columns that the history is searched by, in DuckDB.

They are numbers only, an id being its hash, and can be made again from the pieces. Each row has
the ``number`` of the stored row that it stands for.
"""

from collections.abc import Mapping, Sequence
from enum import IntFlag
from pathlib import Path
from typing import Any

import numpy as np

from engine.arrays import Ints
from stream_app.errors import ServiceError
from stream_app.events.batches import Action, Decisions, Verdicts
from stream_app.events.columns import Columns
from stream_app.history.pieces import ROWS
from stream_app.history.rows import Memberships
from stream_app.pipeline.identity import hashes, message_names
from stream_app.pipeline.monitor import is_harmful

VERSION = 2
_LATEST_ROWS = 1 << 20

_NAMES = "id", "sender", "receiver"
_MESSAGE = ", ".join(f"{name} UINTEGER, {name}_rest USMALLINT" for name in _NAMES)
"""48 bits of each hash, in two columns: a search reads the second only where the first fits."""
_MESSAGE_KEY = ", ".join(f"{name}, {name}_rest" for name in _NAMES)
_TABLES = {
    "pieces": "",
    "decisions": f"""time BIGINT, {_MESSAGE}, subject UINTEGER, decision UTINYINT,
        flags UTINYINT USING COMPRESSION uncompressed, to_itself BOOLEAN,
        conflict INTEGER, risk INTEGER, score_risk INTEGER""",
    "queue": "priority INTEGER, label UTINYINT, given BIGINT",
    "verdicts": f"""given BIGINT, {_MESSAGE}, label UTINYINT, sampled BOOLEAN,
        message BIGINT, time BIGINT, risk INTEGER, score_risk INTEGER""",
    "snapshots": """snapshot BIGINT, time BIGINT, decided BIGINT, records_from BIGINT,
        members_from BIGINT""",
    "communities": "snapshot BIGINT, community BIGINT, size BIGINT, received BIGINT, sent BIGINT",
    "memberships": """snapshot BIGINT, node BIGINT, community BIGINT, degree FLOAT, weight FLOAT,
        change TINYINT, other BIGINT""",
    "events": """snapshot BIGINT, time BIGINT, community BIGINT, event UTINYINT, size BIGINT,
        counted BOOLEAN""",
    "documents": "snapshot BIGINT, topic UTINYINT, community BIGINT",
}


class Flag(IntFlag):
    OVERRULED = 1
    SUSPECT = 2
    """Harm that passed on its sender's good name, as a hijacked account's does."""
    ADVERTISING = 4
    UNDECIDED = 8
    LATE = 16
    REVIEW = 32
    BLOCK = 64


def is_named(column: str, name: str) -> str:
    """The condition that a message's ``id``, ``sender`` or ``receiver`` is this."""
    parts = _hashed(**{column: [name]}).items()
    return f"({' AND '.join(f'{part} = {values[0]}' for part, values in parts)})"


def is_among(column: str, names: Sequence[str]) -> str:
    """The same for several names."""
    first, rest = (part.astype(np.uint64) for part in _hashed(**{column: names}).values())
    firsts, wholes = (", ".join(map(str, part.tolist())) for part in (first, first << 16 | rest))
    return f"({column} IN ({firsts}) AND (({column}::BIGINT << 16) + {column}_rest) IN ({wholes}))"


def _hashed(**columns: Sequence[str]) -> dict[str, Any]:
    parts: dict[str, Any] = {}
    for column, names in columns.items():
        whole = hashes(names)
        parts |= {
            column: whole.astype(np.uint32),
            f"{column}_rest": (whole >> 32).astype(np.uint16),
        }
    return parts


class UnreadableIndexError(ServiceError):
    """The file is damaged, or another process writes to it."""


class Index:
    """One thread writes, and any may ``select``."""

    def __init__(self, path: Path, memory_mb: int, *, read_only: bool = False) -> None:
        import duckdb  # It is slow to import, and most replays make no index.

        options: dict[str, Any] = {
            "memory_limit": f"{memory_mb}MB",
            "autoinstall_known_extensions": False,
        }
        try:
            self._database = duckdb.connect(path, read_only, options)
        except duckdb.Error as error:
            raise UnreadableIndexError(str(error)) from None
        self._writer = self._database.cursor()
        self._harmful = 0

    def close(self) -> None:
        self._writer.close()
        self._database.close()

    def select(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        with self._database.cursor() as cursor:
            return cursor.execute(query, values).fetchall()

    def column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self.select(query, *values)]

    def numbers(self, table: str, condition: str) -> Ints:
        """Of the rows that meet a condition, rising."""
        with self._database.cursor() as cursor:
            found = cursor.execute(f"SELECT number FROM {table} WHERE {condition}").fetchnumpy()
        return np.sort(np.asarray(found["number"], np.int64))

    def latest(self, messages: Sequence[tuple[str, str, str]]) -> list[int]:
        """The number of the latest decision on each message of this id, sender and receiver."""
        ids, senders, receivers = zip(*messages, strict=True)
        with self._database.cursor() as cursor:
            cursor.register("wanted", _hashed(id=ids, sender=senders, receiver=receivers))
            found = f"decisions JOIN wanted USING ({_MESSAGE_KEY}) GROUP BY {_MESSAGE_KEY}"
            return [row[0] for row in cursor.execute(f"SELECT max(number) FROM {found}").fetchall()]

    def is_made_for(self, harmful: int) -> bool:
        """Whether the tables are of this version and these harmful classes."""
        return self.select("FROM made") == [(VERSION, harmful)]

    def prepare(self, harmful: int, *, anew: bool = False) -> None:
        """Start again, unless the tables will do."""
        self._harmful = harmful
        self._writer.execute("CREATE TABLE IF NOT EXISTS made (version INTEGER, harmful INTEGER)")
        if anew or not self.is_made_for(harmful):
            tables = (
                f"CREATE OR REPLACE TABLE {name} (number BIGINT, {columns});"
                for name, columns in _TABLES.items()
            )
            made = f"DELETE FROM made; INSERT INTO made VALUES ({VERSION}, {harmful});"
            self._writer.execute(f"BEGIN; {' '.join(tables)} {made} COMMIT")

    def add(self, batches: Mapping[str, tuple[Any, Ints]]) -> None:
        """Take in each kind's rows and their numbers, all at once or not at all."""
        pieces = np.unique(np.concatenate([numbers for _, numbers in batches.values()]) // ROWS)
        self._writer.begin()
        try:
            self._insert("pieces", {"number": pieces * ROWS})
            for kind in filter(batches.__contains__, _TABLES):
                self._add(kind, *batches[kind])
        except BaseException:
            self._writer.rollback()
            raise
        self._writer.commit()

    def remove(self, pieces: Sequence[int]) -> None:
        if pieces:
            self._writer.register("gone", {"piece": np.array(pieces)})
            near = f"number BETWEEN {min(pieces) * ROWS} AND {(max(pieces) + 1) * ROWS}"
            rows = f"{near} AND number // {ROWS} IN (FROM gone)"
            deletions = " ".join(f"DELETE FROM {table} WHERE {rows};" for table in _TABLES)
            self._writer.execute(f"BEGIN; {deletions} COMMIT")

    def remove_rows(self, kind: str, numbers: Ints) -> None:
        self._writer.register("gone", {"number": numbers})
        for table in (kind, "queue") if kind == "decisions" else (kind,):
            self._writer.execute(f"DELETE FROM {table} WHERE number IN (FROM gone)")

    @property
    def size(self) -> int:
        """Bytes in use."""
        return int(self.column("SELECT used_blocks * block_size FROM pragma_database_size()")[0])

    def _add(self, kind: str, rows: Columns, numbers: Ints) -> None:
        if isinstance(rows, Decisions):
            self._add_decisions(rows, numbers)
        elif isinstance(rows, Verdicts):
            self._add_verdicts(rows, numbers)
        else:
            arrays = {k: v for k, v in rows.by_name().items() if isinstance(v, np.ndarray)}
            if isinstance(rows, Memberships):
                arrays["node"] = hashes(rows.node)
            self._insert(kind, {"number": numbers, **arrays})

    def _add_decisions(self, found: Decisions, numbers: Ints) -> None:
        overruled, cleared = found.overruled, found.decision & self._harmful == 0
        marks = {
            Flag.OVERRULED: overruled,
            Flag.SUSPECT: overruled & cleared & is_harmful(found.content, self._harmful),
            Flag.ADVERTISING: is_harmful(found.decision, self._harmful),
            Flag.UNDECIDED: found.decision == 0,
            Flag.LATE: found.late,
            Flag.REVIEW: found.action == Action.REVIEW,
            Flag.BLOCK: found.action == Action.BLOCK,
        }
        names = message_names(found.id, found.time)
        plain = "time", "decision", "conflict", "risk", "score_risk"
        columns = {name: getattr(found, name) for name in plain} | {
            "number": numbers,
            **_hashed(id=names, sender=found.sender, receiver=found.receiver),
            "subject": hashes(found.subject).astype(np.uint32),
            "flags": sum(marked * np.uint8(flag) for flag, marked in marks.items()),
        }
        same = [columns[f"sender{part}"] == columns[f"receiver{part}"] for part in ("", "_rest")]
        self._insert("decisions", columns | {"to_itself": same[0] & same[1]})
        if (asked := found.for_review).any():
            queued: dict[str, Any] = {"number": numbers, "priority": found.priority}
            self._insert("queue", {name: column[asked] for name, column in queued.items()})

    def _add_verdicts(self, given: Verdicts, numbers: Ints) -> None:
        """Each is stored with the risks of its message, so that no request has to join the two."""
        columns = _hashed(id=given.id, sender=given.sender, receiver=given.receiver)
        columns |= {"number": numbers, "given": given.time}
        self._writer.register("batch", columns | {"label": given.label, "sampled": given.sampled})
        matches = f"""
            SELECT DISTINCT ON (batch.number) batch.*, d.number AS message, time, risk, score_risk
            FROM decisions AS d JOIN batch USING ({_MESSAGE_KEY})
            WHERE {{}} ORDER BY d.number DESC
        """
        [(last,)] = self._writer.execute("SELECT max(rowid) FROM decisions").fetchall()
        cut = (last or 0) - _LATEST_ROWS
        run = self._writer.execute
        run(f"CREATE OR REPLACE TEMP TABLE judged AS {matches.format(f'd.rowid > {cut}')}")
        unmatched = "batch.number NOT IN (SELECT number FROM judged)"
        if cut > 0 and run(f"FROM batch WHERE {unmatched} LIMIT 1").fetchall():
            run(f"INSERT INTO judged {matches.format(f'd.rowid <= {cut} AND {unmatched}')}")
        run(f"""
            INSERT INTO verdicts BY NAME
            FROM judged UNION ALL BY NAME FROM batch WHERE {unmatched} ORDER BY number;
            UPDATE queue SET label = latest.label, given = latest.given
            FROM (
                SELECT DISTINCT ON (message) * FROM judged ORDER BY given DESC, number DESC
            ) AS latest
            WHERE queue.number = message AND (queue.given IS NULL OR queue.given <= latest.given)
        """)

    def _insert(self, table: str, columns: Mapping[str, Any]) -> None:
        self._writer.register("batch", {k: np.ascontiguousarray(v) for k, v in columns.items()})
        self._writer.execute(f"INSERT INTO {table} BY NAME FROM batch")
