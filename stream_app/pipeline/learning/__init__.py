"""Learns from verdicts how far the histories of senders, receivers and subjects can be trusted."""

from stream_app.pipeline.learning.learner import Learner, Losses, Weighed
from stream_app.pipeline.learning.observations import Observations
from stream_app.pipeline.learning.reasons import reasons_in_words

__all__ = ["Learner", "Losses", "Observations", "Weighed", "reasons_in_words"]
