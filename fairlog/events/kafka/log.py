"""The log's interface over Kafka, with what only Kafka has: the inbox, and sources."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from platformdirs import user_cache_path, user_data_path

from fairlog.errors import BadInput, LogDamaged, NoLog
from fairlog.events.kafka.cluster import Cluster
from fairlog.events.kafka.creation import create_missing, mark_as_log
from fairlog.events.kafka.election import GROUP, KafkaCandidacy
from fairlog.events.kafka.groups import members
from fairlog.events.kafka.reader import End, KafkaReader
from fairlog.events.kafka.topics import HISTORY, PARTS, Topics, existing, short_hash
from fairlog.events.kafka.writer import Keyed, Writer
from fairlog.events.log import Candidacy, Log, Reader, Stream


class KafkaLog(Log):
    def __init__(self, address: str, *, create: bool = False, simulated: bool = False) -> None:
        """`simulated` marks a log that this call creates."""
        self.address = address
        self.cluster = Cluster(address)
        topics = _sound_topics(self.cluster, create=create, simulated=simulated)
        self.identity = short_hash(*(topics.meta[part] for part in HISTORY))
        self.simulated = topics.meta["simulated"]
        self.cache_dir = _private(user_cache_path("fairlog") / self.identity)
        self.data_dir = _private(user_data_path("fairlog") / self.identity)
        self.topic_ids = {stream: topics.found[stream].id for stream in Stream}
        self._ends = {stream: End(self.cluster, stream) for stream in Stream}
        self._writer = Writer(self.cluster)
        self._fetcher: KafkaReader | None = None
        self._fetching = threading.Lock()
        self._fetched = lru_cache(maxsize=32)(self._fetch)  # jobs that start together mostly share a record

    def append(self, stream: Stream, values: Sequence[bytes]) -> int:
        if not values:
            return self.end(stream)
        return self._writer.write(self.cluster.name(stream), [(None, value) for value in values])[-1][1] + 1

    def produce(self, stream: Stream, messages: Sequence[Keyed]) -> list[tuple[str, int]]:
        """Stores (key, value) pairs in `inbox` or `control`, and returns the source and offset of each."""
        places = self._writer.write(self.cluster.name(stream), messages)
        self.topic_ids[stream] = existing(self.cluster, stream).id  # it may have been created again since
        return [(self.source_name(stream, partition), offset) for partition, offset in places]

    def source_name(self, stream: Stream, partition: int) -> str:
        """It holds the topic's id, so that the offsets of a topic that was created again are no repeats."""
        return f"{stream}:{self.topic_ids[stream]}:{partition}"

    def reader(self, stream: Stream, offset: int = 0) -> Reader:
        return KafkaReader(self.cluster, stream, offset, expires=stream == Stream.CONTROL)

    def fetch(self, offset: int) -> bytes:
        with self._fetching:
            return self._fetched(offset)

    def _fetch(self, offset: int) -> bytes:
        if self._fetcher is None:
            self._fetcher = KafkaReader(self.cluster, Stream.EVENTS, offset, fetch_wait_ms=1)
        else:
            self._fetcher.seek(offset)
        try:
            records = self._fetcher.read()
        finally:
            self._fetcher.pause()
        if not records or records[0][0] != offset:
            raise LogDamaged(f"record {offset} of events is missing")
        return records[0][1]

    def end(self, stream: Stream) -> int:
        return self._ends[stream].find()

    def stand(self) -> Candidacy:
        return KafkaCandidacy(self.cluster)

    def schedulers(self) -> list[tuple[str, bool]]:
        return members(self.cluster, self.cluster.name(GROUP))

    def close(self) -> None:
        self._writer.close()
        if self._fetcher:
            self._fetcher.close()
            self._fetcher = None


def _sound_topics(cluster: Cluster, *, create: bool, simulated: bool) -> Topics:
    held = Topics(cluster)
    if not held.meta and not create:
        raise NoLog(f"there is no log at kafka://{cluster.servers}/{cluster.prefix}; `fairlog up` starts one")
    if create and not held.has_lost_a_topic:
        create_missing(cluster, held)
    if faults := [fault for part in PARTS for fault in held.faults_of(part)]:
        raise LogDamaged("\n".join(faults))
    if not held.meta:
        mark_as_log(cluster, held, simulated=simulated)
    return held


def _private(folder: Path) -> Path:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"cannot use {folder}: {error.strerror}") from None
    return folder
