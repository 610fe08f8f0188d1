"""Settings of classification: frames, Γ, reliabilities, the decision and the fusion window."""

from typing import Literal

from pydantic import Field

from stream_app.settings.section import Duration, Fraction, Section


class FrameSettings(Section):
    nodes: tuple[str, ...] = ("Person", "Company", "Association", "Place")
    links: tuple[str, ...] = ("Friendly", "Family", "Professional")
    messages: tuple[str, ...] = ("PC", "PNC", "IC", "INC")


class BeliefSettings(Section):
    frames: FrameSettings = FrameSettings()
    mapping: Literal["narrow", "paper", "image"] = "narrow"
    margin: Fraction = 0


class FusionSettings(Section):
    window: Duration = Field(86_400, gt=0)
    lateness: Duration = 86_400
