"""Runs Apache Kafka on loopback until Ctrl-C. Its data is then deleted."""

import argparse
import signal
import sys
from contextlib import suppress

from benchmarks.local_kafka import KafkaUnavailableError, LocalKafka


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.local_kafka", description=__doc__)
    parser.add_argument("--port", type=int, default=9092, help="of the first broker (9092)")
    parser.add_argument("--nodes", type=int, default=1, help="how many brokers (1)")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print("Starting Kafka. The first time, Maven fetches it.", flush=True)
    try:
        cluster = LocalKafka(options.nodes, port=options.port, full_speed=True)
        with suppress(KeyboardInterrupt), cluster:
            print(f"Kafka is at {cluster.address}. Ctrl-C stops it.", flush=True)
            signal.pause()
    except (KafkaUnavailableError, RuntimeError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
