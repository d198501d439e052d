"""Creates a log's topics, with as many replicas as the cluster will have once all its brokers are up."""

import json
import time
from contextlib import closing
from typing import Any

from confluent_kafka import KafkaError
from confluent_kafka.admin import NewTopic

from fairlog.errors import LogUnavailable
from fairlog.events.kafka import topics
from fairlog.events.kafka.cluster import MESSAGE_BYTES, TIMEOUT_S, Cluster
from fairlog.events.kafka.election import GROUP
from fairlog.events.kafka.groups import members
from fairlog.events.kafka.writer import Writer
from fairlog.events.log import Stream

INBOX_PARTITIONS = 6
REQUESTS_KEPT_MS = 7 * 86_400_000
OUTPUT_KEPT_MS = 600_000


def create_missing(cluster: Cluster, held: topics.Topics) -> None:
    if not (missing := [part for part in topics.PARTS if part not in held.found]):
        return
    _await_brokers(cluster)
    # Kafka counts the brokers that it knows, also those that are down and which no client can see.
    for replicas in range(topics.REPLICAS, 0, -1):
        refusals = _create(cluster, missing, replicas)
        if all(error.code() != KafkaError.INVALID_REPLICATION_FACTOR for error in refusals.values()):
            break
    for name, error in refusals.items():
        raise cluster.fault(f"create {name}", error)
    until = time.monotonic() + TIMEOUT_S
    for part in missing:
        while not (topic := topics.describe(cluster, part)):  # brokers hear of a new topic a moment later
            if time.monotonic() > until:
                raise LogUnavailable(f"topic {cluster.name(part)} was created but has not appeared")
            time.sleep(0.02)
        held.found[part] = topic


def mark_as_log(cluster: Cluster, held: topics.Topics, *, simulated: bool) -> None:
    """A record in `meta` is what makes the topics a log. Of several creators, the first one's counts."""
    meta = {part: held.found[part].id for part in topics.HISTORY} | {"simulated": simulated}
    with closing(Writer(cluster)) as writer:
        writer.write(cluster.name(topics.META), [(None, json.dumps(meta).encode())])
    held.meta = held.read_meta()


def _await_brokers(cluster: Cluster) -> None:
    """A new cluster serves no group until it has as many brokers as its own topic of offsets has replicas."""
    try:
        members(cluster, cluster.name(GROUP))
    except LogUnavailable:
        raise LogUnavailable(
            f"Kafka at {cluster.servers} serves no groups yet; start its other brokers or, if it has no more, "
            "lower offsets.topic.replication.factor, transaction.state.log.replication.factor and "
            "transaction.state.log.min.isr to their number"
        ) from None


def _create(cluster: Cluster, parts: list[str], replicas: int) -> dict[str, KafkaError]:
    """The refusals, by topic."""
    wanted = [_new_topic(cluster, part, replicas) for part in parts]
    admin = cluster.admin  # which must outlive its replies
    replies = admin.create_topics(wanted, request_timeout=TIMEOUT_S)
    failures: dict[str, Any] = {name: reply.exception() for name, reply in replies.items()}
    errors = {name: failure.args[0] for name, failure in failures.items() if failure}
    return {name: error for name, error in errors.items() if error.code() != KafkaError.TOPIC_ALREADY_EXISTS}


def _new_topic(cluster: Cluster, part: str, replicas: int) -> NewTopic:
    settings = {"message.timestamp.type": "LogAppendTime"}  # or a sender's wrong clock would expire its request
    settings |= topics.needed_settings(part)
    if part in topics.PASSING:
        settings["retention.ms"] = settings["segment.ms"] = str(OUTPUT_KEPT_MS)
    else:
        settings |= {"min.insync.replicas": "1"} | topics.durable_settings(replicas)
        settings.setdefault("retention.ms", str(REQUESTS_KEPT_MS))
    if part in topics.PERMANENT:
        settings["max.message.bytes"] = str(MESSAGE_BYTES)
    return NewTopic(cluster.name(part), INBOX_PARTITIONS if part == Stream.INBOX else 1, replicas, config=settings)
