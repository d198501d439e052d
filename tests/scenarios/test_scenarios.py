from pathlib import Path

import pytest

from fairlog.events.embedded import EmbeddedLog
from fairlog.replay.check import Checker
from fairlog.replay.scenario import run_scenario

HERE = Path(__file__).parent
FILES = sorted([*HERE.glob("*/*.yaml"), *HERE.parents[1].glob("examples/scheduling/*.yaml")])


def test_the_files_are_found():
    assert len(FILES) >= 122


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_scenario(file, tmp_path):
    result = run_scenario(file, tmp_path)
    assert result.passed, "\n".join(map(str, result.failures))
    checker = Checker()
    with EmbeddedLog(tmp_path) as log:
        assert list(checker.check(log)) == []
    assert checker.cluster.cycle > 0
