"""CPU time and peak memory of `send` and `tail` on real Kafka, with kcat for scale."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile

from benchmarks.harness.commands import BELIEFSTREAM, Cost, generate, measure, report_costs
from benchmarks.local_kafka import LocalKafka
from benchmarks.replay import MESSAGES


def run(quick: bool) -> dict[str, object]:
    sizes = (20_000, 200_000) if quick else (200_000, 2_000_000)
    with LocalKafka() as kafka:
        _costs(kafka.address, kafka.folder, 1000)  # Compiles the kernels, if they are not yet.
        costs = {
            (name, rows): cost
            for rows in sizes
            for name, cost in _costs(kafka.address, kafka.folder, rows).items()
        }
    return report_costs("Messages to and from Kafka", dict(sorted(costs.items())))


def _costs(broker: str, folder: Path, rows: int) -> dict[str, Cost]:
    path, topic = generate(folder / "messages.jsonl", MESSAGES, rows), f"of{rows}.messages"
    ours = "--broker", broker, "--set", f"topics.prefix=of{rows}"
    kcat = "kcat", "-b", broker, "-t", topic
    return {
        "send": _printing(0, [*BELIEFSTREAM, "send", path, *ours]),
        "tail --exit": _printing(rows, [*BELIEFSTREAM, "tail", "messages", "--exit", *ours]),
        "kcat -C": _printing(rows, [*kcat, "-C", "-e", "-q"]),
        "kcat -P": _printing(0, [*kcat, "-P", "-X", "enable.idempotence=true", "-l", path]),
    }


def _printing(events: int, command: Sequence[object]) -> Cost:
    with TemporaryFile() as output:
        cost = measure(command, output)
        if (printed := sum(line.startswith(b"{") for line in output)) != events:
            raise AssertionError(f"{command} printed {printed:,} of {events:,} events")
    return cost
