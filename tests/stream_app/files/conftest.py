import json
from dataclasses import dataclass

import pytest

from stream_app.files.options import FileOptions
from stream_app.files.timeline import Timeline
from stream_app.settings.sources import load_settings


@dataclass
class Read:
    events: list
    times: list
    lines: list
    dead: list
    account: str


@pytest.fixture
def read():
    """``read(*paths, settings=[...], **options)`` gives the records in the order of delivery."""

    def read_files(*paths, settings=(), now=None, **options):
        found = Read([], [], [], [], "")
        chosen = load_settings(assignments=settings, environment={})
        with Timeline(paths, FileOptions(**options), chosen, now=now) as timeline:
            for chunk in timeline:
                found.dead += chunk.dead
                for records in chunk.records.values():
                    found.events += map(json.loads, records.values)
                    found.times += records.timestamps.tolist()
                    found.lines += (records.origin(row)["line"] for row in range(len(records)))
        found.account = "\n".join(map(str, timeline.readings))
        return found

    return read_files
