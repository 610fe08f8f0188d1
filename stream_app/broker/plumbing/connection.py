"""Connection options for every Kafka client, from one set of settings, and plain errors."""

import asyncio
import ssl
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import cycle
from typing import Any

import aiokafka.errors
import kafka.errors
from aiokafka import AIOKafkaProducer
from aiokafka.conn import create_conn
from aiokafka.protocol.metadata import MetadataRequest
from kafka import KafkaAdminClient

from stream_app.errors import ServiceError, UsageError
from stream_app.settings.broker import BrokerSettings

MAX_BATCH_BYTES = 1_048_588
"""Kafka's default ``max.message.bytes``, which bounds a whole batch of records."""
RECORDS_PER_PRODUCER = 1 << 30
"""aiokafka's sequence numbers turn negative at 2³¹, and Kafka then rejects them."""
_RETRY_SECONDS = 0.5
_SHORTEST_ATTEMPT_SECONDS = 3
"""A last attempt that is cut short would hide the cause that the others found."""


def client_options(broker: BrokerSettings) -> dict[str, Any]:
    """Keyword arguments for any client of aiokafka or kafka-python, which spell them alike."""
    return {"bootstrap_servers": broker.servers, "client_id": "beliefstream"} | _security(broker)


@contextmanager
def administration(broker: BrokerSettings) -> Iterator[KafkaAdminClient]:
    """An admin client that is known to work, or a ``ServiceError`` that says why not. It blocks."""
    asyncio.run(_log_in(broker))
    limit = round(broker.timeout * 1000)
    options = client_options(broker) | {"bootstrap_timeout_ms": limit, "request_timeout_ms": limit}
    with plain_errors(broker), closing(KafkaAdminClient(**options)) as admin:
        yield admin


@contextmanager
def plain_errors(broker: BrokerSettings) -> Iterator[None]:
    """Turn what either Kafka library raises into a one-line ``ServiceError``."""
    try:
        yield
    except (kafka.errors.KafkaError, aiokafka.errors.KafkaError) as error:
        raise ServiceError(f"Kafka at {broker.address} failed: {error}") from error


async def close_producer(producer: AIOKafkaProducer, seconds: float) -> None:
    """Only after a failure is anything left to flush, and that has been reported."""
    with suppress(TimeoutError, aiokafka.errors.KafkaError):
        await asyncio.wait_for(producer.stop(), seconds)
    await producer.client.close()


class _Unreachable(Exception):
    """A broker cannot be used for now, for the reason given. Waiting may mend it."""


async def _log_in(broker: BrokerSettings) -> None:
    """Connect by hand first: both libraries' clients retry in silence and then drop the cause."""
    deadline = time.monotonic() + broker.timeout
    seconds = broker.timeout / len(broker.servers)
    for server in cycle(broker.servers):
        try:
            # A broker that has crashed stays on the list for some seconds.
            for listed in await _listed_brokers(server, broker, seconds):
                try:
                    await _listed_brokers(listed, broker, seconds)
                except _Unreachable as reason:
                    advice = "see the brokers' advertised.listeners"
                    raise _Unreachable(f"it refers to {listed}: {reason} ({advice})") from None
            return
        except _Unreachable as reason:
            left = deadline - time.monotonic() - _RETRY_SECONDS
            if left <= 0:
                raise ServiceError(f"cannot reach Kafka at {broker.address}: {reason}") from None
        seconds = min(seconds, max(left, _SHORTEST_ATTEMPT_SECONDS))
        await asyncio.sleep(_RETRY_SECONDS)


async def _listed_brokers(server: str, broker: BrokerSettings, seconds: float) -> list[str]:
    """The addresses that one broker gives for all. What waiting cannot mend is a ServiceError."""
    host, _, port = server.rpartition(":")
    try:
        async with asyncio.timeout(seconds):
            connection = await create_conn(host.strip("[]"), int(port), **_security(broker))
            try:
                metadata = await connection.send(MetadataRequest([]))
            finally:
                connection.close()
    except ssl.SSLCertVerificationError as error:
        problem = f"is not trusted: {error.verify_message} (see broker.ca_file)"
        raise ServiceError(f"the certificate of Kafka at {server} {problem}") from None
    except aiokafka.errors.BrokerResponseError as error:
        raise ServiceError(_refusal(server, broker, error)) from None
    except (aiokafka.errors.KafkaError, OSError) as error:
        raise _Unreachable(_obstacle(error)) from None
    return [f"{host}:{port}" for _, host, port, *_ in metadata.brokers]


def _obstacle(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "no answer"
    if isinstance(error, ConnectionRefusedError):
        return "connection refused"
    if isinstance(error, OSError) and not isinstance(error, ssl.SSLError | ConnectionResetError):
        return str(error.strerror or error)
    return "it hangs up; do broker.tls, broker.cert_file and broker.sasl suit this port?"


def _refusal(server: str, broker: BrokerSettings, error: Exception) -> str:
    if isinstance(error, aiokafka.errors.SaslAuthenticationFailed):
        return f"Kafka at {server} refused the password or the user {broker.username!r}"
    return f"Kafka at {server} does not offer SASL {broker.sasl} on this port (see broker.sasl)"


def _security(broker: BrokerSettings) -> dict[str, Any]:
    transport = "SSL" if broker.tls else "PLAINTEXT"
    options = {"security_protocol": transport, "ssl_context": _tls_context(broker)}
    if not broker.password:
        return options
    return options | {
        "security_protocol": f"SASL_{transport}",
        "sasl_mechanism": broker.sasl,
        "sasl_plain_username": broker.username,
        "sasl_plain_password": broker.password.get_secret_value(),
    }


def _tls_context(broker: BrokerSettings) -> ssl.SSLContext | None:
    if not broker.tls:
        return None
    reading = f"broker.ca_file: cannot use {broker.ca_file}"
    try:
        context = ssl.create_default_context(cafile=broker.ca_file)
        if broker.cert_file:
            reading = f"broker.cert_file, broker.key_file: cannot use {broker.cert_file}"
            # With a password given, OpenSSL refuses an encrypted key and does not prompt for one.
            context.load_cert_chain(broker.cert_file, broker.key_file, password="")
    except OSError as error:
        raise UsageError(f"{reading}: {error.strerror}") from None
    return context
