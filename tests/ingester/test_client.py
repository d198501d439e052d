import getpass
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

import pytest

import fairlog
from fairlog import BadInput, Client
from fairlog.events.address import open_log
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.history import open_records
from fairlog.events.log import Stream
from fairlog.ingester import publisher
from fairlog.ingester import service as ingester
from fairlog.scheduler import service, snapshot
from fairlog.scheduler.follower import Follower
from tests.support.logs import inputs, job_names, read_all
from tests.support.services import serving

JOB = {"command": "true"}
NODE = {"type": "node_reported", "name": "n", "resources": {"cpu": 1}}


def ended(job, outcome):
    return {"type": "pod_ended", "job_id": job.job_id, "lease": 0, "outcome": outcome}


@pytest.fixture
def client(tmp_path):
    with Client(tmp_path / "log") as client:
        yield client


@pytest.fixture
def start():
    """Starts the scheduler of the log at an address, and on Kafka its ingester."""
    with ExitStack() as stack:

        def start(address):
            log = stack.enter_context(open_log(address, create=True))
            stack.enter_context(serving(service.serve, log))
            if address.startswith("kafka://"):
                stack.enter_context(serving(ingester.serve, log))
            while not log.has_scheduler():
                time.sleep(0.01)

        yield start


def test_importing_the_package_is_light():
    code = "import sys, fairlog; assert 'pydantic' not in sys.modules; fairlog.Client; assert 'pydantic' in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert not hasattr(fairlog, "Nothing")


@pytest.mark.parametrize(
    "call",
    [
        lambda client: client.submit([JOB, {"command": "x", "replicas": 0}]),
        lambda client: client.submit(JOB, sender="root"),
        lambda client: client.submit(),
        lambda client: client.submit(7),
        lambda client: client.publish(NODE, {"type": "nonsense"}),
        lambda client: client.apply(),
        lambda client: client.apply(queues=[{"name": "a", "parent": "missing"}]),
        lambda client: client.cancel("j" + "1" * 16),
        lambda client: client.cordon("n"),
        lambda client: client.wait("j1"),
    ],
)
def test_bad_input_creates_no_log(client, call):
    with pytest.raises(BadInput):
        call(client)
    assert not Path(client.address).exists()


def test_without_a_scheduler_a_request_is_stored(client, tmp_path):
    (file := tmp_path / "job.yaml").write_text("name: file\ncommand: x\npriority: 1")
    outcomes = client.submit(file, [JOB | {"name": "array", "count": 2}], priority=5)
    assert [(each.name, each.status) for each in outcomes] == [(n, "stored") for n in ("file", "array-0", "array-1")]
    assert "no scheduler" in outcomes[0].reason
    assert [(event.job_id, event.priority) for event in inputs(client.log)] == [(each.job_id, 5) for each in outcomes]
    [(_, batch)] = open_records(read_all(client.log, Stream.EVENTS))
    assert set(batch.senders) == {getpass.getuser()}
    for job in (outcomes[0], outcomes[0].job_id):
        with pytest.raises(TimeoutError):
            client.wait(job, timeout=0.01)
    with pytest.raises(BadInput, match="no job has the id j0"):
        client.wait(outcomes[0].job_id, "j0")


def test_a_name_or_a_part_of_an_id_is_not_taken_for_an_id(client):
    (job,) = client.submit(name="train", command="true")
    for word in ("train", job.job_id[:8]):
        for call in (client.cancel, lambda word: client.reprioritize(word, priority=1)):
            with pytest.raises(BadInput, match="whole job ids"):
                call(word)
    assert len(inputs(client.log)) == 1


def test_an_empty_choice_never_widens_a_cancel(client):
    client.submit(JOB)
    for call in (client.cancel, lambda: client.cancel([], queue="q"), lambda: client.cancel(job_ids=[], queue="q")):
        with pytest.raises(BadInput):
            call()
    client.cancel([f"j{n:016}" for n in range(25_000)])
    assert [len(event.selector[0]) for event in inputs(client.log)[1:]] == [10_000, 10_000, 5_000]


def test_a_silent_scheduler_is_not_awaited_for_ever(client):
    client.submit(JOB)
    seat = client.log.stand()
    assert seat.elected(1)
    client.timeout = 0.05
    [outcome] = client.submit(JOB)
    seat.close()
    assert (outcome.status, "no answer" in outcome.reason) == ("stored", True)


def test_answers_can_be_fetched_later(client, start):
    first, again, lost = client.submit([JOB | {"client_id": "c"}] * 2, JOB | {"queue": "none"})
    client.cancel(first)
    updates = client.watch(again.job_id, lost.job_id, timeout=60)
    start(client.address)
    assert {each.job_id: each.state for each in updates} == {first.job_id: "cancelled", lost.job_id: "rejected"}
    answers = [(each.status, each.job_id) for each in client.outcomes([first, again, lost], timeout=60)]
    assert answers == [("accepted", first.job_id), ("duplicate", first.job_id), ("rejected", lost.job_id)]


def test_a_days_work(log_address, start, monkeypatch):
    start(log_address)
    with Client(log_address, timeout=90) as client, Client(log_address, sender="other") as other:
        queue = {"type": "configured", "queues": [{"name": "q"}]}
        outcomes = client.publish(queue, {"type": "job_cancelled", "queue": "q"}, NODE)
        assert [each.status for each in outcomes] == ["accepted"] * 3
        refused = client.apply(queues=[{"name": "a", "parent": "missing"}])
        assert (refused.ok, "no queue named missing" in refused.reason) == (False, True)

        late = {"name": "late", "depends_on": "early", "time_limit": timedelta(hours=1), "workdir": Path("/")}
        late, early = client.submit([JOB | late, JOB | {"name": "early", "client_id": "c"}], queue="q")
        assert [(each.name, each.status) for each in (late, early)] == [("late", "accepted"), ("early", "accepted")]
        again, lost = other.submit(JOB | {"client_id": "c", "queue": "q"}, JOB | {"queue": "none"})
        assert (again.status, again.job_id, again.ok) == ("duplicate", early.job_id, True)
        assert (lost.status, lost.reason) == ("rejected", "there is no queue named none")

        updates = other.watch(late.job_id, timeout=90)
        client.publish(ended(early, "succeeded"))
        client.publish(ended(late, "failed"))
        states = [update.state for update in updates]
        assert (states[0], *states[-2:]) == ("pending", "running", "failed")
        finals = {early.job_id: "succeeded", late.job_id: "failed", lost.job_id: "rejected"}
        assert other.wait(again, late.job_id, lost) == finals

        monkeypatch.setattr(publisher, "SENT_BYTES", 300)  # several messages on Kafka
        many = client.submit([JOB | {"name": f"m{n}", "count": 2, "job_set": "s"} for n in range(6)])
        assert client.cancel(job_set="s").status == "accepted"
        assert client.wait([each.job_id for each in many], timeout=90) == {each.job_id: "cancelled" for each in many}
        if log_address.startswith("kafka://"):
            with pytest.raises(BadInput, match="must fit one Kafka message"):
                client.submit([JOB | {"name": f"chain{n}", "depends_on": f"chain{n + 1}"} for n in range(9)])
            assert "chain0" not in job_names(client.log)


def test_watching_every_job_while_nodes_change(client, start):
    start(client.address)
    client.publish(NODE)
    assert client.cordon("n").status == "accepted"
    first, second = client.submit(JOB, count=2)
    client.reprioritize(second, priority=1)
    updates = client.watch(timeout=60)
    client.uncordon("n")
    client.drain("n")
    seen = []
    while ("running", "queued") not in pairwise(seen):
        if (update := next(updates)).job_id == second.job_id:
            seen.append(update.state)
        assert update.state != "running" or update.job_id != first.job_id
    updates.close()


def test_threads_share_a_client(client, start):
    start(client.address)
    with ThreadPoolExecutor(4) as pool:
        outcomes = [each for [each] in pool.map(lambda _: client.submit(JOB, client_id="same"), range(12))]
    assert sorted(each.status for each in outcomes) == ["accepted"] + ["duplicate"] * 11
    assert len({each.job_id for each in outcomes}) == 1


def test_waiting_for_a_job_that_ended_before_the_last_snapshot(client, start):
    start(client.address)
    [job] = client.submit(JOB)
    client.cancel(job)
    with closing(Follower(client.log)) as follower:
        snapshot.save(client.log, follower.catch_up(), follower.cursor)
    assert [(each.state, each.name) for each in client.watch(job.job_id, timeout=0)] == [("cancelled", job.name)]


@pytest.mark.parametrize(("outcome", "exit_code"), [("failed", 3), ("succeeded", 0), ("failed", None)])
def test_an_update_has_the_exit_code_whether_the_watch_began_before_or_after(client, start, outcome, exit_code):
    start(client.address)
    client.publish(NODE)
    every = client.watch(timeout=60)
    [job] = client.submit(JOB, resources={"cpu": 1}, max_retries=1)
    for lease, end in enumerate([{"outcome": "failed", "exit_code": 9}, {"outcome": outcome, "exit_code": exit_code}]):
        assert next(each for each in every if each.state == "running").exit_code is None
        client.publish(ended(job, outcome) | end | {"lease": lease})
    last = next(each for each in every if each.state == outcome)
    assert last.exit_code == exit_code
    for _ in range(2):
        with closing(Follower(client.log)) as follower:
            snapshot.save(client.log, follower.catch_up(), follower.cursor)
        client.cordon("n")
    assert list(client.watch(job, timeout=0)) == [last]


def test_unconfirmed_calls_are_answered_later(client, start):
    start(client.address)
    client.confirm = False
    outcomes = [each for queue in ("default", "none", "default") for each in client.submit(JOB, queue=queue)]
    assert {each.status for each in outcomes} == {"stored"}
    assert [each.status for each in client.outcomes(outcomes, timeout=60)] == ["accepted", "rejected", "accepted"]


@pytest.mark.parametrize(
    "write",
    [
        lambda client: client.submit(JOB),
        lambda client: client.apply(queues=[{"name": "lab"}]),
        lambda client: client.publish(NODE),
        lambda client: client.cancel(queue="default"),
    ],
)
def test_nothing_is_stored_in_a_simulated_log(tmp_path, write):
    with EmbeddedLog(tmp_path, simulated=True) as log:
        with Client(tmp_path) as client, pytest.raises(BadInput, match="written by a simulation"):
            write(client)
        assert log.end(Stream.EVENTS) == 0


def test_a_job_may_depend_on_what_submit_returned(client):
    array, [one] = client.submit(JOB, count=2), client.submit(JOB)
    for given in (array, one, [array, one, "a-client-id"]):
        client.submit(JOB, depends_on=given)
    ids = [each.job_id for each in (*array, one)]
    assert [list(job.depends_on) for job in inputs(client.log)[3:]] == [ids[:2], ids[2:], [*ids, "a-client-id"]]
