"""The belief model that the settings describe: from sender, link and content to a verdict."""

from engine.belief import Frame, Judge, Masses, Verdicts, conjoin, discount
from stream_app.settings.belief import BeliefSettings


class BeliefModel:
    def __init__(self, settings: BeliefSettings) -> None:
        self.gamma = settings.gamma_table()
        self.frame = self.gamma.messages
        self.judge = Judge(self.frame, settings.decision, settings.margin)
        self._reliability = settings.reliability

    def sources(self, sender: Masses, link: Masses, content: Masses) -> tuple[Masses, Masses]:
        """What the content says of a message, and what its sender and link say together."""
        sender = _believed(self.gamma.nodes, sender, self._reliability.senders)
        link = _believed(self.gamma.links, link, self._reliability.links)
        content = _believed(self.frame, content, self._reliability.messages)
        return content, self.gamma.apply(sender, link)

    def judge_together(self, content: Masses, context: Masses) -> Verdicts:
        return self.judge(conjoin(self.frame, content, context))


def _believed(frame: Frame, masses: Masses, reliability: float) -> Masses:
    return masses if reliability == 1 else discount(frame, masses, reliability)
