"""What becomes of jobs whose pods ended, whose time ran out, whose node went, or that were cancelled."""

from collections import Counter

from fairlog.events.catalog import tag_of
from fairlog.events.decisions import (
    BackoffSet,
    DependenciesMet,
    JobEnded,
    JobRequeued,
    JobRetried,
    LeasesRevoked,
    PodOverdue,
    PodsStopped,
)
from fairlog.scheduler.actions.agenda import Agenda
from fairlog.scheduler.model.jobs import DEPENDENT, FINAL_PHASES, RUNNING, Job, Pod, by_rank
from fairlog.scheduler.state import State, Trouble

MAX_SETBACKS = 5  # the next one fails the job
ENDED = tag_of(JobEnded)
Unwanted = dict[Job, list[Pod]]  # pods that are still there and have to stop


def review_jobs(agenda: Agenda) -> None:
    state = agenda.state
    unwanted: Unwanted = {}
    if state.emptying:
        _empty_nodes(agenda, unwanted)
    _find_late_pods(state, unwanted)
    for job in sorted(state.due, key=by_rank):
        _wake(agenda, job)
    while reviews := state.reviews:  # a job's end brings up those that depend on it
        state.reviews = {}
        for job in sorted(reviews, key=by_rank):
            if job.phase not in FINAL_PHASES:
                _review(agenda, job, reviews[job], unwanted)


def _empty_nodes(agenda: Agenda, unwanted: Unwanted) -> None:
    state = agenda.state
    lost: dict[tuple[int, str], list[Pod]] = {}
    for node, reason in state.emptying.items():
        for pod in node.pods:
            if reason != "drain":
                lost.setdefault((pod.job.rank, reason), []).append(pod)
            elif node.cordoned and pod.job.template.preemptible and not pod.stopping:
                unwanted.setdefault(pod.job, []).append(pod)
                state.review(pod.job, Trouble(reason))
    for (_, reason), pods in sorted(lost.items()):
        if not all(pod.stopping for pod in pods):
            state.review(pods[0].job, Trouble(reason))
        agenda.decide(LeasesRevoked(pods[0].job.id, tuple(sorted(pod.lease for pod in pods)), reason))


def _find_late_pods(state: State, unwanted: Unwanted) -> None:
    for pod in state.unstarted:
        if pod.leased_at + state.settings.config.start_timeout_ms > state.now:
            break
        unwanted.setdefault(pod.job, []).append(pod)
        state.review(pod.job, Trouble("start_timeout"))
    for pool in state.pools.values():
        for ends_at, _, _, pod in pool.timed:
            if ends_at > state.now:
                break
            state.review(pod.job, Trouble("time_limit"))


def _wake(agenda: Agenda, job: Job) -> None:
    state = agenda.state
    if job.phase == RUNNING:
        state.at_rest = False  # it may have become old enough to evict
    if 0 < job.notes.backoff_until <= state.now and job.phase not in FINAL_PHASES:
        agenda.decide(BackoffSet(job.id, 0))
    for pod in job.pods.values():
        if pod.overdue_at is not None and pod.overdue_at <= state.now:
            agenda.decide(PodOverdue(job.id, pod.lease))


def _review(agenda: Agenda, job: Job, trouble: Trouble | None, unwanted: Unwanted) -> None:
    if trouble and job.notes.finishing and trouble.reason != "cancelled" and _is_complete(job):
        trouble = None  # the rest of its pods no longer matter
    if trouble is None:
        if job.phase == RUNNING and (not job.pods or not job.has_live_pod() or _is_complete(job)):
            agenda.decide((job.id, "succeeded", "", ENDED))
        elif job.phase == DEPENDENT and not job.notes.unmet:
            agenda.decide(DependenciesMet(job.id))
        return
    reason, detail, nodes = trouble
    if reason == "cancelled":
        agenda.decide(JobEnded(job.id, "cancelled"))
    elif reason == "time_limit":
        agenda.decide(JobEnded(job.id, "failed", "it outran its time_limit"))
    elif reason == "dependency" or (reason == "failed" and job.notes.retries >= job.template.spec.max_retries):
        agenda.decide(JobEnded(job.id, "failed", detail or "a pod failed"))
    elif reason not in ("failed", "drain") and job.notes.setbacks >= MAX_SETBACKS:
        agenda.decide(JobEnded(job.id, "failed", f"it lost its pods {MAX_SETBACKS + 1} times (last: {reason})"))
    else:
        if reason != "drain":
            agenda.decide(JobRetried(job.id, reason, nodes))
        pods = {pod.lease: pod for pod in unwanted.get(job, ()) if pod.lease in job.pods}
        if _falls_below_minimum(job, Counter(pod.task for pod in pods.values())):
            agenda.decide(JobRequeued(job.id, reason))
        elif pods:
            agenda.decide(PodsStopped(job.id, tuple(sorted(pods)), "drain" if reason == "drain" else "start_timeout"))


def _is_complete(job: Job) -> bool:
    spec, done = job.template.spec, job.notes.finishing
    if 0 < spec.min_success <= sum(done):
        return True
    return any(task.completes_job and count >= task.replicas for task, count in zip(spec.tasks, done, strict=False))


def _falls_below_minimum(job: Job, leaving: Counter[int]) -> bool:
    if not job.template.grows or job.notes.finishing:
        return True
    return any(job.spare_pods(task) < leaving[task] for task in range(len(job.template.shapes)))


def next_deadline(state: State) -> int | None:
    """When time alone next calls for one of these decisions."""
    moments = [pool.timed[0][0] for pool in state.pools.values() if pool.timed]
    if state.unstarted:
        moments.append(next(iter(state.unstarted)).leased_at + state.settings.config.start_timeout_ms)
    if (timer := state.next_timer()) is not None:
        moments.append(timer)
    return min(moments, default=None)
