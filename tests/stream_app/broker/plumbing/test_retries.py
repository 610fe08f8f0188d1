import pytest
from aiokafka import errors

from stream_app.broker.plumbing.retries import passing


def wrapped(error):
    """As aiokafka's sender reports what went wrong while it looked for a coordinator."""
    for _ in range(2):
        outer = errors.KafkaError("Unexpected error during batch delivery")
        outer.__cause__, error = error, outer
    return error


@pytest.mark.parametrize(
    "error", [errors.KafkaConnectionError(), errors.UnknownError(), errors.ProducerFenced()]
)
def test_what_a_restart_or_a_takeover_causes_is_outlasted(error):
    assert passing(wrapped(error)) is error


def test_a_missing_permission_is_raised_by_its_own_name():
    with pytest.raises(errors.TopicAuthorizationFailedError, match="decisions"):
        passing(wrapped(errors.TopicAuthorizationFailedError("decisions")))
