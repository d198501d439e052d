"""Snapshots are caches: a good one saves reading, and any other is passed over."""

import shutil
from contextlib import closing

import pytest

from fairlog.events.embedded import EmbeddedLog
from fairlog.scheduler import snapshot
from fairlog.scheduler.actions import agenda
from fairlog.scheduler.follower import Follower
from tests.replay.check.written import job, node


@pytest.fixture
def saved(cluster):
    """The file of a snapshot after cycle 1, in a log of two cycles."""
    cluster.cycle(node(cpu=1), job("a"), job("b"))
    snapshot.save(cluster.log, cluster.state, cluster.scheduler.cursor)
    cluster.cycle(job("c"))
    return next(cluster.log.cache_dir.glob("snapshots/*"))


def start_and_end(log, **options):
    with closing(Follower(log, **options)) as follower:
        return follower.cursor.cycle, snapshot.dump(follower.catch_up())


def test_a_follower_starts_from_the_snapshot_and_reaches_the_same_state(cluster, saved):
    assert start_and_end(cluster.log) == (1, snapshot.dump(cluster.state))
    assert start_and_end(cluster.log, until_cycle=0)[0] == 0


@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data[:-9], lambda data: data[:-1] + b"\xff"])
def test_a_damaged_snapshot_is_passed_over(cluster, saved, damage):
    saved.write_bytes(damage(saved.read_bytes()))
    assert start_and_end(cluster.log) == (0, snapshot.dump(cluster.state))


def test_a_snapshot_by_other_code_is_passed_over(cluster, saved, monkeypatch):
    monkeypatch.setattr(snapshot, "code_version", lambda: "other")
    assert snapshot.load(cluster.log) is None


def test_a_snapshot_of_another_log_is_passed_over(cluster, saved, tmp_path):
    with EmbeddedLog(tmp_path / "other", create=True) as other:
        shutil.copytree(cluster.log.cache_dir, other.cache_dir)
        assert snapshot.load(other) is None


def test_a_snapshot_of_another_history_of_this_log_is_passed_over(cluster, saved):
    saved.unlink()
    snapshot.save(cluster.log, cluster.state, cluster.scheduler.cursor._replace(hash=bytes(32)))
    assert snapshot.load(cluster.log) is None


def test_a_cycle_that_stops_early_is_carried_on_by_a_restarted_scheduler(cluster, monkeypatch):
    monkeypatch.setattr(agenda, "MAX_DECISIONS", 4)
    cluster.cycle(node(cpu=6), *(job(name) for name in "abcdefg"))
    assert [job.id for job in cluster.state.jobs.values() if job.pods] == list("abc")
    assert cluster.scheduler.deadline == cluster.now
    cluster.restart_scheduler()
    cluster.cycle()
    assert [job.id for job in cluster.state.jobs.values() if job.pods] == list("abcdef")
