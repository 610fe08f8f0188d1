"""How a column appears in the JSON that users read."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from engine.arrays import Ints

MOST_SENTENCES = 4


class Form(Enum):
    TEXT = auto()
    RECEIVER = auto()
    """Text, and null for a public post."""
    INTEGER = auto()
    MILLIONTHS = auto()
    SHARE = auto()
    """Millionths, and null where they are negative."""
    CLASSES = auto()
    """A bit mask, by the names of its classes. Null for 0."""
    BY_CLASS = auto()
    """An object with millionths for each class."""
    NAME = auto()
    """A position in ``Json.names``."""
    HEX = auto()
    """Eight hexadecimal digits. Null for 0."""
    SENTENCES = auto()
    """A list of texts, from ``Sentences``."""
    OBJECT = auto()
    """JSON that is written already. The field is left out where there is none."""
    MARK = auto()
    """True. The field is left out where it is false."""


class Sentences(NamedTuple):
    """Lists of texts that come again and again."""

    texts: list[str]
    chosen: Ints
    """For each row, up to ``MOST_SENTENCES`` positions among the texts, and -1 for none."""

    def lists(self) -> list[list[str]]:
        return [[self.texts[at] for at in row if at >= 0] for row in self.chosen.tolist()]


class Json(NamedTuple):
    path: str
    """The field's name, after that of its object if it stands in one."""
    form: Form
    names: Sequence[str] = ()
