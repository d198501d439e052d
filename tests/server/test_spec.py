"""Generated requests, well formed and not, get only the answers that the OpenAPI document promises."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.command_line import CommandLine
from tests.support.server import Api
from tests.support.tools import eventually, free_ports

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
EXAMPLES = os.environ.get("FAIRLOG_TEST_EXAMPLES", "2")


def test_schemathesis_finds_nothing(tmp_path):
    """On a log of its own with no executor, so that no generated command is ever run."""
    [port] = free_ports(1)
    with CommandLine(str(tmp_path / "log"), tmp_path) as cli:
        cli.start("run", "scheduler")
        server = cli.start("run", "server", f"--port={port}")
        eventually(lambda: "listening" in server.said())
        api = Api(url := f"http://127.0.0.1:{port}", cli("token", "create", "fuzz", "--role=admin").stdout.strip())
        api.write("events", {"type": "node_reported", "name": "n", "resources": {"cpu": 1}})
        eventually(lambda: api.read("history")["scheduler"])
        api.submit(name="a")
        (tmp_path / "spec.json").write_text(api.get("openapi.json").text)
        (tmp_path / "schemathesis.toml").write_text('[parameters]\nfollow = "false"\ntimeout = 0\n')
        options = f"--url={url} --checks={CHECKS} --phases=fuzzing --seed=1 --max-examples={EXAMPLES} --no-shrink"
        options += " --suppress-health-check=all --generation-database=none --request-timeout=90 --warnings=off"
        done = subprocess.run(
            [
                Path(sys.executable).with_name("schemathesis"),
                "run",
                "spec.json",
                *options.split(),
                f"-HAuthorization: Bearer {api.token}",
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert "Traceback" not in server.said()
