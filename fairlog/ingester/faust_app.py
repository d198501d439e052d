"""The ingester on Kafka: a Faust app that turns `inbox` and `control` into `events`, at least once.

Faust commits whatever was acknowledged, and it acknowledges too early: when the body raises, when the app stops,
when a `send` has failed, once a `noack_take` is abandoned, and for what it skips in a rebalance. So its
acknowledgements are off. The app writes with the log's own producer and commits only the offsets that it has stored.
Any failure ends the process, since Faust would restart the agent after the failed batch. `service.py` runs it.
"""

import asyncio
import logging
import os
import signal
import sys
import time
from collections.abc import Sequence
from typing import Any, NoReturn

import aiokafka
import faust
from aiokafka.errors import GroupAuthorizationFailedError, TopicAuthorizationFailedError

from fairlog.errors import FairlogError, LogUnavailable
from fairlog.events.kafka import KafkaLog
from fairlog.events.kafka.cluster import TIMEOUT_S, denied
from fairlog.events.kafka.groups import SOURCES, ingester_group, source_ids
from fairlog.events.kafka.security import Security, tls_context
from fairlog.events.log import Stream
from fairlog.events.records import pack_batches
from fairlog.ingester import unreadable
from fairlog.ingester.ingest import Message, ingest, now_ms

BATCH_MESSAGES = 1_000
BATCH_WAIT_S = 0.01
COMMIT_S = 1.0
JOIN_S = 30.0
STOP_S = 1.5


class CommittedOnly(aiokafka.AIOKafkaConsumer):  # type: ignore[misc]
    """Faust would read aborted transactions too, and has no setting against it short of its own transactions."""

    def __init__(self, *topics: str, **settings: Any) -> None:
        super().__init__(*topics, **settings | {"isolation_level": "read_committed"})


class Ingester:
    def __init__(self, log: KafkaLog) -> None:
        self._log = log
        self._ids = [log.topic_ids[stream] for stream in SOURCES]
        self._group = ingester_group(log.cluster, self._ids)
        self._streams = {log.cluster.name(stream): stream for stream in SOURCES}
        self._stored: dict[Any, int] = {}  # by partition, the offset to commit next
        self._failure: BaseException | None = None
        self._unassigned_at: float | None = time.monotonic()
        self._app = self._new_app()
        self._app.on_partitions_assigned.connect(self._assigned)
        self._app.on_partitions_revoked.connect(self._revoked)
        self._app.agent(self._app.topic(*self._streams, acks=False), name="ingest")(self._agent)

    async def run(self, stop: asyncio.Event) -> None:
        tasks = [asyncio.create_task(self._app.start()), asyncio.create_task(self._tend())]
        try:
            while not stop.is_set():
                failures = (self._failure, self._app.crash_reason, *(each.exception() for each in tasks if each.done()))
                if failure := next(filter(None, failures), None):
                    raise failure
                await asyncio.sleep(0.05)
        finally:
            # Either may hang, and neither must succeed: they only spare a successor repeats and a wait.
            for step in (self._commit, self._app.stop):
                await asyncio.wait([asyncio.ensure_future(step())], timeout=STOP_S)

    def _new_app(self) -> faust.App:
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
                received = [event.message for event in events]
                await asyncio.to_thread(self._store, received)
                self._stored.update((each.tp, each.offset + 1) for each in received)
        except Exception as error:
            self._failure = error
            await asyncio.Future()  # until the process ends

    def _store(self, received: Sequence[Any]) -> None:
        """Returns only once every message is durable in `events`."""
        messages = []
        for each in received:
            stream, value = self._streams[each.topic], unreadable.take(each.value)
            messages.append(Message(stream, self._log.source_name(stream, each.partition), each.offset, value))
        self._check_topics()
        for batches in ingest(messages, now_ms()):
            # One at a time: were a record stored after an earlier one failed, the retry would pass for a repeat.
            for record in pack_batches(batches):
                self._log.append(Stream.EVENTS, [record])

    def _check_topics(self) -> None:
        if source_ids(self._log.cluster) != self._ids:
            raise LogUnavailable("the inbox or control topic was created again")

    async def _assigned(self, *_: Any, **__: Any) -> None:
        self._unassigned_at = None

    async def _revoked(self, *_: Any, **__: Any) -> None:
        self._unassigned_at = time.monotonic()

    async def _tend(self) -> None:
        while True:
            await asyncio.sleep(COMMIT_S)
            if self._unassigned_at and time.monotonic() > self._unassigned_at + JOIN_S:  # Faust would wait for ever
                raise LogUnavailable(f"it could not join the group {self._group}; check the brokers, and its ACLs")
            await asyncio.to_thread(self._check_topics)
            # Committing to a topic that has just been deleted, or to no broker, would never return.
            await asyncio.wait_for(self._commit(), TIMEOUT_S)

    async def _commit(self) -> None:
        offsets = dict(self._stored)
        consumer: Any = self._app.consumer
        # Faust has no public call that commits given offsets. This one leaves out partitions that have moved away.
        if offsets and await consumer._commit(offsets):
            self._stored = dict(self._stored.items() - offsets.items())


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


async def main(address: str) -> NoReturn:
    """Runs until its input closes or it is told to stop. The last line of its output says why it failed."""
    logging.disable()
    unreadable.guard_fetches()
    aiokafka.AIOKafkaConsumer = CommittedOnly
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    loop.add_reader(sys.stdin, lambda: (loop.remove_reader(sys.stdin), stop.set()))  # type: ignore[func-returns-value]
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop.set)
    try:
        await Ingester(KafkaLog(address)).run(stop)
    except (GroupAuthorizationFailedError, TopicAuthorizationFailedError):
        _exit(denied("ingest"))
    except Exception as error:
        _exit(error if isinstance(error, FairlogError) else FairlogError(repr(error)))
    os._exit(0)


def _exit(error: FairlogError) -> NoReturn:
    print(f"\n{error}", flush=True)
    os._exit(error.exit_code)  # a plain exit would wait for Faust's thread


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
