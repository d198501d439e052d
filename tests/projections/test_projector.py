import os
import resource
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

from fairlog.errors import FairlogError
from fairlog.events.address import open_log
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.log import Stream
from fairlog.events.records import Batch, pack_batches
from fairlog.projections import manifest, projection, projector, store
from fairlog.projections.manifest import Manifest, folder_of
from fairlog.projections.projector import catch_up, database_path, serve
from fairlog.projections.query import Session, run_sql
from fairlog.projections.recording import recorder
from fairlog.projections.schema import definitions
from fairlog.scheduler import snapshot
from fairlog.scheduler.service import Scheduler
from tests.projections.reading import everything, select, stock, tuples
from tests.projections.story import cycles, story, tell
from tests.properties.histories import write_history
from tests.replay.check.written import Written, job, node
from tests.support.services import serving
from tests.support.tools import eventually


@pytest.fixture
def right(session):
    return everything(session.log)


def segment(log, table="submissions"):
    return next(folder_of(log).glob(f"{table}-*"))


def test_cycle_by_cycle_with_compaction_settling_and_snapshots_gives_the_same(right, tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "MIN_EVENTS_BETWEEN", 10)
    monkeypatch.setattr(store, "SETTLE_EVENTS", 10)
    written = Written(tmp_path)
    for number in range(len(cycles())):
        reached = catch_up(tell(written, slice(number, number + 1)).log)
    assert everything(written.log) == right
    assert sum(each.table == "cycles" for each in reached.segments) < store.MERGE_AT
    assert len(snapshot.saved_cycles(written.log)) >= 3
    assert sum(each.rows for each in reached.segments if each.table == "settled_jobs") >= 2
    with Session(written.log) as session:
        query = "SELECT name FROM jobs WHERE finished_at IS NOT NULL"
        assert [session.run(query, until_cycle=cycle).num_rows for cycle in (7, 8, None)] == [0, 1, 4]


def test_packing_rows_in_the_middle_of_cycles_gives_the_same(right, tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "PACK_EVENTS", 2)
    assert everything(story(tmp_path).log) == right


def settled_views(manifest, cycle):
    names = "jobs", "leases", "queue_shares", "pool_usage"
    with duckdb.connect() as connection:
        connection.execute(definitions(manifest, cycle))
        return [connection.execute(f"FROM {view} ORDER BY ALL").fetchall() for view in names]


@pytest.mark.parametrize("seed", range(3))
def test_settling_changes_no_view_at_any_cycle(seed, tmp_path, monkeypatch):
    write_history(seed, tmp_path)
    with EmbeddedLog(tmp_path) as log:
        plain, never_settled = everything(log), catch_up(log)
        log.cache_dir.rename(tmp_path / "never-settled")
        monkeypatch.setattr(projection, "SEGMENT_EVENTS", len(plain["events"]) // 3)
        monkeypatch.setattr(store, "SETTLE_EVENTS", 1)
        assert everything(log) == plain
        settled = catch_up(log)
    never_settled = never_settled._replace(folder=str(tmp_path / "never-settled" / "projections"))
    cycles = {each.settled_cycle for each in settled.segments} - {0}
    assert len(cycles) >= 2
    for cycle in {cycle + step for cycle in sorted(cycles)[:2] for step in (-1, 0, 1)}:
        assert settled_views(settled, cycle) == settled_views(never_settled, cycle)


def test_a_replaced_segment_stays_for_its_grace_period(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MERGE_AT", 2)
    written = story(tmp_path, slice(1))
    catch_up(written.log)
    first = segment(written.log, "cycles")
    os.utime(first, (0, 0))  # so it is built again, and this file is long unused
    kept = catch_up(written.log)
    assert not first.exists()
    with duckdb.connect(database_path(written.log), read_only=True) as early:
        monkeypatch.setattr(store, "GRACE_S", 60)
        merged = catch_up(tell(written, slice(1, 2)).log)
        assert [each.rows for each in merged.segments if each.table == "cycles"] == [2]
        assert early.execute("SELECT count(*) FROM cycles").fetchall() == [(1,)]
    monkeypatch.setattr(store, "GRACE_S", -1)
    store.sweep(merged)
    assert {file.name for file in folder_of(written.log).glob("*.parquet")} == {each.file for each in merged.segments}
    assert set(kept.segments) - set(merged.segments)


def test_a_log_that_is_projected_loads_no_state(session, monkeypatch):
    monkeypatch.setattr(projection, "Projection", None)
    assert catch_up(session.log).cycle == len(cycles())


def flip_a_byte(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 3] ^= 1
    file.write_bytes(content)


DAMAGE = {
    "cache deleted": lambda log: shutil.rmtree(log.cache_dir),
    "segment deleted": lambda log: segment(log).unlink(),
    "segment changed": lambda log: flip_a_byte(segment(log)),
    "manifest changed": lambda log: flip_a_byte(folder_of(log) / "manifest"),
    "database cut short": lambda log: database_path(log).write_bytes(b"DUCK"),
    "view dropped": lambda log: duckdb.connect(database_path(log)).execute("DROP VIEW jobs").close(),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_repaired(damage, right, tmp_path):
    log = story(tmp_path).log
    catch_up(log)
    DAMAGE[damage](log)
    assert everything(log) == right


def test_damage_that_leaves_no_trace_is_found_when_a_query_fails(tmp_path):
    log = story(tmp_path).log
    stored = catch_up(log)
    segment(log).write_bytes(b"")
    segments = tuple(each._replace(stamp=manifest.stamp(stored.path(each.file))) for each in stored.segments)
    stored._replace(segments=segments).save()
    assert tuples(run_sql(log, "SELECT count(*) FROM jobs")) == [(6,)]


def test_a_log_can_be_moved_to_a_folder_with_any_name(right, tmp_path):
    with story(tmp_path / "old").log as log:
        catch_up(log)
    with EmbeddedLog((tmp_path / "old").rename(tmp_path / "queue=it's [a] *é")) as moved:
        assert everything(moved) == right
        assert tuples(run_sql(moved, "SELECT count(*) FROM jobs WHERE queue = 'b'")) == [(3,)]


@pytest.mark.parametrize("name", ["l?g", "l[o]g", "**/**", "l\\g*"])
def test_a_folders_name_is_no_pattern_even_beside_a_copy_that_it_would_match(tmp_path, name):
    (tmp_path / name).mkdir(parents=True)
    with story(tmp_path / name).log as log:
        store.settle(catch_up(log))
        shutil.copytree(tmp_path / name, tmp_path / "log")
        assert tuples(run_sql(log, "SELECT count(*) FROM jobs")) == [(6,)]
        with duckdb.connect(shutil.copy(database_path(log), tmp_path / "copy.duckdb")) as connection:
            assert connection.execute("SELECT count(*) FROM jobs").fetchall() == [(6,)]


def test_another_history_or_other_code_is_not_believed(tmp_path, monkeypatch):
    with story(tmp_path / "log", slice(1)).log as log:
        identity = log.identity
    # The same folder and identity, as after a backup was restored, but with fewer cycles or with others.
    for names in (["a", "b"], ["c"], ["d", "e", "f"]):
        (tmp_path / "log/log.sqlite").unlink()
        written = Written(tmp_path / "log")
        written.log.identity = identity
        for name in names:
            written.cycle([job(name)])
        with written.log as log:
            assert select(log, "SELECT name FROM jobs ORDER BY 1") == [(name,) for name in names]
            assert Manifest.load(log).cycle == len(names)
            with monkeypatch.context() as patch:
                patch.setattr(manifest, "code_version", lambda: "other")
                assert Manifest.load(log).cycle == 0
            log.identity = "other"
            assert Manifest.load(log).cycle == 0


KILLED = """
import os, sys
from fairlog.events.address import open_log
from fairlog.projections import projection, projector, store
projection.SEGMENT_EVENTS, store.MERGE_AT, left = 16, 2, int(sys.argv[3])
def count(event, arguments):
    global left
    if event == sys.argv[2] and "cache/projections" in str(arguments[0]):
        if not (left := left - 1):
            os.kill(os.getpid(), 9)
sys.addaudithook(count)
projector.catch_up(open_log(sys.argv[1]))
"""


def test_a_writer_killed_in_the_middle_loses_nothing(right, tmp_path):
    log = story(tmp_path / "log").log
    reached = []
    # Among the first segments, before the second manifest is in place, and before merged segments are retired.
    for operation, count in (("open", "8"), ("os.rename", "2"), ("os.utime", "1")):
        done = subprocess.run([sys.executable, "-c", KILLED, log.folder, operation, count])
        assert done.returncode == -9
        reached.append(Manifest.load(log).cycle)
    assert 0 == reached[0] < reached[1] < reached[2] < len(cycles())
    assert everything(log) == right


def test_services_and_readers_work_side_by_side(right, tmp_path):
    written = Written(tmp_path)
    log, readers = written.log, [EmbeddedLog(tmp_path) for _ in range(3)]
    with serving(serve, EmbeddedLog(tmp_path)), serving(serve, EmbeddedLog(tmp_path)), ThreadPoolExecutor(3) as pool:
        for end in range(3, 19, 3):
            tell(written, slice(end - 3, end))
            assert [each.cycle for each in pool.map(catch_up, readers)] == [end] * 3
            if end == 9:
                shutil.rmtree(folder_of(log), ignore_errors=True)
        assert everything(log) == right
        written.cycle([job("late")])
        eventually(lambda: stock(log, "SELECT count(*) FROM jobs") == [[(7,)]])


def test_a_reader_does_not_wait_for_ever_on_a_writer_that_hangs(tmp_path, monkeypatch):
    monkeypatch.setattr(projector, "PATIENCE_S", 0.05)
    log = story(tmp_path).log
    with projector._lock(log) as is_held:
        assert is_held
        assert catch_up(log).cycle == len(cycles())


def test_a_cache_that_cannot_be_written_is_named(tmp_path):
    log = story(tmp_path).log
    Path(log.cache_dir).write_text("")
    for attempt in (catch_up, lambda log: serve(log, threading.Event())):
        with pytest.raises(FairlogError, match="cannot write the projections in"):
            attempt(log)


def test_a_disk_that_fills_at_any_point_of_publishing_is_an_os_error(right, tmp_path):
    log = story(tmp_path).log
    reached, usual = catch_up(log), resource.getrlimit(resource.RLIMIT_FSIZE)
    size = database_path(log).stat().st_size
    for room in (0, 13_000, size // 2, size - 20_000):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
        try:
            with pytest.raises(OSError, match=r"(?i)write"):
                store.publish(reached)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert everything(log) == right


def test_a_reader_sees_each_commit_on_either_back_end(log_address):
    with open_log(log_address, create=True) as log, closing(log.stand()) as candidacy:
        scheduler = Scheduler(log, candidacy.elected(30))
        assert catch_up(log).cycle == 0
        for count, name in enumerate("ab", 1):
            log.append(Stream.EVENTS, pack_batches([Batch(0, "", [0, 1], ["ann"] * 2, [node(), job(name)])]))
            eventually(lambda: scheduler.run_cycle(0.2) and name in scheduler.state.jobs)  # noqa: B023
            assert select(log, "SELECT count(*) FROM leases") == [(count,)]
        assert projector._inspect(log, log.end(Stream.DECISIONS))[1]
