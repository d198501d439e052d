"""The daily commands against one running `up`."""

import json
import signal

import pytest

from fairlog import Client
from tests.support.command_line import CommandLine
from tests.support.pids import pid_in, runs
from tests.support.tools import eventually

QUEUES = """
config: {priority_classes: {urgent: {priority: 9}}}
queues:
  - {name: lab}
  - {name: vision, parent: lab, weight: 2, limit: {cpu: 1}}
"""


@pytest.fixture(scope="module")
def cli(tmp_path_factory):
    folder = tmp_path_factory.mktemp("daily")
    with CommandLine(str(folder / "log"), folder, STRAY="s3cret", FAIRLOG_KAFKA_SASL_PASSWORD="s3cret") as cli:
        cli("apply", "-", input=QUEUES)
        cli.up("--label", "zone=a")
        yield cli


@pytest.fixture
def client(cli):
    with Client(cli.address) as client:
        yield client


def test_a_command_runs_in_the_callers_folder_with_only_its_own_environment(cli):
    done = cli("submit", "--wait", "--name=probe", "-e", "MODE=a=b", "--", "env")
    env = dict(line.split("=", 1) for line in done.stdout.splitlines())
    assert (env["PWD"], env["MODE"], env["FAIRLOG_JOB_NAME"]) == (str(cli.folder), "a=b", "probe")
    assert env["CUDA_VISIBLE_DEVICES"] == ""
    assert "s3cret" not in done.stdout
    assert "FAIRLOG_LOG" not in env


def test_a_command_is_looked_for_on_the_callers_path(cli, monkeypatch):
    (program := cli.folder / "venv" / "python").parent.mkdir()
    program.write_text("#!/bin/sh\necho mine")
    program.chmod(0o755)
    monkeypatch.setitem(cli.env, "PATH", f"{program.parent}:{cli.env['PATH']}")
    assert cli("submit", "--wait", "--", "python").stdout == "mine\n"


def test_secrets_are_resolved_on_the_node_but_never_fairlogs_own(cli):
    (cli.folder / "token").write_text("t0ken\n")
    env = {"A": {"from_env": "STRAY"}, "B": {"from_file": str(cli.folder / "token")}}
    jobs = [
        {"name": "allowed", "command": "echo $A $B", "env": env},
        {"name": "refused", "command": "echo $A", "env": {"A": {"from_env": "FAIRLOG_KAFKA_SASL_PASSWORD"}}},
    ]
    done = cli("submit", "--wait", "-", input=json.dumps(jobs), code=1)
    assert "[allowed] s3cret t0ken\n" in done.stdout
    assert "job refused failed: cannot start: env.A: fairlog's own settings" in done.stderr
    assert done.stdout.count("s3cret") == 1


def test_a_gangs_pods_get_ranks_and_gpus_of_their_own(cli):
    job = {
        "name": "gang",
        "command": 'printf "$FAIRLOG_RANK/$FAIRLOG_WORLD_SIZE gpu=$CUDA_VISIBLE_DEVICES"',
        "tasks": [{"name": "lead"}, {"name": "worker", "replicas": 2, "resources": {"gpu": 1}}],
    }
    lines = sorted(cli("submit", "--wait", "-", input=json.dumps(job)).stdout.splitlines())
    assert lines == ["[lead-0] 0/3 gpu=", "[worker-0] 1/3 gpu=0", "[worker-1] 2/3 gpu=1"]
    assert cli("logs", "gang", "--pod", "worker-1").stdout == "2/3 gpu=1"


def test_each_attempt_keeps_its_output_and_a_repeat_shows_the_earlier_job(cli):
    words = ["--wait", "--name=flaky", "--client-id=once", "--max-retries=1", "--", "sh", "-c"]
    words += ["echo >> tries; wc -l < tries; exit 3"]
    assert cli("submit", *words, code=1).stdout == "1\n2\n"
    assert cli("logs", "flaky").stdout == "2\n"
    assert cli("logs", "flaky", "--attempt=1").stdout == "1\n"
    (row,) = cli.rows("submit", *words, code=1)
    assert (row["status"], row["state"], row["reason"]) == ("duplicate", "failed", "exit code 3")


def test_a_victim_gets_its_grace_and_its_gpus_only_then_go_to_the_claimant(cli, client):
    victim = "[ -e order ] && exit; trap 'sleep 0.2; echo saved >> order; exit' TERM; "
    victim += "sleep 300 & echo $$ > victim; wait"
    keys = {"resources": {"gpu": 2}, "workdir": cli.folder}
    jobs = client.submit(command=victim, **keys)
    pid_in(cli.folder / "victim")
    jobs += client.submit(command="echo urgent >> order", priority_class="urgent", **keys)
    assert set(client.wait(jobs, timeout=60).values()) == {"succeeded"}
    assert (cli.folder / "order").read_text() == "saved\nurgent\n"


def test_a_time_limit_fails_the_job(cli):
    assert "time_limit" in cli("submit", "--wait", "--time-limit=200ms", "--", "sleep", "300", code=1).stderr


def test_listing_following_and_cancelling(cli, client):
    script = "echo begun; trap 'echo last words; exit' TERM; echo $$ > sweeper; sleep 300 & wait"
    keys = {"queue": "vision", "job_set": "s", "labels": {"try": "a"}, "workdir": cli.folder}
    first, _, last = client.submit(name="sweep", count=3, command=script, **keys)
    pid = pid_in(cli.folder / "sweeper")
    following, watching = cli.start("logs", "-f", first.job_id[:9]), cli.start("watch", "sweep-0", "--format=json")

    assert cli.rows("reprioritize", last.job_id[:9], "--priority=5")[0]["status"] == "accepted"
    listed = cli.rows("jobs", "--queue=lab", "--label=try=a", "--job-set=s", "--state=queued,running")
    assert [(row["name"], row["state"], row["priority"], row["reason"]) for row in listed] == [
        ("sweep-0", "running", 0, ""),
        ("sweep-1", "queued", 0, "the limit of queue vision (1 cpu short)"),
        ("sweep-2", "queued", 5, "the limit of queue vision (1 cpu short)"),
    ]
    lab = next(row for row in cli.rows("queues") if row["name"] == "lab")
    assert (lab["running"], lab["queued"], lab["share"], lab["used"]) == (1, 2, 0.125, {"cpu": 1})

    eventually(lambda: "begun" in following.said() and "running" in watching.said())
    cli("cancel", "--job-set=s")
    assert (following.wait(60), watching.wait(60)) == (0, 1)
    assert following.said() == "begun\nlast words\njob sweep-0 was cancelled\n"
    assert [row["state"] for row in json.loads(watching.said())] == ["running", "cancelled"]
    assert not runs(pid)
    assert "already ended" in cli("cancel", "sweep-1").stderr


def test_an_ambiguous_name_cancels_nothing(cli, client):
    twins = client.submit([{"name": "twin", "command": "true", "resources": {"cpu": 999}}] * 2)
    error = cli("cancel", "twin", code=2).stderr
    assert all(each.job_id in error for each in twins)
    assert [next(client.watch(each)).state for each in twins] == ["pending", "pending"]


def test_a_drained_node_takes_nothing_until_it_is_uncordoned(cli, client):
    job = client.submit(command="[ -e drained ] || { echo $$ > drained; sleep 300; }", workdir=cli.folder)
    pid = pid_in(cli.folder / "drained")
    cli("drain", "here")
    eventually(lambda: not runs(pid))
    (node,) = cli.rows("nodes")
    assert (node["state"], node["labels"], node["resources"]["cpu"]) == ("cordoned", {"zone": "a"}, 8)
    cli("uncordon", "here")
    assert client.wait(job, timeout=60) == {job[0].job_id: "succeeded"}


def test_an_unnamed_duplicate_goes_by_the_earlier_jobs_id(client):
    first, again = client.submit([{"command": "true", "client_id": "unnamed"}] * 2)
    assert (again.status, again.job_id, again.name) == ("duplicate", first.job_id, first.job_id)


def test_a_rejection_exits_2_with_its_reason(cli):
    assert "there is no queue named nope" in cli("submit", "--queue=nope", "--", "true", code=2).stderr


def test_ctrl_c_ends_a_wait_and_cancels_nothing(cli, client):
    waiting = cli.start("submit", "--wait", "--cpu=999", "--", "true")
    eventually(lambda: "accepted" in waiting.said())
    waiting.send_signal(signal.SIGINT)
    assert waiting.wait(60) == 130
    assert "Traceback" not in waiting.said()
    job_id = waiting.said().split("fairlog cancel ")[1].split("`")[0]
    assert next(client.watch(job_id)).state == "pending"


def test_a_dry_run_gives_verdicts_and_stores_nothing(cli):
    keys = {"fits": {}, "huge": {"resources": {"cpu": 999}}, "lost": {"queue": "nope"}}
    jobs = [{"name": name, "command": "true", "job_set": "dry", **own} for name, own in keys.items()]
    rows = cli.rows("submit", "--dry-run", "-", input=json.dumps(jobs), code=1)
    assert [(row["verdict"], row["nodes"]) for row in rows] == [("starts", ["here"]), ("waits", []), ("rejected", [])]
    assert cli.rows("jobs", "--job-set=dry") == []
