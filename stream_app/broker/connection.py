"""Connection options for every Kafka client, from one set of settings, and plain errors."""

import asyncio
import ssl
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import aiokafka.errors
import kafka.errors
from aiokafka.conn import create_conn
from aiokafka.protocol.metadata import MetadataRequest
from kafka import KafkaAdminClient

from stream_app.errors import ServiceError, UsageError
from stream_app.settings.broker import BrokerSettings

MAX_BATCH_BYTES = 1_048_588
"""Kafka's default ``max.message.bytes``, which bounds a whole batch of records."""
_RETRY_SECONDS = 0.5


def client_options(broker: BrokerSettings) -> dict[str, Any]:
    """Keyword arguments for any client of aiokafka or kafka-python, which spell them alike."""
    return {"bootstrap_servers": broker.servers, "client_id": "beliefstream"} | _security(broker)


def faust_options(broker: BrokerSettings, scheme: str = "kafka") -> dict[str, Any]:
    """Keyword arguments for ``faust.App``. The scheme names its transport."""
    import faust  # Slow to import, and only `run` needs it.

    context = _tls_context(broker)
    credentials: faust.types.auth.CredentialsT | None = None
    if broker.password:
        credentials = faust.SASLCredentials(
            mechanism=broker.sasl,
            username=broker.username,
            password=broker.password.get_secret_value(),
            ssl_context=context,
        )
    elif context:
        credentials = faust.SSLCredentials(context)
    return {
        "broker": [f"{scheme}://{server}" for server in broker.servers],
        "broker_credentials": credentials,
    }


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


async def _log_in(broker: BrokerSettings) -> None:
    """Connect once by hand: both libraries' clients retry in silence and then drop the cause."""
    deadline = time.monotonic() + broker.timeout
    share = broker.timeout / len(broker.servers)
    while True:
        for server in broker.servers:
            obstacle = await _obstacle(server, broker, share)
            if obstacle is None:
                return
        if time.monotonic() + _RETRY_SECONDS >= deadline:
            raise ServiceError(f"cannot reach Kafka at {broker.address}: {obstacle}")
        await asyncio.sleep(_RETRY_SECONDS)
        share = min(share, max(_RETRY_SECONDS, deadline - time.monotonic()))


async def _obstacle(server: str, broker: BrokerSettings, seconds: float) -> str | None:
    """What keeps us from one broker for now. What waiting cannot mend is raised."""
    host, _, port = server.rpartition(":")
    try:
        async with asyncio.timeout(seconds):
            connection = await create_conn(host.strip("[]"), int(port), **_security(broker))
            try:
                await connection.send(MetadataRequest([]))
            finally:
                connection.close()
    except ssl.SSLCertVerificationError as error:
        problem = f"is not trusted: {error.verify_message} (see broker.ca_file)"
        raise ServiceError(f"the certificate of Kafka at {server} {problem}") from None
    except TimeoutError:
        return "no answer"
    except aiokafka.errors.BrokerResponseError as error:
        raise ServiceError(_refusal(server, broker, error)) from None
    except (aiokafka.errors.KafkaError, ssl.SSLError, ConnectionResetError):
        return "it hangs up; do broker.tls, broker.cert_file and broker.sasl suit this port?"
    except ConnectionRefusedError:
        return "connection refused"
    except OSError as error:
        return str(error.strerror or error)
    return None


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
