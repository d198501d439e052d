"""Carries a recorded state on in virtual time, in a scratch log."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fairlog.events.decisions import JobLeased
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.inputs import NodeReported, PodEnded
from fairlog.events.records import Cycle
from fairlog.executors.simulated import SimulatedExecutor
from fairlog.replay.simulation.cluster import VirtualCluster
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.state import State


def unwatched(state: State, node: Node) -> NodeReported:
    """No heartbeats come in a simulation, so a node has no executor, and is cordoned if its own was silent."""
    return node.report._replace(executor="", cordoned=node.report.cordoned or node.executor in state.executors)


@contextmanager
def carry_on(state: State, now_ms: int, executor: SimulatedExecutor) -> Iterator[VirtualCluster]:
    """Uses up the state. The executor takes over its pods, and must already know their work."""
    with (
        TemporaryDirectory(prefix="fairlog-estimate-") as folder,
        EmbeddedLog(Path(folder), simulated=True) as log,
        closing(VirtualCluster(log, now_ms, executor, "estimate", state)) as cluster,
    ):
        for node in state.nodes.values():
            if node.executor:
                cluster.publish(unwatched(state, node))
        for job in [job for job in state.jobs.values() if job.pods]:
            live = [pod for pod in job.pods.values() if not pod.stopping]
            for pod in job.pods.values():
                if pod.stopping:
                    cluster.publish(PodEnded(job.id, pod.lease, "stopped"))
            if live:
                since = min(pod.leased_at for pod in live)
                leased = JobLeased(job.id, tuple([(pod.lease, pod.task, pod.index, pod.node.name) for pod in live]))
                executor.observe(Cycle(0, since, 0, 0, (), (), [leased]))
                executor.act(since)
                reports = executor.take_reports()
                for time_ms, report in reports if not all(pod.started for pod in live) else ():
                    cluster.publish(report, time_ms)
        yield cluster
