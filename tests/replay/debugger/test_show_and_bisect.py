import pytest

from fairlog import BadInput
from fairlog.projections.query import Session
from fairlog.replay import bisect


def test_show_gives_the_cluster_and_the_cycle(night):
    scene = night.show(3)
    shares = {row["queue"]: (row["share"], row["fair_share"], row["running"], row["waiting"]) for row in scene.queues}
    assert shares == {"product": (1 / 16, 0.5, 0, 1), "research": (0.5, 15 / 16, 1, 1)}
    assert [(row["kind"], row["name"], row["nodes"]) for row in scene.holds] == [("hold", "smoke-test", "gpu-1")]
    assert [row["stopping"] for row in scene.nodes] == [{}, {"nvidia.com/gpu": 8}]
    assert [row["job"] for row in scene.inputs] == ["smoke-test"]
    assert [(row["type"], row["job"]) for row in scene.steps[-2:]] == [
        ("job_preempted", "pretrain"),
        ("room_held", "smoke-test"),
    ]
    assert (len(night.show(3, limit=1).nodes), scene.totals["nodes"]) == (1, 2)
    with pytest.raises(BadInput, match="limit"):
        night.show(limit=-1)


def test_a_job_that_was_passed_over_shows_before_the_one_that_went_instead(play):
    history = play("""
nodes: [{name: n, resources: {cpu: 4}}]
steps:
  - submit: {name: old, time_limit: 10m, running_on: n}
  - submit: {name: big, resources: {cpu: 4}}
  - submit: {name: long, time_limit: 11m}
  - submit: {name: short, time_limit: 9m}
  - cycle: 1
""")
    scene = history.show(1)
    tries = [(row["type"], row["job"]) for row in scene.steps if row["type"] in ("passed_over", "job_leased")]
    assert tries[-2:] == [("passed_over", "long"), ("job_leased", "short")]
    assert [(row["place"], row["name"], row["rule"]) for row in scene.waiting] == [
        (1, "big", "room"),
        (2, "long", "reservation"),
    ]


def test_two_moments_are_compared(night):
    found = night.compare("2025-01-01 02:00", "2025-01-01 04:30")
    jobs = {row["name"]: (row["before"], row["after"]) for row in found.changes if row["kind"] == "job"}
    assert jobs == {
        "finetune": ("running on gpu-0", "succeeded"),
        "pretrain": ("running on gpu-1", "running on gpu-0"),
        "smoke-test": ("", "running on gpu-1"),
    }
    assert found.submitted == 1
    assert night.compare(3, 3).changes == []
    with pytest.raises(BadInput, match="must not be after"):
        night.compare(3, 2)


@pytest.fixture(scope="module")
def search(night):
    """With one SQL process for all."""
    with Session(night.log) as session, pytest.MonkeyPatch.context() as patch:
        patch.setattr(session, "close", lambda: None)
        patch.setattr(bisect, "Session", lambda log: session)
        yield night.bisect
        patch.undo()


@pytest.mark.parametrize("probes", [1, 2, 99])
def test_bisect_finds_the_very_cycle_whatever_the_probes(search, probes):
    for cycle in (1, 2, 5):
        assert search(f"(SELECT max(cycle) FROM cycles) >= {cycle}", probes=probes).cycle == cycle


def test_a_condition_is_an_expression_a_truth_or_rows(search):
    assert search("SELECT count(*) > 2 FROM jobs;").cycle == 3
    assert search("-- any\nFROM preemptions SELECT rule").rows == [{"rule": "fair_share"}]
    assert search("SELECT count(*) FROM jobs HAVING count(*) > 2").cycle == 3
    assert search("SELECT 1 WHERE NOT EXISTS (FROM preemptions)").cycle == 1
    assert search("false", end=2)[:5] == (None, None, 1, 2, True)


def test_a_condition_that_comes_and_goes_is_found_or_said_to_be_in_doubt(search):
    queued = "FROM job_states WHERE state = 'queued' AND until IS NULL"
    found, missed = search(queued), search(queued, probes=1)
    assert (found.cycle, found.exhaustive) == (3, True)
    assert (missed.cycle, missed.exhaustive) == (None, False)


@pytest.mark.parametrize(
    "condition",
    [
        *("", "1 + 1", "FROM nothing", "true); DROP VIEW jobs; SELECT (1"),
        *("SELECT count(*) FROM jobs", "SELECT count(*) AS n FROM preemptions", "SELECT count(*), sum(gpu) FROM jobs"),
        *("SELECT 'infinity'::TIMESTAMP", "SELECT DATE '10001-01-01'"),
    ],
)
def test_what_is_no_condition_is_refused(search, condition):
    with pytest.raises(BadInput):
        search(condition)
