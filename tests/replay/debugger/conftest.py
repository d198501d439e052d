from pathlib import Path
from tempfile import mkdtemp

import pytest
import yaml

from fairlog import History
from fairlog.replay.scenario import run_scenario

EXAMPLES = Path(__file__).parents[3] / "examples" / "debugging"


@pytest.fixture
def play(tmp_path):
    """Runs a scenario's text into a new log, and gives its History."""
    opened = []

    def run(text):
        folder = Path(mkdtemp(dir=tmp_path)) / "log"
        assert run_scenario({"about": "A test.", **yaml.safe_load(text)}, folder).failures == []
        opened.append(History(folder))
        return opened[-1]

    yield run
    for history in opened:
        history.close()


@pytest.fixture(scope="session")
def night(tmp_path_factory):
    """The manual's incident: smoke-test evicts pretrain in cycle 3, at 03:00, and pretrain starts again at 04:00."""
    folder = tmp_path_factory.mktemp("night") / "log"
    run_scenario(EXAMPLES / "incident.yaml", folder)
    with History(folder) as history:
        yield history
