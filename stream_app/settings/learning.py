"""Settings of learning from verdicts."""

from pydantic import Field

from stream_app.settings.section import Duration, Section


class LearningSettings(Section):
    enabled: bool = True
    """Whether verdicts, and the histories of senders and receivers, count as evidence."""
    fields: tuple[str, ...] = Field((), max_length=8)
    """Paths of further message fields that get a history of their own, such as `device.id`."""
    horizon: Duration = 30 * 86_400
    """A verdict that comes later than this after its message only counts in the histories."""
    memory: Duration = Field(365 * 86_400, ge=1)
    """The age at which a verdict counts half in a history."""
    max_histories: int = Field(4_000_000, ge=1000)
    """The most senders, receivers, pairs and subjects whose messages count, at 32 bytes each."""
    max_messages: int = Field(1_000_000, ge=1000)
    """The most messages that can wait for a verdict, at about 180 bytes each."""
    max_verdicts: int = Field(1_000_000, ge=1000)
    """The most verdicts held, at about 600 bytes each. Past it, the first to arrive are dropped."""
