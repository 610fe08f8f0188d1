"""Takes up changed rules from the settings file, and a changed text model, while running."""

import logging
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from stream_app.errors import UsageError
from stream_app.events.reader import EventReader
from stream_app.pipeline.rules import Rules
from stream_app.settings import Settings, load_settings

log = logging.getLogger(__name__)

_STATELESS = ("belief", "policy", "text")
"""The sections that can change while running."""


class Change(NamedTuple):
    settings: Settings
    rules: Rules
    reader: EventReader


class LiveRules:
    """The settings, the rules and the reader of events that hold just now.

    Call ``look`` about once a second, and ``take`` what it gives between two batches.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings, self.rules, self.reader = settings, Rules(settings), EventReader(settings)
        self.refusal: str | None = None
        """Why the files as they are now are not in force."""
        self._source, self._model = settings.source, settings.text.model
        # A file may have changed since the settings were read, so the first looks read it again.
        self._seen: object = None
        self._tried: object = None

    def look(self) -> Change | None:
        """The new rules, once the files have changed and then held still. It may read files."""
        if self._source is None:
            return None
        before, self._seen = self._seen, [_stamp(self._source.config), _stamp(self._model)]
        if self._seen != before or self._seen == self._tried:
            return None
        self._tried = self._seen
        try:
            wanted = load_settings(*self._source)
            self._model = wanted.text.model
            change = self._change_to(wanted)
        except (UsageError, OSError) as error:
            self.refusal = str(error)
            log.error("a change is refused, and version %08x stays: %s", self.rules.version, error)
            return None
        self.refusal = None
        return None if change.rules.version == self.rules.version else change

    def take(self, change: Change) -> None:
        change.reader.attribute_names = self.reader.attribute_names
        self.settings, self.rules, self.reader = change
        log.info("deciding by version %08x of the rules", self.rules.version)

    def _change_to(self, wanted: Settings) -> Change:
        old, new = self.settings.belief, wanted.belief
        fixed = {
            "belief.frames": old.frames == new.frames,
            "belief.harmful": old.harmful_mask() == new.harmful_mask(),
            "belief.symmetric": old.symmetric_mask() == new.symmetric_mask(),
        }
        if changed := [name for name, same in fixed.items() if not same]:
            raise UsageError(f"{changed[0]} can change only with a restart")
        sections = dict(self.settings) | {name: getattr(wanted, name) for name in _STATELESS}
        if waiting := [name for name, section in wanted if section != sections[name]]:
            log.warning("the changes under %s wait for a restart", ", ".join(waiting))
        try:
            settings = Settings(**sections)
        except ValidationError as error:
            raise UsageError(error.errors()[0]["msg"]) from None
        reader = EventReader(settings)
        return Change(settings, Rules(settings), reader)


def _stamp(path: Path | None) -> tuple[int, int, int] | None:
    """What differs once a file was written, or replaced as Kubernetes does with a ConfigMap."""
    if path is None or not path.exists():
        return None
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size
