"""What a simulation came to: outcomes, waits, slowdown, use and fairness."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

from fairlog.events.catalog import tag_of
from fairlog.events.decisions import JobEnded, JobPreempted, RequestRefused
from fairlog.events.inputs import NodeReported
from fairlog.events.records import Cycle
from fairlog.events.specs import Amounts, JobSpec, in_user_units
from fairlog.executors.simulated import Work
from fairlog.replay.traces import usage

SLOWDOWN_FLOOR_MS = 10_000  # the usual bound, so that a job of one second does not swamp the mean
STUCK = "stuck"  # still waiting when nothing more could happen
OUTCOMES = ("succeeded", "failed", "cancelled", "rejected", STUCK)
ENDED, PREEMPTED, REFUSED = tag_of(JobEnded), tag_of(JobPreempted), tag_of(RequestRefused)


class SimulatedJob(NamedTuple):
    job_id: str
    name: str
    submit_ms: int
    spec: JobSpec
    work: Work
    depends_on: tuple[str, ...] = ()


class Waits(NamedTuple):
    """Over the jobs that ran to their end. A wait is all the time that a job was ready and not running."""

    jobs: int
    mean_wait_s: float
    worst_wait_s: float
    mean_slowdown: float
    worst_slowdown: float


class Use(NamedTuple):
    resource: str
    capacity: int | float
    hours: float  # in cores, bytes or devices
    mean_percent: float
    peak_percent: float


class Fairness(NamedTuple):
    """Compares the tenants' mean slowdowns."""

    between: str  # queues, or namespaces where there is one queue
    jain_index: float  # 1 if all are equal, 1/n if one bears it all
    mean_slowdown: float
    worst_slowdown: float
    worst_tenant: str


class Summary(NamedTuple):
    outcomes: dict[str, int]
    examples: dict[str, str]  # for rejected and stuck jobs, the first of them
    cycles: int
    preemptions: int  # of pods
    span_s: float
    waits: Waits | None
    use: list[Use]
    fairness: Fairness | None
    tenants: dict[str, Waits]


class Tally:
    """Follows the cycles as they are committed."""

    def __init__(self) -> None:
        self.cycles = self.preemptions = 0
        self.outcomes: dict[str, str] = {}
        self._refusals: dict[str, str] = {}

    def add(self, cycles: list[Cycle]) -> None:
        self.cycles += len(cycles)
        for row in (row for cycle in cycles for row in cycle.decisions):
            if row[-1] == ENDED:
                self.outcomes[row[0]] = row[1]
            elif row[-1] == PREEMPTED:
                self.preemptions += len(row[1])
            elif row[-1] == REFUSED and (refusal := RequestRefused._make(row)).outcome == "rejected":
                self.outcomes[refusal.job_id] = "rejected"
                self._refusals[refusal.job_id] = refusal.reason

    def summary(self, jobs: list[SimulatedJob], nodes: list[NodeReported]) -> Summary:
        counts = Counter(self.outcomes.get(job.job_id, STUCK) for job in jobs)
        examples = {}
        if rejected := next((job for job in jobs if job.job_id in self._refusals), None):
            examples["rejected"] = f"{rejected.name}: {self._refusals[rejected.job_id]}"
        if stuck := next((job for job in jobs if job.job_id not in self.outcomes), None):
            examples[STUCK] = stuck.name
        ran = [job for job in jobs if job.work.runs and job.job_id in self.outcomes]
        ends = {job.job_id: job.work.runs[-1][1] for job in ran}
        span_ms = max(ends.values()) - min(job.submit_ms for job in jobs) if ran else 0
        by_queue = len({job.spec.queue for job in ran}) > 1 or len({job.spec.namespace for job in ran}) == 1
        delays: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
        for job in ran:
            delays[job.spec.queue if by_queue else job.spec.namespace].append(_wait_and_slowdown(job, ends))
        tenants = {name: _waits(delays[name]) for name in sorted(delays)}
        return Summary(
            {outcome: counts[outcome] for outcome in OUTCOMES},
            examples,
            self.cycles,
            self.preemptions,
            span_ms / 1000,
            _waits(each for of_tenant in delays.values() for each in of_tenant) if ran else None,
            _use(jobs, nodes, span_ms),
            _fairness("queues" if by_queue else "namespaces", tenants) if ran else None,
            tenants,
        )


def _wait_and_slowdown(job: SimulatedJob, ends: dict[str, int]) -> tuple[float, float]:
    """Work that an eviction destroyed slows a job down, though it is no wait."""
    ready_ms = max([job.submit_ms, *(ends.get(other, 0) for other in job.depends_on)])
    runs = job.work.runs
    response_ms, useful_ms = runs[-1][1] - ready_ms, job.work.done_ms + runs[-1][1] - runs[-1][0]
    wait_ms = response_ms - sum(end - start for start, end in runs)
    return wait_ms / 1000, max(1.0, response_ms / max(useful_ms, SLOWDOWN_FLOOR_MS))


def _waits(delays: Iterable[tuple[float, float]]) -> Waits:
    waits, slowdowns = zip(*delays, strict=True)
    return Waits(len(waits), fmean(waits), max(waits), fmean(slowdowns), max(slowdowns))


def _held(job: SimulatedJob, attempt: int) -> Amounts:
    if not job.work.training:
        return usage.whole_job(job.spec)
    return tuple((key, amount * job.work.training.sizes[attempt]) for key, amount in job.spec.tasks[0].resources)


def _use(jobs: list[SimulatedJob], nodes: list[NodeReported], span_ms: int) -> list[Use]:
    spans = [(*run, _held(job, number)) for job in jobs for number, run in enumerate(job.work.runs)]
    used, most = usage.total(spans), usage.peak(spans)
    capacity = usage.total((0, 1, node.resources) for node in nodes)
    return [
        Use(
            resource,
            in_user_units(resource, amount),
            in_user_units(resource, used[resource]) / 3_600_000,
            100 * used[resource] / (amount * span_ms or 1),
            100 * most.get(resource, 0) / amount,
        )
        for resource, amount in sorted(capacity.items())
    ]


def _fairness(between: str, tenants: dict[str, Waits]) -> Fairness:
    slowdowns = [waits.mean_slowdown for waits in tenants.values()]
    worst = max(tenants, key=lambda name: tenants[name].mean_slowdown)
    jain = fmean(slowdowns) ** 2 / fmean(each * each for each in slowdowns)
    return Fairness(between, jain, fmean(slowdowns), tenants[worst].mean_slowdown, worst)
