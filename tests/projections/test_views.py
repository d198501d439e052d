import json
from collections import Counter
from contextlib import closing

import pytest

from fairlog.events.catalog import EVENT_TYPES
from fairlog.events.decisions import JobEnded, JobRequeued, JobRetried, LeasesRevoked, RequestRefused
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.history import Cursor
from fairlog.events.inputs import InputRejected, NodeCordoned, NodeRemoved, NodeReported, PodEnded
from fairlog.events.records import ORIGIN_BITS
from fairlog.events.specs import MAX_AMOUNT, JobSpec, Task
from fairlog.projections.moments import to_timestamp
from fairlog.projections.recording.recorder import Recorder
from fairlog.scheduler import snapshot
from fairlog.scheduler.follower import Follower
from fairlog.scheduler.state import State
from tests.projections.reading import everything, select, stock, tuples
from tests.projections.story import SECRET, hour
from tests.properties.histories import write_history
from tests.replay.check.written import Written, admitted, configured, job, lease, node


def test_jobs_are_as_the_last_cycle_left_them(session):
    columns = "job_id state user priority submitted_at started_at finished_at attempts exit_code reason wait_rule"
    assert tuples(session.run("FROM jobs ORDER BY cycle"), columns) == [
        ("long", "running", "ann", 0, hour(0), hour(0), None, 1, None, None, None),
        ("elastic", "queued", "bob", 5, hour(0), hour(0), None, 1, None, "preempted", "queue_cordoned"),
        ("urgent", "succeeded", "cat", 0, hour(4), hour(7), hour(9), 1, 0, None, None),
        ("big", "succeeded", "cat", 0, hour(10), hour(23), hour(26), 1, 0, None, None),
        ("small", "failed", "bob", 0, hour(12), hour(12), hour(14), 1, 3, "exit code 3", None),
        ("lost", "rejected", "dan", 0, hour(30), None, hour(30), 0, None, "there is no queue named nowhere", None),
    ]
    described = session.run("SELECT labels->>'project', job_set, command, gpu FROM jobs WHERE name = 'long'")
    assert tuples(described) == [("x", "nightly", ["train"], 4)]


def test_a_duplicate_is_no_rejection(session):
    assert tuples(session.run("FROM rejections ORDER BY position"), "outcome type job_id digest") == [
        ("rejected", "job_submitted", "lost", None),
        ("invalid", None, None, "e3b0"),
    ]


def test_shares_are_written_only_when_they_change(session):
    columns = "time until gpu demand_gpu share guarantee_gpu under_guarantee"
    assert tuples(session.run("FROM queue_shares WHERE queue = 'a' ORDER BY cycle"), columns) == [
        (hour(4), hour(6), 0, 2, 0, 4, True),
        (hour(6), hour(9), 2, 2, 0.25, 4, False),
        (hour(9), hour(10), 0, 0, 0, 4, False),
        (hour(10), hour(21.5), 0, 4, 0, 4, True),
        (hour(21.5), hour(22), 0, 4, 0, 4, True),  # its parent's weight, and so its fair share, rose
        (hour(22), hour(26), 4, 4, 0.5, 4, False),
        (hour(26), None, 0, 0, 0, 4, False),
    ]


def test_no_view_or_file_holds_the_environment(session):
    assert "train" in (shown := repr(everything(session.log)))
    assert SECRET not in shown
    files = [str(session.manifest.path(each.file)) for each in session.manifest.segments]
    assert SECRET not in repr(stock(session.log, *(f"FROM '{file}'" for file in files)))


def test_a_reports_time_is_kept_between_the_lease_and_the_cycle(tmp_path):
    written = Written(tmp_path)
    written.cycle([node(), job("a", replicas=3)], [admitted("a"), lease("a", "n", "n", "n")], after_ms=1000)
    for number, age_ms in enumerate([5000, 400, -9000]):
        written.cycle([PodEnded("a", number, "succeeded", 0)], after_ms=1000, age_ms=age_ms)
    ends = select(written.log, "SELECT ended_at FROM leases ORDER BY lease_id")
    assert ends == [(to_timestamp(ms),) for ms in (1000, 2600, 4000)]


def test_a_gang_that_fails_shows_the_failed_pods_code_and_its_attempts(tmp_path):
    written = Written(tmp_path)
    written.cycle([node(), node("m"), job("a", replicas=2)], [admitted("a"), lease("a", "m", "m")])
    lost = [LeasesRevoked("a", (0, 1), "node_lost"), JobRetried("a", "node_lost"), JobRequeued("a", "node_lost")]
    written.cycle([NodeRemoved("m")], [lost, lease("a", "n", "n", first=2)])
    written.cycle([PodEnded("a", 2, "failed", 7), NodeCordoned("n")], [JobEnded("a", "failed")])
    written.cycle([PodEnded("a", 3, "stopped", 143)])
    assert select(written.log, "SELECT state, attempts, exit_code FROM jobs") == [("failed", 2, 7)]
    assert select(written.log, "SELECT end_reason, outcome FROM leases ORDER BY lease_id") == [
        *[("node_lost", "node_lost")] * 2,
        ("failed", "failed"),
        ("failed", "stopped"),
    ]
    assert select(written.log, "SELECT node, state, pods FROM nodes") == [("n", "cordoned", 0)]


def test_the_largest_amounts_fit(tmp_path):
    written, huge = Written(tmp_path), (("cpu", MAX_AMOUNT), ("memory", MAX_AMOUNT))
    gang = job("a")._replace(spec=JobSpec((Task("", 3, 3, huge),)).pack())
    nodes = [NodeReported(name, huge) for name in "xyz"]
    written.cycle(
        [configured({"name": "default", "guarantee": huge}), nodes, gang], [admitted("a"), lease("a", *"xyz")]
    )
    assert select(written.log, "SELECT sum(memory) FROM leases") == [(3 * MAX_AMOUNT,)]
    assert select(written.log, "SELECT memory, share FROM queue_shares") == [(MAX_AMOUNT, 1)]
    assert everything(written.log)["jobs"]


def test_a_message_delivered_twice_is_one_row_whose_sender_is_a_claim(tmp_path):
    written, origins = Written(tmp_path), [7 << ORIGIN_BITS]
    refusal = RequestRefused("inbox:x:0", origins[0], "invalid", "no")
    written.cycle([InputRejected("no", "ab")], [refusal], source="inbox:x:0", origins=origins)
    written.cycle([InputRejected("no", "ab")], source="inbox:x:0", origins=origins)
    assert select(written.log, "SELECT source, source_offset, sender_is_claim FROM rejections") == [
        ("inbox:x:0", 7, True)
    ]
    assert select(written.log, "SELECT position, is_decision FROM events ORDER BY 1") == [(1, False), (2, True)]


def random_log(seed, folder):
    write_history(seed, folder)
    return EmbeddedLog(folder)


def waiting_rule(job):
    own = {"dependent": "dependency", "held": "victims_stopping", "returning": "pods_stopping"}
    return (job.template.reason or [None])[0] if job.phase == "waiting" else own.get(job.phase)


@pytest.mark.parametrize("seed", range(8))
def test_the_views_agree_with_the_state_after_every_cycle(seed, tmp_path):
    unfinished = ("pending", "queued", "running")
    expected = {"states": Counter(), "waits": Counter(), "pods": Counter()}
    with random_log(seed, tmp_path) as log, closing(Follower(log, start=(State(), Cursor()))) as follower:
        for step in follower.steps():
            for each in follower.state.jobs.values():
                key = step.cycle.number, each.id
                expected["states"][*key, each.state] += each.state in unfinished
                expected["waits"][*key, waiting_rule(each)] += bool(waiting_rule(each))
                expected["pods"].update((*key, pod.node.name) for pod in each.pods.values())
        during = "JOIN cycles AS c ON c.cycle >= x.cycle AND (x.end_cycle IS NULL OR c.cycle < x.end_cycle)"
        queries = {
            "states": f"SELECT c.cycle, job_id, state FROM job_states AS x {during} WHERE state IN {unfinished}",
            "waits": f"SELECT c.cycle, job_id, rule FROM waits AS x {during}",
            "pods": f"SELECT c.cycle, job_id, node FROM leases AS x {during}",
        }
        for name, query in queries.items():
            assert Counter(select(log, query)) == +expected[name], name
        [(events, last, kinds)] = select(log, "SELECT count(*), max(position), list(DISTINCT type) FROM events")
        assert events == last
        assert set(kinds) <= {each.name for each in EVENT_TYPES.values()}
        assert all(isinstance(json.loads(detail), dict) for (detail,) in select(log, "SELECT detail FROM events"))


@pytest.mark.parametrize("seed", range(100, 125))
def test_a_recorder_that_resumes_from_a_snapshot_at_every_cycle_writes_the_same_rows(seed, tmp_path):
    def record(log, afresh):
        rows, start, position, more = Counter(), (State(), Cursor()), 0, True
        while more:
            with closing(Follower(log, start=start)) as follower:
                recorder = follower.state.observer = Recorder(follower.state, position)
                more = False
                for step in follower.steps():
                    recorder.end_cycle(step)
                    if more := afresh:
                        break
            rows.update(repr((table, row)) for table, each in recorder.rows.take().items() for row in each.to_pylist())
            start, position = (snapshot.restore(snapshot.dump(follower.state)), follower.cursor), recorder.position
        return rows

    with random_log(seed, tmp_path) as log:
        whole, resumed = record(log, afresh=False), record(log, afresh=True)
    assert (whole - resumed, resumed - whole) == ({}, {})
    assert whole
