"""From a message's text to a mass function. ``engine.text.training`` learns the model."""

from engine.text.model import TextModel

__all__ = ["TextModel"]
