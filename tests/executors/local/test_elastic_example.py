"""The example in examples/elastic, in real processes."""

import re
import sys
from pathlib import Path

import yaml

from fairlog.events.catalog import typed
from fairlog.events.decisions import JobRetried
from fairlog.events.inputs import Configured, PodEnded
from fairlog.events.log import Stream
from fairlog.events.records import Batch, pack_batches
from fairlog.executors.local import executor
from fairlog.replay.check import Checker
from tests.executors.local.test_executor import world  # noqa: F401
from tests.properties.properties import read_steps

EXAMPLE = Path(__file__).parents[3] / "examples" / "elastic"
STEPS = 60


def test_it_grows_shrinks_and_loses_no_step(world, monkeypatch):  # noqa: F811
    monkeypatch.setattr(executor, "READ_REPORTS_EVERY_S", 0.05)
    quick = Configured({"resize_interval_ms": 200, "restart_cost_ms": 0})
    world.log.append(Stream.EVENTS, pack_batches([Batch(0, "", [0], ["test"], [quick])]))
    keys = yaml.safe_load((EXAMPLE / "job.yaml").read_text())
    command = [sys.executable, str(EXAMPLE / keys.pop("command")[1])]
    node, job_id = world.executor(), world.submit(command, env={"STEPS": STEPS}, **keys)

    def steps():
        text = "".join(file.read_text() for file in world.folder.glob(f"log/executor/pods/{job_id}-*/output"))
        return sorted((int(a), int(b), line) for a, b, line in re.findall(r"step (\d+) on (\d) replicas: (.*)", text))

    world.run(node, until=lambda: any(replicas == 4 for _, replicas, _ in steps()))
    rival = world.submit("while [ ! -e go ]; do sleep 0.02; done", resources={"cpu": 2})
    world.run(node, until=lambda: steps()[-1][1] == 2)
    assert world.state(rival) == "running"
    (world.folder / "go").touch()
    world.run(node, until=lambda: world.state(job_id) in ("succeeded", "failed"))

    assert world.state(job_id) == "succeeded"
    assert [step for step, _, _ in steps()] == list(range(1, STEPS + 1))
    assert (steps()[0][1], steps()[-1][2]) == (1, "y = 3.0000 x + 2.0000")
    history = read_steps(world.log)
    inputs = [typed(row) for step in history for _, batch in step.inputs for row in batch.events]
    assert ("stopped", 143) in {(each.outcome, each.exit_code) for each in inputs if isinstance(each, PodEnded)}
    assert not [row for step in history for row in step.cycle.decisions if isinstance(typed(row), JobRetried)]
    assert list(Checker().check(world.log)) == []
