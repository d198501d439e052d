"""Whole explanations, through the projections."""

from contextlib import closing

import pytest

from fairlog import BadInput, History
from fairlog.ingester.publisher import Publisher
from fairlog.ingester.submission import of_jobs
from fairlog.projections.lookup import find_job
from fairlog.projections.query import Session
from fairlog.replay.explain import job as explaining
from fairlog.replay.scenario import run_scenario
from fairlog.replay.simulation.nodes import like_nodes
from fairlog.replay.simulation.trace_run import settings_for, simulate
from fairlog.replay.traces.reader import read_trace
from fairlog.scheduler.service import Scheduler

SECRET = "hunter2"
STEPS = [
    {"submit": {"name": "first", "queue": "a", "resources": {"cpu": 2}, "env": {"TOKEN": SECRET}}},
    {"submit": {"name": "flaky", "queue": "a", "max_retries": 1}},
    {"submit": {"name": "lost", "queue": "nowhere"}},
    {"submit": {"name": "after", "queue": "a", "depends_on": ["flaky"]}},
    {"cycle": "settle"},
    *[{"advance": "10m"}, {"fail": {"job": "flaky"}}, {"cycle": "settle"}] * 2,
    {"submit": {"name": "wide", "queue": "a", "resources": {"cpu": 8}, "priority": 3}},
    {"submit": {"name": "wider", "queue": "a", "resources": {"cpu": 8}}},
    {"submit": {"name": "widest", "queue": "a", "resources": {"cpu": 8}}},
    {"submit": {"name": "narrow", "queue": "a"}},
    {"submit": {"name": "other", "queue": "b"}},
    {"cycle": "settle"},
    {"advance": "1m"},
    {"submit": {"name": "urgent", "priority_class": "high", "resources": {"cpu": 8}}},
    {"cycle": "settle"},
    {"cancel": {"job": "first"}},
    {"cycle": "settle"},
]


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    folder = tmp_path_factory.mktemp("day") / "log"
    scenario = {
        "about": "Something of everything.",
        "config": {"priority_classes": {"high": {"priority": 7}}},
        "queues": [{"name": "a"}, {"name": "b"}],
        "nodes": [{"name": "large", "resources": {"cpu": 8}}, {"name": "small", "resources": {"cpu": 4}}],
        "steps": STEPS,
    }
    run_scenario(scenario, folder)
    with History(folder) as history, Session(history.log) as session:
        history.session = session
        yield history


@pytest.fixture
def explain(day, monkeypatch):
    """With one SQL process for all."""
    monkeypatch.setattr(day.session, "close", lambda: None)
    monkeypatch.setattr(explaining, "Session", lambda log: day.session)
    return day.explain


def test_a_victim_hears_the_claimant_the_rule_and_the_shares(night):
    told = night.explain("pretrain", at="2025-01-01 03:30")
    [preemption] = told.preemptions
    assert (preemption["claimant"], preemption["rule"], preemption["cycle"]) == ("smoke-test", "fair_share", 3)
    assert (preemption["victim_value"], preemption["claimant_value"], preemption["fair_share"]) == (1, 1 / 16, 15 / 16)
    assert [each["type"] for each in told.story] == ["job_submitted", "job_leased", "job_preempted", "waited"]
    assert "has waited 30m" in told.summary


def test_a_claimant_hears_whom_it_evicted_and_its_victim_the_classes(explain):
    assert "evicted wide by the class rule" in str(explain("urgent"))
    assert "Class high (priority 7) outranks class default (priority 0)." in str(explain("wide"))


def test_a_placement_is_compared_with_the_next_best(explain):
    told = explain("first", cycle=1)
    assert (told.state, told.placement["nodes"], told.placement["candidates"]) == ("running", ["small"], 2)
    assert "binpack takes the fullest: small had 4 CPUs free. Next came large, with 8 CPUs free." in str(told)


@pytest.mark.parametrize(
    ("job", "summary"),
    [
        ("first", "was cancelled by scenario at 2025-01-01 00:21:00. It waited 0s and ran for 21m, on small."),
        ("flaky", "failed at 2025-01-01 00:20:00: exit code 1. It waited 0s and ran for 20m, last on large."),
        ("lost", "was rejected at 2025-01-01 00:00:00: there is no queue named nowhere."),
        ("after", "failed. It waited 20m and never ran."),
    ],
)
def test_a_job_that_has_ended_says_how(explain, job, summary):
    told = explain(job)
    assert told.summary.endswith(summary)
    assert SECRET not in repr(told)


@pytest.mark.parametrize(
    ("job", "other", "first", "cause"),
    [
        ("wider", "wide", "wide", "priority"),
        ("wide", "other", "other", "share"),
        ("wider", "narrow", "narrow", "room"),
        ("wider", "urgent", "urgent", "class"),
        ("wide", "urgent", "urgent", "evicted"),
        ("widest", "wider", "wider", "submission"),
        ("first", "narrow", "first", "not_submitted"),
    ],
)
def test_versus_says_which_went_first_and_why(day, explain, job, other, first, cause):
    versus = explain(job, versus=other).versus
    assert (versus["first"], versus["cause"]) == (find_job(day.session.run, first, 99).job_id, cause)


def test_a_job_is_found_by_id_name_or_the_beginning_of_its_id(day):
    found = find_job(day.session.run, "wide", 99)
    assert find_job(day.session.run, found.job_id, 99) == find_job(day.session.run, found.job_id[:6], 99) == found
    with pytest.raises(BadInput, match="did you mean urgent"):
        find_job(day.session.run, "urgnet", 99)
    with pytest.raises(BadInput, match=f"known from cycle {found.cycle}"):
        find_job(day.session.run, "wide", 1)
    with pytest.raises(BadInput, match="no job has"):
        find_job(day.session.run, "' OR true --", 99)


def test_a_stored_job_and_a_shared_name(play):
    history = play("steps: [{cycle: 1}]")
    submission = of_jobs([{"name": "twin", "command": "true"}] * 2, "me")
    Publisher(history.log, "me").store(submission)
    twins = submission.expansion.events
    for word in (twins[0].job_id, twins[0].job_id[:8]):
        assert "no scheduler is running" in history.explain(word).summary
    with closing(history.log.stand()) as candidacy:
        Scheduler(history.log, candidacy.elected(0)).run_cycle()
    with pytest.raises(BadInput, match=f"(?s)several jobs.*{twins[1].job_id}.*{twins[0].job_id}"):
        history.explain("twin")


def test_a_moment_just_before_a_preemption_points_to_it(night):
    assert "next preempted at 2025-01-01 03:00:00; --cycle 3 says why" in str(night.explain("pretrain", at="02:58"))
    assert "next preempted" not in str(night.explain("finetune", at="02:58")) + str(night.explain("pretrain", cycle=3))


def test_of_the_jobs_with_one_name_the_preempted_one_is_marked(tmp_path):
    (file := tmp_path / "trace.csv").write_text("name,submit,duration,queue\nx,0,99,a\nx,1,99,a\ny,60,5,b\n")
    trace = read_trace(str(file))
    simulate(trace, like_nodes(trace, 2, None), settings_for(trace, None), tmp_path / "log")
    with History(tmp_path / "log") as history, pytest.raises(BadInput) as raised:
        history.explain("x")
    assert [line.partition("submitted ")[2] for line in str(raised.value).splitlines()[1:]] == [
        "1970-01-01 00:00:01, last preempted 1970-01-01 00:01:00",
        "1970-01-01 00:00:00",
    ]
