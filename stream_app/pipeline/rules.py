"""The rules that the settings describe: from sender, link and content to a judgment."""

import json
import zlib

from engine.arrays import Bools
from engine.belief import Frame, Judge, Judgments, Masses, discount
from stream_app.events.batches import NO_RISK
from stream_app.pipeline.policy import Policy
from stream_app.settings import Settings


class Inference:
    """The paper's way from three masses to a judgment."""

    def __init__(self, settings: Settings) -> None:
        belief = settings.belief
        self.gamma = belief.gamma_table()
        self.frame = self.gamma.messages
        self.harmful = belief.harmful_mask()
        self._judge = Judge(self.frame, belief.decision, belief.margin, self.harmful)
        self._reliability = belief.reliability

    def believed(self, sender: Masses, link: Masses, content: Masses) -> tuple[Masses, ...]:
        """The three masses, each discounted by its reliability."""
        return (
            _believed(self.gamma.nodes, sender, self._reliability.senders),
            _believed(self.gamma.links, link, self._reliability.links),
            _believed(self.frame, content, self._reliability.messages),
        )

    def sources(self, sender: Masses, link: Masses, content: Masses) -> tuple[Masses, Masses]:
        """What the content says of a message, and what its sender and link say together."""
        sender, link, content = self.believed(sender, link, content)
        return content, self.gamma.apply(sender, link)

    def judge(self, masses: Masses, scored: Bools) -> Judgments:
        """A message with a score or a text is first judged harmful or not, as those judge it."""
        judged = self._judge(masses, scored if self.harmful else None)
        judged.risk[masses.are_vacuous(self.frame) if self.harmful else slice(None)] = NO_RISK
        return judged


class Rules(Inference):
    """All that decides a message and holds no state, so that it can be swapped while running."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.policy, self.version = Policy(settings.policy), _version(settings)


def _version(settings: Settings) -> int:
    """A checksum of the rules, so that workers with the same ones give them the same number."""
    belief = settings.belief.model_dump(exclude={"max_evidence"})
    spelled = json.dumps([belief, settings.policy.model_dump()], sort_keys=True).encode()
    model = settings.text.model.read_bytes() if settings.text.model else b""
    return zlib.crc32(spelled + model) or 1


def _believed(frame: Frame, masses: Masses, reliability: float) -> Masses:
    return masses if reliability == 1 else discount(frame, masses, reliability)
