"""Creates a log's topics, and finds out whether they still hold all of its history.

Beside the four streams there is `meta`, whose first record names the `events` and `decisions` topics by their ids.
Nothing else would show that one of them was deleted and created again.
"""

import hashlib
import json
import time
from contextlib import closing
from functools import cached_property
from typing import Any, NamedTuple

from confluent_kafka import KafkaError, TopicCollection
from confluent_kafka.admin import ConfigResource, NewTopic, ResourceType

from fairlog.errors import BadInput, LogDamaged, LogUnavailable, NoLog
from fairlog.events.kafka.cluster import MESSAGE_BYTES, TIMEOUT_S, Cluster
from fairlog.events.kafka.reader import KafkaReader
from fairlog.events.kafka.writer import Writer
from fairlog.events.log import Stream

META = "meta"
HISTORY = (Stream.EVENTS, Stream.DECISIONS)
PERMANENT = (*HISTORY, META)
OUTPUT, OUTPUT_REQUESTS = "output", "output-requests"
PARTS = (*Stream, META, OUTPUT, OUTPUT_REQUESTS)
OUTPUT_KEPT_MS = 600_000
INBOX_PARTITIONS = 6
KEEP_EVERYTHING = {
    "retention.ms": "-1",
    "retention.bytes": "-1",
    "cleanup.policy": "delete",
    "unclean.leader.election.enable": "false",
}
RESTORE = "restore a backup under a new prefix with `fairlog copy`, or start afresh under a new prefix"


class Topic(NamedTuple):
    name: str
    id: str
    partitions: int
    replicas: int
    in_sync: int  # on its worst partition


def describe(cluster: Cluster, part: str) -> Topic | None:
    name = cluster.name(part)
    found: Any = cluster.ask(
        f"describe {name}",
        lambda admin, timeout: admin.describe_topics(TopicCollection([name]), request_timeout=timeout)[name],
        expected=(KafkaError.UNKNOWN_TOPIC_OR_PART,),
    )
    if found is None:
        return None
    partitions = found.partitions
    return Topic(
        name, str(found.topic_id), len(partitions), len(partitions[0].replicas), min(len(p.isr) for p in partitions)
    )


def existing(cluster: Cluster, part: str) -> Topic:
    if not (topic := describe(cluster, part)):
        raise LogUnavailable(f"topic {cluster.name(part)} was deleted")
    return topic


def short_hash(*ids: str) -> str:
    return hashlib.sha256(" ".join(ids).encode()).hexdigest()[:32]


def settings_of(cluster: Cluster, name: str) -> dict[str, str]:
    topic = ConfigResource(ResourceType.TOPIC, name)
    entries: Any = cluster.ask(
        f"read the settings of {name}",
        lambda admin, timeout: admin.describe_configs([topic], request_timeout=timeout)[topic],
    )
    return {key: entry.value for key, entry in entries.items()}


class Topics:
    """What the cluster holds under one prefix."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.replicas = min(3, cluster.connect())  # that a topic should have
        self.found = {part: topic for part in PARTS if (topic := describe(cluster, part))}
        self.meta = self._read_meta()

    def _read_meta(self) -> dict[str, Any]:
        if META not in self.found:
            return {}
        with closing(
            KafkaReader(self._cluster, META, self._cluster.offset(self.found[META].name, first=True))
        ) as reader:
            records = reader.read()
        if not records:
            return {}
        try:
            meta = json.loads(records[0][1])
            return {key: meta[key] for key in (*HISTORY, "simulated")}
        except (ValueError, TypeError, KeyError):
            raise BadInput(f"topic {self.found[META].name} was not written by fairlog; use another prefix") from None

    @cached_property
    def settings(self) -> dict[str, dict[str, str]]:
        return {part: settings_of(self._cluster, topic.name) for part, topic in self.found.items()}

    def _replaced(self, part: str) -> bool:
        return (
            part in HISTORY and bool(self.meta) and (part not in self.found or self.found[part].id != self.meta[part])
        )

    def faults_of(self, part: str) -> list[str]:
        """Each way in which the topic has lost or would lose records, with the way to fix it."""
        name, topic = self._cluster.name(part), self.found.get(part)
        if self._replaced(part):
            return [f"topic {name} was deleted{' and created again' if topic else ''}; {RESTORE}"]
        if not topic:
            return [f"topic {name} is missing; `fairlog status --create` creates it"]
        faults = []
        if part != Stream.INBOX and topic.partitions != 1:
            fix = RESTORE if part in PERMANENT else "delete it, and run `fairlog status --create`"
            faults.append(f"topic {name} has {topic.partitions} partitions, and must have one; {fix}")
        settings = self.settings[part]
        needed = KEEP_EVERYTHING if part in PERMANENT else {"cleanup.policy": "delete"}
        if wrong := [key for key, value in needed.items() if settings[key] != value]:
            faults.append(
                f"topic {name} is set to lose records ({', '.join(f'{key}={settings[key]}' for key in wrong)}); run: "
                f"kafka-configs.sh --bootstrap-server {self._cluster.servers} --alter --topic {name} "
                f"--add-config {','.join(f'{key}={needed[key]}' for key in wrong)}"
            )
        if part in PERMANENT and (lost := self._cluster.offset(name, first=True)):
            faults.append(f"topic {name} was truncated: its records before offset {lost} are gone; {RESTORE}")
        return faults

    def open(self, *, create: bool, simulated: bool) -> None:
        """Raises unless there is a whole, sound log. A record in `meta` is what makes the topics a log."""
        cluster = self._cluster
        if not self.meta and not create:
            raise NoLog(f"there is no log at kafka://{cluster.servers}/{cluster.prefix}; `fairlog up` starts one")
        if create and not any(map(self._replaced, HISTORY)):
            self._create_missing()
        if faults := [fault for part in PARTS for fault in self.faults_of(part)]:
            raise LogDamaged("\n".join(faults))
        if not self.meta:
            meta = {part: self.found[part].id for part in HISTORY} | {"simulated": simulated}
            with closing(Writer(cluster)) as writer:
                writer.write(cluster.name(META), [(None, json.dumps(meta).encode())])
            self.meta = self._read_meta()  # of several creators, the first one's counts

    def _create_missing(self) -> None:
        cluster = self._cluster
        if not (missing := [part for part in PARTS if part not in self.found]):
            return
        admin = cluster.admin
        replies = admin.create_topics(list(map(self._new_topic, missing)), request_timeout=TIMEOUT_S)
        until = time.monotonic() + TIMEOUT_S
        for part in missing:
            failure: Any = replies[cluster.name(part)].exception()
            if failure and failure.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise cluster.fault(f"create {cluster.name(part)}", failure.args[0])
            while not (topic := describe(cluster, part)):  # brokers hear of a new topic a moment later
                if time.monotonic() > until:
                    raise LogUnavailable(f"topic {cluster.name(part)} was created but has not appeared")
                time.sleep(0.02)
            self.found[part] = topic

    def _new_topic(self, part: str) -> NewTopic:
        settings = {
            "cleanup.policy": "delete",
            "message.timestamp.type": "LogAppendTime",  # or a sender's wrong clock would expire its request
            "min.insync.replicas": str(max(1, self.replicas - 1)),
        }
        if part in PERMANENT:
            settings |= KEEP_EVERYTHING | {"max.message.bytes": str(MESSAGE_BYTES)}
        elif part in (OUTPUT, OUTPUT_REQUESTS):
            settings["retention.ms"] = settings["segment.ms"] = str(OUTPUT_KEPT_MS)
        else:
            settings["retention.ms"] = str(7 * 86_400_000)
        partitions = INBOX_PARTITIONS if part == Stream.INBOX else 1
        return NewTopic(self._cluster.name(part), partitions, self.replicas, config=settings)
