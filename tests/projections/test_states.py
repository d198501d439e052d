import pytest

from fairlog.cli.cluster import _state
from fairlog.cli.lookup import check_nodes
from fairlog.projections.status import Status
from fairlog.replay.dry_run import dry_run
from fairlog.scheduler import snapshot
from tests.projections.story import story

READERS = {
    "queues": lambda log: _state(log.address),
    "cordon": lambda log: check_nodes(log, []),
    "status": lambda log: Status(log).of("executor"),
    "dry run": lambda log: dry_run(log, []),
}


@pytest.mark.parametrize("reader", READERS)
def test_whoever_reads_all_history_leaves_snapshots_for_the_next(reader, tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "MIN_EVENTS_BETWEEN", 10)
    with story(tmp_path).log as log:
        assert not snapshot.saved_cycles(log)
        READERS[reader](log)
        assert len(snapshot.saved_cycles(log)) >= 3
