"""aiokafka's client, with what it lacks. Faust's group member and our own requests both use it.

It finds brokers that have moved, logs in again before a session ends, reads renewed certificates,
waits out quotas, and never has a topic made by asking for it.
"""

import asyncio
import logging
import math
import random
import time
from collections import defaultdict
from collections.abc import Collection, Hashable
from contextlib import closing, suppress
from typing import Any

from aiokafka import AIOKafkaClient
from aiokafka.abc import AbstractTokenProvider
from aiokafka.client import ConnectionGroup
from aiokafka.conn import AIOKafkaConnection, CloseReason
from aiokafka.errors import (
    KafkaError,
    NodeNotReadyError,
    RequestTimedOutError,
    SaslAuthenticationFailed,
)
from aiokafka.protocol.admin import SaslAuthenticateRequest
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.protocol.types import Int32

from stream_app.broker.kafka.credentials import Credentials
from stream_app.settings.broker import BrokerSettings

log = logging.getLogger(__name__)

REQUEST_TIMEOUT_MS = 15_000
RETRY_SECONDS = 0.1
_CONNECT_SECONDS = 10
_METADATA_AGE_MS = 2000
_SESSION_SHARE = 0.8
"""How much of a login's lifetime a connection is used for."""
_IDLE_MS = 300_000
"""Load balancers forget a connection that is idle for longer, and do not say so."""


class _Tokens(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, credentials: Credentials) -> None:
        self._credentials, self.extensions = credentials, credentials.extensions

    async def token(self) -> str:
        return await asyncio.to_thread(self._credentials.token)


class Connection(AIOKafkaConnection):  # type: ignore[misc]
    """A connection that knows when its login runs out. It is opened with ``connect``."""

    def __init__(self, address: str, credentials: Credentials, **options: Any) -> None:
        host, _, port = address.rpartition(":")
        options |= credentials.options() | {"sasl_oauth_token_provider": _Tokens(credentials)}
        super().__init__(host.strip("[]"), int(port), **options)
        self._good_until = math.inf

    @property
    def usable(self) -> bool:
        return self.connected() and time.monotonic() < self._good_until

    async def send(self, request: object, expect_response: bool = True) -> Any:
        if getattr(request, "IN_PARTS", False) and self._writer:
            return await self._send_in_parts(request)
        asked = time.monotonic()
        response = await super().send(request, expect_response)
        if isinstance(request, SaslAuthenticateRequest):
            if self._sasl_mechanism == "OAUTHBEARER" and response.sasl_auth_bytes:
                raise SaslAuthenticationFailed(response.sasl_auth_bytes.decode())
            if lifetime_ms := getattr(response, "session_lifetime_ms", 0):
                self._good_until = asked + _SESSION_SHARE * lifetime_ms / 1000
        return response

    async def _send_in_parts(self, request: Any) -> Any:
        """Its ``parts`` go to the socket as they are. The library would copy them many times."""
        struct, number = request.prepare(self._versions), self._next_correlation_id()
        header = struct.build_request_header(correlation_id=number, client_id=self._client_id)
        parts = [header.encode(), *struct.parts()]
        self._writer.writelines([Int32.encode(sum(map(len, parts))), *parts])
        self._requests.append((number, struct, answer := self._loop.create_future()))
        async with asyncio.timeout(self._request_timeout):
            return await answer


class Client(AIOKafkaClient):  # type: ignore[misc]
    """It keeps a connection for each broker and ``group``, which may be any name.

    A broker answers a connection's requests in turn, so whatever must not queue behind a long poll
    needs a group of its own.
    """

    def __init__(self, broker: BrokerSettings, timeout_ms: int = REQUEST_TIMEOUT_MS) -> None:
        super().__init__(request_timeout_ms=timeout_ms, metadata_max_age_ms=_METADATA_AGE_MS)
        self._servers, self._credentials = broker.servers, Credentials(broker)
        self._opening: defaultdict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._retired: set[Connection] = set()
        self._throttled: dict[Hashable, float] = {}
        self._obstacles: dict[str, str] = {}
        self.answered = time.monotonic()
        self._sync_task = asyncio.create_task(self._md_synchronizer())

    @property
    def throttled_until(self) -> float:
        """When the last wait that a quota has imposed ends."""
        return max(self._throttled.values(), default=0)

    async def bootstrap(self) -> None:
        """Wait until brokers are known."""
        while not self.cluster.brokers():
            if not await self.force_metadata_update():
                await asyncio.sleep(RETRY_SECONDS)

    async def send(
        self, node_id: int, request: object, *, group: Hashable = ConnectionGroup.DEFAULT
    ) -> Any:
        if (pause := self._throttled.get((node_id, group), 0) - time.monotonic()) > 0:
            await asyncio.sleep(pause)  # The broker would not read it, and it would time out.
        if not (connection := await self._get_conn(node_id, group=group)):
            raise NodeNotReadyError(node_id)
        try:
            response = await connection.send(request)
        except TimeoutError:
            connection.close(CloseReason.CONNECTION_TIMEOUT)
            raise RequestTimedOutError from None
        self.answered = time.monotonic()
        if throttle_ms := getattr(response, "throttle_time_ms", 0):
            self._throttled[node_id, group] = self.answered + throttle_ms / 1000
        return response

    def disconnect(self, group: Hashable) -> None:
        for key in [key for key in self._opening if key[1] == group]:  # type: ignore[index]
            del self._opening[key]
            self._throttled.pop(key, None)
            if connection := self._conns.pop(key, None):
                connection.close()

    async def close(self) -> None:
        self._sync_task.cancel()
        for connection in (*self._retired, *self._conns.values()):
            connection.close()
        await asyncio.wait([self._sync_task])

    async def _get_conn(
        self, node_id: int, *, group: Hashable = ConnectionGroup.DEFAULT
    ) -> Connection | None:
        key = node_id, group
        async with self._opening[key]:
            connection: Connection | None = self._conns.get(key)
            if connection and connection.usable:
                return connection
            if connection:
                self._retire(self._conns.pop(key))
            node = self.cluster.broker_metadata(node_id)
            if node and (connection := await self._open(f"{node.host}:{node.port}")):
                self._conns[key] = connection
                return connection
        self.force_metadata_update()
        return None

    def _retire(self, connection: Connection) -> None:
        """A broker still answers what it was asked before a login ran out."""
        self._retired.add(connection)
        for old in [old for old in self._retired if not old._requests]:
            self._retired.remove(old)
            old.close()

    async def _open(self, address: str) -> Connection | None:
        try:
            connection = Connection(
                address,
                self._credentials,
                request_timeout_ms=self._request_timeout_ms,
                max_idle_ms=_IDLE_MS,
                on_close=self._on_connection_closed,
            )
            async with asyncio.timeout(_CONNECT_SECONDS):
                await connection.connect()
        except Exception as error:  # A garbled login shows as a ValueError, or worse.
            if (reason := str(error) or "no answer") != self._obstacles.get(address):
                log.warning("cannot connect to Kafka at %s: %s", address, reason)
            self._obstacles[address] = reason
            return None
        self._obstacles.pop(address, None)
        return connection

    async def _metadata_update(self, cluster: Any, topics: Collection[str] | None) -> bool:
        """Ask the known brokers, and failing those, the addresses that we started from."""
        request = MetadataRequest(topics if topics is None else list(topics), False)
        for node in self.nodes():
            with suppress(KafkaError):
                if _learned(cluster, await self.send(node, request)):
                    return True
        for server in random.sample(self._servers, len(self._servers)):
            if connection := await self._open(server):
                with closing(connection), suppress(KafkaError, TimeoutError):
                    if _learned(cluster, await connection.send(request)):
                        return True
        return False

    def nodes(self) -> list[int]:
        """The known brokers in random order, but those that we are connected to first."""

        def unconnected(node: int) -> bool:
            connection = self._conns.get((node, ConnectionGroup.DEFAULT))
            return not (connection and connection.connected())

        nodes = [broker.nodeId for broker in self.cluster.brokers()]
        return sorted(random.sample(nodes, len(nodes)), key=unconnected)

    def get_random_node(self) -> int:
        return self.nodes()[0]


def _learned(cluster: Any, metadata: Any) -> bool:
    if metadata.brokers:  # One that is shutting down names none.
        cluster.update_metadata(metadata)
    return bool(metadata.brokers)
