import pytest

from fairlog.scheduler import clock as clocks
from fairlog.scheduler.clock import ClusterClock

HOUR_MS = 3_600_000


@pytest.fixture
def machine(monkeypatch):
    class Machine:
        elapsed, shift = 0, 1000 * HOUR_MS

    monkeypatch.setattr(clocks, "elapsed_ms", lambda: Machine.elapsed)
    monkeypatch.setattr(clocks, "wall_clock", lambda: Machine.elapsed + Machine.shift)
    return Machine


@pytest.mark.parametrize("jump", [HOUR_MS, -HOUR_MS])
def test_a_jump_neither_skips_nor_stops_time_and_is_made_up_slowly(machine, caplog, jump):
    clock = ClusterClock()
    before = clock()
    machine.shift += jump
    machine.elapsed += 10_000
    assert clock() - before == 10_000 + jump // HOUR_MS * 10
    machine.elapsed += 1000 * HOUR_MS
    assert clock() == clocks.wall_clock()
    assert caplog.text.count("differs") == 1


def test_time_runs_on_from_history_that_is_ahead_of_the_machine(machine):
    clock = ClusterClock()
    clock.reach(ahead := clock() + HOUR_MS)
    machine.elapsed += 1000
    assert clock() == ahead + 999


@pytest.mark.parametrize("error", [HOUR_MS, -HOUR_MS])
def test_a_standby_with_a_wrong_clock_keeps_the_leaders_time_though_it_reads_late(machine, error):
    true = clocks.wall_clock()
    machine.shift += error
    clock = ClusterClock()
    clock.witness(true)
    machine.elapsed += 60_000
    clock.witness(true + 1)
    assert clock() == pytest.approx(true + 60_000, abs=60)
