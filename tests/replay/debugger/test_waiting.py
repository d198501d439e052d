"""What is said of a waiting job. These need no projections, so there can be many."""

import random

import pytest

from fairlog import History
from fairlog.events.catalog import typed
from fairlog.events.decisions import JobLeased, JobPreempted
from fairlog.replay.explain import estimate, remedies
from fairlog.replay.explain.explanation import Explanation
from fairlog.replay.explain.placement import explain_placement
from fairlog.replay.explain.preemption import explain_preemption
from fairlog.replay.explain.waiting import explain_waiting
from fairlog.replay.line import Line, measure
from fairlog.replay.timeline import Timeline
from tests.replay.debugger.recorded import random_log


def why(history, name="x", cycle=None):
    state = history.state(cycle)
    job = next(job for job in state.jobs.values() if job.name == name)
    told = Explanation(job.id, name, job.state, state.cycle, None)
    told.summary = explain_waiting(told, history.log, state, job, state.now)
    return told


def cures(told):
    return [each["text"] for each in told.waiting["remedies"] if each["works"]]


def one_node(head, *submits):
    steps = ", ".join(f"{{submit: {{{each}}}}}, {{cycle: settle}}" for each in submits)
    return f"{head}\nnodes: [{{name: n, resources: {{cpu: 8}}}}]\nsteps: [{steps}]"


FULL = "name: busy, resources: {cpu: 8}"
RULES = {
    "room": ("", ["name: busy, resources: {cpu: 7}", "name: x, resources: {cpu: 3}"], 2, "Wait for busy to end"),
    "no_node": ("", ["name: x, resources: {cpu: 11}"], 3, "Add 1 node with at least 11 CPUs"),
    "limit": (
        "queues: [{name: top, limit: {cpu: 4}}, {name: q, parent: top}]",
        ["name: busy, queue: q, resources: {cpu: 3}", "name: x, queue: q, resources: {cpu: 3}"],
        2,
        "Raise the limit of queue top to 6 CPUs",
    ),
    "class_limit": (
        "config: {priority_classes: {c: {max_fraction_per_queue: {cpu: 0.25}}}}",
        ["name: x, priority_class: c, resources: {cpu: 4}"],
        2,
        "Raise max_fraction_per_queue of class c to 0.5 of cpu",
    ),
    "floating": (
        "config: {floating_resources: {default: {licence: 1}}}",
        ["name: busy, resources: {licence: 1}", "name: x, resources: {licence: 1}"],
        1,
        "Raise floating_resources of pool default to 2 licence",
    ),
    "queue_cordoned": ("queues: [{name: q, state: cordoned}]", ["name: x, queue: q"], 0, "Set state: open on queue q"),
    "reservation": (
        "",
        ["name: busy, time_limit: 1h", "name: big, resources: {cpu: 8}", "name: x, time_limit: 2h"],
        0,
        "Submit it with a time_limit of at most 1h",
    ),
}


@pytest.mark.parametrize("rule", RULES)
def test_each_rule_is_named_with_its_shortfall_and_a_cure_that_works(play, rule):
    head, submits, shortfall, cure = RULES[rule]
    told = why(play(one_node(head, *submits)))
    assert (told.waiting["rule"], told.waiting["shortfall"]) == (rule, shortfall)
    assert cure in cures(told)


def test_the_shortfall_is_todays_and_not_the_one_first_recorded(play):
    history = play("""
nodes: [{name: n, resources: {cpu: 8}}]
steps:
  - submit: {name: busy, count: 8}
  - submit: {name: x, resources: {cpu: 6}}
  - cycle: settle
  - finish: {job: busy, count: 4}
  - cycle: settle
""")
    assert [why(history, cycle=cycle).waiting["shortfall"] for cycle in (1, None)] == [6, 2]


def test_nodes_are_ruled_out_by_reason(play):
    told = why(
        play("""
nodes:
  - {name: other, count: 3, resources: {gpu: 8}}
  - {name: tainted, resources: {gpu: 8}, labels: {model: a}, taints: [{key: own, effect: NoSchedule}]}
  - {name: closed, resources: {gpu: 8}, labels: {model: a}, cordoned: true}
  - {name: pods, resources: {gpu: 8}, labels: {model: a, fairlog/runs-images: 'true'}}
  - {name: tiny, resources: {gpu: 1}, labels: {model: a}}
  - {name: used, count: 2, resources: {gpu: 8}, labels: {model: a}}
steps:
  - submit: {name: busy, count: 2, resources: {gpu: 6}, running_on: [used-0, used-1]}
  - submit: {name: x, resources: {gpu: 4}, node_selector: {model: a}}
  - cycle: settle
""")
    )
    counts = {each["reason"]: each["count"] for each in told.waiting["nodes"]}
    assert counts == {"selector": 3, "image": 1, "taint": 1, "cordoned": 1, "too_small": 1, "full": 2}
    assert "5 GPUs free in all, but not in one place" in str(told)
    assert {"Submit it with a toleration of own", "Submit it without its node_selector"} <= set(cures(told))
    assert "Uncordon closed, also in its own cluster" in cures(told)


QUEUES = "queues: [{name: a}, {name: b}]"
SHIELDS = {
    "not_preemptible": (QUEUES, f"{FULL}, queue: a, preemptible: false", None),
    "own_namespace": (QUEUES, f"{FULL}, queue: b", None),
    "not_reclaimable": (
        "queues: [{name: a, reclaimable: false}, {name: b}]",
        f"{FULL}, queue: a",
        "Set reclaimable: true on queue a",
    ),
    "min_runtime": (
        QUEUES + "\nconfig: {priority_classes: {default: {min_runtime: 1h}}}",
        f"{FULL}, queue: a",
        "Wait out the min_runtime of class default, or set it to 0",
    ),
    "higher_class": (
        QUEUES + "\nconfig: {priority_classes: {high: {priority: 9}}}",
        f"{FULL}, queue: a, priority_class: high",
        "Submit it with priority_class: high",
    ),
    "protected": (
        QUEUES + "\nconfig: {protected_fraction_of_fair_share: 2}",
        f"{FULL}, queue: a",
        "Lower protected_fraction_of_fair_share to 1",
    ),
    "guarantee": ("queues: [{name: a, guarantee: {cpu: 8}}, {name: b}]", f"{FULL}, queue: a", None),
    "action": (QUEUES + "\nconfig: {actions: [allocate]}", f"{FULL}, queue: a", "Add reclaim to the actions"),
    "no_fairer": (
        "queues: [{name: a, weight: 9}, {name: b}]\nconfig: {protected_fraction_of_fair_share: 0}",
        f"{FULL}, queue: a",
        "Guarantee queue b 1 CPU",
    ),
}


@pytest.mark.parametrize("shield", SHIELDS)
def test_it_says_what_protects_the_jobs_in_its_way(play, shield):
    head, busy, cure = SHIELDS[shield]
    told = why(play(one_node(head, busy, "name: x, queue: b")))
    assert [(each["rule"], each["jobs"]) for each in told.waiting["protected"]] == [(shield, 1)]
    assert cure is None or cure in cures(told)


def test_it_says_until_when_a_job_that_had_a_reservation_is_safe(play):
    history = play("""
queues: [{name: a}, {name: b}]
nodes: [{name: n, resources: {cpu: 8}}]
steps:
  - submit: {name: busy, queue: a, resources: {cpu: 8}}
  - submit: {name: wide, queue: a, resources: {cpu: 8}}
  - cycle: settle
  - advance: 2h
  - cycle: settle
  - finish: {job: busy}
  - cycle: settle
  - submit: {name: x, queue: b, resources: {cpu: 1}}
  - cycle: settle
""")
    assert "until 2025-01-01 04:00:00 at the earliest" in str(why(history))


def test_a_cure_that_would_serve_another_job_says_so(play):
    told = why(play(one_node("", FULL, "name: first, resources: {cpu: 8}", "name: x, resources: {cpu: 8}")))
    assert (told.waiting["place"], cures(told)) == (2, [])
    assert "Wait for busy to end: not enough alone, as the room would go to first." in str(told)


def test_the_estimate_counts_the_jobs_ahead(play, monkeypatch):
    ahead = "name: first, count: 30, resources: {cpu: 8}, time_limit: 2m"
    history = play(one_node("", f"{FULL}, time_limit: 3h, duration: 1h", ahead, "name: x, resources: {cpu: 8}"))
    assert f"{why(history).waiting['estimated_start']:%H:%M}" == "02:00"
    monkeypatch.setattr(estimate, "MAX_DECISIONS", 10)
    monkeypatch.setattr(remedies, "COPIED", 0)
    told = why(history)
    assert told.waiting["estimated_start"] is None
    assert "Not before 2025-01-01 01:" in str(told)
    assert {each["works"] for each in told.waiting["remedies"]} == {None}


def test_no_start_is_estimated_without_run_times(play):
    told = why(play(one_node("", FULL, "name: x")))
    assert told.waiting["estimated_start"] is None
    assert "depends on 1 job with no time_limit" in str(told)


def test_a_dependent_job_names_what_it_awaits(play):
    told = why(play(one_node("", "name: prepare, duration: 10m", "name: x, depends_on: [prepare]")))
    assert told.waiting["rule"] == "dependency"
    assert "prepare (running)" in str(told)
    assert f"{told.waiting['estimated_start']:%H:%M}" == "00:10"


def test_a_claimant_and_its_victim_wait_for_pods_to_stop(night):
    assert why(night, "smoke-test", 3).waiting["rule"] == "victims_stopping"
    assert why(night, "pretrain", 3).waiting["rule"] == "pods_stopping"


def test_the_line_is_the_order_in_which_the_scheduler_serves(play):
    history = play("""
config: {priority_classes: {high: {priority: 5}}, actions: [allocate]}
queues: [{name: top, weight: 2}, {name: a, parent: top}, {name: b, parent: top, weight: 3},
  {name: c, guarantee: {cpu: 3}}]
nodes: [{name: n, resources: {cpu: 100}}]
steps:
  - foreign_pod: {name: f, resources: {cpu: 100}}
  - submit: {name: a, queue: a, count: 4, resources: {cpu: 2}}
  - submit: {name: ay, queue: a, namespace: y, count: 3}
  - submit: {name: b, queue: b, count: 5, resources: {cpu: 3}}
  - submit: {name: rush, queue: b, priority: 9}
  - submit: {name: c, queue: c, count: 6}
  - submit: {name: high, queue: a, priority_class: high, count: 2}
  - cycle: 1
  - foreign_pod: {name: f, gone: true}
  - cycle: 1
""")
    state = history.state(1)
    measure(state)
    served = [row["job"] for row in history.show(2).steps if row["type"] == "job_leased"]
    assert len(served) == 21
    assert [job.name for job in Line(state.pools["default"])] == served


def test_an_endless_elastic_job_ends_the_look_ahead(play):
    history = play("""
nodes: [{name: n, resources: {cpu: 2}}]
steps:
  - submit: {name: e, replicas: 2, min_replicas: 1, speedup: [1, 2], resources: {cpu: 1}}
  - cycle: settle
  - submit: {name: x, resources: {cpu: 2}}
  - cycle: settle
""")
    assert "it depends on 1 job with no time_limit" in str(why(history))


def test_any_job_of_a_random_history_can_be_explained_and_no_change_changes_nothing(tmp_path):
    rules = set()
    for seed in range(12):
        with random_log(seed, tmp_path / str(seed)) as log:
            history, timeline, draw = History(log), Timeline(log), random.Random(seed)
            for cycle in draw.sample(range(1, timeline.last.number + 1), 3):
                result = history.whatif(cycle=cycle)
                assert (result.differences, result.identical, result.matches_record) == ([], True, True)
                waiting = [job for job in history.state(cycle).jobs.values() if job.state in ("pending", "queued")]
                assert len({row["job_id"] for row in history.show(cycle).waiting}) == len(waiting)
                rules |= {why(history, job.name, cycle).waiting["rule"] for job in waiting[:2]}
                for event in map(typed, timeline.cycle(cycle).decisions):
                    if isinstance(event, JobPreempted):
                        assert "needed" in explain_preemption(timeline, cycle, event)[0]
                    elif isinstance(event, JobLeased) and event.pods[0][0] == 0:
                        assert explain_placement(timeline, cycle, event)[0]["candidates"] >= 1
    assert {"room", "no_node", "limit"} <= rules


def test_a_decision_that_breaks_a_rule_is_not_explained_away(play):
    """As if the scheduler had a fault, which deciding again only repeats."""
    history = play("""
queues: [{name: a}, {name: b}]
nodes: [{name: n, count: 2, resources: {cpu: 1}}]
steps: [{submit: {name: a, queue: a, count: 2}}, {cycle: 1}, {submit: {name: b, queue: b}}, {cycle: 1}]
""")
    timeline = Timeline(history.log)
    lease, eviction = (
        next(event for event in map(typed, timeline.cycle(cycle).decisions) if isinstance(event, layout))
        for cycle, layout in ((1, JobLeased), (2, JobPreempted))
    )
    assert "did not get" not in str(explain_placement(timeline, 1, lease))
    assert "did not get" in str(explain_placement(timeline, 1, lease._replace(pods=((0, 0, 0, "n-1"),))))
    assert "do not allow" not in str(explain_preemption(timeline, 2, eviction))
    assert "do not allow" in str(explain_preemption(timeline, 2, eviction._replace(victim_value=0.4)))
