"""What is known of an elastic job: how fast it runs at each size, and how much it has done and has left."""

from collections import Counter

from fairlog.scheduler.model.jobs import Job
from fairlog.scheduler.model.nodes import Node

ONE = 1000  # a speedup of 1


def curve_of(job: Job, spans: bool) -> tuple[int, ...]:
    """The last that it reported, or else its spec's."""
    source = job.notes if job.notes.speedup else job.template.spec
    return (spans and source.speedup_multi_node) or source.speedup


def speed_at(job: Job, replicas: int, nodes: int) -> int:
    """A curve is flat past its end."""
    curve = curve_of(job, nodes > 1)
    return curve[min(replicas, len(curve)) - 1] if replicas else 0


def live_nodes(job: Job) -> Counter[Node]:
    return Counter([pod.node for pod in job.pods.values() if not pod.stopping])


def speed_now(job: Job) -> int:
    nodes = live_nodes(job)
    return speed_at(job, nodes.total(), len(nodes))


def work_done(job: Job, counted_until: int | None, now: int, restart_ms: int) -> int:
    """In milliseconds of one replica, by its own curve."""
    if not job.pods:
        return job.notes.work_ms
    since = max(counted_until or 0, next(iter(job.pods.values())).leased_at + restart_ms)
    return job.notes.work_ms + max(0, now - since) * speed_now(job) // ONE


def work_left(job: Job) -> int:
    """A job that reports no progress is taken to be half done. Work beyond what it foretold counts the same way."""
    return abs(job.notes.total_work_ms - job.notes.work_ms)
