"""The answers come from the table at the top of story.py."""

from datetime import date

import pytest

from fairlog.errors import BadInput
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.specs import GPU
from fairlog.projections.audits import NAMES, audit_sql, run_audit
from fairlog.projections.moments import to_ms, to_timestamp
from fairlog.projections.query import Session
from tests.projections.reading import tuples
from tests.projections.story import HOUR, gpu_node, hour, story
from tests.replay.check.written import Written, admitted, job, lease

FIRST, SECOND = date(2026, 3, 1), date(2026, 3, 2)


@pytest.fixture
def audit(session):
    return lambda name, columns, **given: tuples(session.run(audit_sql(session, name, **given)), columns)


def test_gpu_hours(audit):
    columns = "queue user jobs gpu_hours"
    assert audit("gpu-hours", columns) == [
        ("b", "ann", 1, 4 * 30),
        ("b", "bob", 2, 2 * 23 + 2 * 5 + 2),
        ("a", "cat", 2, 2 * 2 + 4 * 3),
    ]
    assert audit("gpu-hours", columns, since=hour(5), until="2026-03-02") == [
        ("b", "ann", 1, 4 * 19),
        ("b", "bob", 2, 2 * 18 + 2 * 2 + 2),
        ("a", "cat", 2, 2 * 2 + 4 * 1),
    ]
    assert audit("gpu-hours", columns, since="5h ago", until="2030-01-01", queue="lab") == [("a", "cat", 1, 4 * 1)]


def test_bill(audit):
    assert audit("bill", "project model gpu_hours cost", rates="A100=2.5", until=hour(8)) == [
        ("x", "A100", 4 * 8, 80),
        ("b", "T4", 2 * 8 + 2 * 5, 26),
        ("a", "T4", 2, 2),
    ]
    assert audit(
        "bill", "project model cost", project_label="it's", model_label="none", rates={"T4": 0}, queue="b"
    ) == [("b", None, 120 + 58)]


def test_a_lease_is_billed_by_the_model_that_its_node_had_then(tmp_path):
    written = Written(tmp_path)
    for name, model in zip("abcde", ["T4", "T4", "A100", "T4", "H100"], strict=True):
        node = gpu_node("n", model)._replace(resources=((GPU, 1000 * ord(name)),))
        written.cycle([node, job(name, gpu=1)], [admitted(name), lease(name, "n")], after_ms=HOUR)
    billed = run_audit(written.log, "bill", until=to_timestamp(written.now))
    assert tuples(billed, "model gpu_hours") == [("T4", 4 + 3 + 1), ("A100", 2)]


def test_use_and_share(audit):
    # From hour 8, queue a has jobs until 9 and from 10 to 26. Pods count as use from their hold, at 6 and 22.
    # Its fair share is a half until its parent's weight becomes 3 against 1/2.
    rows = audit("use-and-share", "day hours gpu_hours mean_share mean_fair_share", queue="a", since=hour(8))
    assert rows == [
        (FIRST, 15, 2 + 8, pytest.approx(10 / 8 / 15), pytest.approx((12.5 / 2 + 2.5 * 6 / 7) / 15)),
        (SECOND, 2, 8, 0.5, pytest.approx(6 / 7)),
    ]
    # Between 4 and 6, b has all eight GPUs, and a wants two of them.
    assert audit(
        "use-and-share", "mean_fair_share hours_above_fair_share", queue="b", since=hour(4), until=hour(6)
    ) == [(0.75, 2)]


def test_wait_times(audit, session):
    columns = "queue gpus_up_to time_limit jobs still_waiting max_wait_s"
    assert audit("wait-times", columns, since=hour(4)) == [
        ("a", 2, "up to 24h", 1, 0, 3 * 3600),
        ("a", 4, "none", 1, 0, 13 * 3600),
        ("b", 1, "none", 1, 0, 0),
    ]
    at_20 = audit_sql(session, "wait-times", since=hour(10), until=hour(12)).replace(str(hour(30)), str(hour(20)))
    assert tuples(session.run(at_20, until_cycle=12), columns) == [("a", 4, "none", 1, 1, 10 * 3600)]


def test_why_waiting(audit):
    columns = "job_id rule at_that_time hours"
    assert audit("why-waiting", columns, at=hour(20)) == [
        ("big", "room", False, 10),
        ("big", "rate_cap", True, 2),
        ("big", "victims_stopping", False, 1),
    ]
    assert audit("why-waiting", columns, job="elastic", since=hour(24)) == [
        ("elastic", "room", False, 2),
        ("elastic", "queue_cordoned", True, 4),
    ]


def test_started_before(audit):
    columns = "my_job_id job_id difference my_rule share_over_weight"
    assert audit("started-before", columns) == [("big", "small", "smaller", "room", 6 / 8)]
    assert audit("started-before", columns, job="elastic") == [("elastic", "big", "lower share", "room", 0.5)]
    assert audit("started-before", columns, job="urgent") == []


def test_preempted_by(audit):
    columns = "time victim claimant claimant_user rule"
    both = [(hour(22), "elastic", "big", "cat", "fair_share"), (hour(6), "elastic", "urgent", "cat", "guarantee")]
    assert audit("preempted-by", columns, job="elastic") == both
    assert audit("preempted-by", columns, rows=1) == both[:1]
    assert audit("preempted-by", columns, job="long") == []


def test_preemption_cost(audit):
    columns = "victim_queue claimant_queue rule gpu_hours_lost"
    assert audit("preemption-cost", columns) == [("b", "a", "fair_share", 2 * 22), ("b", "a", "guarantee", 2 * 4)]
    assert audit("preemption-cost", columns, since=hour(6), until=hour(22)) == [("b", "a", "guarantee", 8)]


def test_preempted_often(audit):
    assert audit("preempted-often", "job_id times gpu_hours_lost") == [("elastic", 2, 52)]
    assert audit("preempted-often", "job_id", since=hour(7)) == []


def test_oldest_jobs(audit, session):
    assert audit("oldest-jobs", "job_id state hours") == [("elastic", "queued", 30), ("long", "running", 30)]
    at_23 = session.run(audit_sql(session, "oldest-jobs", queue="a"), until_cycle=15)
    assert tuples(at_23, "job_id since") == [("big", hour(23))]


def test_under_guarantee(audit):
    columns = "queue times hours longest_hours longest_since"
    assert audit("under-guarantee", columns) == [("a", 2, 2 + 12, 12, hour(10))]
    assert audit("under-guarantee", columns, since=hour(5), until=hour(10.5)) == [("a", 2, 1.5, 1, hour(5))]


def test_idle_gpus(audit):
    # Two are idle from 9 to 22, but one from 12 to 14; four from 26. None is while urgent waits, or from 23 to 26.
    assert audit("idle-gpus", "day rule hours idle_gpu_hours") == [
        (FIRST, "rate_cap", 2, 4),
        (FIRST, "room", 10, 2 * 10 - 2),
        (SECOND, "queue_cordoned", 4, 16),
    ]
    assert audit("idle-gpus", "rule idle_gpu_hours", since=hour(13), until=hour(15)) == [("room", 1 + 2)]


def test_days_and_periods_follow_the_zone(audit):
    # In Tokyo the second day begins at hour 15.
    tokyo = {"zone": "Asia/Tokyo"}
    assert audit("gpu-hours", "user gpu_hours", period="2026-03-02", queue="b", **tokyo) == [("ann", 60), ("bob", 16)]
    assert audit("gpu-hours", "user gpu_hours", since="2026-03-02", queue="b", **tokyo) == [("ann", 60), ("bob", 16)]
    assert audit("use-and-share", "day hours", queue="a", since=hour(8 + 9), **tokyo) == [(FIRST, 6), (SECOND, 11)]
    assert audit("idle-gpus", "day rule hours", **tokyo) == [
        (FIRST, "room", 15 - 10),
        (SECOND, "queue_cordoned", 4),
        (SECOND, "rate_cap", 2),
        (SECOND, "room", 20 - 15),
    ]
    assert audit("gpu-hours", "user", period="2026-02") == []
    with pytest.raises(BadInput, match="not both"):
        audit("gpu-hours", "user", period="2026-03", since=hour(1))


def test_quota_holders(audit, session):
    columns = "job_id status leased_pods started_pods gpu"
    assert audit("quota-holders", columns, queue="b") == [("long", "running", 1, 1, 4)]
    assert tuples(session.run(audit_sql(session, "quota-holders"), until_cycle=14), columns) == [
        ("big", "room held", 0, 0, 4),
        ("long", "running", 1, 1, 4),
        ("elastic", "stopping", 2, 0, 2),
    ]


def test_node_jobs(audit):
    columns = "node pods failed_jobs jobs_at_that_time"
    assert audit("node-jobs", columns, at=hour(7)) == [("n2", 7, 1, ["elastic", "urgent"]), ("n1", 1, 0, ["long"])]
    assert audit("node-jobs", columns, node="n2", since=hour(15)) == [("n2", 3, 0, [])]


def test_who_changed(audit):
    columns = "time sender subject key old_value new_value preemptions_before preemptions_after"
    assert audit("who-changed", columns, since=hour(1)) == [
        (hour(28), "bob", "elastic", "priority", "0", "5", 0, 0),
        (hour(21.5), "ops", "b", "weight", "1", "0.5", 0, 1),
        (hour(21.5), "ops", "lab", "weight", "1", "3", 0, 0),
    ]
    assert audit("who-changed", "key leases_before leases_after", queue="b", until=hour(1)) == [("weight", 0, 3)]


def test_every_audit_runs_on_a_log_without_cycles(tmp_path):
    with EmbeddedLog(tmp_path, create=True) as log, Session(log) as session:
        assert [session.run(audit_sql(session, name)).num_rows for name in NAMES] == [0] * 15


def test_on_a_real_log_running_jobs_count_until_now(tmp_path, monkeypatch):
    log = story(tmp_path).log
    log.simulated = False
    monkeypatch.setattr("time.time_ns", lambda: to_ms(hour(40)) * 10**6)
    assert tuples(run_audit(log, "gpu-hours", queue="b"), "user gpu_hours") == [("ann", 4 * 40), ("bob", 58)]


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("nothing", {}, "there are gpu-hours, bill"),
        ("bill", {"job": "long"}, "has no parameter job; it takes since, until"),
        ("bill", {"since": "soon"}, "since: cannot read the time"),
        ("bill", {"since": "now", "until": "1h ago"}, "must begin before it ends"),
        ("bill", {"queue": "x' OR true --"}, "there are a, b, default, lab"),
        ("bill", {"rates": "A100=nan"}, "rates: expected"),
        ("bill", {"rates": "2"}, "rates: expected"),
        ("node-jobs", {"node": "n3"}, "there are n1, n2"),
        ("why-waiting", {"job": "nobody"}, "no job has the id or name nobody"),
        ("why-waiting", {"job": "longg"}, "did you mean long"),
        ("oldest-jobs", {"rows": "1; DROP"}, "rows: expected"),
    ],
)
def test_a_bad_parameter_says_what_would_do(session, name, given, message):
    with pytest.raises(BadInput, match=message):
        audit_sql(session, name, **given)
