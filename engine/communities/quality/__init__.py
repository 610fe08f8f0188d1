"""How good communities are: against known groups, and against the graph alone."""

from engine.communities.quality.covers import f1, overlapping_nmi, overlapping_nmi_lfk
from engine.communities.quality.partitions import ami, nmi
from engine.communities.quality.structure import Cohesion, cohesion, link_modularity, modularity

__all__ = [
    "Cohesion",
    "ami",
    "cohesion",
    "f1",
    "link_modularity",
    "modularity",
    "nmi",
    "overlapping_nmi",
    "overlapping_nmi_lfk",
]
