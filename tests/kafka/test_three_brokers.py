from contextlib import closing

import pytest

from fairlog.errors import LogUnavailable, NoLog
from fairlog.events.kafka import KafkaLog
from fairlog.events.log import Stream
from fairlog.projections.status import topic_reports
from tests.support.admin import configure
from tests.support.broker import Cluster, fresh_address
from tests.support.logs import values


def test_no_log_is_made_while_a_new_cluster_lacks_brokers(tmp_path, monkeypatch):
    monkeypatch.setattr("fairlog.events.kafka.cluster.TIMEOUT_S", 2)
    with Cluster(tmp_path, settings={"offsets.topic.replication.factor": 3}) as first_of_three:
        with pytest.raises(LogUnavailable, match="start its other brokers"):
            KafkaLog(address := fresh_address(first_of_three.servers), create=True)
        with pytest.raises(NoLog):
            KafkaLog(address)


def test_an_open_log_outlives_the_broker_that_led_its_partition(tmp_path, monkeypatch):
    monkeypatch.setattr("fairlog.events.kafka.cluster.TIMEOUT_S", 60)  # the brokers' election is slow under load
    with Cluster(tmp_path, nodes=3) as cluster, KafkaLog(fresh_address(cluster.servers), create=True) as log:
        name = log.cluster.name("events")
        log.append(Stream.EVENTS, [b"before"])
        assert all("replicas=3" in each.state and not each.problem for each in topic_reports(log.cluster))
        with closing(log.reader(Stream.EVENTS)) as reader:
            assert reader.read() + reader.read() == [(0, b"before")]
            cluster.nodes[log.cluster.admin.list_topics(name, 30).topics[name].partitions[0].leader].kill()
            assert log.end(Stream.EVENTS) == 1
            assert log.append(Stream.EVENTS, [b"after"]) == 2
            assert reader.read(60) == [(1, b"after")]
        assert values(log, Stream.EVENTS) == [b"before", b"after"]
        assert any("only 2 of its replicas" in each.problem for each in topic_reports(log.cluster))
        with KafkaLog(fresh_address(cluster.servers), create=True) as later:  # while that broker is down
            reports = list(topic_reports(later.cluster))
            assert all("replicas=3" in each.state and "--add-config" not in each.problem for each in reports)
            configure(later, later.cluster.name("inbox"), "min.insync.replicas", "1")
            assert "--add-config min.insync.replicas=2" in next(topic_reports(later.cluster)).problem
