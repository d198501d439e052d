"""An expiring topic, used to pass messages between processes that run at the same time. It is no part of history."""

from collections import deque

from fairlog.events.kafka.cluster import Cluster
from fairlog.events.kafka.reader import KafkaReader


class Listener:
    """Hears what is written from now on. For one thread."""

    def __init__(self, cluster: Cluster, part: str) -> None:
        self._reader = KafkaReader(cluster, part, cluster.offset(cluster.name(part)), expires=True)
        self._heard: deque[bytes] = deque()

    def next(self, wait_s: float) -> bytes | None:
        if not self._heard:
            self._heard.extend(value for _, value in self._reader.read(wait_s))
        return self._heard.popleft() if self._heard else None

    def close(self) -> None:
        self._reader.close()
