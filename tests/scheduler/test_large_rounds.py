"""What keeps rounds cheap must work, and must not cost a job its start."""

import gc

import pytest

from fairlog.events.catalog import typed
from fairlog.events.decisions import JobPreempted
from fairlog.events.inputs import JobsCancelled
from fairlog.events.specs import Selector
from fairlog.replay.scenario import run_scenario
from fairlog.scheduler.actions import agenda, claims
from tests.replay.check.written import configured, job, node


def submit(name, queue, count, cpu, **keys):
    return {"submit": {"name": name, "queue": queue, "count": count, "resources": {"cpu": cpu}, **keys}}


def reclaim(*steps):
    """The latest of the first queue's jobs are on nodes too small for the second's."""
    kinds = (("large", 8, 4), ("small", 12, 1))
    result = run_scenario(
        {
            "about": "Half of the large nodes change hands.",
            "queues": [{"name": "first"}, {"name": "second"}],
            "nodes": [{"name": name, "count": count, "resources": {"cpu": cpu}} for name, count, cpu in kinds],
            "steps": [
                submit("early", "first", 16, 2),
                submit("late", "first", 12, 1),
                {"cycle": "settle"},
                submit("new", "second", 4, 4),
                *steps,
                {"cycle": "settle"},
                {"expect": {"running": {"early": 8, "late": 12, "new": 4}}},
            ],
        }
    )
    assert result.passed, result.failures
    return result.cycle_steps


def test_searches_go_on_from_where_a_long_one_ended(monkeypatch):
    pods_of, walked = claims.pods_of, []

    def counted(*arguments):
        for pod in pods_of(*arguments):
            walked.append(pod)
            yield pod

    monkeypatch.setattr(claims, "pods_of", counted)
    monkeypatch.setattr(claims, "LONG_WALK", 5)
    reclaim()
    assert len(walked) == len(set(walked)) > 12


@pytest.mark.parametrize(("most", "preemptions"), [(12, 2), (50, 8)])
def test_a_cycle_stops_early_for_its_victims_and_the_next_carries_on(monkeypatch, most, preemptions):
    monkeypatch.setattr(agenda, "MAX_DECISIONS", most)
    assert reclaim({"cycle": 1})[1].preemptions == preemptions


def test_a_cycle_leaves_nothing_for_the_collector(cluster):
    queues = [{"name": name} for name in "ab"]
    cluster.cycle(configured(*queues), node(cpu=4), *(job(f"a{n}", queue="a", namespace=f"n{n % 2}") for n in range(9)))
    gc.collect()
    cycle = cluster.cycle(*(job(f"b{n}", queue="b") for n in range(3)), job("late", queue="a", namespace="n0"))
    assert any(isinstance(typed(row), JobPreempted) for row in cycle.decisions)
    cluster.cycle(JobsCancelled(Selector(("b0", "b1", "b2"))))
    assert gc.collect() == 0
