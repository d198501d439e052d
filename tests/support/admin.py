"""What an operator might do to a log's topics."""

from confluent_kafka import TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from fairlog.events.kafka import topics
from tests.support.tools import eventually


def done(replies):
    for reply in replies.values():
        reply.result()


def configure(log, name, key, value):
    entry = ConfigEntry(key, value, incremental_operation=AlterConfigOpType.SET)
    done(log.cluster.admin.incremental_alter_configs([ConfigResource("topic", name, incremental_configs=[entry])]))
    eventually(lambda: topics.settings_of(log.cluster, name)[key] == value)


def delete_topic(log, part):
    done(log.cluster.admin.delete_topics([log.cluster.name(part)]))
    eventually(lambda: not topics.describe(log.cluster, part))


def truncate(log, part, offset):
    done(log.cluster.admin.delete_records([TopicPartition(log.cluster.name(part), 0, offset)]))
