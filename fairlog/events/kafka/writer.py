"""Writes records and waits until the brokers have them."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from fairlog.events.kafka.cluster import TIMEOUT_S, Cluster

Keyed = tuple[bytes | str | None, bytes]


def deliver(producer: Producer, topic: str, messages: Sequence[Keyed]) -> list[tuple[int, int]]:
    """The partition and offset of each message. Raises KafkaException unless all were stored."""
    places: list[Any] = [None] * len(messages)
    errors: list[KafkaError] = []
    for index, (key, value) in enumerate(messages):

        def report(error: KafkaError | None, message: Message, index: int = index) -> None:
            if error:
                errors.append(error)
            else:
                places[index] = message.partition(), message.offset()

        producer.produce(topic, value, key, on_delivery=report)
    while not errors:  # ends, because the producer times each message out
        # A fatal error, such as fencing, is raised by the client (at times as SystemError). The reports say more.
        with suppress(KafkaException, SystemError):
            if not producer.flush(1.0):
                break
    if errors or None in places:
        raise KafkaException(errors[0] if errors else KafkaError(KafkaError._FATAL))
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
