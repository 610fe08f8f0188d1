"""How far a model may be trusted on a text, by how much of the text it has seen before.

A linear model answers any text with confidence, also one in a language that it never saw. The
share of a text's n-grams that occurred in training tells the two apart. What share is usual
depends on the script (over 0.9 for Latin letters, under 0.5 for Chinese), so each has its own bar.
"""

import unicodedata
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bytes, Floats
from engine.text.grams import Grams

FEWEST_TEXTS = 10
"""A script with fewer training texts stays unfamiliar, unless it is the commonest."""
_NO_LETTERS = "NONE"
_JAPANESE = ("HIRAGANA", "KATAKANA")


class Coverage(NamedTuple):
    """For each text, the script of most of its letters and the share of its n-grams known."""

    script: NDArray[np.str_]
    known: Floats


@dataclass(frozen=True, slots=True)
class Familiarity:
    ramps: dict[str, tuple[float, float]]
    """For each script, the known share at which trust begins, and that at which it is full."""

    @classmethod
    def fit(cls, held_out: Coverage, backwards: Floats) -> Self:
        """Place each ramp between held-out texts and the same texts read backwards.

        A text read backwards stands in for a foreign language with the same letters. A ramp sits
        no higher than needed to shut those out, nor than the least familiar own texts allow.
        """
        ramps = {}
        scripts, counts = np.unique(held_out.script, return_counts=True)
        for script in scripts[counts >= min(FEWEST_TEXTS, counts.max())].tolist():
            own = held_out.script == script
            rare, unusual, usual = np.quantile(held_out.known[own], [0.01, 0.05, 0.5])
            foreign = min(np.median(backwards[own]), 0.9 * usual)
            span = usual - foreign
            begins = np.clip(rare, foreign, foreign + 0.45 * span)
            full = np.clip(unusual, begins + 0.1 * span, foreign + 0.7 * span)
            if full > begins:
                ramps[script] = float(begins), float(full)
        return cls(ramps)

    def trust(self, coverage: Coverage) -> Floats:
        """From 0 for a text unlike those of training, to 1."""
        trust = np.zeros(len(coverage.known))
        for script, ramp in self.ramps.items():
            rows = coverage.script == script
            trust[rows] = np.interp(coverage.known[rows], ramp, (0, 1))
        return trust


def main_scripts(grams: Grams) -> NDArray[np.str_]:
    """The script that most of each text's letters belong to.

    >>> from engine.text.grams import hash_grams
    >>> main_scripts(hash_grams(["Grüße", "Привет, Bo", "名前は", "12:30"])).tolist()
    ['LATIN', 'CYRILLIC', 'CJK', 'NONE']
    """
    names, of_character = _scripts()
    texts = len(grams.starts) - 1
    cells = np.repeat(np.arange(texts) * len(names), np.diff(grams.starts))
    cells += of_character.take(grams.characters, mode="clip")
    letters = np.bincount(cells, minlength=texts * len(names)).reshape(texts, len(names))
    letters[:, 0] = 0
    main: NDArray[np.str_] = names[letters.argmax(axis=1)]
    return main


@cache
def _scripts() -> tuple[NDArray[np.str_], Bytes]:
    """The scripts' names, and each character's script: the first word of its Unicode name."""
    numbers = {_NO_LETTERS: 0}
    of_character = np.zeros(1 << 16, np.uint8)
    for letter in filter(str.isalpha, map(chr, range(len(of_character)))):
        name = unicodedata.name(letter, _NO_LETTERS).partition(" ")[0]
        name = "CJK" if name.startswith(_JAPANESE) else name
        of_character[ord(letter)] = numbers.setdefault(name, len(numbers))
    return np.array(list(numbers)), of_character
