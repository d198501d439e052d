"""docker-compose.yml, short of running its images: its services run as processes, on the tests' broker."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from fairlog.events.address import open_log
from fairlog.events.log import Stream
from tests.support.broker import Node
from tests.support.command_line import CommandLine
from tests.support.server import Api
from tests.support.tools import eventually, free_ports, require

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def services():
    compose = require("docker-compose", "install Docker Compose; it needs no engine for this")
    done = subprocess.run([compose, "config"], cwd=ROOT, check=True, capture_output=True)
    return yaml.safe_load(done.stdout)["services"]


def test_kafka_accepts_the_brokers_settings_and_the_services_can_find_it(services, tmp_path):
    environment = services["kafka"]["environment"]
    settings = {name.removeprefix("KAFKA_").lower().replace("_", "."): value for name, value in environment.items()}
    Node(tmp_path / "broker", settings).format()  # validates them, and opens no port
    assert settings["log.dirs"] in str(services["kafka"]["volumes"])
    server = services["scheduler"]["environment"]["FAIRLOG_LOG"].split("/")[2]
    assert f"//{server}" in settings["advertised.listeners"]
    assert all("127.0.0.1" in str(port) for service in services.values() for port in service.get("ports", ()))


def test_the_services_run_a_producers_job_and_outlive_garbage_and_a_killed_scheduler(services, kafka_address, tmp_path):
    ours = {name: service for name, service in services.items() if "build" in service}
    assert sorted(ours) == ["executor", "ingester", "projector", "scheduler", "server"]
    server = ours.pop("server")
    assert str(server["ports"][0]["target"]) + "/healthz" in server["healthcheck"]["test"][-1]
    assert all(list(each["environment"]) == ["FAIRLOG_LOG"] for each in ours.values())  # which the test's replaces
    assert all(each["command"][0] == each["healthcheck"]["test"][1] == "fairlog" for each in ours.values())
    with CommandLine(kafka_address, tmp_path) as cli:

        def column(query):
            return [value for row in cli.rows("sql", query) for value in row.values()]

        running = {name: cli.start(*service["command"][1:]) for name, service in ours.items()}
        [port] = free_ports(1)
        running["server"] = cli.start(*server["command"][1:], "--host=127.0.0.1", f"--port={port}")
        eventually(lambda: "the node is ready" in running["executor"].said())
        subprocess.run([sys.executable, ROOT / "examples/producer.py", *kafka_address.split("/")[2:]], check=True)
        eventually(lambda: column("SELECT state FROM jobs") == ["succeeded"])
        assert cli("logs", "hello").stdout == "hello from Kafka\n"
        eventually(lambda: "listening" in running["server"].said())
        with Api(f"http://127.0.0.1:{port}", cli("token", "create", "me", "--role=admin").stdout.strip()) as api:
            assert api.read("jobs/hello/output")["data"] == "hello from Kafka\n"
            [outcome] = api.write("jobs", {"command": "true", "resources": {"cpu": 999}})["outcomes"]
            assert outcome["status"] == "accepted"
            assert api.read(f"jobs/{outcome['job_id']}")["job"]["user"] == "me"
            assert "fairlog_scheduler_up 1.0" in api.get(f"http://127.0.0.1:{port}/metrics").text

        running["scheduler"].kill()
        running["scheduler"] = cli.start(*ours["scheduler"]["command"][1:])
        with open_log(kafka_address) as log:
            log.produce(Stream.INBOX, [("me", b"garbage")])
        assert cli("submit", "--wait", "--", "echo", "again").stdout == "again\n"
        eventually(lambda: column("SELECT count(*) FROM rejections") == [1])
        assert column("SELECT end_reason FROM leases") == ["succeeded"] * 2
        for service in ours.values():
            cli(*service["healthcheck"]["test"][2:])

        for process in running.values():
            process.send_signal(signal.SIGTERM)
        for process in running.values():
            assert process.wait(30) == 0
            assert [json.loads(line)["message"] for line in process.said().splitlines()][-1] == "stopped"
        assert "none runs" in cli("status", "scheduler", code=1).stdout
        cli("copy", kafka_address, "backup")
        cli("replay", "verify")
        cli("replay", "check", "--log", "backup")
