"""Runs the two methods on a snapshot's graph, each from where the last snapshot left it.

A node without ties is in no community.
"""

from functools import partial

import numpy as np
import xxhash

from engine.arrays import Bools, Floats, Indices
from engine.communities.cover import Cover
from engine.communities.graph import Graph
from engine.communities.preference import Assign, Grow, preference_communities
from engine.communities.sugeno import SugenoOptions, shaping, sugeno_louvain
from engine.fuzzy.attribute import Attribute
from stream_app.pipeline.monitor.basis import Basis
from stream_app.pipeline.monitor.snapshot import Fit
from stream_app.pipeline.monitor.ties import Ties
from stream_app.settings import Settings
from stream_app.settings.methods import AttributeSettings

# When more nodes than this have other attributes, as when a table of them is loaded after the
# edges, the last partition answers another question and is no start.
_MOST_ALTERED = 0.2
# The best resolution can drift while its estimate stands, so now and then it is fitted again. On
# a small graph the fit is too noisy for this, and on a huge one too slow.
_REFIT_EVERY = 20
_TIES_TO_REFIT = range(5000, 10_000_000)


class Detector:
    def __init__(self, settings: Settings) -> None:
        sugeno, preference = settings.communities.sugeno, settings.communities.preference
        self._sugeno = SugenoOptions(
            resolution=None if sugeno.resolution == "fitted" else sugeno.resolution,
            **sugeno.model_dump(exclude={"resolution", "defuzzifier"}),
        )
        self._preference = (
            Grow(**preference.grow.model_dump())
            if preference.method == "grow"
            else Assign(**preference.assign.model_dump())
        )
        self._attributes, self._seed = settings.attributes, settings.communities.seed
        chosen = sugeno, preference, self._seed, sorted(self._attributes.items())
        self.settings = xxhash.xxh3_64_hexdigest(repr(chosen).encode())
        """A fingerprint. Communities that were found under other settings are no start."""

    def sugeno(
        self, ties: Ties, crisp: dict[str, Floats], altered: Bools, last: Basis | None
    ) -> tuple[Cover, Fit]:
        """The ``altered`` nodes have other attributes than in the ``last`` snapshot."""
        graph, active = ties.graph, ties.active | altered
        search = partial(sugeno_louvain, graph, self._weighed(crisp), self._sugeno, seed=self._seed)
        if last:
            cover = last.lineages["sugeno"].cover.take(ties.former)
            if not active.any():
                return cover, last.fit
            if np.mean(altered & (ties.former >= 0)) <= _MOST_ALTERED:
                search = partial(
                    search,
                    start=cover.labels,
                    active=active,
                    resolution=last.fit.resolution,
                    estimate=last.fit.estimate,
                    refit=last.number % _REFIT_EVERY == 0 and graph.tie_count in _TIES_TO_REFIT,
                )
        partition = search()
        fit = Fit(*(getattr(partition, field) for field in Fit._fields))
        return Cover.from_labels(np.where(graph.degrees > 0, partition.labels, -1)), fit

    def preference(self, ties: Ties, last: Basis | None) -> Cover:
        graph, options = ties.graph, self._preference
        start = last.lineages["preference"].cover.take(ties.former) if last else None
        if start and not ties.active.any():
            return start
        active = ties.active if last else None
        cover = preference_communities(graph, options, start=start, active=active, seed=self._seed)
        untied = np.flatnonzero(graph.degrees == 0)
        if not len(cover.take(untied).communities):
            return cover
        return cover.take(np.where(graph.degrees > 0, np.arange(cover.n), -1))

    def shaping(self, graph: Graph, crisp: dict[str, Floats], labels: Indices) -> dict[str, Floats]:
        """For each attribute used, the share of each Sugeno community's ties that it explains."""
        return shaping(graph, self._weighed(crisp), labels, self._sugeno)

    def _weighed(self, crisp: dict[str, Floats]) -> list[Attribute]:
        attributes = []
        for name, values in crisp.items():
            declared = self._attributes.get(name) or AttributeSettings()
            shifted = values - declared.range[0] if declared.range else values
            if declared.weight:
                attributes.append(
                    Attribute(name, shifted, declared.weight, declared.p, declared.category)
                )
        return attributes
