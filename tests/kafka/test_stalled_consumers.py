"""After brokers restart, a consumer sometimes never fetches again. One that is paused behaves the same."""

from contextlib import closing

import pytest

from fairlog.events.kafka.channel import Listener
from fairlog.events.kafka.topics import OUTPUT
from fairlog.events.kafka.writer import Writer
from fairlog.events.log import Stream


@pytest.fixture(autouse=True)
def less_patience(monkeypatch):
    monkeypatch.setattr("fairlog.events.kafka.reader.TIMEOUT_S", 3)


def stall(reader):
    reader._consumer.pause(reader._consumer.assignment())


@pytest.mark.parametrize("stream", [Stream.EVENTS, Stream.CONTROL])
def test_a_reader_goes_on_from_where_it_stalled(log, stream):
    log.append(stream, [b"before"])
    with closing(log.reader(stream)) as reader:
        assert reader.read(30) == [(0, b"before")]
        stall(reader)
        log.append(stream, [b"after"])
        assert reader.read() == [(1, b"after")]
        assert reader.read() == []


def test_a_listener_hears_what_was_said_while_it_stalled(log):
    with closing(Listener(log.cluster, OUTPUT)) as listener, closing(Writer(log.cluster)) as writer:
        writer.write(log.cluster.name(OUTPUT), [(None, b"before")])
        assert listener.next(30) == b"before"
        stall(listener._reader)
        writer.write(log.cluster.name(OUTPUT), [(None, b"after")])
        assert listener.next(0) == b"after"
