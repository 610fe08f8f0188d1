import json
import logging
import subprocess
import sys

from stream_app.logs import Throttle

PROGRAM = """
import logging, sys
from stream_app.logs import configure_logging
from stream_app.settings.sources import load_settings

configure_logging(load_settings(assignments=sys.argv[1:]), "monitor")
logging.getLogger("aiokafka.conn").debug("a request with message text")
log = logging.getLogger("stream_app.test")
log.info("node %s", "a\\nb\\x1b[2J", extra={"partition": 3})
try:
    raise ValueError("sesame was refused")
except ValueError:
    log.exception("token sesame", extra={"detail": ["sesame"]})
"""


def log_of(*settings):
    command = [sys.executable, "-c", PROGRAM, "web.token=sesame", *settings]
    return subprocess.run(command, capture_output=True, text=True, check=True).stderr


def test_off_a_terminal_each_entry_is_one_json_object_without_secrets_or_requests():
    log = log_of("log.level=debug")
    first, second = map(json.loads, log.splitlines())
    assert first.pop("time").endswith("+00:00")
    assert first == {
        "level": "info",
        "logger": "stream_app.test",
        "message": "node a\nb\x1b[2J",
        "role": "monitor",
        "partition": 3,
    }
    assert second["exception"].endswith("ValueError: *** was refused")
    assert "sesame" not in log


def test_as_text_an_entry_cannot_steer_the_terminal_or_forge_another():
    first = log_of("log.format=text").splitlines()[0]
    assert first.endswith(r"INFO    node a\nb\x1b[2J  role=monitor  partition=3")


def test_a_repeated_warning_appears_twice_a_minute_with_the_count_of_the_rest():
    throttle, warning = Throttle(), {"levelno": logging.WARNING, "pathname": "a.py", "lineno": 1}
    records = [logging.makeLogRecord(warning | {"created": 1000 + second}) for second in range(61)]
    shown = [(r.created, vars(r).get("similar_withheld")) for r in records if throttle.filter(r)]
    assert shown == [(1000, None), (1030, 29), (1060, 29)]
