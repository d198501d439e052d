"""An expiring topic, used to pass messages between processes that run at the same time. It is no part of history."""

from confluent_kafka import KafkaError, TopicPartition

from fairlog.events.kafka.cluster import Cluster


class Listener:
    """Hears what is written from now on. For one thread."""

    def __init__(self, cluster: Cluster, part: str) -> None:
        self._cluster, self._topic = cluster, cluster.name(part)
        end = cluster.offset(self._topic)
        self._consumer = cluster.consumer({"auto.offset.reset": "latest", "fetch.error.backoff.ms": 50})
        self._consumer.assign([TopicPartition(self._topic, 0, end)])

    def next(self, wait_s: float) -> bytes | None:
        if (message := self._consumer.poll(wait_s)) is None:
            return None
        if (error := message.error()) and error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            raise self._cluster.fault(f"read {self._topic}", error)
        return None if error else message.value()

    def close(self) -> None:
        self._consumer.close()
