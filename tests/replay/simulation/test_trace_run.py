import random

import pytest

from fairlog.events.embedded import EmbeddedLog
from fairlog.events.history import HistoryReader
from fairlog.events.inputs import NodeRemoved, NodeReported
from fairlog.events.requests import JobRequest
from fairlog.events.specs import CPU
from fairlog.executors.simulated import SimulatedExecutor, Work
from fairlog.projections.query import run_sql
from fairlog.replay.simulation import engine
from fairlog.replay.simulation.cluster import VirtualCluster
from fairlog.replay.simulation.engine import Arrival
from fairlog.replay.simulation.nodes import like_nodes
from fairlog.replay.simulation.trace_run import settings_for, simulate
from fairlog.replay.traces.reader import read_trace

FOUR_CPUS = ((CPU, 4000),)


@pytest.fixture
def run(tmp_path):
    def run(rows, config="queues: []", nodes=1, log="log", **options):
        (tmp_path / "trace.csv").write_text(rows)
        (tmp_path / "config.yaml").write_text(config)
        trace = read_trace(str(tmp_path / "trace.csv"))
        settings = settings_for(trace, str(tmp_path / "config.yaml"))
        return simulate(trace, like_nodes(trace, nodes, FOUR_CPUS), settings, tmp_path / log, **options)

    return run


def test_the_summary_of_a_run_worked_out_by_hand(run):
    # b waits from 20 to 100 and runs to 120; c runs from 200 to 205.
    summary = run("submit,duration,cpu,user,preemptible\n20,20,2,bo,\n0,100,4,ann,false\n200,5,1,ann,\n")
    assert summary.outcomes["succeeded"] == 3
    assert summary.span_s == 205
    assert summary.waits == pytest.approx((3, 80 / 3, 80, 7 / 3, 5))
    assert summary.use[0][1:] == pytest.approx((4, 445 / 3600, 100 * 445 / 820, 100))
    assert summary.fairness == ("namespaces", pytest.approx(9 / 13), 3, 5, "bo")


@pytest.mark.parametrize(("lose", "span_s", "slowdown"), [(False, 110, 1.1), (True, 140, 1.4)])
def test_a_victim_resumes_unless_its_work_is_lost(run, lose, span_s, slowdown):
    rows = "submit,duration,cpu,priority_class\n0,100,4,\n30,10,4,urgent\n"
    summary = run(rows, "config: {priority_classes: {urgent: {priority: 1}}}", evicted_work_is_lost=lose)
    assert (summary.preemptions, summary.span_s, summary.waits.worst_wait_s) == (1, span_s, 10)
    assert summary.waits.worst_slowdown == pytest.approx(slowdown)


def test_every_job_is_accounted_for_even_if_it_can_never_run(run):
    rows = "name,submit,duration,cpu,gpu,queue,time_limit\n"
    rows += "a,0,9,1,,,\nb,0,9,1,1,,\nc,0,9,9,,,\nd,0,9,1,,shut,\ne,0,9,1,,,5\n"
    summary = run(rows, "queues: [{name: shut, state: closed}]")
    assert summary.outcomes == {"succeeded": 1, "failed": 1, "cancelled": 0, "rejected": 1, "stuck": 2}
    assert summary.examples["stuck"] == "b"
    assert summary.examples["rejected"].startswith("d: ")


def test_the_scheduler_is_woken_at_its_deadline(run):
    rows = "submit,duration,cpu,priority_class\n0,1000,4,\n10,10,4,urgent\n"
    summary = run(rows, "config: {priority_classes: {default: {min_runtime: 100s}, urgent: {priority: 1}}}")
    assert summary.waits.worst_wait_s == 90


def test_a_busy_trace_does_all_its_work_and_gives_the_same_log_each_time(run, tmp_path):
    rng = random.Random(1)
    jobs = [(rng.randrange(9000), rng.randrange(300), rng.choice([1, 1, 2, 6]), rng.choice("abc")) for _ in range(500)]
    rows = "submit,duration,cpu,queue\n" + "".join(",".join(map(str, job)) + "\n" for job in jobs)
    summary, _ = (run(rows, nodes=4, log=name) for name in "xy")
    assert summary.outcomes["succeeded"] == 500
    assert summary.preemptions > 0
    assert summary.use[0].hours == pytest.approx(sum(duration * cpu for _, duration, cpu, _ in jobs) / 3600)
    assert summary.use[0].peak_percent <= 100
    ends = []
    for name in "xy":
        with EmbeddedLog(tmp_path / name) as log:
            ends.append(list(HistoryReader(log).steps())[-1].cursor)
    assert ends[0] == ends[1]
    assert ends[0].cycle == summary.cycles


def test_the_engine_follows_node_changes_and_stops_when_told(tmp_path):
    work = Work(100_000)
    arrivals = [
        Arrival(0, NodeReported("a", FOUR_CPUS)),
        Arrival(0, JobRequest().to_event("j"), work),
        Arrival(10_000, NodeRemoved("a")),
        Arrival(50_000, NodeReported("b", FOUR_CPUS)),
    ]
    with EmbeddedLog(tmp_path, simulated=True) as log:
        cluster = VirtualCluster(log, 0, SimulatedExecutor(), "test")
        list(engine.run(cluster, arrivals, until_ms=60_000))
        assert cluster.scheduler.state.job_state("j") == "running"
        list(engine.run(cluster, []))
        cluster.close()
    assert work.runs == [(0, 10_000), (50_000, 150_000)]


def test_a_job_is_sent_by_the_user_that_its_row_names(run, tmp_path):
    run("name,submit,duration,user\na,0,1,ann\nb,0,1,\nc,0,1,bo\n")
    with EmbeddedLog(tmp_path / "log") as log:
        users = run_sql(log, "SELECT user FROM jobs ORDER BY name")["user"].to_pylist()
    assert users == ["ann", "simulate", "bo"]
