"""The training texts, counted once for all the models that cross-validation fits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from engine.arrays import Bools, Floats, Ints
from engine.text.grams import Counts, Vocabulary, blocks, hash_grams
from engine.text.model import tf_idf

MAX_VOCABULARY = 1 << 20


class Features(NamedTuple):
    rows: Ints
    """The text that each row of the matrix stands for."""
    matrix: csr_array
    """A column for each n-gram of the corpus. Those that are not kept are 0."""
    kept: Bools
    vocabulary: Vocabulary
    """Of the kept n-grams alone, as is ``rarity``."""
    rarity: Floats


class Corpus:
    def __init__(self, texts: Sequence[str], folds: Ints) -> None:
        self._vocabulary = vocabulary = Vocabulary.from_texts(texts)
        self._rows = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
        by_fold = ([texts[row] for row in rows.tolist()] for rows in self._rows)
        self._counts = [
            [vocabulary.count(hash_grams(block)) for block in blocks(own)] for own in by_fold
        ]
        self._holders = np.zeros((len(self._rows), len(vocabulary)), np.int32)
        for holders, parts in zip(self._holders, self._counts, strict=True):
            for part in parts:
                np.add.at(holders, part.grams, np.int32(1))

    def features(self, without: int | None = None) -> Features:
        """The TF-IDF weights of the texts, as if those of one fold had never been seen."""
        folds = [fold for fold in range(len(self._rows)) if fold != without]
        rows = np.concatenate([self._rows[fold] for fold in folds])
        holders = self._holders[folds].sum(axis=0)
        kept = holders > 0
        if np.count_nonzero(kept) > MAX_VOCABULARY:
            # Equals go together. Scoring stops at an unknown prefix, so each must stay.
            kept = holders > np.sort(holders)[-MAX_VOCABULARY - 1]
        rarity = np.where(kept, 1 + np.log((1 + len(rows)) / (1 + holders)), 0)
        parts = [part for fold in folds for part in self._counts[fold]]
        vocabulary = Vocabulary.from_keys(self._vocabulary.keys[kept])
        return Features(rows, _stacked(parts, rarity), kept, vocabulary, rarity[kept])


def _stacked(parts: list[Counts], rarity: Floats) -> csr_array:
    """Filled block by block, since it is the peak of training's memory."""
    starts = np.concatenate([[0], *(np.diff(part.starts) for part in parts)]).cumsum(dtype=np.int32)
    grams = np.concatenate([part.grams for part in parts])
    values, used = np.empty(len(grams)), 0
    for part in parts:
        values[used : used + len(part.grams)] = tf_idf(part, rarity).data
        used += len(part.grams)
    return csr_array((values, grams, starts), shape=(len(starts) - 1, len(rarity)))
