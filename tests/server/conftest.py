import pytest

from tests.support.command_line import CommandLine
from tests.support.server import Served

QUEUES = [{"name": "lab"}, {"name": "vision", "parent": "lab"}, {"name": "ops"}, {"name": "other"}]


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """Shared, so a test looks only at jobs of its own."""
    folder = tmp_path_factory.mktemp("served")
    with CommandLine(str(folder / "log"), folder) as cli:
        served = Served(cli)
        assert served.admin.write("queues", {"queues": QUEUES})["status"] == "accepted"
        yield served
        assert "Traceback" not in served.up.said()


@pytest.fixture
def api(served):
    return served.admin
