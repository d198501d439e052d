import random
from itertools import pairwise

import pytest

from fairlog import BadInput, History
from fairlog.errors import LogDamaged
from fairlog.events import records
from fairlog.events.decisions import JobLeased
from fairlog.events.history import Cursor
from fairlog.events.records import CycleAssembler
from fairlog.replay.rerun import difference
from fairlog.replay.timeline import Timeline
from fairlog.scheduler import service, snapshot
from fairlog.scheduler.decide import POLICY_VERSION
from fairlog.scheduler.state import State
from tests.replay.debugger import recorded

TWO_JOBS = """
nodes: [{name: small, resources: {cpu: 2}}, {name: large, resources: {cpu: 8}}]
steps: [{cycle: 1}, {submit: {name: a}}, {cycle: 1}, {submit: {name: b}}, {cycle: settle}]
"""


def test_recorded_histories_are_decided_the_same_today(tmp_path):
    again = "record them again: python -m tests.replay.debugger.recorded"
    for number, streams in enumerate(recorded.load()):
        with recorded.log_of(streams, tmp_path / str(number)) as log:
            result = History(log).verify()
        assert result.ok, f"decisions have changed, so raise POLICY_VERSION and {again}"
        assert result.rerun and not result.not_rerun, f"POLICY_VERSION has changed, so {again}"


@pytest.fixture
def copy(night, tmp_path):
    with recorded.log_of(recorded.streams_of(night.log), tmp_path / "copy") as log:
        yield log


def cycle_of(log, stream, position):
    """The cycle that holds or read that record."""
    cycles = CycleAssembler().feed(log.records("decisions", 0))
    ends = (
        (each.cycle.number, each.next_offset if stream == "decisions" else each.cycle.events_end) for each in cycles
    )
    return next(number for number, end in ends if position < end)


def put(log, stream, position, value):
    log._query(f"REPLACE INTO {stream} VALUES (?, ?)", position, value)


def test_a_sound_log_verifies_whole_and_in_parts(night):
    last = night.locate().cycle
    assert night.verify()[:5] == (True, 1, last, last, 0)
    assert night.verify(3, 4)[:5] == (True, 3, 4, 2, 0)
    assert night.verify("2025-01-01 02:00", "2025-01-01 03:30")[:3] == (True, 3, night.locate(at="2025-01-01 03:30")[0])
    done = []
    night.verify(on_progress=done.append)
    assert done == sorted(done) and done[-1] == 1


@pytest.mark.parametrize("stream", ["events", "decisions"])
def test_a_changed_byte_anywhere_names_its_cycle(copy, stream):
    draw = random.Random(0)
    for position, value in copy.records(stream, 0):
        expected = cycle_of(copy, stream, position)
        for place in {*range(12), *draw.sample(range(len(value)), 15)}:
            changed = bytearray(value)
            changed[place] ^= 1 << draw.randrange(8)
            put(copy, stream, position, bytes(changed))
            result = History(copy).verify()
            assert (result.ok, result.bad_cycle, result.is_damage) == (False, expected, True), (position, place)
        put(copy, stream, position, value)
    assert History(copy).verify()


@pytest.mark.parametrize("stream", ["events", "decisions"])
def test_a_missing_or_reordered_record_names_its_cycle(copy, stream):
    rows = copy.records(stream, 0)
    for (position, value), (following, other) in pairwise(rows):
        expected = cycle_of(copy, stream, position)
        copy._query(f"DELETE FROM {stream} WHERE position = ?", position)
        assert History(copy).verify().bad_cycle == expected
        put(copy, stream, position, other)
        put(copy, stream, following, value)
        assert History(copy).verify().bad_cycle == expected
        put(copy, stream, position, value)
        put(copy, stream, following, other)


@pytest.mark.parametrize("stream", ["events", "decisions"])
@pytest.mark.parametrize("damage", ["value || 'x'", "x'00'"])
def test_every_span_that_holds_or_follows_damage_names_its_cycle(copy, stream, damage):
    last = History(copy).locate().cycle
    for position, value in copy.records(stream, 0):
        bad = cycle_of(copy, stream, position)
        copy._query(f"UPDATE {stream} SET value = {damage} WHERE position = ?", position)
        for span in [(), (bad, bad), (last, last), ("2025-01-01", "now")]:
            assert History(copy).verify(*span).bad_cycle == bad
        assert bad == 1 or History(copy).verify(end=bad - 1).last_cycle == bad - 1
        put(copy, stream, position, value)


def test_a_last_cycle_that_lost_its_last_record_is_damage(play, monkeypatch):
    monkeypatch.setattr(records, "RECORD_BYTES", 8)
    history = play(TWO_JOBS)
    last = history.locate().cycle
    assert history.verify()
    history.log._query("DELETE FROM decisions WHERE position = ?", history.log.end("decisions") - 1)
    assert history.verify().bad_cycle == last


def test_by_default_no_snapshot_is_trusted(copy):
    _, cursor = Timeline(copy).after(2)
    snapshot.save(copy, State(), Cursor(*cursor))
    assert History(copy).verify()
    assert not History(copy).verify(3)


def place_on_the_large_node(monkeypatch):
    real = service.decide

    def faulty(state):
        if not any(job.name == "b" and not job.pods for job in state.jobs.values()):
            return real(state)
        state.settings = (settings := state.settings)._replace(config=settings.config._replace(placement="spread"))
        rows, state.settings = real(state), settings
        return rows

    monkeypatch.setattr(service, "decide", faulty)


def test_another_decision_fails_with_the_difference(play, monkeypatch):
    place_on_the_large_node(monkeypatch)
    history = play(TWO_JOBS)
    result = history.verify()
    assert (result.bad_cycle, result.is_damage) == (3, False)
    assert [(line.only_in, line.job, line.text) for line in result.difference] == [
        ("record", "b", "placed on large"),
        ("rerun", "b", "placed on small"),
    ]


def test_another_policy_version_is_counted_but_bisect_decides_it_again(play, monkeypatch):
    place_on_the_large_node(monkeypatch)
    monkeypatch.setattr(service, "POLICY_VERSION", POLICY_VERSION + 1)
    history = play(TWO_JOBS)
    result = history.verify()
    assert (result.ok, result.rerun, result.not_rerun) == (True, 0, history.locate().cycle)
    assert history.bisect().cycle == 3
    assert history.bisect(end=2).cycle is None
    assert not history.show(3).matches_record
    assert not history.whatif(cycle=3).matches_record
    told = history.explain("b")
    assert "policy" not in told.placement
    assert "Today's code decides cycle 3 otherwise" in str(told)


def test_bisect_does_not_blame_the_code_for_damage(copy):
    put(copy, "events", 1, copy.fetch(0))
    with pytest.raises(LogDamaged, match="damaged at cycle 2"):
        History(copy).bisect()


def test_a_span_must_hold_a_cycle(night):
    with pytest.raises(BadInput, match="no cycle lies between"):
        night.verify(4, 3)


def test_a_difference_in_order_alone_shows_both_orders():
    a, b, c = (JobLeased(name, ((0, 0, 0, "n"),)) for name in "abc")
    lines = difference([a, b, c], [a, c, b], str)
    assert [(each.only_in, each.step, each.job) for each in lines] == [
        *[("record", 2, "b"), ("record", 3, "c")],
        *[("rerun", 2, "c"), ("rerun", 3, "b")],
    ]
