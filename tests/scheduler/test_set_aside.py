"""A bug that one input sets off stops the scheduler only until an operator acts."""

import re
import threading
from contextlib import closing

import pytest

from fairlog import Client
from fairlog.errors import FairlogError
from fairlog.events.catalog import tag_of
from fairlog.events.decisions import JobLeased
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.inputs import JobSubmitted
from fairlog.events.log import Stream
from fairlog.events.requests.base import Fault
from fairlog.events.requests.raw import parse_event
from fairlog.projections.query import run_sql
from fairlog.replay.check import Checker
from fairlog.replay.verify import verify
from fairlog.scheduler import apply, service
from fairlog.scheduler.actions.agenda import Agenda
from fairlog.scheduler.follower import Follower
from tests.support.command_line import CommandLine
from tests.support.services import serving

NODE = {"type": "node_reported", "name": "n", "resources": {"cpu": 99}}


@pytest.fixture
def client(tmp_path):
    with EmbeddedLog(tmp_path / "log", create=True) as log:
        yield Client(log, confirm=False)


def bug_in_apply(patch):
    handler = apply.INPUT_HANDLERS[tag_of(JobSubmitted)]

    def faulty(state, row, record):
        return 1 / 0 if row[1] == "bad" else handler(state, row, record)

    patch.setitem(apply.INPUT_HANDLERS, tag_of(JobSubmitted), faulty)


def bug_in_decide(patch):
    decide = Agenda.decide

    def faulty(agenda, row):
        job = agenda.state.jobs[row[0]] if row[-1] == tag_of(JobLeased) else None
        return 1 / 0 if job and job.name == "bad" else decide(agenda, row)

    patch.setattr(Agenda, "decide", faulty)


def submit(client, *names):
    return client.submit([{"name": name, "command": ["true"]} for name in names])


def last_words(log):
    with pytest.raises(FairlogError) as raised:
        service.serve(log, threading.Event())
    return str(raised.value)


def statuses(client, outcomes):
    with serving(service.serve, client.log):
        return [each.status for each in client.outcomes(outcomes, 60)]


@pytest.mark.parametrize("bug", [bug_in_apply, bug_in_decide])
def test_the_input_is_named_and_once_set_aside_all_readers_agree(client, tmp_path, monkeypatch, bug):
    log = client.log
    assert statuses(client, client.publish(NODE)) == ["accepted"]
    with monkeypatch.context() as patch:
        bug(patch)
        patch.setattr(service, "MAX_CYCLE_BYTES", 1)  # so that the request lies beyond the cycle that fails
        patch.setattr("fairlog.events.embedded.READ_BYTES", 1)
        jobs = submit(client, "a", "b", "bad", "c") + submit(client, "later")
        message = last_words(log)
        assert f"position 1:2 (job_submitted job_id={jobs[2].job_id} name=bad)" in message
        words = re.search("`fairlog (set-aside .*?)`", message)[1].split()
        [row] = CommandLine(log.address, tmp_path).rows(*words, "--reason", "ticket 7")
        assert row["status"] == "stored"
        assert statuses(client, jobs) == ["accepted", "accepted", "rejected", "accepted", "accepted"]
        assert verify(log).ok

    assert verify(log).ok  # with the bug fixed, too
    assert list(Checker().check(log)) == []
    assert run_sql(log, "SELECT job_id, reason FROM rejections", {}).to_pylist() == [
        {"job_id": jobs[2].job_id, "reason": "an operator set this job_submitted aside: ticket 7"}
    ]
    names = run_sql(log, "SELECT name FROM jobs WHERE state = 'running' ORDER BY name", {})["name"]
    assert names.to_pylist() == ["a", "b", "c", "later"]


def test_a_job_accepted_earlier_is_named_and_a_cancel_gets_past_it(client, monkeypatch):
    bug_in_decide(monkeypatch)
    [job] = submit(client, "bad")
    assert statuses(client, [job]) == ["accepted"]
    node = client.publish(NODE)
    assert f"`fairlog cancel {job.job_id}`" in last_words(client.log)
    client.cancel(job)
    assert statuses(client, node) == ["accepted"]


def test_a_failure_that_does_not_come_again_costs_only_a_new_state(client, monkeypatch):
    failures, decide = [MemoryError], service.decide

    def flaky(state):
        if failures:
            raise failures.pop()
        return decide(state)

    monkeypatch.setattr(service, "decide", flaky)
    monkeypatch.setattr(service, "RETRY_S", 0)
    assert statuses(client, submit(client, "a")) == ["accepted"]
    assert not failures


def test_what_a_cycle_has_read_cannot_be_set_aside(client, tmp_path):
    [job] = submit(client, "a")
    statuses(client, [job])
    cli = CommandLine(client.address, tmp_path)
    for position, words in {"0:0": "it is history", "0:1": "no input", "9:0": "no input", "x": "two numbers"}.items():
        assert words in cli("set-aside", position, code=2).stderr
    late = client.publish({"type": "input_set_aside", "record": 0, "place": 0})
    assert statuses(client, late) == ["rejected"]
    with closing(Follower(client.log)) as follower:
        assert job.job_id in follower.catch_up().jobs


def test_a_producer_cannot_set_anything_aside():
    with pytest.raises(Fault, match="belongs on the control stream"):
        parse_event({"type": "input_set_aside", "record": 0, "place": 0}, Stream.INBOX)


def test_a_full_queue_rejects_and_the_others_go_on(client, monkeypatch):
    monkeypatch.setattr("fairlog.scheduler.apply.requests.MAX_JOBS_IN_QUEUE", 2)
    client.apply(queues=[{"name": "other"}])
    jobs = submit(client, "a", "b", "c") + client.submit(command=["true"], queue="other")
    assert statuses(client, jobs) == ["accepted", "accepted", "rejected", "accepted"]
