"""Bad input, and what the commands do while nothing runs."""

import subprocess
import sys

import pytest

from fairlog import Client
from fairlog.events.address import open_log
from tests.support.command_line import FAIRLOG


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("submit", "name a job file"),
        ("submit job.yaml -- true", "not both"),
        ("submit echo hi", "a command goes after `--`"),
        ("submit missing.yaml", "missing.yaml: No such file"),
        ("submit job.yaml", "job.yaml, line 2: resorces"),
        ("submit --memory lots -- true", "memory: expected a quantity"),
        ("submit --env hunter2 -- true", "--env: expected KEY=VALUE"),
        ("submit --frobnicate", "No such option"),
        ("up --resources cpu=many", "--resources.cpu: expected a quantity"),
        ("cancel", "name the jobs"),
        ("jobs --state asleep", "--state: expected one of"),
        ("nodes", "there is no log"),
        ("watch --timeout soon", "--timeout: expected a duration"),
    ],
)
def test_bad_input_exits_2_and_creates_nothing(cli, tmp_path, words, message):
    (tmp_path / "job.yaml").write_text("command: 'true'\nresorces: {cpu: 1}\n")
    done = cli(*words.split(), code=2)
    assert message in done.stderr
    assert "hunter2" not in done.stderr
    assert not (tmp_path / "log").exists()


@pytest.mark.parametrize("bad", ["file", "kafka://", "ftp://somewhere"])
def test_copy_names_the_argument_that_is_no_log(cli, tmp_path, bad):
    (tmp_path / "file").touch()
    open_log(tmp_path / "good", create=True).close()
    for words, argument in (([bad, "good"], "FROM: "), (["good", bad], "TO: ")):
        said = cli("copy", *words, code=2).stderr
        assert argument in said
        assert "--log" not in said


def test_a_request_is_stored_and_said_to_be_unchecked(cli):
    (row,) = cli.rows("publish", "-", input='{"type": "job_submitted", "name": "early", "command": ["true"]}\n')
    assert row["status"] == "stored"
    for words in (["jobs"], ["nodes"], ["sql", "FROM jobs"], ["audit", "oldest-jobs"], ["watch", "--timeout=0"]):
        assert "stored but not yet checked" in cli(*words).stderr
    assert cli.rows("cancel", "early")[0]["status"] == "stored"
    assert "no job has the id or name late" in cli("cancel", "late", code=2).stderr
    assert "no node named nowhere" in cli("cordon", "nowhere", code=2).stderr


def test_a_misspelt_selector_does_not_pass_for_a_success(cli):
    with Client(cli.address) as client:
        client.submit(command="true", namespace="n", job_set="s", labels={"a": "b"})
    assert "no queue named defualt" in cli("cancel", "--queue=defualt", code=2).stderr
    wrong = cli("reprioritize", "-p", "1", "--namespace=m", "--job-set=z", "--label=a=c")
    assert wrong.stderr.count("no unfinished job") == 3
    assert not cli("cancel", "--queue=default", "--namespace=n", "--job-set=s", "--label=a=b").stderr


def test_a_closed_pipe_is_no_error(cli):
    with Client(cli.address) as client:
        client.submit(command="true")
    command = [*FAIRLOG, "submit", "--count=5000", "--", "true"]
    with subprocess.Popen(command, env=cli.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_help_loads_no_heavy_library():
    script = "import sys, fairlog.cli.app as app; app.build_app(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "fairlog.cli.submit" in loaded
    assert not {"duckdb", "pyarrow", "faust", "confluent_kafka", "rich", "yaml", "pydantic"} & set(loaded)


def test_a_dry_run_without_a_log_checks_the_job_and_creates_nothing(cli, tmp_path):
    assert [row["verdict"] for row in cli.rows("submit", "--dry-run", "--count=2", "--", "true")] == ["valid"] * 2
    [row] = cli.rows("submit", "--dry-run", "-", input="{command: x, queue: lab, priority_class: high}")
    assert (row["verdict"], len(row["needs"])) == ("valid", 2)
    assert not list(tmp_path.iterdir())
    cli("submit", "--dry-run", "--log=ftp://x", "--", "true", code=2)
