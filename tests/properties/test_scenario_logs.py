from pathlib import Path

import pytest

from fairlog.events.embedded import EmbeddedLog
from fairlog.replay.check import Checker
from fairlog.replay.scenario import run_scenario

FILES = sorted((Path(__file__).parents[1] / "scenarios").glob("*/*.yaml"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_the_checker_finds_nothing(file, tmp_path):
    run_scenario(file, tmp_path)
    checker = Checker()
    with EmbeddedLog(tmp_path) as log:
        assert list(checker.check(log)) == []
    assert checker.cluster.cycle > 0
