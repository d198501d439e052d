"""What becomes of submissions, cancels and changes of settings."""

import pytest

from fairlog.events.catalog import typed
from fairlog.events.decisions import RequestRefused
from fairlog.events.inputs import Configured, JobsCancelled, JobsReprioritized, NodeCordoned, PodEnded
from fairlog.events.log import Stream
from fairlog.events.records import Batch, pack_batches
from fairlog.events.specs import Selector, member_id
from fairlog.scheduler.state import HOUR_MS
from tests.replay.check.written import configured, job, node, running


def refusals(cycle):
    events = map(typed, cycle.decisions)
    return [(each.outcome, each.job_id or each.reason) for each in events if isinstance(each, RequestRefused)]


def test_a_redelivered_event_is_dropped_but_a_recreated_topic_is_no_repeat(cluster):
    def deliver(source, *origins):
        events = [job(f"{source}{origin}") for origin in origins]
        cluster.log.append(Stream.EVENTS, pack_batches([Batch(0, source, origins, ["me"] * len(origins), events)]))
        return cluster.cycle()

    deliver("old", 1, 2)
    assert not refusals(deliver("old", 2, 3))
    deliver("new", 1)
    assert list(cluster.state.jobs) == ["old1", "old2", "old3", "new1"]


def test_a_client_id_is_remembered_for_seven_days_after_its_job_ends(cluster):
    cluster.cycle(job("first")._replace(client_id="x"), JobsCancelled(Selector(("first",))))
    cluster.now += 7 * 24 * HOUR_MS - 1
    assert refusals(cluster.cycle(job("second")._replace(client_id="x"))) == [("duplicate", "first")]
    cluster.now += 2 * HOUR_MS
    assert not refusals(cluster.cycle(job("third")._replace(client_id="x")))
    assert (cluster.state.job_state("first"), cluster.state.job_state("third")) == (None, "pending")


@pytest.mark.parametrize(
    "selector", [Selector(("late",)), Selector(client_id="x"), Selector(client_id="x", queue="default")]
)
@pytest.mark.parametrize(("delay", "state"), [(HOUR_MS - 1, "cancelled"), (HOUR_MS, "pending")])
def test_a_cancel_that_overtakes_its_job_is_remembered_for_an_hour(cluster, selector, delay, state):
    cluster.cycle(JobsCancelled(selector))
    cluster.now += delay
    cluster.cycle(job("late")._replace(client_id="x"))
    assert cluster.state.job_state("late") == state


def array(client_id, count):
    return [job(f"{client_id}{index}")._replace(client_id=member_id(client_id, index)) for index in range(count)]


@pytest.mark.parametrize("overtakes", [False, True])
@pytest.mark.parametrize(("client_id", "left"), [("x", ["alike"]), ("x[1]", ["x0", "x2", "alike"])])
def test_a_cancel_by_client_id_reaches_an_array_or_one_of_its_jobs(cluster, overtakes, client_id, left):
    cycles = [[*array("x", 3), job("alike")._replace(client_id="x-0")], [JobsCancelled(Selector(client_id=client_id))]]
    for events in cycles[::-1] if overtakes else cycles:
        cluster.cycle(*events)
    assert list(cluster.state.jobs) == left


def test_a_dependency_on_an_earlier_array_waits_for_all_of_it(cluster):
    cluster.cycle(node(cpu=8), *array("x", 2))
    cluster.cycle(PodEnded("x0", 0, "succeeded"), job("merge")._replace(depends_on=("x",)))
    assert cluster.state.job_state("merge") == "pending"
    cluster.cycle(PodEnded("x1", 0, "succeeded"))
    assert cluster.state.job_state("merge") == "running"


def test_a_cancel_does_not_undo_a_success_that_the_same_cycle_reads(cluster):
    cluster.cycle(node(), *running("a"))
    cluster.cycle(PodEnded("a", 0, "succeeded"), JobsCancelled(Selector(("a",))))
    assert cluster.state.job_state("a") == "succeeded"


def test_a_selector_by_queue_reaches_the_queues_below_it(cluster):
    tree = configured({"name": "top"}, {"name": "leaf", "parent": "top"})
    cluster.cycle(tree, job("inside", queue="leaf"), job("outside"), JobsCancelled(Selector(queue="top")))
    assert list(cluster.state.jobs) == ["outside"]


def test_a_new_priority_changes_who_starts(cluster):
    cluster.cycle(job("a"), job("b"), job("c"))
    cluster.cycle(JobsReprioritized(Selector(("b",)), 5), JobsReprioritized(Selector(("a",)), -5), node(cpu=2))
    assert [cluster.state.job_state(name) for name in "abc"] == ["queued", "running", "running"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (Configured({}, ({"name": "busy", "deleted": True},)), "queue busy: it has jobs, so it cannot be deleted"),
        (Configured({}, ({"name": "new", "parent": "busy"},)), "queue busy: it has jobs, so it cannot become a parent"),
        (Configured({"priority_classes": {"high": None}}), "priority_classes.high: it has jobs"),
        (Configured({"placement": "spread", "actions": ("enqueue",)}), "must hold allocate"),
    ],
)
def test_settings_that_cannot_work_are_refused_whole(cluster, change, reason):
    cluster.cycle(configured({"name": "busy"}), job("a", queue="busy", priority_class="high"))
    before = cluster.state.settings
    [(outcome, said)] = refusals(cluster.cycle(change))
    assert (outcome, cluster.state.settings) == ("rejected", before)
    assert reason in said


def test_a_drain_requeues_only_what_may_be_preempted(cluster):
    cluster.cycle(node(), *running("loose"), *running("pinned", preemptible=False))
    cluster.cycle(NodeCordoned("n", drain=True))
    assert [cluster.state.job_state(name) for name in ("loose", "pinned")] == ["queued", "running"]
