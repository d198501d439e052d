import pytest
import yaml

from fairlog.errors import BadInput
from fairlog.events.catalog import typed
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.history import HistoryReader
from fairlog.events.inputs import JobSubmitted, PodEnded
from fairlog.replay.scenario import run_scenario

HEAD = """\
config: {priority_classes: {urgent: {priority: 9}}}
nodes:
  - {name: n, count: 2, resources: {cpu: 2}, labels: {zone: a}}
steps:
"""


def text_of(*steps):
    return HEAD + "".join(f"  - {step}\n" for step in steps)


def run(*steps, log=None):
    return run_scenario(yaml.safe_load(text_of(*steps)), log)


def history(folder):
    with EmbeddedLog(folder) as log:
        return list(HistoryReader(log).steps())


def inputs(folder):
    batches = [batch for step in history(folder) for _, batch in step.inputs]
    return [(batch.time_ms, typed(row)) for batch in batches for row in batch.events]


EVICTION = (
    "submit: {name: low, count: 3, resources: {cpu: 1}, running_on: [n-0, n-0, n-1]}",
    "submit: {name: hot, priority_class: urgent, resources: {cpu: 2}, replicas: 2}",
    "cycle: settle",
)


@pytest.mark.parametrize(
    ("expect", "failures"),
    [
        ("{running: {low: 0, hot: [1, 2], low+hot: 2}, preempted: {low: 3}, state: {low: queued, hot: running}}", []),
        ("{running: {hot: 1}}", [("running.hot", "1", "2")]),
        ("{running: {low-1: [1, 4]}}", [("running.low-1", "1 to 4", "0")]),
        ("{preempted: {hot: 0}}", [("preempted.low", "0 (not named)", "3")]),
        ("{preempted: {low-0: 1}}", [("preempted.low", "0 (not named)", "2")]),
        ("{nodes: {hot: {n-0: 1}}}", [("nodes.hot.n-1", "0", "1")]),
        ("{state: {low+hot: running}}", [("state.low+hot", "running", "3 queued, 1 running")]),
    ],
)
def test_a_wrong_expectation_shows_expected_beside_actual(expect, failures):
    result = run(*EVICTION, f"expect: {expect}")
    assert [tuple(failure) for failure in result.failures] == [(4, *each) for each in failures]
    assert result.passed == (not failures)


def test_cycle_steps_count_pods_and_preemptions_are_since_the_last_expect():
    result = run(*EVICTION, "expect: {running: {hot: 2}}", "cycle: 3", "expect: {preempted: {}}")
    assert result.passed
    first, second = result.cycle_steps
    assert (first.leases, first.preemptions) == (2, 3)
    assert second[:3] == (3, 0, 0)


def test_not_settling_is_a_failure():
    result = run(
        "config: {max_leases_per_cycle: 1}", "submit: {name: a, count: 150, resources: {cpu: 1m}}", "cycle: settle"
    )
    assert [failure.subject for failure in result.failures] == ["cycle"]


def test_an_expect_sees_inputs_that_no_cycle_has_read():
    assert run("submit: {name: a, count: 2, running_on: n-1}", "expect: {nodes: {a: {n-1: 2}}}").failures == []


def test_cancel_takes_running_jobs_and_then_waiting_ones():
    result = run(
        "submit: {name: a, count: 7}",
        "cycle: settle",
        "cancel: {job: a, count: 3}",
        "cancel: {job: a, count: 2}",
        "cycle: settle",
        "expect: {state: {a-0+a-1+a-2+a-3+a-4: cancelled, a-5+a-6: running}}",
    )
    assert result.failures == []


def test_a_change_keeps_the_keys_that_it_does_not_give():
    result = run(
        "node: {name: n-0, cordoned: true}",
        "node: {name: n-0, resources: {cpu: 9}}",
        "node: {name: n-1, resources: {cpu: 4}}",
        "foreign_pod: {name: f, resources: {cpu: 3}, node: n-1}",
        "foreign_pod: {name: f, resources: {cpu: 1}}",
        "submit: {name: a, count: 9, node_selector: {zone: a}}",
        "cycle: settle",
        "expect: {nodes: {a: {n-1: 3}}}",
    )
    assert result.failures == []


def test_a_job_may_depend_on_a_group():
    result = run(
        "submit: {name: a, count: 2, duration: 1m}",
        "submit: {name: b, depends_on: [a]}",
        "cycle: settle",
        "expect: {state: {b: pending}}",
        "advance: 1m",
        "cycle: settle",
        "expect: {state: {a: succeeded, b: running}}",
    )
    assert result.failures == []


def test_the_log_holds_distinct_jobs_and_true_times_and_is_the_same_each_run(tmp_path):
    steps = ("submit: {name: a, count: 3, duration: 90s}", "cycle: settle", "advance: 1h", "cycle: settle")
    for name in "ab":
        run(*steps, log=tmp_path / name)
    events = inputs(tmp_path / "a")
    jobs = [event for _, event in events if isinstance(event, JobSubmitted)]
    assert [len({getattr(job, key) for job in jobs}) for key in ("job_id", "name", "payload")] == [3, 3, 3]
    assert [time - events[0][0] for time, event in events if isinstance(event, PodEnded)] == [90_000] * 3
    assert history(tmp_path / "a")[-1].cursor == history(tmp_path / "b")[-1].cursor


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("cylce: 1", "unknown key; did you mean cycle"),
        ("cycle: 0", "expected settle, or a number"),
        ("{cycle: 1, advance: 1m}", "exactly one key"),
        ("expect: {runing: {a: 1}}", "did you mean running"),
        ("expect: {running: {b: 0}}", "job or group named b"),
        ("expect: {running: {a+a-2: 0}}", "job or group named a-2"),
        ("expect: {running: {a: [2, 1]}}", "a range"),
        ("expect: {nodes: {a: {n-2: 0}}}", "no node named n-2"),
        ("expect: {state: {a: done}}", "state.a"),
        ("finish: {job: b, count: 1}", "job or group named b"),
        ("submit: {name: b, running_on: m}", "no node named m"),
        ("submit: {name: b, running_on: [n-0, n-0]}", "2 nodes for 1 pods"),
        ("node: {name: m, cordoned: true}", "no node named m"),
        ("foreign_pod: {name: f, gone: true}", "no foreign pod named f"),
        ("queue: {name: q, parent: r}", "no queue named r"),
        ("restart: soon", "expected a duration"),
    ],
)
def test_a_bad_step_is_named_by_its_line_and_writes_nothing(tmp_path, step, cause):
    file = tmp_path / "case.yaml"
    file.write_text(text_of("submit: {name: a, count: 2}", step))
    with pytest.raises(BadInput, match=rf"case.yaml, line 6: steps\[1\].*{cause}"):
        run_scenario(file, str(tmp_path / "log"))
    assert not (tmp_path / "log").exists()


def test_a_change_that_the_scheduler_refuses_is_an_error():
    with pytest.raises(BadInput, match=r"steps\[3\]: the scheduler refused"):
        run(
            "queue: {name: q}", "submit: {name: a, queue: q}", "cycle: 1", "queue: {name: q, deleted: true}", "cycle: 1"
        )


def test_keywords_may_be_quoted_or_capitalised():
    assert run("submit: {name: a}", "restart: 'True'", "cycle: Settle", "expect: {running: {a: '1'}}").failures == []
