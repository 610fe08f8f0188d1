"""The history as its drivers see it."""

import fcntl
import os
import secrets
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, Self

import msgspec
from cramjam import zstd

from stream_app.errors import ServiceError, UsageError
from stream_app.events.batches import Decisions, Edges, Nodes, Verdicts
from stream_app.history.index import Index, UnreadableIndexError
from stream_app.history.mix import Mix
from stream_app.history.present import Present
from stream_app.history.rows import Totals
from stream_app.history.storage import INDEX, PIECES, Storage
from stream_app.history.thread import WriterThread
from stream_app.history.writer import Writer, last_totals
from stream_app.pipeline.monitor import Monitor, Snapshot, Span, Update
from stream_app.settings import Settings

Condition = Literal["working", "recovering", "standby", "unreachable", "finished"]
_SAVED_SETTINGS = {"belief", "fusion", "learning", "policy", "communities", "attributes"}


class History:
    """Takes in decisions, verdicts, erasures and snapshots, and writes them on a thread of its own.

    It starts empty, in ``folder`` or in a temporary one. With ``changelog`` it keeps what the
    folder holds, and the caller keeps a copy in Kafka: it sends ``changes`` with each snapshot,
    and recovers by ``rewind``, ``restore`` and ``resume``. If nobody will search it while it is
    written, ``searched=False`` leaves the index to ``FinishedHistory``.
    """

    def __init__(
        self,
        settings: Settings,
        folder: Path | None = None,
        *,
        changelog: bool = False,
        searched: bool = True,
        now: Callable[[], float] = time.time,
    ) -> None:
        self.settings = settings
        self.run = secrets.token_hex(4)
        """Tells a browser that the service has restarted."""
        self.condition: Callable[[], Condition] = lambda: "working"
        self._cleanup = ExitStack()
        self._is_kept = folder is not None and not changelog
        self._last: Update | None = None
        self.storage = self._open(folder, changelog, searched, now)
        self._cleanup.callback(self.storage.close)
        self._writer = Writer(settings, self.storage, now, changelog)
        self._thread = WriterThread(self._writer.settle)
        self._cleanup.callback(self._thread.stop)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def mix(self) -> Mix:
        return self._writer.mix

    @property
    def present(self) -> Present | None:
        return self._writer.present

    def observe(self, decisions: Decisions) -> None:
        """Take in a batch, which must not change afterwards."""
        if len(decisions):
            self._thread.later(partial(self._writer.observe, decisions), len(decisions))

    def judge(self, verdicts: Verdicts) -> None:
        if len(verdicts):
            self._thread.later(partial(self._writer.judge, verdicts), len(verdicts))

    def learn(self, evidence: Nodes | Edges) -> None:
        """Of all evidence, only erasures matter here."""
        if isinstance(evidence, Nodes) and evidence.erased.any():
            names = list(compress(evidence.node, evidence.erased))
            self._thread.later(partial(self._writer.erase, names, evidence.time[evidence.erased]))

    def mark(self) -> None:
        """The next snapshot is taken now. Without this, it counts as taken when it is published."""
        self._thread.later(self._writer.mark)

    def publish(self, update: Update) -> None:
        self._last = update if self._is_kept else None
        snapshot = update.snapshot
        self._thread.later(partial(self._writer.publish, snapshot, update), 8 * len(snapshot.nodes))
        if snapshot.held.is_large:  # The next snapshot will write over its graph.
            self.flush()

    def flush(self) -> None:
        """Wait until all that came in can be read."""
        self._thread.wait(lambda: None)

    def find(self, messages: Sequence[tuple[str, str, str]]) -> Decisions | None:
        """The latest decision on each message of this id, sender and receiver, if kept."""
        self.flush()
        return self.storage.gathered(self.storage.index.latest(messages))[0]

    def close(self) -> None:
        with self._cleanup:
            if self._is_kept:
                self._is_kept = False
                self._thread.wait(self._save)

    def changes(self) -> Iterator[tuple[str, bytes | None]]:
        """The changelog's records since the last commit, up to the snapshot just published."""
        for number in self._thread.wait(self._writer.unsent):
            yield str(number), self.storage.pieces.value(number)

    def committed(self, position: bytes) -> None:
        """Kafka has the changes, so the snapshot is shown. ``rewind`` gives ``position`` back."""
        self._thread.later(partial(self._writer.committed, position))

    def rewind(self) -> bytes | None:
        """Drop what was not committed, and tell how far the changelog is held here."""
        self._thread.forgive()
        return self._thread.wait(self._writer.rewind)

    def clear(self) -> None:
        """Drop all that is held here, but not in Kafka."""
        self._thread.wait(self._writer.clear)

    def restore(self, records: Iterable[tuple[str, bytes | None]]) -> None:
        numbered = ((int(key), value) for key, value in records)
        self._thread.wait(partial(self._writer.restore, numbered))

    def resume(self, latest: Snapshot | None, released_view: Iterable[bytes] = ()) -> None:
        self._thread.wait(partial(self._writer.resume, latest, released_view))
        self.run = secrets.token_hex(4)

    def _open(
        self, folder: Path | None, changelog: bool, searched: bool, now: Callable[[], float]
    ) -> Storage:
        """With a copy in Kafka, a folder that is damaged or in use only costs time."""

        def storage(folder: Path) -> Storage:
            opened = Storage(folder, self.settings, now, changelog=changelog)
            if searched:
                opened.open_index(folder / INDEX)
            return opened

        if folder is not None:
            folder.mkdir(mode=0o700 if changelog else 0o777, parents=True, exist_ok=True)
            if not changelog:
                return storage(_emptied(folder))
            lock = self._cleanup.enter_context((folder / "lock").open("w"))
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                with suppress(UnreadableIndexError, sqlite3.Error):
                    return storage(folder)
                return storage(_emptied(folder))
        return storage(
            Path(self._cleanup.enter_context(TemporaryDirectory(prefix="beliefstream-")))
        )

    def _save(self) -> None:
        self._writer.finish()
        graph = list(self._last.checkpoint(full=True)) if self._last else []
        settings = self.settings.model_dump(
            mode="json", include=_SAVED_SETTINGS, exclude_unset=True
        )
        self.storage.pieces.write_note("settings", msgspec.json.encode(settings))
        for number, piece in enumerate(graph):
            self.storage.pieces.write_note(
                f"graph {number:09}", bytes(zstd.compress(piece, level=1))
            )


class FinishedHistory:
    """What a replay left, for reading only. ``settings`` lends its ``web`` and ``history``."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        if not (folder / PIECES).exists():
            raise UsageError(f"{folder.parent} holds no history: give the --out folder of a replay")
        self._cleanup = ExitStack()
        try:
            self.settings, totals = _saved(settings, folder)
            index = folder / INDEX if self._has_index(folder) else self._make_index(folder)
            self.storage = Storage(folder, self.settings, time.time, read_only=True)
            self._cleanup.callback(self.storage.close)
            self.storage.open_index(index, read_only=True)
        except (UnreadableIndexError, sqlite3.Error) as error:
            raise ServiceError(f"cannot read the history in {folder}: {error}") from None
        belief = self.settings.belief
        self.mix = Mix.empty(belief.frames.messages, belief.harmful_mask()).decoded(totals.mix[0])
        monitor = Monitor(self.settings, Span.whole())
        graph = "SELECT value FROM notes WHERE name LIKE 'graph %' ORDER BY name"
        monitor.load(bytes(zstd.decompress(piece)) for piece in self.storage.pieces.column(graph))
        self.present = Present(monitor.latest) if monitor.latest else None
        self.run = secrets.token_hex(4)
        self.condition: Callable[[], Condition] = lambda: "finished"

    def close(self) -> None:
        self._cleanup.close()

    def _has_index(self, folder: Path) -> bool:
        if not (path := folder / INDEX).exists():
            return False
        with closing(Index(path, self.settings.history.memory_mb, read_only=True)) as index:
            return index.is_made_for(self.settings.belief.harmful_mask())

    def _make_index(self, folder: Path) -> Path:
        """It is kept for the next time, once it is whole, if the folder can be written to."""
        kept = os.access(folder, os.W_OK)
        scratch = TemporaryDirectory(prefix="beliefstream-", dir=folder if kept else None)
        path = Path(self._cleanup.enter_context(scratch)) / INDEX
        with closing(Storage(folder, self.settings, time.time, read_only=True)) as storage:
            storage.open_index(path)
            storage.reconcile()
        return path.replace(folder / INDEX) if kept else path


def _saved(settings: Settings, folder: Path) -> tuple[Settings, Totals]:
    with closing(Storage(folder, settings, time.time, read_only=True)) as storage:
        saved, totals = storage.pieces.note("settings"), last_totals(storage)
    if not saved or not totals:
        raise ServiceError(f"the replay that wrote {folder} did not finish: run it again")
    own = {"web": settings.web, "history": settings.history}
    return Settings.model_validate(msgspec.json.decode(saved) | own), totals


def _emptied(folder: Path) -> Path:
    for name in (PIECES, f"{PIECES}-journal", INDEX, f"{INDEX}.wal"):
        (folder / name).unlink(missing_ok=True)
    return folder


AnyHistory = History | FinishedHistory
