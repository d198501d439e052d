"""What `Log` promises, on both back ends."""

import random
import signal
import stat
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from fairlog.errors import BadInput, Deposed, LogDamaged
from fairlog.events.address import open_log
from fairlog.events.log import READ_BYTES, Stream, process_name
from tests.support.logs import read_all, values
from tests.support.tools import eventually


@pytest.fixture
def log(log_address):
    with open_log(log_address, create=True) as opened:
        yield opened


@pytest.fixture
def leadership(log):
    with closing(log.stand()) as candidacy:
        yield candidacy.elected(30)


def test_a_log_exists_once_it_is_created(log_address):
    with pytest.raises(BadInput, match="there is no log at"):
        open_log(log_address)

    def identity(create):
        with open_log(log_address, create=create) as log:
            assert (log.address, log.simulated) == (log_address, False)
            assert [log.end(stream) for stream in (Stream.CONTROL, Stream.EVENTS, Stream.DECISIONS)] == [0, 0, 0]
            for folder in (log.cache_dir, log.data_dir):
                nearest = folder if folder.exists() else folder.parent
                assert stat.S_IMODE(nearest.stat().st_mode) == 0o700
            return log.identity

    with ThreadPoolExecutor(3) as pool:
        racers = set(pool.map(identity, [True] * 3))
    assert racers == {identity(False)}


@pytest.mark.parametrize("stream", [Stream.CONTROL, Stream.EVENTS])
def test_records_come_back_in_order_from_any_offset(log, stream):
    assert log.append(stream, [b"a", b"", b"c"]) == 3
    assert log.append(stream, []) == log.end(stream) == 3
    assert read_all(log, stream) == [(0, b"a"), (1, b""), (2, b"c")]
    assert read_all(log, stream, 2) == [(2, b"c")]
    assert read_all(log, stream, 3) == []


def test_a_read_is_empty_only_at_the_true_end(log):
    with closing(log.reader(Stream.EVENTS)) as reader:
        for offset in range(50):
            log.append(Stream.EVENTS, [b"x"])
            assert reader.read() == [(offset, b"x")]
            assert reader.read() == []


def test_a_waiting_read_returns_when_a_record_arrives(log):
    with closing(log.reader(Stream.EVENTS)) as reader:
        assert reader.read(0.05) == []
        threading.Timer(0.1, log.append, (Stream.EVENTS, [b"x"])).start()
        assert reader.read(3600) == [(0, b"x")]


def test_reads_are_bounded_and_any_record_can_be_fetched(log):
    rng = random.Random(0)
    records = [rng.randbytes(500_000) for _ in range(20)] + [rng.randbytes(2_000_000)]
    log.append(Stream.EVENTS, records)
    with closing(log.reader(Stream.EVENTS)) as reader:
        assert 0 < sum(len(value) for _, value in reader.read()) <= READ_BYTES + 500_000
    assert values(log, Stream.EVENTS) == records
    for offset in (7, 20, 0, 7):
        assert log.fetch(offset) == records[offset]
    for offset in (21, 99):
        with pytest.raises(LogDamaged):
            log.fetch(offset)


def test_writers_at_once_leave_no_gap_and_keep_their_own_order(log):
    def write(name):
        with open_log(log.address) as own:
            return {(own if n % 2 else log).append(Stream.EVENTS, [b"%c%d" % (name, n)]) - 1: n for n in range(30)}

    with ThreadPoolExecutor(3) as pool:
        written = dict(zip(b"abc", pool.map(write, b"abc"), strict=True))
    expected = sorted((offset, b"%c%d" % (name, n)) for name, own in written.items() for offset, n in own.items())
    assert read_all(log, Stream.EVENTS) == expected
    assert [offset for offset, _ in expected] == list(range(90))
    assert all(list(own) == sorted(own) for own in written.values())


def test_a_commit_is_seen_as_soon_as_it_returns(log, leadership):
    end = 0
    with closing(log.reader(Stream.DECISIONS)) as reader:
        for _ in range(30):
            end = leadership.commit([b"a", b"b"], end)
            records = reader.read() + reader.read()
            assert [value for _, value in records] == [b"a", b"b"]
            assert records[-1][0] + 1 == end
            assert reader.read() == []
    start = log.end(Stream.DECISIONS)
    leadership.commit([b"c"], end)
    assert values(log, Stream.DECISIONS, start) == [b"c"]


def test_one_scheduler_leads_and_a_standby_follows_it(log):
    assert not log.has_scheduler()
    with closing(log.stand()) as first:
        leader = first.elected(30)
        end = leader.commit([b"first"], 0)
        assert log.schedulers() == [(process_name(), True)]
        assert log.has_scheduler()
        with closing(log.stand()) as second:
            for _ in range(10):
                assert second.elected(0.1) is None
                leader.check()
            end = leader.commit([b"still first"], end)
            first.close()
            second.elected(30).commit([b"second"], end)
            with pytest.raises(Deposed):
                leader.commit([b"late"], end)
    assert values(log, Stream.DECISIONS) == [b"first", b"still first", b"second"]
    eventually(lambda: not log.has_scheduler())


def test_a_leader_that_has_not_read_to_the_end_is_deposed_and_may_stand_again(log):
    with closing(log.stand()) as candidacy:
        leader = candidacy.elected(30)
        end = leader.commit([b"one"], 0)
        for _ in range(2):  # by its own last commit, then by its predecessor's
            with pytest.raises(Deposed):
                leader.commit([b"stale"], 0)
            with pytest.raises(Deposed):
                leader.commit([b"retried"], end)
            leader = candidacy.elected(30)
        leader.commit([b"two"], end)
    assert values(log, Stream.DECISIONS) == [b"one", b"two"]


LEADER = """
import os, sys
from fairlog.events.address import open_log
from fairlog.events.kafka import election
election.SESSION_MS = 2000
candidacy = open_log(sys.argv[1]).stand()
leadership, end = candidacy.elected(60), 0
while True:
    end = leadership.commit([os.urandom(200_000) for _ in range(5)], end)
"""


def test_a_killed_leader_leaves_only_whole_commits(log):
    with subprocess.Popen([sys.executable, "-c", LEADER, log.address]) as process:
        try:
            eventually(lambda: log.end(Stream.DECISIONS) > 10)
            time.sleep(0.013)
        finally:
            process.send_signal(signal.SIGKILL)
    with closing(log.stand()) as candidacy:
        successor = candidacy.elected(60)
        records = read_all(log, Stream.DECISIONS)
        assert len(records) % 5 == 0
        successor.commit([b"next"], records[-1][0] + 1)
    assert values(log, Stream.DECISIONS, records[-1][0] + 1) == [b"next"]
