"""CPU time of the scheduler's whole work on the seven workloads, beside Armada's."""

import json
import shlex
import subprocess
from contextlib import closing
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory

from benchmarks.harness import apart, duration, heading, row
from benchmarks.workloads import GPU, WORKLOADS, workload
from fairlog.events.address import open_log
from fairlog.replay.scenario import run_scenario
from fairlog.scheduler.follower import Follower

# Armada 207cc9e at seed 1, on two cores of an idle AMD EPYC. Only a rough guide on any other machine.
STATED_CPU_S = dict(zip(WORKLOADS, (1.74, 0.85, 0.19, 0.21, 0.67, 3.60, 2.57), strict=True))


def ours(name, seed, scale=1, allocation=True):
    with TemporaryDirectory() as folder:
        result = run_scenario(workload(name, seed, scale), Path(folder, "log"))
        assert result.passed, result.failures
        found = result.cycle_steps[-1]._asdict()
        if allocation:
            with open_log(Path(folder, "log")) as log, closing(Follower(log)) as follower:
                state = follower.catch_up()
            pool = state.pools["default"]
            used = state.lanes.unpack(sum(queue.use - queue.held for queue in pool.root.children.values()))
            capacity = state.lanes.unpack(pool.node_capacity)
            for key, resource in (("cpu_allocated", "cpu"), ("gpu_allocated", GPU)):
                found[key] = used.get(resource, 0) / capacity[resource] if resource in capacity else None
    return found


def theirs(command, name, seed):
    """The command takes a scenario file in JSON, and prints an object with the keys that `ours` gives."""
    with TemporaryDirectory() as folder:
        file = Path(folder, "workload.json")
        file.write_text(json.dumps(workload(name, seed)))
        return json.loads(subprocess.run([*shlex.split(command), file], check=True, capture_output=True).stdout)


def _work(runs):
    def middle(key):
        return median(run[key] for run in runs)

    shares = [f"{middle(key):.1%}" for key in ("cpu_allocated", "gpu_allocated") if runs[0][key] is not None]
    return f"{middle('leases'):,.0f} / {middle('preemptions'):,.0f}", " / ".join(shares)


def compare(seeds, armada=None):
    """Medians over the seeds. The two take turns, so that both meet the same machine."""
    peer = "Armada" if armada else "Armada, as stated"
    work = ("Leases / preemptions", "CPU / GPU allocated")
    heading(
        "Beside Armada",
        "Workload",
        "fairlog",
        peer,
        "Ratio",
        *work,
        *(f"Armada: {each}" for each in work if armada),
    )
    ratios = []
    for name in WORKLOADS:
        pairs = [(apart(ours, name, seed), armada and theirs(armada, name, seed)) for seed in seeds]
        own, other = zip(*pairs, strict=True)
        own_s = median(run["cpu_s"] for run in own)
        other_s = median(run["cpu_s"] for run in other) if armada else STATED_CPU_S[name]
        ratios.append(other_s / own_s)
        row(
            f"`{name}`",
            duration(own_s),
            duration(other_s),
            f"{ratios[-1]:.1f}",
            *_work(own),
            *(_work(other) if armada else ()),
        )
    print(f"\nGeometric mean: {geometric_mean(ratios):.1f}")


def at_scale(seeds):
    heading("Ten times the nodes and jobs", "Workload", "Scale 1", "Scale 10", "Growth")
    for name in WORKLOADS:
        small, large = (median(apart(ours, name, seed, scale, False)["cpu_s"] for seed in seeds) for scale in (1, 10))
        row(f"`{name}`", duration(small), duration(large), f"{large / small:.1f}")
