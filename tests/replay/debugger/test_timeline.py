from datetime import UTC, datetime

import pytest

from fairlog import BadInput, History
from fairlog.events import embedded, records
from fairlog.events.address import open_log
from fairlog.events.inputs import NodeReported
from fairlog.events.log import Stream
from fairlog.events.records import Batch, pack_batches
from fairlog.replay.timeline import Timeline
from fairlog.scheduler import snapshot
from fairlog.scheduler.service import Scheduler

TIMES = [1000 * second for second in (1, 1, 2, 5, 5, 5, 9, 60)]


def test_every_cycle_and_time_is_found_on_a_live_log(log_address, monkeypatch):
    monkeypatch.setattr(records, "RECORD_BYTES", 30)  # every cycle spans records
    monkeypatch.setattr(embedded, "READ_BYTES", 200)
    monkeypatch.setattr(embedded, "SAMPLE_BYTES", 200)
    with open_log(log_address, create=True) as log:
        history = History(log)
        assert history.verify()[:3] == (True, 1, 0)
        with pytest.raises(BadInput, match="no cycles yet"):
            history.show()
        candidacy, number = log.stand(), 0
        scheduler = Scheduler(log, candidacy.elected(30), lambda: TIMES[number])
        for number in range(len(TIMES)):
            log.append(Stream.EVENTS, pack_batches([Batch(0, "", [number], [""], [NodeReported(f"n{number}", ())])]))
            assert scheduler.run_cycle(10)
        timeline = Timeline(log)
        assert [timeline.locate(cycle=n + 1).time_ms for n in range(len(TIMES))] == TIMES
        for second in (1, 3, 5, 59, 61):
            expected = sum(1 for time_ms in TIMES if time_ms <= second * 1000)
            assert timeline.locate(at=datetime.fromtimestamp(second, UTC)).cycle == expected
        assert [each.cycle for each in timeline.span("1970-01-01T00:00:05Z", "1970-01-01T01:00:09+01:00")] == [4, 7]
        assert len(history.state(cycle=3).nodes) == 3
        assert history.verify().rerun == len(TIMES)
        scheduler.close()
        candidacy.close()


@pytest.mark.parametrize(
    ("moment", "message"),
    [
        ({"cycle": 0}, "has cycles 1 to"),
        ({"cycle": 10**30}, "has cycles 1 to"),
        ({"cycle": "2h ago"}, "a time is given as `at`"),
        ({"cycle": 2.5}, "a whole number"),
        ({"at": "2024-12-31"}, "before the first cycle.*from 2025-01-01 00:00:00"),
        ({"at": "0001-01-01"}, "before the first cycle"),
        ({"at": "teatime"}, "2h ago"),
        ({"at": "now", "cycle": 1}, "not both"),
    ],
)
def test_a_bad_moment_says_what_would_be_valid(night, moment, message):
    with pytest.raises(BadInput, match=message):
        night.state(**moment)


def test_a_simulated_log_counts_ago_from_its_last_cycle(night):
    assert night.locate(at="150m ago").cycle == 2


def test_a_long_walk_leaves_snapshots_and_the_next_reads_nothing_before_them(play, monkeypatch):
    monkeypatch.setattr(snapshot, "MIN_EVENTS_BETWEEN", 1)
    history = play("""
nodes: [{name: n, resources: {cpu: 9}}]
steps: [{submit: {name: a}}, {cycle: 1}, {submit: {name: b}}, {cycle: 1}]
""")
    expected = snapshot.dump(history.state(cycle=2))
    assert snapshot.saved_cycles(history.log)
    history.log._query("DELETE FROM events WHERE position = 0")
    assert snapshot.dump(history.state(cycle=2)) == expected
