"""When a waiting job would start if nothing new arrived: the scheduler itself, run ahead on known run times."""

from typing import Any, NamedTuple

from fairlog.events.catalog import tag_of
from fairlog.events.decisions import JobEnded, JobLeased, ResizeRan
from fairlog.events.inputs import JobSubmitted
from fairlog.events.log import Log
from fairlog.events.records import Cycle, unpack_batches
from fairlog.events.specs import unpack_payload
from fairlog.executors.simulated import SimulatedExecutor, Work
from fairlog.replay.continuation import carry_on
from fairlog.replay.simulation import engine
from fairlog.replay.words import count, places, span, when
from fairlog.scheduler.actions import foreign, lifecycle
from fairlog.scheduler.model.jobs import Job
from fairlog.scheduler.state import State

MAX_DECISIONS = 10_000  # looked ahead
MAX_RUNNING = 10_000  # jobs that a simulation takes over
SUBMITTED, LEASED, ENDED, RESIZE_RAN = map(tag_of, (JobSubmitted, JobLeased, JobEnded, ResizeRan))


class Estimate(NamedTuple):
    start_ms: int | None
    text: str


class KnownWork(dict[str, Work]):
    """A job runs for its stated `duration`, or else for its time limit, or else for ever. Read when first needed."""

    def __init__(self, log: Log, state: State) -> None:
        self._log, self._jobs = log, dict(state.jobs)
        self._payloads: dict[int, dict[str, bytes]] = {}
        self.unknown: set[str] = set()

    def get(self, job_id: str, default: Any = None) -> Any:
        if job_id not in self:
            job = self._jobs[job_id]
            limit_ms = job.template.spec.time_limit_ms
            duration_ms = limit_ms or None if (stated := self.stated_ms(job)) is None else stated
            self[job_id] = Work(duration_ms, limit_ms)
            if duration_ms is None:
                self.unknown.add(job_id)
        return self[job_id]

    def stated_ms(self, job: Job) -> int | None:
        if job.record not in self._payloads:
            rows = (row for batch in unpack_batches(job.record, self._log.fetch(job.record)) for row in batch.events)
            self._payloads[job.record] = {row[0]: row[3] for row in rows if row[-1] == SUBMITTED}
        packed = self._payloads[job.record][job.id]
        return unpack_payload(packed).get("duration_ms") if packed else None


def estimate_start(log: Log, state: State, job: Job, now_ms: int) -> Estimate:
    """Uses up the state."""
    if (running := sum(1 for each in state.jobs.values() if each.pods)) > MAX_RUNNING:
        return Estimate(None, f"No estimate: with {running:,} jobs running, looking ahead would take too long.")
    executor = SimulatedExecutor()
    executor.work = work = KnownWork(log, state)
    decisions = 0
    with carry_on(state, now_ms, executor) as cluster:
        for cycles in engine.run(cluster, (), cycles_in_a_commit=20):
            for cycle in cycles:
                decisions += len(cycle.decisions) + 1
                for row in [row for row in cycle.decisions if row[0] == job.id]:
                    if row[-1] == LEASED:
                        others = len(work.unknown - {job.id})
                        return _starts(cycle.time_ms, now_ms, places(pod[-1] for pod in row[1]), others)
                    if row[-1] == ENDED:
                        return Estimate(None, f"On known run times it never starts, and ends as {row[1]}: {row[2]}.")
            if executor.next_end() is None and _only_resize_is_left(cluster.scheduler.state, cycles):
                break
            if decisions > MAX_DECISIONS:
                reached = f"{when(cluster.now)}, in {span(cluster.now - now_ms)}"
                return Estimate(None, f"Not before {reached}, which is as far as this estimate looks ahead.")
    if work.unknown:
        unknown = count(len(work.unknown), "job")
        return Estimate(None, f"Its start cannot be estimated: it depends on {unknown} with no time_limit.")
    return Estimate(None, "It would not start even after every other job has ended.")


def _only_resize_is_left(state: State, cycles: list[Cycle]) -> bool:
    """It is due again and again for as long as an elastic job runs, so the simulation would never end."""
    idle = all(row[-1] == RESIZE_RAN for cycle in cycles for row in cycle.decisions)
    return idle and lifecycle.next_deadline(state) is None and foreign.next_lapse(state) is None


def _starts(start_ms: int, now_ms: int, nodes: str, unknown: int) -> Estimate:
    if start_ms == now_ms:
        return Estimate(start_ms, f"It should start on {nodes} in the next cycles, once any stopping pods are gone.")
    unbounded = f" ({count(unknown, 'job')} with neither would run on)" if unknown else ""
    return Estimate(
        start_ms,
        f"Estimated start: {when(start_ms)}, in {span(start_ms - now_ms)}, on {nodes}. "
        f"That is if nothing new arrives and each job runs for its stated duration or time_limit{unbounded}.",
    )
