"""CPU time and peak memory of the evaluate command, by kind of truth and size."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness.commands import Cost, cost_of, generate, report_costs
from benchmarks.replay import MESSAGES

_LABELS = "select 'm' || i as id, if(i % 2, 'PC|IC', 'PNC|INC') as label from range($rows) t(i)"
# Two edges a node, within groups of 20. In the overlapping truth, a quarter are also in the next.
_EDGES = """
    select i as source, i // 20 * 20 + hash(i, k) % 20 as target
    from range($rows) t(i), range(2) u(k)
"""
_GROUPS = "select i as node, i // 20 as community from range($rows) t(i)"
_OVERLAPPING = f"{_GROUPS} union all select i, i // 20 + 1 from range(0, $rows, 4) t(i)"


def run(quick: bool) -> dict[str, object]:
    sizes = (100_000,) if quick else (100_000, 1_000_000)
    with TemporaryDirectory() as name:
        _costs(Path(name), 1000)  # Compiles the kernels, if they are not yet.
        costs = {case: cost for size in sizes for case, cost in _costs(Path(name), size).items()}
    return report_costs("evaluate", costs)


def _costs(folder: Path, size: int) -> dict[tuple[str, int], Cost]:
    def replay(events: str) -> None:
        path = generate(folder / "events.csv", events, size)
        cost_of("replay", path, "--out", folder, prints="\n0 dead letters")

    def evaluate(truth: str) -> Cost:
        path = generate(folder / "truth.csv", truth, size)
        return cost_of("evaluate", folder, "--truth", path, prints=f"{size:,} of {size:,}")

    replay(MESSAGES)
    labels = evaluate(_LABELS)
    replay(_EDGES)
    return {
        ("labels", size): labels,
        ("groups", size): evaluate(_GROUPS),
        ("overlapping groups", size): evaluate(_OVERLAPPING),
    }
