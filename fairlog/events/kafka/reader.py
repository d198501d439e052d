"""Reads one single-partition topic in order, and knows where it ends."""

import time

from confluent_kafka import KafkaError, TopicPartition

from fairlog.errors import LogDamaged, LogUnavailable
from fairlog.events.kafka.cluster import TIMEOUT_S, Cluster
from fairlog.events.log import READ_BYTES, Reader, Record, Stream

SETTLE_S = 1.0


class End:
    """Finds a topic's end. Brokers mark a transaction as committed a moment after they tell its writer so.

    So an open transaction is waited for, but briefly and only once, since its writer may be dead.
    """

    def __init__(self, cluster: Cluster, part: str) -> None:
        self._cluster, self._topic = cluster, cluster.name(part)
        self._transactional = part == Stream.DECISIONS
        self._stuck_at = -1

    def find(self, reached: int = -1) -> int:
        end = self._cluster.offset(self._topic)
        if not self._transactional or end <= reached:
            return end
        until = time.monotonic() + SETTLE_S
        while (committed := self._cluster.offset(self._topic, committed=True)) < end and committed != self._stuck_at:
            if time.monotonic() > until:
                self._stuck_at = committed
            time.sleep(0.002)
        return committed


class KafkaReader(Reader):
    def __init__(
        self, cluster: Cluster, part: str, offset: int, fetch_wait_ms: int = 100, expires: bool = False
    ) -> None:
        self._cluster, self._topic, self._end = cluster, cluster.name(part), End(cluster, part)
        self._settings = {
            "isolation.level": "read_committed",
            # By default a reader whose records are gone jumps to the end in silence.
            "auto.offset.reset": "earliest" if expires else "error",
            "enable.partition.eof": True,
            "fetch.wait.max.ms": fetch_wait_ms,
            "fetch.error.backoff.ms": 50,
            "queued.max.messages.kbytes": 4 * READ_BYTES // 1000,
        }
        self._consumer = cluster.consumer(self._settings)
        self._closed = False
        self.seek(offset)

    def seek(self, offset: int) -> None:
        self._next = offset
        self._consumer.assign([TopicPartition(self._topic, 0, offset)])

    def pause(self) -> None:
        """Stops fetching until the next `seek`."""
        self._consumer.unassign()

    def read(self, wait_s: float = 0.0) -> list[Record]:
        until = time.monotonic() + wait_s
        while not (records := self._take(max(0.0, until - time.monotonic()))) and time.monotonic() < until:
            pass
        if records:
            return records
        end = self._end.find(self._next)
        if (found := self._take_before(end)) is None:
            # Once brokers have restarted, a consumer may never fetch again (librdkafka issue 5153). A new one does.
            self._consumer.close()
            self._consumer = self._cluster.consumer(self._settings)
            self.seek(self._next)
            if (found := self._take_before(end)) is None:
                raise LogUnavailable(f"Kafka at {self._cluster.servers} does not deliver the records of {self._topic}")
        return found

    def _take_before(self, end: int) -> list[Record] | None:
        """The next records, which are none once it has reached `end`. None if neither happens in time."""
        until = time.monotonic() + TIMEOUT_S
        while self._position() < end:
            if records := self._take(0.005):
                return records
            if time.monotonic() > until:
                return None
        return []

    def _position(self) -> int:
        """Unlike the last record's offset, the consumer's position passes over markers and aborted records."""
        self._next = max(self._next, self._consumer.position([TopicPartition(self._topic, 0)])[0].offset)
        return self._next

    def _take(self, wait_s: float) -> list[Record]:
        """What has arrived, waiting up to `wait_s` for the first record only."""
        records: list[Record] = []
        size = 0
        while size < READ_BYTES and (message := self._consumer.poll(0 if records else wait_s)) is not None:
            offset = message.offset() or 0
            if not (error := message.error()):
                value = message.value() or b""
                records.append((offset, value))
                size += len(value)
                self._next = offset + 1
            elif error.code() == KafkaError._PARTITION_EOF:
                self._next = offset
                break
            elif error.code() == KafkaError._AUTO_OFFSET_RESET:
                raise LogDamaged(f"topic {self._topic} has no record {self._next}: it was truncated or created again")
            elif error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise self._cluster.fault(f"read {self._topic}", error)
            # The client retries after any other error, and `read` gives up if that leads nowhere.
        return records

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._consumer.close()
