"""Puts into words why the learned evidence says what it does."""

from functools import cache

import numpy as np

from engine.arrays import Indices
from engine.belief import Frame
from engine.learning.reasons import Ground, Reason
from stream_app.events.forms import Sentences
from stream_app.settings import Settings

_MESSAGES = (
    "from this receiver to this sender",
    "to this sender",
    "from this receiver",
    "from this sender",
    "to this receiver",
    "from this sender to this receiver",
    "on this subject",
)
"""Which messages each history is of."""
_SPAM = frozenset({"pc", "ic"})


def reasons_in_words(settings: Settings, reasons: Indices) -> Sentences:
    """For each row of ``Decisions.reasons``, a sentence for each reason, the weightiest first."""
    harm = _name_of_harm(settings.belief.frames.messages, settings.belief.harmful_mask())
    given, chosen = reasons != 0, np.full(reasons.shape, -1)
    codes, chosen[given] = np.unique(reasons[given], return_inverse=True)
    texts = [_words(code, harm, settings.learning.fields) for code in codes.tolist()]
    return Sentences(texts, chosen)


@cache
def _name_of_harm(classes: tuple[str, ...], mask: int) -> str:
    harmful = [classes[bit] for bit in Frame(classes).members(mask or 1)]
    return "spam" if {name.lower() for name in harmful} == _SPAM else " or ".join(harmful)


@cache
def _words(code: int, harm: str, fields: tuple[str, ...]) -> str:
    ground, history, raises, harmful, verdicts = Reason.decoded(code)
    histories = *_MESSAGES, *(f"with this {field}" for field in fields)
    which = histories[history] if history < len(histories) else "like this one"
    match ground:
        case Ground.VERDICTS:
            return _verdicts(which, harmful, verdicts, harm)
        case Ground.STRANGERS:
            return _verdicts("from strangers to this receiver", harmful, verdicts, harm)
        case Ground.SCORES:
            return f"Earlier messages {which} scored {'higher' if raises else 'lower'} than most"
        case Ground.NEW:
            return f"There has been no earlier message {which}"
        case Ground.HABITS:
            kind = harm if raises else "harmless traffic"
            return f"Messages {which} are like {kind} in their number, timing or replies"
        case Ground.UNFAMILIAR_TEXT:
            return "Its text is unlike any that the model was trained on"
        case _:
            return "This sender's scores used to be low, and are suddenly high"


def _verdicts(which: str, harmful: int, verdicts: int, harm: str) -> str:
    owner, on = (
        ("this sender's", "") if which == "from this sender" else ("the", f" on messages {which}")
    )
    if verdicts == 1:
        return f"{owner.capitalize()} only verdict{on} was {'' if harmful else 'not '}{harm}"
    were = "were" if harmful > 1 else "was"
    return f"{harmful or 'None'} of {owner} last {verdicts} verdicts{on} {were} {harm}"
