"""Random histories in which most jobs are elastic, and time passes often enough for them to be resized."""

from collections import Counter

from fairlog.events.catalog import typed
from fairlog.events.decisions import JobResized
from tests.properties.properties import check_script
from tests.properties.scripts import draw_elastic_script


def test_the_checker_finds_nothing_and_restarts_change_nothing(tmp_path):
    seen = Counter()
    for seed in range(25):
        steps = check_script(draw_elastic_script(seed), tmp_path / str(seed))
        events = (typed(row) for step in steps for row in step.cycle.decisions)
        seen.update((e.reason, e.replicas > e.old_replicas) for e in events if isinstance(e, JobResized))
    assert set(seen) == {("speedup", True), ("speedup", False), ("pod_lost", False)}
