"""A consumer group elects the scheduler, and a transactional id fences the earlier ones.

The election only keeps schedulers from deposing each other in turn. Safety rests on the transactional id alone.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import closing

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from fairlog.errors import Deposed, LogUnavailable
from fairlog.events.kafka.cluster import DENIED, TIMEOUT_S, Cluster
from fairlog.events.kafka.reader import KafkaReader
from fairlog.events.kafka.topics import META
from fairlog.events.kafka.writer import deliver
from fairlog.events.log import Candidacy, Leadership, Stream, process_name

GROUP = "scheduler"  # also the transactional id
SESSION_MS = 6000  # how long a dead leader keeps its place: the least that a stock broker allows
TRANSACTION_TIMEOUT_S = 60  # a shorter one turns the loss of a broker into an abort


class Membership:
    """A place in the group. The member that is given the only partition of `meta` leads."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.won = self.lost = self._left = False
        self._consumer = cluster.consumer(
            {
                "group.id": cluster.name(GROUP),
                "client.id": process_name(),
                "partition.assignment.strategy": "cooperative-sticky",  # a standby that joins moves nothing
                "session.timeout.ms": SESSION_MS,
                "heartbeat.interval.ms": 250,
                "max.poll.interval.ms": 120_000,  # a leader that hangs for this long is replaced
                "fetch.wait.max.ms": 100,
            }
        )
        self._consumer.subscribe([cluster.name(META)], on_assign=self._given, on_revoke=self._taken)

    def _given(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self.won |= bool(partitions)

    def _taken(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self.lost |= bool(partitions)

    def poll(self, wait_s: float) -> None:
        message = None if self._left else self._consumer.poll(wait_s)
        if message is not None and (error := message.error()):
            if error.code() in DENIED:
                raise self._cluster.fault(f"join the group {self._cluster.name(GROUP)}", error)
            if error.code() == KafkaError.INVALID_SESSION_TIMEOUT:
                raise LogUnavailable("no scheduler can be elected: set group.min.session.timeout.ms to 6000 or less")
            self.lost |= error.fatal()

    def leave(self) -> None:
        if not self._left:
            self._left = self.lost = True
            self._consumer.close()


class KafkaCandidacy(Candidacy):
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._member = Membership(cluster)
        self._leadership: KafkaLeadership | None = None

    def elected(self, wait_s: float) -> Leadership | None:
        if self._leadership or self._member.lost:
            # What the old membership believes may be stale, and acting on it would fence the true leader.
            self.close()
            self._member = Membership(self._cluster)
        until = time.monotonic() + wait_s
        while not self._member.won:
            self._member.poll(min(0.02, max(0.0, until - time.monotonic())))
            if not self._member.won and time.monotonic() >= until:
                return None
        self._leadership = KafkaLeadership(self._cluster, self._member)
        return self._leadership

    def close(self) -> None:
        if self._leadership:
            self._leadership.close()
        self._leadership = None
        self._member.leave()


class KafkaLeadership(Leadership):
    def __init__(self, cluster: Cluster, member: Membership) -> None:
        self._cluster, self._member = cluster, member
        self._end: int | None = None  # after its own last record
        self._producer = cluster.producer(
            {
                "transactional.id": cluster.name(GROUP),
                "transaction.timeout.ms": TRANSACTION_TIMEOUT_S * 1000,
                "linger.ms": 0,
                "retry.backoff.ms": 10,
            }
        )
        try:
            # Fences every earlier leader, and ends a transaction that one left open.
            _while_retriable(self._producer.init_transactions, TIMEOUT_S)
        except KafkaException as failure:
            self.close()
            raise cluster.fault(f"use the transactional id {cluster.name(GROUP)}", failure.args[0]) from None

    def commit(self, records: Sequence[bytes], after: int) -> int:
        self.check()
        try:
            if self._has_records_from(after):
                raise Deposed("another scheduler has written to the log")
            self._producer.begin_transaction()
            places = deliver(self._producer, self._cluster.name(Stream.DECISIONS), [(None, each) for each in records])
            _while_retriable(self._producer.commit_transaction, TRANSACTION_TIMEOUT_S)
        except (KafkaException, LogUnavailable, Deposed) as failure:
            # Never abort and retry: once its id has expired, a deposed leader could commit that way.
            cause = self._cause(failure.args[0]) if isinstance(failure, KafkaException) else failure
            self.close()
            raise Deposed(f"a cycle could not be stored: {cause}") from None
        self._end = places[-1][1] + 1 if places else after
        return self._end

    def _cause(self, error: KafkaError) -> str:
        """A transaction that fails only purges its records. The producer says why when asked to begin another."""
        if error.code() == KafkaError._PURGE_QUEUE:
            try:
                self._producer.begin_transaction()
            except KafkaException as failure:
                error = failure.args[0]
        if error.code() == KafkaError.INVALID_PRODUCER_ID_MAPPING:
            return f"the transactional id {self._cluster.name(GROUP)} has expired (transactional.id.expiration.ms)"
        return str(error.str())

    def _has_records_from(self, offset: int) -> bool:
        if self._end is not None:
            return offset < self._end
        with closing(KafkaReader(self._cluster, Stream.DECISIONS, offset)) as reader:
            return bool(reader.read())

    def check(self) -> None:
        self._member.poll(0)
        if self._member.lost:
            raise Deposed("this scheduler is no longer the elected one")

    def close(self) -> None:
        self._producer.purge(blocking=False)
        self._member.leave()


def _while_retriable(call: Callable[[float], None], limit_s: float) -> None:
    until = time.monotonic() + limit_s
    while True:
        try:
            return call(2.0)
        except KafkaException as failure:
            if not failure.args[0].retriable() or time.monotonic() > until:
                raise
