"""The messages on which the service asks for a verdict, as JSON."""

import numpy as np

from engine.belief import Frame
from stream_app.events.batches import Decisions
from stream_app.events.forms import Form, Json
from stream_app.events.strings import Strings
from stream_app.events.writer import DECISION_FIELDS, JsonWriter
from stream_app.pipeline.explanation import reasons_of
from stream_app.pipeline.identity import message_names
from stream_app.settings import Settings

_AS_IN_A_DECISION = ("sender", "receiver", "subject", "decision", "risk", "score_risk", "action")
_FIELDS = {
    "name": Json("verdict_on", Form.TEXT),
    **{name: DECISION_FIELDS[name] for name in _AS_IN_A_DECISION},
    # Not ``time``: that of a verdict is when it was given.
    "time": Json("message_time", Form.MILLIONTHS),
    "priority": Json("priority", Form.MILLIONTHS),
    "words": Json("reasons", Form.SENTENCES),
    "sampled": Json("sampled", Form.MARK),
    "audit": Json("audit", Form.MARK),
    "copied": DECISION_FIELDS["copied"],
}
_COLUMNS = (*_FIELDS.keys() - {"name", "words", "sampled"}, "id", "reasons")


class ReviewWriter:
    """With a ``label`` added, each of its records is a sampled verdict."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._writer = JsonWriter(_FIELDS, Frame(settings.belief.frames.messages))

    def records(self, decisions: Decisions) -> Strings:
        """A record for each of these decisions that is for review."""
        if not len(rows := np.flatnonzero(decisions.for_review)):
            return Strings.of([])
        asked = decisions.some(_COLUMNS, rows)
        more = {
            "name": message_names(asked["id"], asked["time"]),
            "words": reasons_of(
                self._settings, asked["score_risk"], asked["risk"], asked["reasons"]
            ),
            "sampled": np.ones(len(rows), np.bool_),
        }
        return self._writer.records(asked | more)

    def lines(self, decisions: Decisions) -> bytes:
        return self.records(decisions).lines().tobytes()
