import sys
from pathlib import Path

import pytest

from fairlog.replay.scenario import run_scenario
from tests.manual.pages import ROOT, blocks
from tests.support.command_line import CommandLine
from tests.support.tools import eventually


@pytest.fixture(scope="session")
def night(tmp_path_factory):
    """The log of the manual's incident."""
    folder = tmp_path_factory.mktemp("night") / "log"
    assert run_scenario(ROOT / "examples/debugging/incident.yaml", folder).passed
    return str(folder)


@pytest.fixture(scope="module")
def newcomer(tmp_path_factory):
    """Has pasted the README's first commands into a shell, and their `up` still runs."""
    folder = tmp_path_factory.mktemp("newcomer")
    (folder / "examples").symlink_to(ROOT / "examples")
    script = next(block.text for block in blocks("sh") if block.page == "README.md" and "fairlog up" in block.text)
    with CommandLine(str(folder / "log"), folder) as cli:
        cli.env["PATH"] = f"{Path(sys.executable).parent}:{cli.env['PATH']}"
        cli.shell = cli.start("-ec", f"{script}\necho all ran\nwait", program=["bash"])
        eventually(lambda: "all ran" in cli.shell.said() or cli.shell.poll() is not None, timeout_s=150)
        yield cli
