from contextlib import closing

from fairlog.events.address import open_log
from fairlog.events.log import Stream, process_name
from fairlog.ingester.client import Client
from fairlog.projections import projector
from fairlog.projections.status import Status
from fairlog.scheduler.service import Scheduler
from tests.support.admin import configure
from tests.support.command_line import CommandLine


def test_lags_count_what_each_service_has_yet_to_read(log):
    log.produce(Stream.INBOX, [(str(key), b"{}") for key in range(20)])
    log.append(Stream.CONTROL, [b"{}"])
    log.append(Stream.EVENTS, [b"a", b"b"])
    reports = [report for part in ("ingester", "scheduler", "executor") for report in Status(log).of(part)]
    assert [(each.state, each.lag) for each in reports] == [
        ("0 running", 21),
        ("stopped at cycle 0", 2),
        ("none", None),
    ]
    assert all("fairlog run" in each.problem for each in reports)


def test_the_leader_the_projector_and_a_silent_executor_are_shown(tmp_path):
    now = [0]
    with open_log(tmp_path, create=True) as log, closing(log.stand()) as candidacy:
        scheduler = Scheduler(log, candidacy.elected(1), lambda: now[0])
        node = {"type": "node_reported", "name": "n", "executor": "e", "resources": {"cpu": 1}}
        Client(log, confirm=False).publish(node)
        scheduler.run_cycle()
        projector.catch_up(log)
        assert Status(log).of("executor") == [("executor", "e", "alive, 1 node", None, "")]
        for now[0] in (1_000, 40_000):
            scheduler.run_cycle()
        assert Status(log).of("scheduler") == [("scheduler", process_name(), "leading, at cycle 2", 0, "")]
        assert Status(log).of("projector") == [("projector", "", "stopped on this machine, at cycle 1", 1, "")]
        assert "none runs" in Status(log, expects_projector=True).of("projector")[0].problem
        assert "no heartbeat" in Status(log).of("executor")[0].problem


def test_no_executor_is_called_alive_while_no_scheduler_listens(tmp_path):
    with open_log(tmp_path, create=True) as log:
        node = {"type": "node_reported", "name": "n", "executor": "e", "resources": {"cpu": 1}}
        Client(log, confirm=False).publish(node)
        with closing(log.stand()) as candidacy:
            Scheduler(log, candidacy.elected(1)).run_cycle()
        assert Status(log).of("executor")[0].state == "unknown, 1 node"


def test_status_creates_a_log_and_explains_one_that_is_refused(kafka_address, tmp_path):
    with CommandLine(kafka_address, tmp_path) as cli:
        assert "there is no log" in cli("status", code=2).stderr
        kept = [row["state"].rpartition("=")[2] for row in cli.rows("status", "--create")]
        assert kept == ["168h", "168h", "for-ever", "for-ever", "for-ever", "0.17h", "0.17h"]
        with open_log(kafka_address) as log:
            configure(log, log.cluster.name("events"), "retention.ms", "3600000")
        [row] = [row for row in cli.rows("status", code=1) if row["problem"]]
        assert row["name"].endswith(".events")
        assert row["problem"].endswith("--add-config retention.ms=-1")
