"""An executor in virtual time. It knows pods only from decisions, and runs nothing."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count

from fairlog.events import decisions
from fairlog.events.catalog import Row, tag_of
from fairlog.events.inputs import PodEnded, PodStarted
from fairlog.events.records import Cycle
from fairlog.events.specs import JobSpec
from fairlog.executors.simulated_training import Training

Report = tuple[int, Row]  # the moment it happened, and the event

LEASED = tag_of(decisions.JobLeased)
PREEMPTED = tag_of(decisions.JobPreempted)
PODS_STOPPED = tag_of(decisions.PodsStopped)
REVOKED = tag_of(decisions.LeasesRevoked)
REQUEUED = tag_of(decisions.JobRequeued)
ENDED = tag_of(decisions.JobEnded)
RESIZED = tag_of(decisions.JobResized)


@dataclass(slots=True)
class Work:
    """What a job will do, which the scheduler is never told, and what it has done."""

    duration_ms: int | None = None  # None: it runs until something ends it
    time_limit_ms: int = 0
    done_ms: int = 0  # kept from attempts that were evicted
    runs: list[tuple[int, int]] = field(default_factory=list)  # start and end of each past attempt
    training: Training | None = None  # for an elastic job, in place of the duration


def stated_work(spec: JobSpec, duration_ms: int | None) -> Work:
    """An elastic job's duration is that on one replica."""
    training = Training.by_spec(spec, duration_ms) if duration_ms and spec.is_elastic() else None
    return Work(duration_ms, spec.time_limit_ms, training=training)


@dataclass(slots=True)
class Attempt:
    """A job's pods from its minimum's lease on. They end together, however late a surplus pod joined."""

    number: int  # lower is older
    leased_at: int
    leases: list[int]  # not told to stop
    started_at: int | None = None
    pods: tuple[Row, ...] = ()  # of its first lease


class SimulatedExecutor:
    def __init__(self, *, evicted_work_is_lost: bool = False) -> None:
        self.start_pods = True
        self.stop_pods = True
        self.work: dict[str, Work] = {}  # only jobs that end by themselves need an entry
        self.attempts: dict[str, Attempt] = {}
        self._evicted_work_is_lost = evicted_work_is_lost
        self._numbers = count()
        self._reported_at = -1
        self._training: dict[str, Training] = {}  # of those that run
        self._starting: list[tuple[str, int]] = []
        self._stopping: dict[tuple[str, int], None] = {}
        self._ends: list[tuple[int, bool, int, str]] = []  # a heap: when, whether by time limit, attempt, job
        self._reports: list[Report] = []

    def observe(self, cycle: Cycle) -> None:
        now = cycle.time_ms
        for row in cycle.decisions:
            tag, job_id = row[-1], row[0]
            if tag == LEASED:
                leases = [pod[0] for pod in row[1]]
                self._lease(job_id, leases, now, row[1])
                self._starting += [(job_id, lease) for lease in leases]
            elif tag in (PREEMPTED, PODS_STOPPED):
                self._stop(job_id, row[1], now, evicted=True)
            elif tag in (REQUEUED, ENDED) and job_id in self.attempts:
                self._stop(job_id, self.attempts[job_id].leases, now, evicted=row[1] == "drain")
            elif tag == RESIZED and job_id in self.attempts:
                for lease in self._remove(job_id, self.attempts[job_id].leases, now, keep_work=True):
                    self._stopping[job_id, lease] = None
            elif tag == REVOKED:
                self._remove(job_id, row[1], now)
                for lease in row[1]:
                    self._stopping.pop((job_id, lease), None)

    def adopt(self, job_id: str, pods: int, now: int) -> None:
        """The counterpart of `PodsAdopted`: the job already runs."""
        self._start(job_id, self._lease(job_id, list(range(pods)), now), now)

    def finish(self, job_id: str, now: int, outcome: str = "succeeded") -> None:
        for lease in self._remove(job_id, self.attempts[job_id].leases, now):
            self._reports.append((now, PodEnded(job_id, lease, outcome, 0 if outcome == "succeeded" else None)))

    def fail_one_pod(self, job_id: str, now: int) -> None:
        for lease in self._remove(job_id, self.attempts[job_id].leases[:1], now):
            self._reports.append((now, PodEnded(job_id, lease, "failed", 1)))

    def act(self, now: int) -> bool:
        """Starts and stops the pods that decisions asked for, as far as the switches allow. True if any stopped."""
        if self._starting and self.start_pods:
            for job_id, lease in self._starting:
                attempt = self.attempts.get(job_id)
                if attempt and lease in attempt.leases:
                    self._reports.append((now, PodStarted(job_id, lease)))
                    if attempt.started_at is None:
                        self._start(job_id, attempt, now)
            self._starting = []
        if not (self._stopping and self.stop_pods):
            return False
        self._reports += [(now, PodEnded(job_id, lease, "stopped")) for job_id, lease in self._stopping]
        self._stopping = {}
        return True

    def run_until(self, now: int) -> None:
        """Ends the jobs whose duration or time limit has passed, each at its own moment."""
        while (due := self.next_end()) is not None and due <= now:
            _, by_limit, _, job_id = heapq.heappop(self._ends)
            self.finish(job_id, due, "time_limit" if by_limit else "succeeded")
        if self._training and now > self._reported_at:
            self._reported_at = now
            self._reports += [(now, e) for job_id, each in self._training.items() if (e := each.report(job_id, now))]

    def next_end(self) -> int | None:
        while self._ends:
            due, _, number, job_id = self._ends[0]
            attempt = self.attempts.get(job_id)
            if attempt and attempt.number == number:
                return due
            heapq.heappop(self._ends)
        return None

    def take_reports(self) -> list[Report]:
        reports, self._reports = self._reports, []
        return reports

    def _lease(self, job_id: str, leases: list[int], now: int, pods: tuple[Row, ...] = ()) -> Attempt:
        if attempt := self.attempts.get(job_id):
            attempt.leases += leases
            return attempt
        attempt = self.attempts[job_id] = Attempt(next(self._numbers), now, leases[:], None, pods)
        if (work := self.work.get(job_id)) and work.time_limit_ms:
            heapq.heappush(self._ends, (now + work.time_limit_ms, True, attempt.number, job_id))
        return attempt

    def _start(self, job_id: str, attempt: Attempt, now: int) -> None:
        attempt.started_at = now
        if (work := self.work.get(job_id)) and work.training:
            self._training[job_id] = work.training
            end = work.training.start(now, len(attempt.leases), len({pod[3] for pod in attempt.pods}) or 1)
            heapq.heappush(self._ends, (end, False, attempt.number, job_id))
        elif work and work.duration_ms is not None:
            heapq.heappush(self._ends, (now + max(0, work.duration_ms - work.done_ms), False, attempt.number, job_id))

    def _stop(self, job_id: str, leases: Iterable[int], now: int, *, evicted: bool) -> None:
        for lease in self._remove(job_id, leases, now, keep_work=evicted and not self._evicted_work_is_lost):
            self._stopping[job_id, lease] = None

    def _remove(self, job_id: str, leases: Iterable[int], now: int, *, keep_work: bool = False) -> list[int]:
        """Those of the leases that were running. The attempt is over when none is left."""
        if not (attempt := self.attempts.get(job_id)):
            return []
        named = set(leases)
        removed = [lease for lease in attempt.leases if lease in named]
        if len(removed) < len(attempt.leases):
            attempt.leases = [lease for lease in attempt.leases if lease not in named]
            return removed
        del self.attempts[job_id]
        if (work := self.work.get(job_id)) and attempt.started_at is not None:
            work.runs.append((attempt.started_at, now))
            if keep_work:
                work.done_ms += now - attempt.started_at
            if work.training and self._training.pop(job_id) and keep_work:
                work.training.stop(now)
        return removed
