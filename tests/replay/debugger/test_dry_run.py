from fairlog.ingester.publisher import Publisher
from fairlog.ingester.submission import of_jobs
from fairlog.replay.dry_run import dry_run
from tests.replay.debugger.recorded import streams_of

CLUSTER = """
queues: [{name: a}, {name: b}]
nodes: [{name: n, resources: {cpu: 4}}]
steps: [{submit: {name: busy, queue: a, client_id: once, resources: {cpu: 3}}}, {cycle: settle}]
"""


def verdicts(history, *jobs):
    return dry_run(history.log, of_jobs([{"command": "true", **job} for job in jobs], "me").expansion.events)


def test_each_job_gets_its_verdict_and_nothing_is_written(play):
    history = play(CLUSTER)
    before = streams_of(history.log)
    fits, waits, huge, refused, repeat, orphan = verdicts(
        history,
        {"queue": "a"},
        {"queue": "a"},
        {"resources": {"cpu": 9}},
        {"queue": "nowhere"},
        {"queue": "a", "client_id": "once"},
        {"depends_on": ["nobody"]},
    )
    assert (fits.verdict, fits.nodes, fits.victims) == ("starts", ("n",), ())
    assert [(each.verdict, each.rule) for each in (waits, huge)] == [("waits", "room"), ("waits", "no_node")]
    assert "short by 5 CPUs" in huge.reason
    assert [each.verdict for each in (refused, repeat, orphan)] == ["rejected", "duplicate", "fails"]
    assert streams_of(history.log) == before
    assert not history.log.cache_dir.exists()


def test_it_says_at_whose_cost(play):
    [verdict] = verdicts(play(CLUSTER), {"queue": "b", "resources": {"cpu": 2}})
    assert (verdict.verdict, verdict.nodes, verdict.victims) == ("starts", ("n",), ("busy",))


def test_requests_that_no_cycle_has_read_go_first(play):
    history = play(CLUSTER)
    Publisher(history.log, "me").store(of_jobs([{"queue": "a", "command": "true"}], "me"))
    assert verdicts(history, {"queue": "a"})[0].verdict == "waits"
