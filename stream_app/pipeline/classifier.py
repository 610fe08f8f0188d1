"""The first stage: decides each message, and fuses it with its receiver's others."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from engine.belief import conjoin
from engine.belief.decision import millionths
from stream_app.events.batches import Decisions, Messages
from stream_app.events.times import real_time
from stream_app.pipeline.envelopes import Envelopes
from stream_app.pipeline.learning import Learner, Observations
from stream_app.pipeline.network import BeliefNetwork
from stream_app.pipeline.policy import priorities
from stream_app.pipeline.rules import Rules
from stream_app.pipeline.window import Held, MessageWindow
from stream_app.settings import Settings


@dataclass(frozen=True, slots=True)
class Outcome:
    decisions: Decisions
    duplicates: int
    held: Held
    """What the window has gained."""
    observations: Observations
    """What the learner has gained."""
    forwards: dict[int, Messages] = field(default_factory=dict)
    """Messages whose receivers belong to other partitions."""


class Classifier:
    """Decides one partition's messages.

    The window is its own. The network, the learner and the rules are shared by all partitions of
    a process, and may be replaced between two batches.
    """

    def __init__(
        self,
        settings: Settings,
        network: BeliefNetwork,
        learner: Learner | None = None,
        partition: int = 0,
        partitions: int = 1,
        now: Callable[[], int] = real_time,
        rules: Rules | None = None,
    ) -> None:
        self.network, self.rules = network, rules or Rules(settings)
        self.learner = Learner(settings) if learner is None else learner
        self.window = MessageWindow(settings, partition, partitions, settings.service.data_dir, now)
        self._partition, self._partitions = partition, partitions
        self._key_count = len(settings.learning.fields)

    def classify(self, messages: Messages) -> Outcome:
        """Decide what was read from this partition, and set aside what belongs to others."""
        seen = Envelopes.of(messages)
        owners = seen.route % self._partitions
        if (owners == self._partition).all():
            return self._decide(messages, seen)
        rows = {owner: np.flatnonzero(owners == owner) for owner in np.unique(owners).tolist()}
        own = rows.pop(self._partition, owners[:0])
        forwards = {owner: messages.take(theirs) for owner, theirs in rows.items()}
        return replace(self._decide(messages.take(own), seen.take(own)), forwards=forwards)

    def accept(self, messages: Messages) -> Outcome:
        """Decide what another partition has forwarded."""
        return self._decide(messages.with_keys(self._key_count), Envelopes.of(messages))

    def _decide(self, messages: Messages, seen: Envelopes) -> Outcome:
        rules, frame = self.rules, self.rules.frame

        # 1. Leave out the duplicates.
        new = np.flatnonzero(self.window.admit(seen))
        if duplicates := len(messages) - len(new):
            messages, seen = messages.take(new), seen.take(new)

        # 2. Combine the paper's three sources: the content, the sender and the link.
        sender, link = self.network.beliefs(seen.sender, seen.receiver, seen.time)
        content, context = rules.sources(sender, link, messages.mass)
        together = conjoin(frame, content, context)
        alone, judged = (rules.judge(each, messages.scored) for each in (content, together))
        conflict = judged.conflict

        # 3. Add what has been learned from verdicts.
        audit = rules.policy.audited(seen.draws())
        learned = self.learner.weigh(messages, seen, content, together, audit)
        if len(learned.mass.sets):
            judged = rules.judge(conjoin(frame, together, learned.mass), messages.scored)

        # 4. Fuse it with the other messages on its matter.
        fused, late, held = self.window.fuse(seen, content, context, self.network)
        of_the_matter = rules.judge(fused.mass, messages.scored)

        decisions = Decisions(
            id=messages.id,
            time=messages.time,
            sender=messages.sender,
            receiver=messages.receiver,
            subject=messages.subject,
            content=alone.decision,
            decision=judged.decision,
            betp=judged.betp,
            conflict=conflict,
            risk=judged.risk,
            score_risk=alone.risk,
            action=rules.policy.actions(judged.risk, alone.risk),
            fused_decision=of_the_matter.decision,
            fused_betp=of_the_matter.betp,
            fused_conflict=millionths(fused.conflict),
            fused_messages=fused.messages.astype(np.int32),
            version=np.full(len(messages), rules.version),
            copied=messages.copied,
            late=late,
            scored=messages.scored,
            audit=audit,
            priority=priorities(judged.risk, alone.risk, learned.verdicts),
            reasons=learned.reasons,
            sender_mass=sender,
            link_mass=link,
            content_mass=messages.mass,
            learned_mass=learned.mass,
        )
        return Outcome(decisions, duplicates, held, learned.observations)
