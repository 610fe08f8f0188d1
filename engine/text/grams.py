"""Texts as counts of their character n-grams, which need no knowledge of the language."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats, Indices, Ints, distinct
from engine.compiled import kernel

Keys = NDArray[np.uint64]
Characters = NDArray[np.uint32]

LONGEST_GRAM = 5
MAX_CHARACTERS = 4096
"""Only this much of a text is read."""
CHARACTERS_PER_BLOCK = 1 << 16

_SPACE, _DIGIT, _INVISIBLE = ord(" "), ord("0"), 0
_TYPOGRAPHIC = dict.fromkeys("‘’", "'") | dict.fromkeys("“”„", '"') | dict.fromkeys("–—", "-")
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Grams(NamedTuple):
    """64-bit hashes of n-grams. Text ``i`` has the rows from ``starts[i]`` to ``starts[i + 1]``."""

    starts: Ints
    characters: Characters
    keys: Keys
    """A row for each character, a column for each n. 0 where the n-gram runs past the end."""


class Counts(NamedTuple):
    """A sparse matrix of texts by known n-grams, in compressed rows."""

    starts: Ints
    grams: Indices
    counts: Indices
    known: Floats
    """For each text and each n, the share of its n-grams that are in the vocabulary."""


def blocks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    """Runs of texts whose n-grams take little memory. There is always at least one."""
    first = size = 0
    for row, text in enumerate(texts):
        if size >= CHARACTERS_PER_BLOCK:
            yield texts[first:row]
            first, size = row, 0
        size += min(len(text), MAX_CHARACTERS)
    yield texts[first:]


def hash_grams(texts: Sequence[str]) -> Grams:
    """Every run of 1 to 5 characters, without regard to case, width, spacing or which digit.

    >>> first, second = hash_grams(["Call  0800"]), hash_grams(["ＣＡＬＬ\\n1234"])
    >>> bool((first.keys == second.keys).all())
    True
    """
    # One character can stand for eighteen, so the limit applies again afterwards.
    plain = (unicodedata.normalize("NFKC", text[:MAX_CHARACTERS]).casefold() for text in texts)
    padded = [f" {text[:MAX_CHARACTERS]} " for text in plain]
    points = np.frombuffer("".join(padded).encode("utf-32-le", "surrogatepass"), np.uint32).copy()
    starts = np.cumsum([0, *map(len, padded)], dtype=np.int64)
    keys = np.zeros((len(points), LONGEST_GRAM), np.uint64)
    _hash(points, _spellings(), starts, keys)
    return Grams(starts, points[: starts[-1]], keys[: starts[-1]])


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """The n-grams that a model knows. It holds their hashes, not the text."""

    keys: Keys
    """In rising order."""
    directory: Indices
    """Where the keys that begin with each pattern of leading bits start."""

    @classmethod
    def from_keys(cls, keys: Keys) -> Self:
        bits = len(keys).bit_length() + 1
        sizes = np.bincount((keys >> np.uint64(64 - bits)).astype(np.int64), minlength=1 << bits)
        return cls(keys, np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32))

    @classmethod
    def from_texts(cls, texts: Sequence[str]) -> Self:
        """All n-grams of the texts."""
        parts = [distinct(hash_grams(block).keys.ravel()) for block in blocks(texts)]
        keys = distinct(np.concatenate(parts))
        return cls.from_keys(keys[keys > 0])

    def __len__(self) -> int:
        return len(self.keys)

    def count(self, grams: Grams) -> Counts:
        texts = len(grams.starts) - 1
        found = Counts(
            np.zeros(texts + 1, np.int64),
            np.empty(grams.keys.size, np.int32),
            np.empty(grams.keys.size, np.int32),
            np.zeros((texts, LONGEST_GRAM)),
        )
        shift = np.uint64(65 - (len(self.directory) - 1).bit_length())
        _count(grams, self.keys, self.directory, shift, np.zeros(len(self), np.int32), found)
        used = found.starts[-1]
        return found._replace(grams=found.grams[:used], counts=found.counts[:used])


@cache
def _spellings() -> Characters:
    """What each character of the basic plane is read as."""
    spellings = np.arange(1 << 16, dtype=np.uint32)
    for point in range(len(spellings)):
        character = chr(point)
        if character.isspace():
            spellings[point] = _SPACE
        elif character.isdecimal():
            spellings[point] = _DIGIT
        elif character in _TYPOGRAPHIC:
            spellings[point] = ord(_TYPOGRAPHIC[character])
        elif unicodedata.category(character) in ("Cc", "Cf"):
            # Spammers hide these inside words to break a filter's n-grams.
            spellings[point] = _INVISIBLE
    return spellings


@kernel
def _hash(points: Characters, spellings: Characters, starts: Ints, keys: Keys) -> None:
    """Respell the texts in place, which may shorten them, and hash their n-grams."""
    read = end = 0
    for text in range(len(starts) - 1):
        first = end
        while read < starts[text + 1]:
            point = spellings[points[read]] if points[read] < len(spellings) else points[read]
            read += 1
            repeated_space = point == _SPACE and end > first and points[end - 1] == _SPACE
            if point != _INVISIBLE and not repeated_space:
                points[end] = point
                end += 1
        if end == first + 1:
            end = first  # Nothing but a space is no text.
        starts[text + 1] = end
        for position in range(first, end):
            key = _MIXER
            for n in range(min(LONGEST_GRAM, end - position)):
                key = (key ^ (key >> np.uint64(32)) ^ np.uint64(points[position + n])) * _MIXER
                keys[position, n] = key


@kernel
def _count(
    grams: Grams, keys: Keys, directory: Indices, shift: np.uint64, last: Indices, found: Counts
) -> None:
    """``last`` holds, for each known n-gram, the end of its latest entry in ``found``."""
    used = 0
    for text in range(len(grams.starts) - 1):
        first, end = grams.starts[text], grams.starts[text + 1]
        for position in range(first, end):
            for n in range(min(LONGEST_GRAM, end - position)):
                key = grams.keys[position, n]
                slot = np.int64(key >> shift)
                gram = directory[slot]
                while gram < directory[slot + 1] and keys[gram] != key:
                    gram += 1
                if gram == directory[slot + 1]:
                    break  # Nor is any longer n-gram that starts with this one known.
                found.known[text, n] += 1
                if last[gram] > found.starts[text]:
                    found.counts[last[gram] - 1] += 1
                else:
                    found.grams[used], found.counts[used] = gram, 1
                    used += 1
                    last[gram] = used
        found.starts[text + 1] = used
        for n in range(LONGEST_GRAM):
            if n < end - first:
                found.known[text, n] /= end - first - n
            elif n:  # The text is shorter than n, and is known as well as its whole is.
                found.known[text, n] = found.known[text, n - 1]
