"""Batches held as columns: how they are cut, joined and stored."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from itertools import accumulate, chain, pairwise
from operator import attrgetter, itemgetter
from typing import Any, ClassVar, Self

import msgspec
import numpy as np

from engine.arrays import Ints
from engine.belief.masses import Masses
from stream_app.errors import ServiceError
from stream_app.events.strings import Spans

MAX_PACKED_BYTES = 900_000
"""Leaves room for a key and headers within Kafka's default limit of 1 MB."""
_FEW_ROWS = 1000
"""So many nearly always fit one piece."""

_decode = msgspec.msgpack.decode
_VERSIONED = msgspec.msgpack.Decoder(tuple[int, msgspec.Raw])
_COLUMNS = msgspec.msgpack.Decoder(dict[str, msgspec.Raw])


class FormatError(ServiceError):
    """Stored state that this release must not read."""


def check_format(version: int, what: str, newest: int) -> None:
    if not 1 <= version <= newest:
        raise FormatError(
            f"the stored {what} has format {version}, and this release reads formats up to "
            f"{newest}: run the release that wrote it, or a later one"
        )


@dataclass(frozen=True, slots=True)
class Columns:
    """Rows of one kind. Each field is an array, a list, ``Spans`` or ``Masses``."""

    VERSION: ClassVar[int] = 1
    """Of this type's stored form. A change of fields raises it, and adds a step to ``upgrade``."""
    SPANS: ClassVar[Mapping[str, type[Spans[Any]]]] = {}
    """The lists that are unpacked with no Python object for each item."""

    @classmethod
    def upgrade(cls, version: int, columns: dict[str, Any]) -> dict[str, Any]:
        """Today's columns, from those that an earlier version stored."""
        return columns

    def by_name(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _names(type(self))}

    def __len__(self) -> int:
        return len(getattr(self, _names(type(self))[0]))

    def take(self, rows: Ints) -> Self:
        """The given rows, in the given order."""
        return type(self)(**self.some(_names(type(self)), rows))

    def part(self, rows: slice) -> Self:
        """A run of rows. Unlike ``take``, it copies no array."""
        if rows == slice(0, len(self)):
            return self
        return type(self)(**{name: _part(column, rows) for name, column in self.by_name().items()})

    def some(self, names: Iterable[str], rows: Ints) -> dict[str, Any]:
        """The given rows of some columns, by name."""
        return {name: _taken(getattr(self, name), rows) for name in names}

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """One or more batches, end to end."""
        if len(parts) == 1:
            return parts[0]

        def join(*pieces: Any) -> Any:
            if isinstance(pieces[0], list):
                return list(chain.from_iterable(pieces))
            if isinstance(pieces[0], Masses | Spans):
                return pieces[0].concatenate(pieces)
            return np.concatenate(pieces)

        return cls(**{name: join(*map(attrgetter(name), parts)) for name in parts[0].by_name()})

    def pack(self) -> Iterator[bytes]:
        """These rows, in order, as self-contained pieces that each fit a Kafka record."""
        columns, rows = self.by_name(), len(self)
        size = sum(map(_least_bytes, columns.values())) if rows > _FEW_ROWS else 0
        if rows and size <= MAX_PACKED_BYTES:
            stored = {name: _store(column) for name, column in columns.items()}
            size = len(packed := msgspec.msgpack.encode((self.VERSION, stored)))
            if size <= MAX_PACKED_BYTES or rows == 1:
                yield packed
                return
        pieces = min(rows, size * 5 // (4 * MAX_PACKED_BYTES) + 1)
        for piece in range(pieces):
            yield from self.part(slice(rows * piece // pieces, rows * (piece + 1) // pieces)).pack()

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        version, stored = _VERSIONED.decode(packed)
        check_format(version, cls.__name__, cls.VERSION)
        columns = {}
        for name, raw in _COLUMNS.decode(stored).items():
            spans = cls.SPANS.get(name)
            columns[name] = spans.unpacked(bytearray(raw)) if spans else _load(_decode(raw))
        return cls(**(columns if version == cls.VERSION else cls.upgrade(version, columns)))


def runs(counts: Iterable[int]) -> list[slice]:
    """Where batches of these lengths lie, once they are end to end."""
    return [slice(*ends) for ends in pairwise(accumulate(counts, initial=0))]


_names: Callable[[type], tuple[str, ...]] = cache(lambda kind: tuple(f.name for f in fields(kind)))


def _taken(column: Any, rows: Ints) -> Any:
    if type(column) is np.ndarray:
        return column.take(rows, 0)
    if type(column) is not list:
        return column.take(rows)
    listed = rows.tolist()
    return [*itemgetter(*listed)(column)] if len(listed) > 1 else [column[row] for row in listed]


def _part(column: Any, rows: slice) -> Any:
    return column.part(rows) if type(column) is Masses else column[rows]


def _least_bytes(column: Any) -> int:
    """What is known of a column's size without packing it."""
    if isinstance(column, Masses):
        return 2 * len(column) + column.sets.nbytes + column.values.nbytes
    return 0 if isinstance(column, list) else int(column.nbytes)


def _store(column: Any) -> Any:
    if isinstance(column, np.ndarray):
        data = np.ascontiguousarray(column).data
        return {"type": column.dtype.str, "shape": column.shape, "data": data}
    if isinstance(column, Masses):
        parts = column.counts.astype(np.uint16), column.sets, column.values
        return {"masses": [*map(_store, parts)]}
    return msgspec.Raw(column.packed()) if isinstance(column, Spans) else column


def _load(stored: Any) -> Any:
    if isinstance(stored, list):
        return stored
    if "masses" in stored:
        return Masses.from_counts(*map(_load, stored["masses"]))
    # The copy is writable: numba would compile every kernel again for a read-only array.
    return np.frombuffer(stored["data"], stored["type"]).reshape(stored["shape"]).copy()
