"""Strategies for mass functions, and their twins in pyds, the independent oracle."""

import pyds
from hypothesis import strategies as st

from engine.belief import Frame, Mass


def frames(least=2, most=8, letter="c"):
    return st.integers(least, most).map(lambda n: Frame(f"{letter}{i}" for i in range(n)))


def masses(frame, doubt=1):
    """Masses with up to four focal sets, and at least ``doubt`` parts on the whole frame."""

    def build(parts):
        total = sum(parts.values()) + doubt
        return Mass.from_masks(frame, [(mask, part / total) for mask, part in parts.items()])

    parts = st.dictionaries(st.integers(1, frame.whole), st.integers(1, 30), max_size=4)
    return parts.map(build)


def twin(mass):
    return pyds.MassFunction({tuple(mass.frame.members(m)): v for m, v in mass.focal.items()})


def by_mask(oracle):
    return {sum(1 << bit for bit in members): v for members, v in oracle.items() if v > 0}


def oracle_betp(oracle, frame):
    pignistic = oracle.pignistic()
    return [pignistic[(bit,)] for bit in range(len(frame))]


def oracle_conjoin(*oracles):
    combined, *rest = oracles
    for oracle in rest:
        combined = combined.combine_conjunctive(oracle, normalization=False)
    return combined
