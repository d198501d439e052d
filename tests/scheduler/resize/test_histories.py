"""Random histories in which most jobs are elastic, and time passes often enough for them to be resized."""

from collections import Counter
from itertools import pairwise

from fairlog.events.catalog import typed
from fairlog.events.decisions import JobResized
from fairlog.events.embedded import EmbeddedLog
from fairlog.ingester.files import parse_documents
from fairlog.replay.export import export_cycle
from fairlog.replay.scenario import run_scenario
from tests.properties.histories import play
from tests.properties.properties import check_script, read_steps
from tests.properties.scripts import draw_elastic_script


def test_the_checker_finds_nothing_and_restarts_change_nothing(tmp_path):
    seen = Counter()
    for seed in range(25):
        steps = check_script(draw_elastic_script(seed), tmp_path / str(seed))
        events = (typed(row) for step in steps for row in step.cycle.decisions)
        seen.update((e.reason, e.replicas > e.old_replicas) for e in events if isinstance(e, JobResized))
    assert set(seen) == {("speedup", True), ("speedup", False), ("pod_lost", False)}


def test_the_cycles_around_a_resize_are_exported_and_pass(tmp_path):
    exported = 0
    for seed in range(12):
        with EmbeddedLog(tmp_path / str(seed), simulated=True) as log:
            play(draw_elastic_script(seed), log)
            cycles = [step.cycle for step in read_steps(log)]
            for before, cycle in pairwise(cycles):
                if any(isinstance(typed(row), JobResized) for row in (*before.decisions, *cycle.decisions)):
                    text = export_cycle(log, cycle.number)
                    assert list(map(str, run_scenario(parse_documents("export", text)[0]).failures)) == [], text
                    exported += 1
    assert exported
