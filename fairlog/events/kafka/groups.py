"""What the consumer groups of ingesters and schedulers show."""

from typing import Any

from confluent_kafka import ConsumerGroupTopicPartitions, KafkaError, TopicPartition

from fairlog.events.kafka.cluster import Cluster
from fairlog.events.kafka.topics import existing, short_hash
from fairlog.events.log import Stream

SOURCES = (Stream.INBOX, Stream.CONTROL)


def source_ids(cluster: Cluster) -> list[str]:
    return [existing(cluster, stream).id for stream in SOURCES]


def ingester_group(cluster: Cluster, ids: list[str]) -> str:
    """Named after the topics' ids, so that offsets committed for a deleted topic never skip part of a new one."""
    return cluster.name(f"ingester.{short_hash(*ids)}")


def members(cluster: Cluster, group: str) -> list[tuple[str, bool]]:
    """Each member's client id, and whether it has been given a partition."""
    found: Any = cluster.ask(
        f"describe the group {group}",
        lambda admin, timeout: admin.describe_consumer_groups([group], request_timeout=timeout)[group],
        expected=(KafkaError.GROUP_ID_NOT_FOUND,),
    )
    everyone = found.members if found else []
    return [(each.client_id, bool(each.assignment and each.assignment.topic_partitions)) for each in everyone]


def ingester_lag(cluster: Cluster, group: str) -> int:
    topics = [existing(cluster, stream) for stream in SOURCES]
    places = [TopicPartition(topic.name, number) for topic in topics for number in range(topic.partitions)]
    wanted = [ConsumerGroupTopicPartitions(group, places)]
    committed: Any = cluster.ask(
        f"describe the group {group}",
        lambda admin, timeout: admin.list_consumer_group_offsets(wanted, request_timeout=timeout)[group],
    )
    return sum(
        cluster.offset(each.topic, each.partition)
        - max(each.offset, cluster.offset(each.topic, each.partition, first=True))
        for each in committed.topic_partitions
    )
