"""The connection to a Kafka cluster: makes clients, asks it questions, and words its errors."""

import logging
import re
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from confluent_kafka import Consumer, IsolationLevel, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec

from fairlog.errors import BadInput, FairlogError, LogUnavailable
from fairlog.events.kafka.security import FILE_VARIABLE, load_security

T = TypeVar("T")

TIMEOUT_S = 12.0  # outlasts most changes of a partition's leader
ATTEMPT_S = 2.0
MESSAGE_BYTES = 4_000_000

_HOST = r"(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::\d{1,5})?"
_ADDRESS = re.compile(rf"kafka://({_HOST}(?:,{_HOST})*)(?:/([A-Za-z0-9][\w.-]{{0,199}}))?/?", re.ASCII)
DENIED = (
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
)

# librdkafka would otherwise write to stderr by itself. What matters reaches the caller as an error.
_SILENT = logging.Logger("librdkafka", logging.CRITICAL + 1)


def denied(what: str) -> BadInput:
    return BadInput(f"Kafka's ACLs do not let this user {what}; docs/deploying.md lists each role's")


class Cluster:
    def __init__(self, address: str) -> None:
        if not (match := _ADDRESS.fullmatch(address)):
            hint = f"; credentials go in the file that {FILE_VARIABLE} names" if re.search("[@?]", address) else ""
            raise BadInput(f"--log: expected kafka://host:port/prefix, with a prefix of letters, digits and -_.{hint}")
        self.servers, self.prefix = match[1], match[2] or "fairlog"
        self.security = load_security()
        self._troubles: dict[int, str] = {}
        self.admin = self._new_admin()

    def _new_admin(self) -> AdminClient:
        troubles = self._troubles  # not `self`, or a cycle would keep the client's threads alive
        return self._client(AdminClient, {"error_cb": lambda error: troubles.update({error.code(): error.str()})})

    def name(self, part: str) -> str:
        """Of a topic, a group or a transactional id."""
        return f"{self.prefix}.{part}"

    def consumer(self, settings: dict[str, Any]) -> Consumer:
        defaults = {"group.id": self.name("reader"), "enable.auto.commit": False, "fetch.queue.backoff.ms": 10}
        return self._client(Consumer, defaults | settings)

    def producer(self, settings: dict[str, Any]) -> Producer:
        defaults = {
            "enable.idempotence": True,
            "compression.type": "zstd",
            "message.max.bytes": MESSAGE_BYTES,
            "partitioner": "murmur2_random",  # as Java's client, so that one key has one partition whoever sends it
        }
        producer = self._client(Producer, defaults | settings)
        with suppress(KafkaException):  # connecting now spares the half second between its own tries for an id
            producer.list_topics(self.name("meta"), timeout=0.5)
        return producer

    def _client(self, kind: Callable[[dict[str, Any]], T], settings: dict[str, Any]) -> T:
        shared = {
            "bootstrap.servers": self.servers,
            "client.id": "fairlog",
            "allow.auto.create.topics": False,
            "enable.metrics.push": False,
            "socket.keepalive.enable": True,
            "reconnect.backoff.max.ms": 1000,
            "logger": _SILENT,
            "log_level": 0,
        }
        try:
            return kind(shared | self.security | settings)
        except KafkaException as error:
            key = re.match(r"(?:.*?\b(ssl(?:\.[a-z]+)+))?", error.args[0].str())
            raise BadInput(f"Kafka setting {(key and key[1]) or 'for TLS or SASL'}: the client cannot use it") from None

    def connect(self) -> int:
        """Counts the brokers. Gives up early when all refuse the connection, or one refuses the credentials."""
        started = time.monotonic()
        self._troubles.clear()
        while (waited := time.monotonic() - started) < TIMEOUT_S:
            # Not `describe_cluster`: librdkafka aborts the process when a starting cluster answers it with no broker.
            with suppress(KafkaException):
                if brokers := self.admin.list_topics(self.name("meta"), timeout=0.25 + waited / 2).brokers:
                    return len(brokers)
                break
            self.admin.poll(0)
            if KafkaError._AUTHENTICATION in self._troubles:
                raise BadInput(f"Kafka at {self.servers} refused the login; check the sasl settings")
            if "certificate verify failed" in self._troubles.get(KafkaError._SSL, ""):
                raise BadInput(f"the certificate of Kafka at {self.servers} is not trusted; check ssl.ca.location")
            if KafkaError._ALL_BROKERS_DOWN in self._troubles and time.monotonic() > started + 2:
                break
        raise LogUnavailable(
            f"cannot reach Kafka at {self.servers}; check that it runs there, and that security.protocol matches it"
        )

    def ask(
        self,
        what: str,
        request: "Callable[[AdminClient, float], Future[T]]",
        expected: tuple[int, ...] = (),
        is_whole: Callable[[T], bool] = lambda _: True,
    ) -> T | None:
        """Repeats an admin request, which is given its timeout, until it is answered. None for an `expected` error."""
        until = time.monotonic() + TIMEOUT_S
        while True:
            admin = self.admin
            try:
                answer = request(admin, min(ATTEMPT_S, max(0.5, until - time.monotonic()))).result()
                if not is_whole(answer):
                    raise KafkaException(KafkaError(KafkaError.LEADER_NOT_AVAILABLE))
                return answer
            except KafkaException as failure:
                error = failure.args[0]
                if error.code() in expected:
                    return None
                # A client goes on asking a broker that has died or lost its partition. A new one looks again.
                self.admin = self._new_admin()
                if error.code() in DENIED or time.monotonic() >= until:
                    raise self.fault(what, error) from None
                time.sleep(0.1)

    def offset(self, topic: str, partition: int = 0, *, first: bool = False, committed: bool = False) -> int:
        """A partition's end or `first` offset. The `committed` end stops at an open transaction.

        Asked on a connection of its own: on a reader's it would wait behind the fetch that is under way.
        """
        place = TopicPartition(topic, partition)
        wanted = {place: OffsetSpec.earliest() if first else OffsetSpec.latest()}
        level = IsolationLevel.READ_COMMITTED if committed else IsolationLevel.READ_UNCOMMITTED
        found: Any = self.ask(
            f"read {topic}",
            lambda admin, timeout: admin.list_offsets(wanted, isolation_level=level, request_timeout=timeout)[place],
            is_whole=lambda answer: answer.offset >= 0,  # with the leader dead, it gives -1001 and no error
        )
        return int(found.offset)

    def fault(self, what: str, error: KafkaError) -> FairlogError:
        if error.code() in DENIED:
            return denied(what)
        if error.code() == KafkaError.MSG_SIZE_TOO_LARGE:
            return BadInput(f"cannot {what}: the record is too large for the topic")
        return LogUnavailable(f"cannot {what} on Kafka at {self.servers}: {error.str()}")
