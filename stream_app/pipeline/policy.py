"""What to do with a message: allow it, have it reviewed, or block it."""

import numpy as np

from engine.arrays import Bools, Bytes, Indices, Ints
from engine.belief.decision import MILLION
from stream_app.events.batches import NO_RISK, Action
from stream_app.settings.policy import PolicySettings


class Policy:
    def __init__(self, settings: PolicySettings) -> None:
        self._review, self._block, self._high_score, self._audit = (
            round(share * MILLION)
            for share in (settings.review, settings.block, settings.high_score, settings.audit)
        )

    def actions(self, risk: Indices, score_risk: Indices) -> Bytes:
        """A high score is at least reviewed, since a trusted account may have been hijacked."""
        doubtful = (risk >= self._review) | (score_risk >= self._high_score)
        actions = np.where(doubtful, np.uint8(Action.REVIEW), np.uint8(Action.ALLOW))
        actions[risk >= self._block] = Action.BLOCK
        return actions

    def audited(self, identities: Ints) -> Bools:
        """A random share of the messages. It follows from their hashes, so every run agrees."""
        picked: Bools = identities % MILLION < self._audit
        return picked


def priorities(risk: Indices, score_risk: Indices, verdicts: Bytes) -> Indices:
    """How much a verdict on each message would help, in millionths.

    It is highest where the risk is near ½ or far from the content's, and where the sender has had
    few verdicts.
    """
    final, alone = (np.where(each == NO_RISK, 0.5, each / MILLION) for each in (risk, score_risk))
    doubt = np.maximum(4 * final * (1 - final), np.abs(final - alone))
    priority: Indices = (MILLION / 2 * doubt * (1 + 1 / (1 + verdicts))).astype(np.int32)
    return priority
