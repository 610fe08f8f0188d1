"""An endless stream of ever-new ids, senders and subjects, sent to a running classifier."""

from collections.abc import Iterable

import numpy as np

from benchmarks.harness.workers import Worker
from stream_app.broker.clients.send import Publisher
from stream_app.events.records import Kind, Records

START = 1_700_000_000
PER_SECOND = 1000
"""Of event time."""
_RECEIVERS = 10_007
_CHUNK = 50_000


def as_records(lines: Iterable[str]) -> Records:
    values = [line.encode() for line in lines]
    return Records(values, np.zeros(len(values), np.int64), lambda row: {"line": row})


def send(publisher: Publisher, classifier: Worker, numbers: range) -> None:
    """Send these messages, never far ahead of their decisions, and wait for the last."""
    before = classifier.metric("events_total", outcome="decided") - numbers.start

    def wait_for(number: int) -> None:
        def reached() -> bool:
            return classifier.metric("events_total", outcome="decided") - before >= number

        classifier.until(reached, f"decision {number:,}")

    for start in numbers[::_CHUNK]:
        lines = (
            f'{{"id":"m{n}","time":{START + n // PER_SECOND},"sender":"s{n}","subject":"t{n}",'
            f'"receiver":"r{n % _RECEIVERS}","mass":{{"PC":0.5,"PC|IC":0.2,"PNC":0.1}}}}'
            for n in range(start, min(start + _CHUNK, numbers.stop))
        )
        publisher.publish({Kind.MESSAGES: as_records(lines)})
        wait_for(start - _CHUNK)
    wait_for(numbers.stop)
