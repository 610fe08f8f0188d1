"""What the members of each community have in common, attribute by attribute."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Ints
from engine.communities.cover import Cover
from engine.pairs import ends, joined
from stream_app.pipeline.monitor.ledger.nodes import Declarations

TOP_CATEGORIES = 3

Summary = dict[str, int | float | dict[str, float]]


@dataclass(frozen=True, slots=True, eq=False)
class Spread:
    """A numeric attribute, over the members that have it."""

    members: Ints
    mean: Floats
    deviation: Floats

    @classmethod
    def of(cls, communities: Ints, values: Floats, count: int) -> "Spread":
        members = np.bincount(communities, minlength=count)
        divisor = np.maximum(members, 1)
        mean = np.bincount(communities, values, count) / divisor
        squares = np.bincount(communities, (values - mean[communities]) ** 2, count)
        return cls(members, mean.round(6), np.sqrt(squares / divisor).round(6))

    def summaries(self, rows: Ints) -> list[Summary]:
        columns = (column[rows].tolist() for column in (self.members, self.mean, self.deviation))
        return [
            {"members": members, "mean": mean, "deviation": deviation}
            for members, mean, deviation in zip(*columns, strict=True)
        ]


@dataclass(frozen=True, slots=True, eq=False)
class Shares:
    """A category: the commonest values, with their shares of the members that have one."""

    members: Ints
    top: list[dict[str, float]]

    def summaries(self, rows: Ints) -> list[Summary]:
        return [{"members": int(self.members[row]), "top": self.top[row]} for row in rows.tolist()]


Profile = Spread | Shares


def profile(name: str, category: bool, cover: Cover, slots: Ints, known: Declarations) -> Profile:
    """The attribute ``name`` in each community of a cover whose nodes are in these slots."""
    members = slots[cover.nodes]
    given = ~np.isnan(known.crisp[name][members])
    members, communities = members[given], cover.communities[given].astype(np.int64)
    values = known.crisp[name][members]
    if not category:
        return Spread.of(communities, values, cover.count)

    _, examples, codes = np.unique(values, return_index=True, return_inverse=True)
    keys, counts = np.unique(joined(communities, codes), return_counts=True)
    order = np.lexsort((-counts, keys >> 32))
    (rows, codes), counts = ends(keys[order]), counts[order]
    common = np.arange(len(rows)) - np.searchsorted(rows, rows) < TOP_CATEGORIES
    rows, codes, counts = rows[common], codes[common], counts[common]
    label = {
        code: str(known.attributes(members[examples[code]])[name]) for code in set(codes.tolist())
    }
    sizes = np.bincount(communities, minlength=cover.count)
    shares = (counts / sizes[rows]).round(6)
    top: list[dict[str, float]] = [{} for _ in sizes]
    for row, code, share in zip(rows.tolist(), codes.tolist(), shares.tolist(), strict=True):
        top[row][label[code]] = share
    return Shares(sizes, top)
