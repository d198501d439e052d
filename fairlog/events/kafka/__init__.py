"""The log on Apache Kafka: one topic for each stream."""

from fairlog.events.kafka.log import KafkaLog

__all__ = ["KafkaLog"]
