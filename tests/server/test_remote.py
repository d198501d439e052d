import json

import pytest

import fairlog
from tests.support.command_line import CommandLine
from tests.support.tools import free_ports


@pytest.fixture
def remote(served, tmp_path):
    (tmp_path / "token").write_text(f"\ufeff{served.admin.token}\r\n")
    with CommandLine(served.url, tmp_path, FAIRLOG_TOKEN_FILE="token") as cli:
        yield cli


def test_client_and_history(served):
    token = served.tokens.create("script", "admin")
    with fairlog.Client(served.url, token=token, confirm=False) as client:
        every = client.watch(timeout=60)
        jobs = client.submit(
            {"command": "true", "name": "remote"}, {"command": "false"}, {"command": "x", "queue": "no"}
        )
        assert {each.status for each in jobs} == {"stored"}
        assert list(client.wait(jobs, timeout=60).values()) == ["succeeded", "failed", "rejected"]
        assert [each.exit_code for each in client.watch(jobs)] == [0, 1, None]
        assert next(each for each in every if each.job_id == jobs[0].job_id).name == "remote"
        with pytest.raises(fairlog.BadInput, match="no cycle has read"):
            client.wait("j123")
        waits = client.submit(command="true", resources={"cpu": 99})
        with pytest.raises(TimeoutError):
            client.wait(waits, timeout=0.2)
        client.cancel(waits)
        assert list(client.wait(waits, timeout=60).values()) == ["cancelled"]
    with fairlog.History(served.url, token=token) as there, fairlog.History(served.cli.address) as here:
        cycle = there.locate().cycle
        query = "FROM jobs WHERE user = $user ORDER BY job_id", {"user": "script"}
        assert there.sql(*query, cycle=cycle) == here.sql(*query, cycle=cycle)
        assert there.locate(cycle) == here.locate(cycle)
        assert str(there.explain("remote", cycle)) == str(here.explain("remote", cycle))
        assert there.show(cycle).steps == here.show(cycle).steps
        assert there.whatif(cycle=cycle, add_nodes=1) == here.whatif(cycle=cycle, add_nodes=1)
        assert "script" in there.audit("gpu-hours")["user"].to_pylist()
        with pytest.raises(fairlog.BadInput, match="needs the log itself"):
            there.verify()


def test_daily_commands(served, remote):
    done = remote("submit", "--wait", "--name=daily", "--max-retries=1", "--", "sh", "-c", "echo hi; exit 3", code=1)
    assert (done.stdout, done.stderr.count("is tried again (failed)")) == ("hi\nhi\n", 1)
    assert remote("logs", "daily").stdout == "hi\n"
    assert [job["exit_code"] for job in remote.rows("jobs", "daily")] == [3]
    [tried] = remote.rows("submit", "--dry-run", "--name=tried", "--gpu=99", "--", "true")
    assert (tried["verdict"], tried["rule"], served.admin.read("jobs", job="tried")["jobs"]) == ("waits", "no_node", [])
    assert "no unfinished job is in job set typo" in remote("cancel", "--job-set=typo", "--label=a=b").stderr
    assert "already ended" in remote("cancel", "daily").stderr
    assert json.loads(remote("sql", "SELECT 1 AS one", "--format=json").stdout) == [{"one": 1}]
    assert "needs the log itself" in remote("replay", "verify", code=2).stderr
    for command, keys in (("nodes", ("name", "state", "resources")), ("queues", ("name", "parent", "pool", "weight"))):
        there, here = ([[row[key] for key in keys] for row in cli.rows(command)] for cli in (remote, served.cli))
        assert there == here


def test_what_is_wrong_with_an_address_or_a_token_is_said(served):
    def fault(address, token):
        with pytest.raises(fairlog.FairlogError) as raised:
            fairlog.Client(address, token=token).cordon("here")
        assert "hidden" not in str(raised.value)
        return str(raised.value)

    assert "FAIRLOG_TOKEN" in fault(served.url, None)
    assert "revoked" in fault(served.url, "hidden")
    assert "FAIRLOG_TOKEN" in fault(f"{served.url}/#token=hidden", "x")
    assert "no answer" in fault(f"http://127.0.0.1:{free_ports(1)[0]}", "hidden")
    with pytest.raises(fairlog.BadInput, match="in the clear"):
        fairlog.Client("http://fairlog.invalid", token="x")
