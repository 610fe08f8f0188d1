"""The first stage: decides each message, and fuses it with its receiver's others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.arrays import Bools
from engine.belief import Fused, conjoin
from engine.belief.decision import millionths
from stream_app.events.batches import Decisions, Messages
from stream_app.events.columns import runs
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
    forwards: dict[int, Messages]
    """Messages whose receivers belong to other partitions."""


class Intake(NamedTuple):
    new: Bools
    decided: int
    duplicates: int
    forwards: dict[int, Messages]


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
        return decide([self], messages, [len(messages)])[1][0]

    def accept(self, messages: Messages) -> Outcome:
        """Decide what another partition has forwarded."""
        return decide([self], messages.with_keys(self._key_count), [len(messages)], False)[1][0]

    def admit(self, messages: Messages, seen: Envelopes, rows: slice, forward: bool) -> Intake:
        """Sort some rows into new messages, duplicates and those for other partitions."""
        seen = seen.part(rows)
        owners = seen.route % self._partitions
        ours = np.flatnonzero(owners == self._partition) if forward else np.arange(len(seen))
        if len(ours) == len(seen):
            new, forwards = self.window.admit(seen), {}
        else:
            forwards = {
                owner: messages.take(rows.start + np.flatnonzero(owners == owner))
                for owner in np.unique(owners).tolist()
                if owner != self._partition
            }
            new = np.zeros(len(seen), np.bool_)
            new[ours] = self.window.admit(seen.take(ours))
        decided = int(np.count_nonzero(new))
        return Intake(new, decided, len(ours) - decided, forwards)


def decide(
    classifiers: Sequence[Classifier],
    messages: Messages,
    counts: Sequence[int],
    forward: bool = True,
) -> tuple[Decisions, list[Outcome]]:
    """Decide the batches of several partitions, which lie end to end and have these lengths.

    Gives all the decisions, and each partition's outcome. They are as if each had been decided in
    turn, but what a small batch costs whatever its size is paid once.
    """
    network, learner, rules = classifiers[0].network, classifiers[0].learner, classifiers[0].rules
    seen, frame = Envelopes.of(messages), rules.frame

    # 1. Leave out the duplicates, and what belongs to other partitions.
    intakes = [
        each.admit(messages, seen, rows, forward)
        for each, rows in zip(classifiers, runs(counts), strict=True)
    ]
    new = np.flatnonzero(np.concatenate([each.new for each in intakes]))
    if len(new) < len(messages):
        messages, seen = messages.take(new), seen.take(new)

    # 2. Combine the paper's three sources: the content, the sender and the link.
    sender, link = network.beliefs(seen.sender, seen.receiver, seen.time)
    content, context = rules.sources(sender, link, messages.mass)
    together = conjoin(frame, content, context)
    alone, judged = (rules.judge(each, messages.scored) for each in (content, together))
    conflict = judged.conflict

    # 3. Add what has been learned from verdicts.
    audit = rules.policy.audited(seen.draws())
    learned = learner.weigh(messages, seen, content, together, audit)
    if len(learned.mass.sets):
        judged = rules.judge(conjoin(frame, together, learned.mass), messages.scored)

    # 4. Fuse it with the other messages on its matter.
    parts = runs(each.decided for each in intakes)
    fusions = [
        each.window.fuse(seen.part(rows), content.part(rows), context.part(rows), network)
        for each, rows in zip(classifiers, parts, strict=True)
    ]
    fused = Fused.concatenate([each.fused for each in fusions])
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
        late=np.concatenate([each.late for each in fusions]),
        scored=messages.scored,
        audit=audit,
        priority=priorities(judged.risk, alone.risk, learned.verdicts),
        reasons=learned.reasons,
        sender_mass=sender,
        link_mass=link,
        content_mass=messages.mass,
        learned_mass=learned.mass,
    )
    return decisions, [
        Outcome(
            decisions.part(rows),
            intake.duplicates,
            fusion.held,
            learned.observations.part(rows),
            intake.forwards,
        )
        for rows, intake, fusion in zip(parts, intakes, fusions, strict=True)
    ]
