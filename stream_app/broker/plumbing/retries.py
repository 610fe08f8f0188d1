"""Which of Kafka's errors are worth outlasting.

All are, but those that only an operator can mend. A list of the passing ones could not be
complete: a restarting broker answers with errors of its own, and with codes newer than aiokafka.
"""

from aiokafka import errors

_LASTING = (
    errors.ClusterAuthorizationFailedError,
    errors.GroupAuthorizationFailedError,
    errors.TopicAuthorizationFailedError,
    errors.TransactionalIdAuthorizationFailed,
    errors.SaslAuthenticationFailed,
    errors.IncompatibleBrokerVersion,
    errors.UnsupportedVersionError,
    errors.InvalidTopicError,
    errors.InvalidTransactionTimeout,
    errors.MessageSizeTooLargeError,
    errors.RecordListTooLargeError,
    errors.PolicyViolationError,
)


def passing(error: errors.KafkaError) -> errors.KafkaError:
    """The cause that aiokafka has wrapped, perhaps twice. It is raised if it will not pass."""
    while isinstance(error.__cause__, errors.KafkaError):
        error = error.__cause__
    if isinstance(error, _LASTING):
        raise error
    return error
