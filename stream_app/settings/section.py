"""What every group of settings has in common."""

import re
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_LONGEST = 100 * 366 * _UNITS["d"]


def seconds(duration: str | float) -> float:
    """Read a duration such as ``90``, ``"40ms"``, ``"24h"`` or ``"7d"``."""
    # A capital M is refused: it would be meant as a month.
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*(ms|[smhdwSHDW])?", str(duration).strip())
    if not match:
        raise ValueError(f"{duration!r} is not a duration such as 90s, 15m, 24h or 7d")
    return float(match[1]) * _UNITS[(match[2] or "s").lower()]


Duration = Annotated[float, BeforeValidator(seconds), Field(ge=0, le=_LONGEST)]
"""Seconds."""
Fraction = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    """A group of settings. The docstring under each one is its entry in the reference."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        validate_default=True,
        hide_input_in_errors=True,
    )
