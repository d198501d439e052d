import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SCENARIO = "nodes: [{name: n, resources: {cpu: 1}}]\nsteps: [submit: {name: a}, cycle: 1, expect: {running: {a: %s}}]"


@pytest.fixture
def fairlog(tmp_path):
    def fairlog(*arguments, **files):
        for name, text in files.items():
            (tmp_path / name).write_text(text, "utf-8")
        env = os.environ | {"FAIRLOG_LOG": str(tmp_path / "own"), "TMPDIR": str(tmp_path), "PYTHONIOENCODING": "ascii"}
        command = [sys.executable, "-m", "fairlog", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return fairlog


def test_simulate_writes_a_fresh_log_and_never_an_old_one(fairlog, tmp_path):
    done = fairlog("simulate", "trace", "--format", "json", trace="submit,duration\n0,60\n1,\n")
    [summary] = json.loads(done.stdout)
    assert (done.returncode, summary["succeeded"], summary["skipped"]) == (0, 1, {"no duration": 1})
    assert (Path(summary["log"]) / "log.sqlite").exists()
    assert not (tmp_path / "own").exists()
    again = fairlog("simulate", "trace", "--log", summary["log"])
    assert (again.returncode, "already holds a log" in again.stderr) == (2, True)


def test_simulate_takes_armadas_three_files(fairlog):
    template = (
        "{number: 3, requirements: {resourceRequirements: {requests: {cpu: 2}}}, runtimeDistribution: {minimum: 1m}}"
    )
    done = fairlog(
        *("simulate", "work", "--node-file", "nodes", "--config", "config"),
        work=f"queues: [{{name: a, jobTemplates: [{template}]}}, {{name: bü, jobTemplates: [{template}]}}]",
        nodes="clusters: [{name: c, nodeTemplates: [{number: 2, totalResources: {resources: {cpu: 2}}}]}]",
        config="priorityClasses: {low: {priority: 1}}\ndefaultPriorityClassName: low\nmaximumSchedulingRate: 5\n",
    )
    for text in ("2 of cpu=2", "6 succeeded", "mean 0:01:00, worst 0:02:00", "ignored: maximumSchedulingRate", "Jain"):
        assert text in done.stdout


def test_a_bad_flag_writes_nothing(fairlog, tmp_path):
    done = fairlog("simulate", "trace", "--node-resources", "cpu=lots", "--log", "new", trace="submit,duration\n0,1\n")
    assert (done.returncode, "--node-resources: cpu: expected a quantity" in done.stderr) == (2, True)
    assert not (tmp_path / "new").exists()


def test_scenario_exits_by_its_worst_file(fairlog, tmp_path):
    done = fairlog("scenario", "good", "wrong", "--log", "logs", good=SCENARIO % 1, wrong=SCENARIO % 2)
    assert (done.returncode, "step 3: running.a: expected 2, actual 1" in done.stdout) == (1, True)
    assert sorted(path.parent.name for path in tmp_path.glob("logs/*/log.sqlite")) == ["good", "wrong"]
    done = fairlog("scenario", "bad", "good", "--format", "json", bad=SCENARIO % "x")
    bad, good = json.loads(done.stdout)
    assert (done.returncode, bad["passed"], good["passed"]) == (2, False, True)
    assert good["cycle_steps"][0].keys() == {"cycles", "leases", "preemptions", "cpu_s", "wall_s"}
