"""A log's topics, and whether they still hold all of its history.

Beside the four streams there is `meta`, whose first record names the `events` and `decisions` topics by their ids.
Nothing else would show that one of them was deleted and created again.
"""

import hashlib
import json
from contextlib import closing
from functools import cached_property
from typing import Any, NamedTuple

from confluent_kafka import KafkaError, TopicCollection
from confluent_kafka.admin import ConfigResource, ResourceType

from fairlog.errors import BadInput, LogUnavailable
from fairlog.events.kafka.cluster import Cluster
from fairlog.events.kafka.reader import KafkaReader
from fairlog.events.log import Stream

META = "meta"
HISTORY = (Stream.EVENTS, Stream.DECISIONS)
PERMANENT = (*HISTORY, META)
OUTPUT, OUTPUT_REQUESTS = "output", "output-requests"
PASSING = (OUTPUT, OUTPUT_REQUESTS)
PARTS = (*Stream, META, *PASSING)
REPLICAS = 3
# After an unclean election offsets are given out again, and new requests under them would pass for repeats.
KEEP_ORDER = {"cleanup.policy": "delete", "unclean.leader.election.enable": "false"}
KEEP_EVERYTHING = {"retention.ms": "-1", "retention.bytes": "-1", **KEEP_ORDER}
RESTORE = "restore a backup under a new prefix with `fairlog copy`, or start afresh under a new prefix"


class Topic(NamedTuple):
    name: str
    id: str
    partitions: int
    replicas: int
    in_sync: int  # on its worst partition


def needed_settings(part: str) -> dict[str, str]:
    if part in PASSING:
        return {"cleanup.policy": "delete"}
    return KEEP_EVERYTHING if part in PERMANENT else KEEP_ORDER


def durable_settings(replicas: int) -> dict[str, str]:
    """A broker acknowledges a record before its disk has it, and leaves durability to the other replicas."""
    return {"min.insync.replicas": "2"} if replicas >= REPLICAS else {"flush.messages": "1"}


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
        self._brokers = cluster.connect()
        self.found = {part: topic for part in PARTS if (topic := describe(cluster, part))}
        self.meta = self.read_meta()

    def read_meta(self) -> dict[str, Any]:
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

    @property
    def has_lost_a_topic(self) -> bool:
        return any(map(self._replaced, HISTORY))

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
        if unmet := {key: value for key, value in needed_settings(part).items() if settings[key] != value}:
            found = ", ".join(f"{key}={settings[key]}" for key in unmet)
            faults.append(f"topic {name} is set to lose records ({found}); run: {self._command(name, unmet)}")
        if part in PERMANENT and (lost := self._cluster.offset(name, first=True)):
            faults.append(f"topic {name} was truncated: its records before offset {lost} are gone; {RESTORE}")
        return faults

    def risks_of(self, part: str) -> list[str]:
        """What makes a sound topic less able to outlive a broker than it could be."""
        topic, settings, risks = self.found[part], self.settings[part], []
        if topic.replicas < (wanted := min(REPLICAS, self._brokers)):
            risks.append(f"it should have {wanted} replicas; add them with kafka-reassign-partitions.sh")
        if topic.in_sync < topic.replicas:
            risks.append(f"only {topic.in_sync} of its replicas are in sync; a broker is down or behind")
        if part not in PASSING and int(settings["min.insync.replicas"]) < 2 and settings["flush.messages"] != "1":
            advice = self._command(topic.name, durable_settings(topic.replicas))
            risks.append(f"it acknowledges records that only one broker's memory holds; run: {advice}")
        return risks

    def _command(self, name: str, settings: dict[str, str]) -> str:
        return (
            f"kafka-configs.sh --bootstrap-server {self._cluster.servers} --alter --topic {name} "
            f"--add-config {','.join(map('='.join, settings.items()))}"
        )
