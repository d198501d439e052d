import pytest

from fairlog.events.kafka import KafkaLog


@pytest.fixture
def log(kafka_address):
    with KafkaLog(kafka_address, create=True) as opened:
        yield opened
