"""Allocation problems recorded from Pollux, put to the search that `resize` uses, under Pollux's own objective."""

import json
import time
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from fairlog.events.specs import GPU
from fairlog.scheduler.actions.resize.options import options_for
from fairlog.scheduler.actions.resize.packing import Bidder, Fit, Floor, Place
from fairlog.scheduler.actions.resize.search import search
from fairlog.scheduler.model.vectors import Ask, Lanes

TIE = 1e-6
MAX_NODES_OF_A_JOB = 16
Problem = dict[str, Any]


class Result(NamedTuple):
    name: str
    ratio: float  # our objective over Pollux's
    cpu_s: float
    pollux_cpu_s: float


def run(file: Path) -> Result:
    problem = json.loads(file.read_text())
    began = time.process_time()
    places = solve(problem)
    cpu_s = time.process_time() - began
    pollux = problem["pollux"]
    return Result(file.stem, objective(problem, places) / pollux["objective"], cpu_s, pollux["cpu_seconds"])


def solve(problem: Problem) -> list[Place]:
    lanes, nodes = Lanes(), problem["nodes"]
    fit = Fit(Ask(lanes, lanes.pack(((GPU, 1000),))))

    def bidder(job: dict[str, Any]) -> Bidder:
        curves, current = (job["speedup_one_node"], job["speedup_multi_node"]), _place(job["current"])
        sizes = range(job["min_replicas"], job["max_replicas"] + 1)
        options = options_for(curves, sizes, current, lambda speed, stays: _cost(problem, job, speed, stays))
        return Bidder(options, current, 1, fit, range(len(nodes)))

    floor = Floor([gpus * fit.pod.amount for gpus in nodes], {})
    places = search(list(map(bidder, problem["jobs"])), sum(nodes), floor)
    assert places is not None, "giving every job nothing always fits"
    return places


def objective(problem: Problem, places: list[Place]) -> float:
    """Raises ValueError for an answer that breaks the problem's rules."""
    used, spanning, total = Counter[int](), Counter[int](), 0.0
    for job, place in zip(problem["jobs"], places, strict=True):
        replicas, spans = sum(count for _, count in place), len(place) > 1
        if (place and not job["min_replicas"] <= replicas <= job["max_replicas"]) or len(place) > MAX_NODES_OF_A_JOB:
            raise ValueError(f"{job['name']} has {replicas} replicas on {len(place)} nodes")
        used.update(dict(place))
        spanning.update(node for node, _ in place if spans)
        speed = job["speedup_multi_node" if spans else "speedup_one_node"][replicas]
        total += _cost(problem, job, speed, place == _place(job["current"]))
    if any(used[node] > gpus or spanning[node] > 1 for node, gpus in enumerate(problem["nodes"])):
        raise ValueError("a node is overfull, or carries two jobs that span nodes")
    return len(places) / total


def _cost(problem: Problem, job: dict[str, Any], speed: float, stays: bool) -> float:
    factor: float = 1.0 if stays else job["restart_factor"]
    return 1 / (speed * factor * len(problem["nodes"]) / float(sum(problem["nodes"])) + 0.001)


def _place(nodes: list[int]) -> Place:
    return tuple(sorted(Counter(nodes).items()))
