"""A log whose topics have lost history, or are set to, is refused with the way to fix it."""

import re
import socket
from contextlib import closing

import pytest
from confluent_kafka.admin import NewPartitions, NewTopic

from fairlog.errors import BadInput, LogDamaged, LogUnavailable
from fairlog.events.kafka import KafkaLog, cluster, topics
from fairlog.events.log import Stream
from fairlog.projections.status import topic_reports
from tests.support.admin import configure, delete_topic, done, truncate
from tests.support.logs import read_all, values
from tests.support.tools import eventually, free_ports


def refusal(log):
    with pytest.raises(LogDamaged) as raised:
        KafkaLog(log.address, create=True)
    return str(raised.value)


def test_a_setting_that_loses_history_is_refused_until_the_advice_is_followed(log):
    for part in topics.PERMANENT:
        for key, value in [
            ("retention.ms", "604800000"),
            ("retention.bytes", "1000000000"),
            ("cleanup.policy", "compact"),
        ]:
            configure(log, log.cluster.name(part), key, value)
            message = refusal(log)
            assert f"{key}={value}" in message
            configure(log, *re.search(r"--topic (\S+) --add-config (\S+)=(\S+)$", message).groups())
    KafkaLog(log.address).close()


@pytest.mark.parametrize("part", ["inbox", "control", "events"])
def test_a_topic_that_may_give_an_offset_out_twice_is_refused(log, part):
    configure(log, log.cluster.name(part), "unclean.leader.election.enable", "true")
    assert "--add-config unclean.leader.election.enable=false" in refusal(log)


def test_a_lone_broker_acknowledges_only_what_its_disk_has(log):
    assert {topics.settings_of(log.cluster, log.cluster.name(part))["flush.messages"] for part in Stream} == {"1"}
    assert not any(each.problem for each in topic_reports(log.cluster))
    configure(log, log.cluster.name("inbox"), "flush.messages", "1000")
    assert "--add-config flush.messages=1" in next(topic_reports(log.cluster)).problem


@pytest.mark.parametrize("part", topics.HISTORY)
def test_a_history_topic_that_was_deleted_or_created_again_is_refused(log, part):
    delete_topic(log, part)
    assert f"{part} was deleted; restore" in refusal(log)
    assert not topics.describe(log.cluster, part)
    done(log.cluster.admin.create_topics([NewTopic(log.cluster.name(part), 1, 1, config=topics.KEEP_EVERYTHING)]))
    eventually(lambda: topics.describe(log.cluster, part))
    assert f"{part} was deleted and created again" in refusal(log)


def test_truncated_history_is_refused_on_opening_and_while_reading(log):
    log.append(Stream.EVENTS, [b"a", b"b", b"c"])
    truncate(log, "events", 2)
    assert "before offset 2 are gone" in refusal(log)
    with pytest.raises(LogDamaged, match="no record 0"):
        read_all(log, Stream.EVENTS)


def test_history_in_two_partitions_is_refused(log):
    done(log.cluster.admin.create_partitions([NewPartitions(log.cluster.name("events"), 2)]))
    eventually(lambda: topics.describe(log.cluster, "events").partitions == 2)
    assert "must have one" in refusal(log)


def test_control_may_expire(log):
    log.append(Stream.CONTROL, [b"a", b"b", b"c"])
    truncate(log, "control", 2)
    assert values(log, Stream.CONTROL) == [b"c"]
    truncate(log, "control", 3)
    assert values(log, Stream.CONTROL) == []


def test_a_log_made_again_at_one_address_is_another_log(log):
    for part in topics.PARTS:
        delete_topic(log, part)
    with KafkaLog(log.address, create=True) as again:
        assert again.identity != log.identity
        assert again.cache_dir != log.cache_dir
        assert again.source_name(Stream.INBOX, 0) != log.source_name(Stream.INBOX, 0)


def test_a_record_too_large_is_bad_input_and_the_next_is_stored(log):
    with pytest.raises(BadInput, match="too large"):
        log.append(Stream.EVENTS, [bytes(5_000_000)])
    assert log.append(Stream.EVENTS, [b"small"]) == 1


@pytest.mark.parametrize(
    "address",
    ["kafka://", "kafka:///x", "kafka://127.0.0.1:port/x", "kafka://127.0.0.1:1/a/b", "kafka://127.0.0.1:1/a b",
     "kafka://me:hunter2@127.0.0.1:1/x", "kafka://127.0.0.1:1/x?password=hunter2"],
)  # fmt: skip
def test_a_bad_address_is_refused_without_repeating_it(address):
    with pytest.raises(BadInput, match="expected kafka://host:port/prefix") as raised:
        KafkaLog(address)
    assert "hunter2" not in str(raised.value)


def test_a_broker_that_refuses_or_never_answers_is_one_quiet_error(capfd, monkeypatch):
    monkeypatch.setattr(cluster, "TIMEOUT_S", 0.5)
    with closing(socket.create_server(("127.0.0.1", 0))) as mute:
        for port in (*free_ports(1), mute.getsockname()[1]):
            with pytest.raises(LogUnavailable, match=f"cannot reach Kafka at 127.0.0.1:{port}"):
                KafkaLog(f"kafka://127.0.0.1:{port}/x")
    assert capfd.readouterr() == ("", "")
