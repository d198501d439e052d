"""What must hold of a resize. The room that it holds is judged like any other hold."""

from collections.abc import Iterator

from fairlog.events.decisions import JobResized
from fairlog.replay.check.cluster import Cluster
from fairlog.replay.check.findings import Fault, Invariant
from fairlog.replay.check.model import Job, Spot


class ResizeWatch:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._ran_in = 0  # that cycle
        self._promised: dict[Job, tuple[int, list[Spot]]] = {}  # its new size, and the room that stays its own

    def ran(self) -> Iterator[Fault]:
        cluster, last_ms = self._cluster, self._cluster.resized_ms
        if last_ms is not None and cluster.now_ms - last_ms < cluster.settings.config.resize_interval_ms:
            yield Fault(Invariant.FORBIDDEN_EVICTION, (), "resize ran twice in one resize_interval")
        cluster.resized_ms, self._ran_in = cluster.now_ms, cluster.cycle

    def resized(self, job: Job, event: JobResized) -> Iterator[Fault]:
        if reason := self._barred(job, event):
            yield Fault(Invariant.FORBIDDEN_EVICTION, (job.id,), f"it was resized, but {reason}")
        if event.replicas:
            own = [(pod.task, pod.node) for pod in job.pods.values() if not pod.stopping]
            self._promised[job] = event.replicas, own if event.reason == "pod_lost" else []
        sheltered_until_ms = job.sheltered_until_ms
        self._cluster.requeue(job)
        job.sheltered_until_ms = sheltered_until_ms

    def held(self, job: Job, pods: int) -> list[Spot] | None:
        """None unless this is the hold that a resize promised."""
        if job in self._promised and self._promised[job][0] == pods:
            return self._promised.pop(job)[1]
        return None

    def end_cycle(self) -> Iterator[Fault]:
        while self._promised:
            job, (replicas, _) = self._promised.popitem()
            yield Fault(Invariant.USELESS_EVICTION, (job.id,), f"no room was held for its new size, {replicas}")

    def _barred(self, job: Job, event: JobResized) -> str | None:
        cluster = self._cluster
        if not job.kind.elastic:
            return "it is not elastic"
        if not cluster.preemptible(job.kind):
            return "it is not preemptible"
        if event.reason == "pod_lost":
            return None if job in cluster.shrunk else "it has lost no pod"
        if self._ran_in != cluster.cycle:
            return "resize did not run in this cycle"
        if not event.replicas:
            return "to nothing"
        if any(pod.cycle == cluster.cycle for pod in job.pods.values()):
            return "it was leased in the same cycle"
        if any(cluster.now_ms - pod.leased_ms < cluster.class_of(job.kind).min_runtime_ms for pod in job.pods.values()):
            return "it is younger than its class's min_runtime"
        return None
