"""`up` and `run`, stopped and killed while real jobs run."""

import json
import os
import signal

import psutil
import pytest

from fairlog import Client
from fairlog.events.embedded import EmbeddedLog
from tests.support.command_line import CommandLine, service_of
from tests.support.pids import pid_in, runs
from tests.support.tools import eventually, free_ports

COUNTED = "echo ran >> runs; echo $$ > pid; while [ ! -e go ]; do sleep 0.05; done; echo finished; exit 7"


def test_a_job_outlives_ctrl_c_and_its_exit_code_is_not_lost(log_address, tmp_path):
    with CommandLine(log_address, tmp_path) as cli:
        up = cli.up()
        services = psutil.Process(up.pid).children()
        waiting = cli.start("submit", "--wait", "--", "sh", "-c", COUNTED)
        pid = pid_in(tmp_path / "pid")
        os.killpg(up.pid, signal.SIGINT)
        assert up.wait(60) == 0
        assert "left running" in up.said()
        assert "error" not in up.said().lower()
        assert runs(pid)
        assert not any(runs(each.pid) for each in services)

        (tmp_path / "go").touch()
        eventually(lambda: not runs(pid))
        cli.up()
        assert waiting.wait(60) == 1
        assert "finished\n" in waiting.said()
        assert "exit code 7" in waiting.said()
        assert (tmp_path / "runs").read_text() == "ran\n"


def test_a_crashed_service_is_reported_and_restarted_until_it_is_hopeless(cli, tmp_path):
    up = cli.up()
    with Client(cli.address) as client:
        job = client.submit(command=COUNTED, workdir=tmp_path)
        pid = pid_in(tmp_path / "pid")
        service_of(up, "executor").kill()
        service_of(up, "scheduler").kill()
        eventually(lambda: "adopted" in up.said())
        assert "the executor was killed by signal 9" in up.said()
        client.cancel(job)
    eventually(lambda: not runs(pid))
    assert (tmp_path / "runs").read_text() == "ran\n"

    for _ in range(2):
        (scheduler := eventually(lambda: service_of(up, "scheduler"))).kill()
        eventually(lambda: not runs(scheduler.pid))
    assert up.wait(60) == 1
    assert "cannot be kept running" in up.said()


def test_a_second_up_stands_by_and_stop_pods_requeues(cli, tmp_path):
    first = cli.up()
    services = psutil.Process(first.pid).children()
    second = cli.start("up", "--node", "here", "--stop-pods")
    eventually(lambda: "standing by" in second.said())
    with Client(cli.address) as client:
        client.submit(command=COUNTED, workdir=tmp_path)
    pid = pid_in(tmp_path / "pid")

    first.kill()
    eventually(lambda: "adopted" in second.said() and not any(runs(each.pid) for each in services))
    second.terminate()
    assert second.wait(60) == 0
    assert not runs(pid)
    assert (tmp_path / "runs").read_text() == "ran\n"
    cli.up()
    eventually(lambda: (tmp_path / "runs").read_text() == "ran\nran\n")


def test_services_run_apart_log_json_and_stop_on_sigterm(cli):
    services = {name: cli.start("run", name) for name in ("executor", "ingester", "projector", "scheduler")}
    assert cli("submit", "--wait", "--", "echo", "hi").stdout == "hi\n"
    for name, service in services.items():
        eventually(lambda: "started" in service.said())  # noqa: B023
        service.terminate()
        assert service.wait(60) == 0
        lines = [json.loads(line) for line in service.said().splitlines()]
        assert {line["service"] for line in lines} == {name}
        assert lines[-1]["message"] == "stopped"
    assert "writers ingest for themselves" in services["ingester"].said()


def test_a_service_waits_for_a_broker_that_is_not_up_and_says_so(cli):
    (port,) = free_ports(1)
    service = cli.start("run", "scheduler", "--log", f"kafka://127.0.0.1:{port}/x")
    eventually(lambda: "waiting for the log" in service.said())
    assert f"127.0.0.1:{port}" in service.said()
    assert service.poll() is None


@pytest.mark.parametrize("command", [["up"], ["run", "executor"]])
def test_a_simulated_log_is_never_run(cli, tmp_path, command):
    EmbeddedLog(tmp_path / "log", simulated=True).close()
    assert "simulation" in cli(*command, code=2).stderr
