"""Cuts a case down by delta debugging: whatever can go without changing one job's fate, goes."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from fairlog.errors import BadInput, FairlogError
from fairlog.events import decisions
from fairlog.events.catalog import Row, typed
from fairlog.events.records import Batch
from fairlog.events.specs import DEFAULT, JobSpec
from fairlog.replay.export.case import Case
from fairlog.scheduler.apply import apply_batches
from fairlog.scheduler.decide import decide
from fairlog.scheduler.model.jobs import WAITING
from fairlog.scheduler.state import State

MAX_EVENTS = 3_000_000  # in all tries together; then the case stays as small as it has become
# Of the decisions about a job, what has to stay the same. Amounts, shares and times follow from what is left.
_FATE = ("job_id", "claimant_id", "rule", "reason", "state", "outcome", "whole", "pods", "leases")
_ABOUT_LIKE_JOBS = (decisions.JobsAdmitted, decisions.JobsWaiting)


class Outcome(NamedTuple):
    decisions: list[Row]
    job_state: str | None
    fate: object


def shrink(case: Case, job_id: str) -> Case:
    """The result expects what today's scheduler decides in it."""
    if not any(job.job_id == job_id for job in case.jobs()):
        raise BadInput(
            f"job {job_id} had ended before cycle {case.cycle} or came after it; "
            f"`fairlog explain {job_id}` tells when things happened to it"
        )
    whole = _run(case, job_id)
    if _about(whole.decisions, job_id) != _about(case.decisions, job_id):
        raise FairlogError(
            f"today's scheduler decides otherwise about job {job_id} than cycle {case.cycle} did, "
            "so the case cannot be shrunk; export the whole cycle"
        )
    search = _Search(_without_reason(case, job_id), job_id)
    while search.cut_all():
        pass
    return search.case._replace(decisions=search.outcome.decisions, job=job_id, job_state=whole.job_state or "")


def _run(case: Case, job_id: str) -> Outcome:
    state, events = State(), [*case.opening.events(), *case.inputs]
    state.begin_cycle(1, case.time_ms)
    apply_batches(state, [(0, Batch(case.time_ms, "", range(len(events)), (), events))])
    rows = decide(state)
    job = state.jobs.get(job_id)
    reason = job.template.reason if job and job.phase == WAITING else None
    reserved = [name for name, pool in state.pools.items() if pool.reservation and pool.reservation.job is job]
    standing = job and (job.phase, reason and (reason[0], reason[1], reason[3]), reserved)
    return Outcome(rows, state.job_state(job_id), (state.job_state(job_id), standing, _about(rows, job_id)))


def _about(rows: Sequence[Row], job_id: str) -> list[object]:
    events = (typed(row) for row in rows if job_id in row)
    return [
        (event.tag, *(getattr(event, field, None) for field in _FATE))
        for event in events
        if not isinstance(event, _ABOUT_LIKE_JOBS)
        and job_id in (getattr(event, "job_id", ""), getattr(event, "claimant_id", ""))
    ]


def _without_reason(case: Case, job_id: str) -> Case:
    """Why a job waits is decided only when it changes. With that forgotten, the case has to show it."""
    spec = next((job.spec for job in case.jobs() if job.job_id == job_id), None)
    pairs = zip(case.opening.jobs, case.opening.restored.jobs, strict=True)
    jobs = tuple(job._replace(waiting=None) if submitted.spec == spec else job for submitted, job in pairs)
    return case._replace(opening=case.opening._replace(restored=case.opening.restored._replace(jobs=jobs)))


class _Search:
    def __init__(self, case: Case, job_id: str) -> None:
        self.case, self._job_id = case, job_id
        self.outcome = _run(case, job_id)
        self._events_left = MAX_EVENTS

    def cut_all(self) -> bool:
        """One round. True if anything went, since more may then be able to."""
        start = self.case
        self._cut(self._other_jobs(with_pods=False), _without_jobs)
        self._cut([id(event) for event in self.case.inputs], _without_inputs)
        # Nodes before the jobs on them: a job that goes alone leaves free room, which changes most fates.
        self._cut([node.name for node in self.case.opening.nodes], _without_nodes)
        self._cut(self._other_jobs(with_pods=True), _without_jobs)
        self._cut([pod.name for pod in self.case.opening.foreign_pods], _without_foreign_pods)
        self._cut([name for name in self.case.opening.settings.queues if name != DEFAULT], _without_queues)
        self._cut([name for name in self.case.opening.settings.classes if name != DEFAULT], _without_classes)
        return self.case is not start

    def _other_jobs(self, *, with_pods: bool) -> list[str]:
        jobs = self.case.opening.restored.jobs
        return [job.job_id for job in jobs if bool(job.pods) == with_pods and job.job_id != self._job_id]

    def _cut(self, parts: list[Any], without: Callable[[Case, set[Any]], Case | None]) -> None:
        """Tries without all the parts, then without each half, each quarter, and so on."""
        runs = [parts] if parts else []
        while runs and self._events_left > 0:
            needed = [run for run in runs if not self._take(without(self.case, set(run)))]
            runs = [half for run in needed if (size := len(run) // 2) for half in (run[size:], run[:size])]

    def _take(self, case: Case | None) -> bool:
        if case is None or self._events_left <= 0:
            return False
        self._events_left -= len(case.opening.jobs) + len(case.opening.nodes) + len(case.inputs) + 1
        outcome = _run(case, self._job_id)
        if outcome.fate != self.outcome.fate:
            return False
        self.case, self.outcome = case, outcome
        return True


def _without_jobs(case: Case, gone: Collection[str]) -> Case:
    opening, restored = case.opening, case.opening.restored
    restored = restored._replace(
        jobs=tuple(job for job in restored.jobs if job.job_id not in gone),
        holds=tuple(hold for hold in restored.holds if hold.job_id not in gone),
        reservations=tuple(each for each in restored.reservations if each[0] not in gone),
        deferred=tuple(job_id for job_id in restored.deferred if job_id not in gone),
    )
    jobs = [
        job._replace(depends_on=tuple(name for name in job.depends_on if name not in gone)) if job.depends_on else job
        for job in opening.jobs
        if job.job_id not in gone
    ]
    return case._replace(opening=opening._replace(jobs=jobs, restored=restored))


def _without_nodes(case: Case, gone: set[str]) -> Case:
    """The jobs that run there go too, and so does all room that is kept there."""
    case = _without_jobs(
        case, {job.job_id for job in case.opening.restored.jobs if any(pod.node in gone for pod in job.pods)}
    )
    case = _without_foreign_pods(case, {pod.name for pod in case.opening.foreign_pods if pod.node in gone})
    opening, restored = case.opening, case.opening.restored
    holds = tuple(hold for hold in restored.holds if gone.isdisjoint(node for _, node in hold.spots))
    holders = {hold.job_id for hold in holds}
    restored = restored._replace(
        jobs=tuple(
            job._replace(pool="") if job.pool and not job.pods and job.job_id not in holders else job
            for job in restored.jobs
        ),
        holds=holds,
        reservations=tuple(each for each in restored.reservations if gone.isdisjoint(node for _, node in each[2])),
    )
    nodes = [node for node in opening.nodes if node.name not in gone]
    executors = {name: status for name, status in opening.executors.items() if any(n.executor == name for n in nodes)}
    cordoned = [name for name in opening.cordoned if name not in gone]
    return case._replace(
        opening=opening._replace(nodes=nodes, cordoned=cordoned, executors=executors, restored=restored)
    )


def _without_inputs(case: Case, gone: set[int]) -> Case:
    return case._replace(inputs=[event for event in case.inputs if id(event) not in gone])


def _without_foreign_pods(case: Case, gone: set[str]) -> Case:
    opening, restored = case.opening, case.opening.restored
    restored = restored._replace(
        holds=tuple(hold for hold in restored.holds if hold.foreign_pod not in gone),
        lapsed=tuple(name for name in restored.lapsed if name not in gone),
    )
    pods = [pod for pod in opening.foreign_pods if pod.name not in gone]
    return case._replace(opening=opening._replace(foreign_pods=pods, restored=restored))


def _specs(case: Case) -> list[JobSpec]:
    return [JobSpec.unpack(packed) for packed in {job.spec for job in case.jobs()}]


def _without_queues(case: Case, gone: set[str]) -> Case | None:
    settings = case.opening.settings
    queues = {name: queue for name, queue in settings.queues.items() if name not in gone}
    if gone & {*(queue.parent for queue in queues.values()), *(spec.queue for spec in _specs(case))}:
        return None
    return case._replace(opening=case.opening._replace(settings=settings._replace(queues=queues)))


def _without_classes(case: Case, gone: set[str]) -> Case | None:
    settings = case.opening.settings
    if any(spec.priority_class in gone for spec in _specs(case)):
        return None
    classes = {name: each for name, each in settings.classes.items() if name not in gone}
    return case._replace(opening=case.opening._replace(settings=settings._replace(classes=classes)))
