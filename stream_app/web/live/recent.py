"""The latest decisions, held as columns and searched a block at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal

import numpy as np
from xxhash import xxh32_hexdigest

from engine.arrays import Bools, Ints
from stream_app.events.batches import MILLION, Decisions
from stream_app.pipeline.monitor.mail import advertises

BLOCK_ROWS = 8192
Flag = Literal["overruled", "suspect", "advertising", "undecided", "late"]
End = Literal["sender", "receiver"]


@dataclass(frozen=True)
class Block:
    """Consecutive decisions. ``first`` is the number of the first among all that were seen."""

    first: int
    decisions: Decisions

    @cached_property
    def hashes(self) -> dict[End, Ints]:
        """Node ids as numbers, made when first searched, so that observing costs nothing."""
        return {
            "sender": np.fromiter(map(hash, self.decisions.sender), np.int64),
            "receiver": np.fromiter(map(hash, self.decisions.receiver), np.int64),
        }

    @cached_property
    def overruled(self) -> Bools:
        return self.decisions.overruled

    def flagged(self, flag: Flag, advertising: int) -> Bools:
        found = self.decisions
        match flag:
            case "overruled":
                return self.overruled
            case "suspect":
                # Advertising that passed on its sender's good name, as a hijacked account's does.
                cleared: Bools = (found.decision & advertising) == 0
                return self.overruled & cleared & advertises(found.content, advertising)
            case "advertising":
                return advertises(found.decision, advertising)
            case "undecided":
                undecided: Bools = found.decision == 0
                return undecided
            case "late":
                return found.late


@dataclass(frozen=True, slots=True)
class Entry:
    """One decision, by its place in a block."""

    block: Block
    row: int

    @property
    def number(self) -> int:
        return self.block.first + self.row

    @property
    def key(self) -> str:
        """Names this decision among its receiver's.

        Unlike the number, it is the same after a restart, which may read partitions in another
        order, so a shared link never leads to another message.
        """
        found, row = self.block.decisions, self.row
        identity = found.id[row], found.sender[row], found.subject[row], found.betp[row].tolist()
        digest = xxh32_hexdigest(ascii(identity).encode())
        return f"{found.time[row]}.{found.fused_messages[row]}.{digest}"


@dataclass(frozen=True, slots=True)
class Selection:
    """Conditions that a decision must all meet."""

    classes: int = 0
    """The decision names at least one class of this mask."""
    node: str | None = None
    sender: str | None = None
    receiver: str | None = None
    conflict: float = 0
    flag: Flag | None = None

    def rows(self, block: Block, advertising: int) -> Ints:
        found = block.decisions
        keep = found.conflict >= round(self.conflict * MILLION)
        if self.classes:
            keep &= (found.decision & self.classes) != 0
        if self.node is not None:
            node = hash(self.node)
            keep &= (block.hashes["sender"] == node) | (block.hashes["receiver"] == node)
        if self.sender is not None:
            keep &= block.hashes["sender"] == hash(self.sender)
        if self.receiver is not None:
            keep &= block.hashes["receiver"] == hash(self.receiver)
        if self.flag:
            keep &= block.flagged(self.flag, advertising)
        return np.flatnonzero(keep)


@dataclass(frozen=True, slots=True)
class Recent:
    """The latest decisions, oldest block first. Immutable, so a search holds no lock."""

    advertising: int
    blocks: Sequence[Block] = ()

    def __len__(self) -> int:
        return sum(len(block.decisions) for block in self.blocks)

    def extended(self, first: int, decisions: Decisions, limit: int) -> "Recent":
        """With these added, and without the blocks that the latest ``limit`` don't reach."""
        blocks = list(self.blocks)
        if blocks and len(blocks[-1].decisions) + len(decisions) <= BLOCK_ROWS:
            last = blocks.pop()
            first, decisions = last.first, Decisions.concatenate([last.decisions, decisions])
        end = first + len(decisions)
        if len(decisions) > limit + BLOCK_ROWS:
            first, decisions = end - limit, decisions.take(np.arange(-limit, 0) + len(decisions))
        kept = (block for block in blocks if block.first + len(block.decisions) > end - limit)
        return Recent(self.advertising, [*kept, Block(first, decisions)])

    def select(
        self, selection: Selection, before: int | None, limit: int
    ) -> tuple[int, list[Entry]]:
        """How many decisions match, and the newest of those numbered below ``before``."""
        total, entries = 0, list[Entry]()
        for block in reversed(self.blocks):
            rows = selection.rows(block, self.advertising)
            total += len(rows)
            if before is not None:
                rows = rows[rows < before - block.first]
            entries += (Entry(block, row) for row in rows[::-1][: limit - len(entries)].tolist())
        return total, entries

    def find(self, receiver: str, key: str) -> Entry | None:
        try:
            time, fused = map(int, key.split(".")[:2])
        except ValueError:
            return None
        for block in reversed(self.blocks):
            alike = (block.decisions.time == time) & (block.decisions.fused_messages == fused)
            for row in np.flatnonzero(alike).tolist():
                if block.decisions.receiver[row] == receiver and Entry(block, row).key == key:
                    return Entry(block, row)
        return None

    def fused(self, receiver: str, limit: int) -> list[Entry]:
        """The latest decision on each of a receiver's latest subjects."""

        def latest() -> Iterator[Entry]:
            seen = set()
            for block in reversed(self.blocks):
                for row in Selection(receiver=receiver).rows(block, 0)[::-1].tolist():
                    subject = block.decisions.subject[row]
                    if subject not in seen and not block.decisions.late[row]:
                        seen.add(subject)
                        yield Entry(block, row)

        return list(islice(latest(), limit))

    def tally(self, end: End, flag: Flag) -> tuple[Ints, Ints, Ints]:
        """For each sender or receiver: a place for ``name``, its messages, those flagged."""
        if not self.blocks:
            return np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.int64)
        hashes = np.concatenate([block.hashes[end] for block in self.blocks])
        marks = np.concatenate([block.flagged(flag, self.advertising) for block in self.blocks])
        order = np.argsort(hashes)
        starts = np.flatnonzero(np.r_[True, np.diff(hashes[order]) != 0])
        flagged = marks[order].astype(np.int64)
        return order[starts], np.diff(starts, append=len(order)), np.add.reduceat(flagged, starts)

    def name(self, end: End, place: int) -> str:
        for block in self.blocks:
            if place < len(block.decisions):
                break
            place -= len(block.decisions)
        return (block.decisions.sender if end == "sender" else block.decisions.receiver)[place]

    def tail(self, rows: int) -> Block | None:
        """The last ``rows`` decisions as one block."""
        if not self.blocks:
            return None
        start = self.blocks[-1].first + len(self.blocks[-1].decisions) - rows
        parts = [
            block.decisions.take(np.arange(max(start - block.first, 0), len(block.decisions)))
            for block in self.blocks
            if block.first + len(block.decisions) > start
        ]
        return Block(max(start, self.blocks[0].first), Decisions.concatenate(parts))
