import copy
import random
import re

import pytest

from fairlog.errors import BadInput
from fairlog.events import inputs
from fairlog.events.records import Batch
from fairlog.events.requests import Fault
from fairlog.events.requests.raw import parse_event
from fairlog.ingester.files import parse_documents
from fairlog.replay.scenario import run_scenario
from fairlog.scheduler.apply import apply_batches
from fairlog.scheduler.state import State

CASE = """
config: {priority_classes: {high: {priority: 5}}}
nodes: [{name: n, count: 3, resources: {cpu: 2}}]
state:
  foreign_pods: [{name: f, resources: {cpu: 1}}]
  jobs:
    - {name: old, replicas: 2, min_replicas: 1, time_limit: 1h, pods: [{node: n-0, leased_at: -50m}, n-0]}
    - {name: leaving, resources: {cpu: 2}, backoff_until: 2m, pods: [{node: n-1, stopping: preempted}]}
    - {name: urgent, priority_class: high, resources: {cpu: 2}, pools: [default]}
    - {name: wide, replicas: 2, resources: {cpu: 2}, pools: [default], blocked_since: -20m}
    - {name: later, depends_on: [old]}
  holds: [{job: urgent, pods: [n-1]}, {foreign_pod: f, pods: [n-2], free_since: -1m}]
  reservations: [{job: wide, pods: [n-0, n-2]}]
  finished: [{name: done, state: succeeded}]
steps:
  - cycle: 1
  - expect: {running: {old: 2, leaving: 0}, nodes: {urgent: {n-1: 1}}, state: {later: pending, done: succeeded}}
  - advance: 4m
  - cycle: 1
  - expect:
      decisions:
        - {type: backoff_set, job_id: leaving}
        - {type: foreign_hold_set, name: f, lapsed: true}
        - {type: room_reserved, job_id: wide, pool: default, pods: [n-0, n-2], start: 60m}
        - {type: jobs_waiting, job_id: leaving, rule: reservation, subject: wide}
  - restart: true
  - advance: 6m
  - cycle: settle
  - expect: {state: {old: failed, later: failed, wide: running, leaving: queued}}
  - finish: {job: urgent}
  - cycle: settle
  - expect: {state: {urgent: succeeded, leaving: running}}
"""
LEASE = """
nodes: [{name: n, resources: {cpu: 1}}]
steps:
  - submit: {name: a}
  - cycle: 1
  - expect: {decisions: [%s]}
"""
ADMITTED = "{type: jobs_admitted, job_id: a, pools: [default]}"
LEASED = "{type: job_leased, job_id: a, pods: [{node: n, lease: 0}]}"


def failures(text):
    return list(map(str, run_scenario(parse_documents("case", text)[0]).failures))


def test_later_steps_go_on_from_the_state():
    assert failures(CASE) == []


@pytest.mark.parametrize(
    ("expected", "found"),
    [
        ([ADMITTED, LEASED], []),
        ([ADMITTED, '{pods: [n], job_id: "a", type: job_leased}'], []),
        ([LEASED], [f"step 3: decisions[0]: expected nothing, actual {ADMITTED}"]),
        ([ADMITTED, LEASED, LEASED], [f"step 3: decisions[2]: expected {LEASED}, actual nothing"]),
        (
            [ADMITTED, LEASED.replace("n,", "m,")],
            [f"step 3: decisions[1]: expected {LEASED.replace('n,', 'm,')}, actual {LEASED}"],
        ),
    ],
)
def test_decisions_are_expected_exactly(expected, found):
    assert failures(LEASE % ", ".join(expected)) == found


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("state:\n", "state:\n  version: 2\n", "line 5: state.version"),
        ("node: n-0, leased", "node: n-9, leased", "line 7: state.jobs[0].pods[0]: there is no node named n-9"),
        ("-50m", "50m", "leased_at: this is in the future"),
        ("-50m", "yesterday", "leased_at: expected a duration"),
        ("min_replicas: 1", "min_replicas: 1, queue: q", "there is no leaf queue named q"),
        ("replicas: 2, min_replicas: 1", "replicas: 3", "fewer than the job's minimum"),
        ("replicas: 2, min_replicas: 1", "replicas: 1", "more pods than replicas"),
        ("name: later", "name: old", "job old is listed twice"),
        ("depends_on: [old]", "depends_on: [done]", "no earlier, unfinished job named done"),
        ("{job: urgent, pods", "{job: leaving, pods", "room is not held for a job that"),
        (", blocked_since: -20m", "", "no job with blocked_since named wide"),
        ("[n-0, n-2]", "[n-0]", "one node for each pod"),
        ("type: backoff_set", "type: backof_set", "did you mean backoff_set?"),
        ("job_id: leaving}", "job_id: leaving, node: n}", "decisions[0].node: unknown key"),
        ("- restart: true", "- publish: {type: state_restored}", "publish.type: unknown type"),
    ],
)
def test_a_fault_is_named_with_its_place(old, new, message):
    assert old in CASE
    with pytest.raises(BadInput, match=re.escape(message)):
        failures(CASE.replace(old, new, 1))


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("seed", range(3))
def test_an_edited_state_runs_or_is_refused(seed):
    choice, outcomes = random.Random(seed), set()
    original = parse_documents("case", CASE)[0].data
    keys = [
        "ended",
        "finishing",
        "pool",
        "pools",
        "pods",
        "task",
        "index",
        "stopping",
        "overdue",
        "blocked_since",
        "job",
    ]
    values = [None, True, 1, "-5m", "n-2", "old", "wide", "failed", [], ["n-2"], ["old"], ["other"], {}]
    for _ in range(80):
        data = copy.deepcopy(original)
        holder, key = choice.choice(list(places(data["state"])))
        if choice.random() < 0.3:
            del holder[key]
        else:
            holder[choice.choice([key, *keys]) if isinstance(holder, dict) else key] = choice.choice(values)
        try:
            outcomes.add(run_scenario(data).passed)
        except BadInput:
            outcomes.add("refused")
    assert {"refused", False} <= outcomes


@pytest.mark.parametrize("name", ["state_restored", "resources_ordered"])
def test_no_producer_can_send_a_state(name):
    with pytest.raises(Fault, match="unknown type"):
        parse_event({"type": name})


def test_a_state_is_refused_after_the_first_cycle():
    state = State()
    state.begin_cycle(2, 1)
    apply_batches(state, [(0, Batch(1, "", [0], [""], [inputs.StateRestored(finished=(("a", "failed", "q", ""),))]))])
    assert [refusal.outcome for refusal in state.refusals] == ["rejected"]
    assert state.finished == {}
