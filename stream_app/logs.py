"""The log, on standard error: text on a terminal, JSON Lines elsewhere.

Modules log through ``logging.getLogger(__name__)``. What they pass as ``extra`` becomes fields.
"""

import json
import logging
import sys
from datetime import UTC, datetime

from stream_app.settings import Settings
from stream_app.terminal import printable

_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_HIDDEN = "***"
_QUIET_SECONDS = 30


def configure_logging(settings: Settings, role: str | None = None, *, quiet: bool = False) -> None:
    """Take over the process's logging. The role, if given, marks each of its entries.

    ``quiet`` suits a command that reports failure in one line, where libraries log each retry.
    """
    style = settings.log.format
    as_text = style == "text" or (style == "auto" and sys.stderr.isatty())
    secrets = (settings.broker.password, settings.web.token)
    hidden = [secret.get_secret_value() for secret in secrets if secret]
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_text, role, hidden))
    level = logging.getLevelNamesMapping()[settings.log.level.upper()]
    # Below warnings, the Kafka libraries log whole requests, with message text and passwords.
    warnings = max(level, logging.WARNING)
    logging.basicConfig(handlers=[handler], level=warnings, force=True)
    logging.getLogger("stream_app").setLevel(level)
    # kafka-python only administers topics, and raises whatever it logs.
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    if quiet and level > logging.DEBUG:
        logging.getLogger().setLevel(logging.CRITICAL + 1)
        logging.getLogger("stream_app").setLevel(warnings)
    logging.captureWarnings(True)


class Throttle(logging.Filter):
    """Lets each warning through twice a minute, be its cause bad records or an absent broker."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: dict[tuple[str, int], tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        source = record.pathname, record.lineno
        shown, withheld = self._seen.get(source, (0, 0))
        if record.created - shown < _QUIET_SECONDS:
            self._seen[source] = shown, withheld + 1
            return False
        if withheld:
            record.similar_withheld = withheld
        self._seen[source] = record.created, 0
        return True


class _Formatter(logging.Formatter):
    def __init__(self, as_text: bool, role: str | None, secrets: list[str]) -> None:
        super().__init__()
        self._as_text = as_text
        self._role = {"role": role} if role else {}
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, UTC)
        message = self._hide(record.getMessage())
        trace = self._hide(self.formatException(record.exc_info)) if record.exc_info else ""
        fields: dict[str, object] = self._role | {
            name: value if isinstance(value, int | float | None) else self._hide(str(value))
            for name, value in vars(record).items()
            if name not in _STANDARD_FIELDS
        }
        if self._as_text:
            words = [f"{moment.astimezone():%H:%M:%S} {record.levelname:7} {message}"]
            words += (f"{name}={value}" for name, value in fields.items())
            return "\n".join(map(printable, ["  ".join(words), *trace.splitlines()]))
        entry = {
            "time": moment.isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": message,
        }
        return json.dumps(entry | fields | ({"exception": trace} if trace else {}))

    def _hide(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, _HIDDEN)
        return text
