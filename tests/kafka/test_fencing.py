"""What the transactional id guarantees when the election has gone wrong."""

from contextlib import closing

import pytest

from fairlog.errors import Deposed
from fairlog.events.kafka import reader
from fairlog.events.log import Stream
from tests.support.logs import values


def rival(log):
    producer = log.cluster.producer({"transactional.id": log.cluster.name("scheduler")})
    producer.init_transactions(30)
    return producer


def test_a_leader_that_still_believes_it_leads_cannot_write_once_fenced(log):
    with closing(log.stand()) as candidacy:
        leader = candidacy.elected(30)
        end = leader.commit([b"one"], 0)
        rival(log)
        leader.check()
        for cause in ("fenced by a newer instance", "no longer the elected one"):
            with pytest.raises(Deposed, match=cause):
                leader.commit([b"fenced"], end)
        candidacy.elected(30).commit([b"two"], end)
    assert values(log, Stream.DECISIONS) == [b"one", b"two"]


def test_a_transaction_left_open_is_never_read_and_holds_nobody_up(log, monkeypatch):
    monkeypatch.setattr(reader, "SETTLE_S", 0.1)
    dead = rival(log)
    dead.begin_transaction()
    dead.produce(log.cluster.name("decisions"), b"half a cycle")
    assert dead.flush(30) == 0
    assert values(log, Stream.DECISIONS) == []
    assert log.end(Stream.DECISIONS) == 0
    with closing(log.stand()) as candidacy:
        leader = candidacy.elected(30)
        assert values(log, Stream.DECISIONS) == []
        leader.commit([b"whole"], 0)
    assert values(log, Stream.DECISIONS) == [b"whole"]
