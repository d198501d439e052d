import pytest

from tests.support.command_line import CommandLine


@pytest.fixture
def cli(tmp_path):
    """On an embedded log that does not exist yet."""
    with CommandLine(str(tmp_path / "log"), tmp_path) as command_line:
        yield command_line
