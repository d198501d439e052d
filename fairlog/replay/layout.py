"""What runs where: each node with its pods and foreign pods, and the room that is held."""

from collections import defaultdict
from typing import Any

from fairlog.events.specs import in_user_units
from fairlog.replay.show import hold_rows, node_row
from fairlog.scheduler.model.jobs import Pod
from fairlog.scheduler.state import State


def layout(state: State, limit: int) -> dict[str, Any]:
    """It leaves the state as it is."""
    foreign = defaultdict(list)
    for name, pod in state.foreign.items():
        foreign[pod.report.node].append({"name": name, "resources": _in_units(pod.report.resources)})
    nodes = [
        node_row(state, node)
        | {"labels": dict(node.report.labels), "taints": node.report.taints}
        | {"pods": list(map(_pod, node.pods)), "foreign_pods": foreign[node.name]}
        for node in map(state.nodes.__getitem__, sorted(state.nodes)[:limit])
    ]
    return {"cycle": state.cycle, "total": len(state.nodes), "nodes": nodes, "holds": list(hold_rows(state, True))}


def _pod(pod: Pod) -> dict[str, Any]:
    job, spec = pod.job, pod.job.template.spec
    asked = _in_units(spec.tasks[pod.task].resources)
    return {"job_id": job.id, "name": job.name, "queue": spec.queue, "resources": asked, "stopping": pod.stopping or ""}


def _in_units(amounts: Any) -> dict[str, int | float]:
    return {name: in_user_units(name, amount) for name, amount in amounts}
