import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import HealthCheck, given, note, settings
from hypothesis import strategies as st

from fairlog.events import decisions
from fairlog.events.catalog import EVENT_TYPES
from tests.properties.properties import check_script
from tests.properties.run import attempt_seed
from tests.properties.scripts import draw_script

PRINT_HASHES = """
import sys
from pathlib import Path
from tests.properties.properties import check_script
from tests.properties.scripts import draw_script
for seed in range(30):
    print(check_script(draw_script(seed), Path(sys.argv[1], str(seed)))[-1].cursor.hash.hex())
"""


@settings(max_examples=120, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(seed=st.integers(0, 2**32), data=st.data())
def test_a_random_history_is_safe_live_and_restartable(seed, data):
    script = draw_script(seed)
    left_out = data.draw(st.sets(st.integers(0, len(script) - 1)), label="steps left out")
    note(f"the whole script: python -m tests.properties.run --seed {seed}")
    with TemporaryDirectory() as folder:
        check_script([step for place, step in enumerate(script) if place not in left_out], Path(folder))


def test_the_histories_reach_every_decision_and_every_rule():
    wanted = {each.layout.__name__ for each in EVENT_TYPES.values() if each.layout.__module__ == decisions.__name__}
    wanted |= {f"evicted by {rule}" for rule in ("class", "surplus", "guarantee", "fair_share")}
    made = Counter()
    for seed in range(400):
        _, _, failure, decided = attempt_seed(seed)
        assert not failure, f"seed {seed}"
        made += decided
        if wanted <= set(made):
            break
    assert wanted - set(made) == set()


def test_the_hash_seed_changes_no_byte(tmp_path):
    def hashes(hash_seed):
        return subprocess.check_output(
            [sys.executable, "-c", PRINT_HASHES, tmp_path / hash_seed],
            cwd=Path(__file__).parents[2],
            env={**os.environ, "PYTHONHASHSEED": hash_seed},
        ).split()

    first = hashes("1")
    assert len(set(first)) == 30
    assert hashes("2") == first
