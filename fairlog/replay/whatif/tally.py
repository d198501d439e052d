"""Measures a span by queue, whether it is the record or a simulation."""

from collections import Counter, defaultdict
from statistics import fmean
from typing import NamedTuple

from fairlog.events.catalog import Row
from fairlog.events.specs import CPU, GPU
from fairlog.scheduler.model.jobs import HELD, RETURNING, WAITING, Job, Pod
from fairlog.scheduler.observer import Observer
from fairlog.scheduler.state import HOUR_MS, State


class Figures(NamedTuple):
    """Only what falls inside the span counts. A wait is all the time that a job was ready and not running."""

    jobs: int  # that waited or ran
    started: int
    finished: int
    mean_wait_s: float
    worst_wait_s: float
    gpu_hours: float
    cpu_hours: float
    preemptions: int
    lost_gpu_hours: float  # that preempted pods had held since their lease


class Tally(Observer):
    def __init__(self, state: State, start_ms: int) -> None:
        self._state, self._start_ms = state, start_ms
        self.jobs: dict[str, tuple[str, str]] = {}  # name and queue
        self.waited_ms: Counter[str] = Counter()
        self._waiting_since: dict[str, int] = {}
        self._sums: dict[str, Counter[str]] = defaultdict(Counter)
        self._started: set[str] = set()
        self._preempted: set[tuple[str, int]] = set()
        for job in state.jobs.values():
            self._follow(job)

    def job_submitted(self, job: Job, row: Row) -> None:
        self._follow(job)

    def job_changed(self, job: Job, reason: str) -> None:
        self._follow(job)
        if job.state == "running":
            self._started.add(job.id)
        elif job.state in ("succeeded", "failed"):
            self._sums[job.template.spec.queue]["finished"] += 1

    def pod_stopping(self, pod: Pod) -> None:
        if pod.stopping == "preempted":
            self._preempted.add((pod.job.id, self._state.cycle))
            self._sums[pod.job.template.spec.queue]["lost"] += _asked(pod, GPU) * (self._state.now - pod.leased_at)

    def pod_ended(self, pod: Pod, outcome: str, exit_code: int | None, message: str) -> None:
        self._count_use(pod, self._state.now)

    def finish(self, end_ms: int) -> dict[str, Figures]:
        """By queue, and for all of them under the empty name."""
        for job_id, since in self._waiting_since.items():
            self.waited_ms[job_id] += max(0, end_ms - since)
        for pod in (pod for job in self._state.jobs.values() for pod in job.pods.values()):
            self._count_use(pod, end_ms)
        members: dict[str, list[str]] = defaultdict(list)
        for job_id, (_, queue) in self.jobs.items():
            members[queue].append(job_id)
        figures = {queue: self._figures(ids, self._sums[queue]) for queue, ids in sorted(members.items())}
        return figures | {"": self._figures(list(self.jobs), sum(self._sums.values(), Counter()))}

    def _follow(self, job: Job) -> None:
        now = max(self._state.now, self._start_ms)
        self.jobs[job.id] = job.name or job.id, job.template.spec.queue
        if job.phase in (WAITING, HELD, RETURNING):
            self._waiting_since.setdefault(job.id, now)
        else:
            self.waited_ms[job.id] += now - self._waiting_since.pop(job.id, now)

    def _count_use(self, pod: Pod, until_ms: int) -> None:
        for resource in (GPU, CPU):
            held_ms = max(0, until_ms - max(pod.leased_at, self._start_ms))
            self._sums[pod.job.template.spec.queue][resource] += _asked(pod, resource) * held_ms

    def _figures(self, job_ids: list[str], sums: Counter[str]) -> Figures:
        ids, waits = set(job_ids), [self.waited_ms[job_id] / 1000 for job_id in job_ids] or [0.0]
        gpu, cpu, lost = (sums[key] / 1000 / HOUR_MS for key in (GPU, CPU, "lost"))
        preemptions = sum(1 for job_id, _ in self._preempted if job_id in ids)
        started = len(ids & self._started)
        return Figures(len(ids), started, sums["finished"], fmean(waits), max(waits), gpu, cpu, preemptions, lost)


def _asked(pod: Pod, resource: str) -> int:
    return dict(pod.job.template.spec.tasks[pod.task].resources).get(resource, 0)
