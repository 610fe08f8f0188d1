"""The Kafka side of ``POST /api/decide`` and ``POST /api/verdicts``.

A message takes the same way as any other, through the messages topic. So its answer is the topic's
own decision, made once, whichever process is asked. Until the first request, none of this runs.
"""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice

from stream_app.broker.gateway.answers import Answer, Answers
from stream_app.broker.inputs import InputWriter
from stream_app.broker.kafka.log import KafkaLog
from stream_app.errors import ServiceError
from stream_app.events.records import Kind
from stream_app.events.requests import as_records, message_keys, verdict_problems
from stream_app.pipeline.live_rules import LiveRules
from stream_app.web.intake import Rejected, UnavailableError

Promise = list[Answer] | Rejected

_GATHER_SECONDS = 0.04
_NO_DECISION = "it was sent before, and its decision has expired; or it is a dead letter"


class Gateway:
    """Requests are gathered for a moment, and written together.

    It then sets ``written``, so that a classifier in this process does not gather them again.
    """

    def __init__(self, rules: LiveRules, log: KafkaLog, written: asyncio.Event) -> None:
        self._written = written
        self._rules, self._log, settings = rules, log, rules.settings
        self._writer, self._answers = InputWriter(settings, log), Answers(settings, log)
        self._queued: dict[asyncio.Future[list[Promise]], Sequence[bytes]] = {}
        self._sending: asyncio.Task[None] | None = None

    async def decide(self, messages: Sequence[bytes]) -> list[list[bytes] | Rejected]:
        self._refuse_if_away()
        sent: asyncio.Future[list[Promise]] = asyncio.get_running_loop().create_future()
        self._queued[sent] = messages
        if not self._sending or self._sending.done():
            self._sending = asyncio.create_task(self._send_queued())
        try:
            return [await _kept(promise) for promise in await sent]
        finally:
            self._queued.pop(sent, None)

    async def record(self, verdicts: Sequence[bytes]) -> list[Rejected | None]:
        self._refuse_if_away()
        problems = dict(enumerate(verdict_problems(self._rules.reader, verdicts)))
        good = [row for row, problem in problems.items() if problem is None]
        problems |= await self._write(Kind.VERDICTS, verdicts, good)
        return [Rejected(problem) if problem else None for problem in problems.values()]

    def close(self) -> None:
        if self._sending:
            self._sending.cancel()
        self._answers.close()

    def _refuse_if_away(self) -> None:
        if not self._log.in_touch:
            raise UnavailableError("Kafka does not answer")

    async def _send_queued(self) -> None:
        while self._queued:
            requests, self._queued, began = self._queued, {}, time.monotonic()
            try:
                promises = iter(await self._send([*chain.from_iterable(requests.values())]))
            except Exception as error:
                for sent in requests:
                    if not sent.done():
                        sent.set_exception(error)
            else:
                for sent, messages in requests.items():
                    own = list(islice(promises, len(messages)))
                    if not sent.done():
                        sent.set_result(own)
            await asyncio.sleep(began + _GATHER_SECONDS - time.monotonic())

    async def _send(self, messages: list[bytes]) -> list[Promise]:
        read = list(enumerate(message_keys(self._rules.reader, messages)))
        problems = {row: keys for row, keys in read if isinstance(keys, str)}
        good = {row: keys for row, keys in read if not isinstance(keys, str)}
        await self._answers.listen()
        answers = {row: list(map(self._answers.expect, keys)) for row, keys in good.items()}
        problems |= await self._write(Kind.MESSAGES, messages, list(good))
        self._written.set()
        for row in good.keys() - problems.keys():
            for answer in answers[row]:
                answer.sent = time.monotonic()
        return [Rejected(problems[row]) if row in problems else answers[row] for row, _ in read]

    async def _write(self, kind: Kind, values: Sequence[bytes], rows: list[int]) -> dict[int, str]:
        if not rows:
            return {}
        try:
            refused = await self._writer.write(kind, as_records([values[row] for row in rows], 0))
        except ServiceError as error:
            raise UnavailableError(str(error)) from None
        return {rows[at]: reason for at, reason in refused.items()}


async def _kept(promise: Promise) -> list[bytes] | Rejected:
    if isinstance(promise, Rejected):
        return promise
    for answer in promise:
        await answer.known.wait()
    decisions = [answer.decision for answer in promise if answer.decision]
    return decisions if len(decisions) == len(promise) else Rejected(_NO_DECISION)


@contextmanager
def open_gateway(
    rules: LiveRules, log: KafkaLog, written: asyncio.Event | None = None
) -> Iterator[Gateway]:
    written = written or asyncio.Event()
    # Apart, since its writes must not hold up a round of decisions.
    with log.cluster.apart() as own, closing(Gateway(rules, KafkaLog(own, own), written)) as opened:
        yield opened
