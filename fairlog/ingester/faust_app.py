"""The ingester on Kafka: a Faust app that turns `inbox` and `control` into `events`, at least once.

Faust commits whatever was acknowledged, and by itself it acknowledges too early: `take` and plain iteration do so
even when the body raises or the app stops, and a failed `send` is only logged. So this app uses `noack_take`, writes
with the log's own producer, and acknowledges afterwards. It never lets Faust restart the agent, which would go on
after the failed batch: a new app starts from the committed offsets.
"""

import asyncio
import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import faust
from aiokafka.errors import GroupAuthorizationFailedError, KafkaError, TopicAuthorizationFailedError

from fairlog.errors import BadInput, LogUnavailable
from fairlog.events.kafka import KafkaLog
from fairlog.events.kafka.security import Security, tls_context
from fairlog.events.log import Log, Stream
from fairlog.events.records import Batch, pack_batches
from fairlog.ingester.ingest import Message, ingest, now_ms

logger = logging.getLogger(__name__)

BATCH_MESSAGES = 1_000
BATCH_WAIT_S = 0.01
EVENTS_HELD = 2_000  # a small message can stand for a large array of jobs, so memory is bounded by events
WATCH_S = 2.0
RETRY_S = 1.0
STOP_S = 5.0


class TopicReplaced(LogUnavailable):
    """`inbox` or `control` was created again, so the offsets in hand belong to another source."""


def serve(log: Log, stop: threading.Event) -> None:
    """Runs until `stop` is set, in any thread, and waits out a broker that is down."""
    if not isinstance(log, KafkaLog):
        raise BadInput("the embedded log needs no ingester: each writer checks and stores its own requests")
    for library in ("faust", "mode", "aiokafka"):
        logging.getLogger(library).setLevel(logging.CRITICAL)  # they log every retry; a crash is reported below
    while not stop.is_set():
        try:
            asyncio.run(_Ingester(log, stop).run())
        except (GroupAuthorizationFailedError, TopicAuthorizationFailedError):
            raise BadInput("Kafka's ACLs do not let this user ingest; docs/deploying.md lists each role's") from None
        except (LogUnavailable, KafkaError, OSError) as error:
            logger.warning("the ingester will start again: %s", error)
            stop.wait(RETRY_S)


class _Ingester:
    def __init__(self, log: KafkaLog, stop: threading.Event) -> None:
        self._log, self._stop = log, stop
        self._group = log.ingester_group()
        self._streams = {log.cluster.name(stream): stream for stream in (Stream.INBOX, Stream.CONTROL)}
        self._failure: BaseException | None = None

    async def run(self) -> None:
        app = self._app()
        app.agent(app.topic(*self._streams), name="ingest")(self._agent)
        tasks = [asyncio.create_task(app.start()), asyncio.create_task(self._watch_topics())]
        try:
            while not self._stop.is_set():
                failures = (self._failure, app.crash_reason, *(task.exception() for task in tasks if task.done()))
                if failure := next(filter(None, failures), None):
                    raise failure
                await asyncio.sleep(0.05)
        finally:
            for task in tasks:
                task.cancel()
            with suppress(TimeoutError, KafkaError):  # what was not committed is read again
                await asyncio.wait_for(app.stop(), STOP_S)

    def _app(self) -> faust.App:
        return faust.App(
            self._group,
            broker=[f"kafka://{server}" for server in self._log.cluster.servers.split(",")],
            broker_credentials=_credentials(self._log.cluster.security),
            broker_session_timeout=6,  # how long a killed ingester's partitions wait
            broker_heartbeat_interval=1,
            broker_request_timeout=15,
            broker_rebalance_timeout=12,
            broker_max_poll_records=BATCH_MESSAGES,
            consumer_auto_offset_reset="earliest",
            datadir=self._log.cache_dir / "ingester",
            key_serializer="raw",
            value_serializer="raw",
            stream_wait_empty=False,
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
        )

    async def _agent(self, stream: Any) -> None:
        try:
            async for events in stream.noack_take(BATCH_MESSAGES, within=BATCH_WAIT_S):
                await self._forward([event.message for event in events])
                for event in events:
                    await stream.ack(event)
        except Exception as error:
            self._failure = error
            await asyncio.Future()  # until `run` stops the app

    async def _forward(self, received: Sequence[Any]) -> None:
        """Returns only once every message is durable in `events`."""
        while True:
            try:
                return await asyncio.to_thread(self._store, received)
            except TopicReplaced:
                raise
            except LogUnavailable as error:
                logger.warning("the ingester is waiting for Kafka: %s", error)
                await asyncio.sleep(RETRY_S)

    def _store(self, received: Sequence[Any]) -> None:
        messages = []
        for each in received:
            stream = self._streams[each.topic]
            messages.append(Message(stream, self._log.source_name(stream, each.partition), each.offset, each.value))
        self._check_topics()
        for batches in _batches(messages):
            # One at a time: were a record stored after an earlier one failed, the retry would pass for a repeat.
            for record in pack_batches(batches):
                self._log.append(Stream.EVENTS, [record])

    def _check_topics(self) -> None:
        if self._log.ingester_group() != self._group:
            raise TopicReplaced("the inbox or control topic was created again")

    async def _watch_topics(self) -> None:
        while True:
            await asyncio.sleep(WATCH_S)
            await asyncio.to_thread(self._check_topics)


def _batches(messages: list[Message]) -> Iterator[list[Batch]]:
    """One batch for each source, and as many messages in it as EVENTS_HELD allows."""
    stamp, held = now_ms(), 0
    merged: dict[str, tuple[list[Any], ...]] = {}
    for number, message in enumerate(messages, 1):
        for batch in ingest([message], stamp):
            origins, senders, events = merged.setdefault(batch.source, ([], [], []))
            origins += batch.origins
            senders += batch.senders
            events += batch.events
            held += len(batch.events)
        if merged and (held >= EVENTS_HELD or number == len(messages)):
            yield [Batch(stamp, source, *merged[source]) for source in sorted(merged)]  # control before inbox
            merged, held = {}, 0


def _credentials(security: Security) -> Any:
    context = tls_context(security)
    if "sasl.mechanism" in security:
        return faust.SASLCredentials(
            username=security["sasl.username"],
            password=security["sasl.password"],
            mechanism=security["sasl.mechanism"],
            ssl_context=context,
        )
    return context
