"""Writes records and waits until the brokers have them."""

import threading
from collections.abc import Sequence

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from fairlog.events.kafka.cluster import TIMEOUT_S, Cluster

Keyed = tuple[bytes | str | None, bytes]


def deliver(producer: Producer, topic: str, messages: Sequence[Keyed]) -> list[tuple[int, int]]:
    """The partition and offset of each message. Raises KafkaException unless all were stored."""
    places = [(0, 0)] * len(messages)
    errors: list[KafkaError] = []
    for index, (key, value) in enumerate(messages):

        def report(error: KafkaError | None, message: Message, index: int = index) -> None:
            if error:
                errors.append(error)
            else:
                places[index] = message.partition(), message.offset()  # type: ignore[assignment]

        producer.produce(topic, value, key, on_delivery=report)
    try:
        while producer.flush(1.0) and not errors:  # ends, because the producer times each message out
            pass
    except SystemError as error:  # how the client wraps a fatal error, such as fencing, that comes with a report
        raise error.__cause__ or error from None
    if errors:
        raise KafkaException(errors[0])
    return places


class Writer:
    """Idempotent, and outside transactions, whose markers would leave gaps in the offsets. Thread-safe."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._lock = threading.Lock()
        self._producer: Producer | None = None

    def write(self, topic: str, messages: Sequence[Keyed]) -> list[tuple[int, int]]:
        with self._lock:
            if self._producer is None:
                self._producer = self._cluster.producer(
                    {
                        "message.timeout.ms": int(TIMEOUT_S * 1000),
                        "enable.gapless.guarantee": True,
                        "queue.buffering.max.messages": 0,  # no limit: the caller holds them all already
                    }
                )
            try:
                return deliver(self._producer, topic, messages)
            except KafkaException as failure:
                self.close()
                raise self._cluster.fault(f"write to {topic}", failure.args[0]) from None

    def close(self) -> None:
        if self._producer is not None:
            self._producer.purge(blocking=False)
            self._producer = None
