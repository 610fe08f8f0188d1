"""Why a message got its decision: each source of evidence in turn, in figures and in words."""

from typing import Any

import numpy as np

from engine.arrays import Indices
from engine.belief import Frame, Judgments, Mass, Masses, conjoin
from engine.belief.decision import MILLION
from stream_app.events.batches import NO_RISK, Action, Decisions
from stream_app.events.forms import Sentences
from stream_app.pipeline.learning import reasons_in_words
from stream_app.pipeline.rules import Inference
from stream_app.settings import Settings

_OVERRULED = "The message itself looks harmful, but the network vouches for it."
_SUSPECT = "The message itself looks harmless, but the network speaks against it."
_HARMFUL = "The message itself looks harmful."
_CRITERIA = {"betp": "probability (BetP)", "bel": "belief", "pl": "plausibility"}


def reasons(settings: Settings, decisions: Decisions) -> list[list[str]]:
    """For each decision, the few sentences that a moderator needs."""
    return reasons_of(settings, decisions.score_risk, decisions.risk, decisions.reasons).lists()


def reasons_of(
    settings: Settings, score_risk: Indices, risk: Indices, learned: Indices
) -> Sentences:
    looks_bad, is_bad = 2 * score_risk > MILLION, 2 * risk > MILLION
    looks_good = ~looks_bad & (score_risk != NO_RISK)
    texts, chosen = reasons_in_words(settings, learned)
    first = len(texts)
    opening = np.where(looks_bad, first + is_bad, np.where(looks_good & is_bad, first + 2, -1))
    return Sentences([*texts, _OVERRULED, _HARMFUL, _SUSPECT], np.column_stack([opening, chosen]))


def explain(settings: Settings, decisions: Decisions, row: int) -> dict[str, Any]:
    """How one decision came about. It has no steps if today's rules would decide otherwise."""
    rules, message = Inference(settings), decisions.take(np.array([row]))
    steps = _steps(settings, rules, message)
    reproduced = list(steps[-1]["betp"].values()) == (message.betp[0] / MILLION).tolist()
    return {
        "steps": steps if reproduced else [],
        "rule": _rule(settings, rules, message)
        if reproduced
        else "The rules have changed since this decision, so its steps cannot be shown.",
        "reasons": reasons(settings, message)[0],
    }


def _steps(settings: Settings, rules: Inference, message: Decisions) -> list[dict[str, Any]]:
    """After each source: its mass as it was believed, and where the judgment then stands."""
    frame, gamma, nothing = rules.frame, rules.gamma, Masses.vacuous(1)
    sender, link, content = rules.believed(
        message.sender_mass, message.link_mass, message.content_mass
    )
    by_sender, by_both = gamma.apply(sender, nothing), gamma.apply(sender, link)
    together = conjoin(frame, content, by_both)
    believed = settings.belief.reliability

    def step(source: str, mass: Mass, so_far: Masses, words: str, **more: Any) -> dict[str, Any]:
        judged = rules.judge(so_far, message.scored)
        return {
            "source": source,
            "mass": _rounded(mass),
            **_figures(frame, judged),
            "words": words,
            **more,
        }

    own, kind, tie = content.row(frame, 0), sender.row(gamma.nodes, 0), link.row(gamma.links, 0)
    first, both = by_sender.row(frame, 0), by_both.row(frame, 0)
    steps = [
        step("content", own, content, _says("The message itself", own, believed.messages)),
        step(
            "sender",
            kind,
            conjoin(frame, content, by_sender),
            _says("The sender's record", kind, believed.senders) + _through_gamma(kind, first),
            implies=_rounded(first),
        ),
        step(
            "link",
            tie,
            together,
            _says("The link's record", tie, believed.links)
            + _through_gamma(tie, both, " with that sender")
            + _conflict(together.row(frame, 0)),
            implies=_rounded(both),
        ),
    ]
    if not message.learned_mass.are_vacuous(frame)[0]:
        learned, [words] = message.learned_mass, reasons_in_words(settings, message.reasons).lists()
        said = " ".join(["Earlier verdicts correct this.", *(f"{w.rstrip('.')}." for w in words)])
        # The conflict is that of the three sources alone.
        final, conflict = conjoin(frame, together, learned), steps[-1]["conflict"]
        steps.append(step("learned", learned.row(frame, 0), final, said, conflict=conflict))
    return steps


def _figures(frame: Frame, judged: Judgments) -> dict[str, Any]:
    decision, betp, conflict, risk = (column[0] for column in judged)
    return {
        "decision": frame.name(int(decision)) if decision else None,
        "betp": dict(zip(frame.classes, (betp / MILLION).tolist(), strict=True)),
        "conflict": int(conflict) / MILLION,
        "risk": None if risk == NO_RISK else int(risk) / MILLION,
    }


def _rounded(mass: Mass) -> dict[str, float]:
    return {name: round(value, 6) for name, value in mass.to_dict().items()}


def _claims(mass: Mass) -> str:
    """The two weightiest focal sets that say anything, or nothing."""
    ranked = sorted(mass.to_dict().items(), key=lambda item: -item[1])
    claims = [f"{name.replace('|', ' or ')} ({m:.0%})" for name, m in ranked if name != "*"]
    return " and ".join(claims[:2])


def _says(source: str, mass: Mass, reliability: float) -> str:
    if not _claims(mass):
        return f"{source} says nothing."
    doubt = f", after only {reliability:.0%} of it is believed" if reliability < 1 else ""
    return f"{source} points to {_claims(mass)}{doubt}."


def _through_gamma(known: Mass, implied: Mass, beside: str = "") -> str:
    if not _claims(known):
        return ""
    table = " Γ, the table of what each kind of sender writes over each kind of link,"
    outcome = f"turns this{beside} into {_claims(implied)}" if _claims(implied) else None
    return f"{' Γ' if beside else table} {outcome or 'makes nothing of this alone'}."


def _conflict(together: Mass) -> str:
    if together.conflict < 0.005:
        return ""
    return (
        f" The conflict is {together.conflict:.0%}: that much of the combined belief is for classes"
        " that exclude each other. It is set aside, and the rest is scaled up."
    )


def _rule(settings: Settings, rules: Inference, message: Decisions) -> str:
    belief, policy, harmful = settings.belief, settings.policy, rules.frame.name(rules.harmful)
    rule = f"The decision is the class with the greatest {_CRITERIA[belief.decision]}"
    if message.scored[0] and rules.harmful:
        rule += f", among {harmful} if the risk is above 50% and among the others if it is below"
    if belief.margin:
        rule += f", provided that it leads by {belief.margin:.0%}"
    if message.risk[0] == NO_RISK:
        return f"{rule}."
    rule += (
        f". The risk is the probability of {harmful}. From {policy.review:.0%} a message is"
        f" reviewed, and from {policy.block:.0%} it is blocked."
    )
    if message.action[0] == Action.REVIEW and message.risk[0] < policy.review * MILLION:
        rule += " This one is reviewed for its own high score: the account may be hijacked."
    return rule
