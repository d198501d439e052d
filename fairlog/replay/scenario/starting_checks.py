"""Refuses a `state:` that no history could have led to, and that the scheduler could not go on from."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from fairlog.events.requests.base import Fault, Location, shown
from fairlog.events.settings import Settings
from fairlog.replay.scenario.decisions import Spot
from fairlog.replay.scenario.spelling import START_MS
from fairlog.replay.scenario.starting import HoldState, JobState, StartingState


def check_state(state: StartingState, settings: Settings, nodes: Collection[str]) -> None:
    """Raises Fault."""
    _once("job", [job.name for job in state.jobs] + [job.name for job in state.finished], "jobs")
    _once(
        "client_id", [job.client_id and f"{job.queue}/{job.client_id}" for job in state.jobs + state.finished], "jobs"
    )
    _once("foreign pod", [pod.name for pod in state.foreign_pods], "foreign_pods")
    _once("job", [hold.job for hold in state.holds], "holds")
    _once("foreign pod", [hold.foreign_pod for hold in state.holds], "holds")
    _once("job", [each.job for each in state.reservations], "reservations")
    _once("pool", [each.pool for each in state.reservations], "reservations")
    for number, name in enumerate(state.cordoned):
        _need("node", name, nodes, "cordoned", number)

    jobs: dict[str, JobState] = {}
    unfinished: set[str] = set()
    leaves = settings.queues.keys() - {queue.parent for queue in settings.queues.values()}
    for number, job in enumerate(state.jobs):
        _need("leaf queue", job.queue, leaves, "jobs", number, "queue")
        _need("priority class", job.priority_class, settings.classes, "jobs", number, "priority_class")
        for name in job.depends_on:
            _need("earlier, unfinished job", name, unfinished, "jobs", number, "depends_on")
        _check_job(job, nodes, ("jobs", number))
        jobs[job.name] = job
        if not job.ended:
            unfinished.add(job.name)

    pending = {pod.name for pod in state.foreign_pods if not pod.node and not pod.lapsed}
    for number, hold in enumerate(state.holds):
        if hold.job:
            _need("job", hold.job, jobs, "holds", number, "job")
            _check_hold(hold, jobs[hold.job], nodes, ("holds", number))
        else:
            _need("pending foreign pod", hold.foreign_pod, pending, "holds", number, "foreign_pod")
            _check_spots(hold.pods, 1, nodes, ("holds", number))
    blocked = {job.name for job in state.jobs if job.blocked_since is not None}
    for number, each in enumerate(state.reservations):
        _need("job with blocked_since", each.job, blocked, "reservations", number, "job")
        _check_spots(each.pods, len(jobs[each.job].spec().tasks), nodes, ("reservations", number))
        _check_minimum(each.pods, jobs[each.job], ("reservations", number))
    for number, name in enumerate(state.deferred):
        _need("job", name, jobs, "deferred", number)


def _once(what: str, names: Iterable[str], *location: str | int) -> None:
    for name, times in Counter(filter(None, names)).items():
        if times > 1:
            raise Fault(f"{what} {shown(name)} is listed twice", *location)


def _need(what: str, name: str, known: Collection[str], *location: str | int) -> None:
    if name not in known:
        raise Fault(f"there is no {what} named {shown(name)}", *location)


def _check_job(job: JobState, nodes: Collection[str], at: Location) -> None:
    if job.ended and not (job.pods and all(pod.stopping for pod in job.pods)):
        raise Fault("all pods of a job that has ended are stopping; without pods, list it under finished", *at, "ended")
    if job.blocked_since is not None and (job.pods or job.depends_on):
        raise Fault("only a job that waits for room is blocked", *at, "blocked_since")
    if job.finishing and all(pod.stopping for pod in job.pods):
        raise Fault("only a running job is finishing", *at, "finishing")
    if job.finishing and len(job.finishing) != len(job.spec().tasks):
        raise Fault("expected one count for each task", *at, "finishing")
    _once("pool", job.pools or (), *at, "pools")
    if not job.pods:
        return
    if job.depends_on:
        raise Fault("a job with pods waits for no other", *at, "depends_on")
    tasks, pods = job.spec().tasks, job.restored_pods()
    _check_spots(job.pods, len(tasks), nodes, at)
    _once("lease", [str(pod.lease) for pod in pods], *at, "pods")
    _once("index", [f"{pod.replica} of task {pod.task}" for pod in pods], *at, "pods")
    for number, pod in enumerate(pods):
        if pod.replica >= tasks[pod.task].replicas:
            raise Fault("the job has more pods than replicas", *at, "pods", number)
        if pod.leased_at > START_MS:
            raise Fault("this is in the future; write the past as -5m", *at, "pods", number, "leased_at")
    live = Counter(pod.task for pod in pods if not pod.stopping)
    if live and not job.finishing and any(live[number] < task.min_replicas for number, task in enumerate(tasks)):
        raise Fault("the pods that are not stopping are fewer than the job's minimum", *at, "pods")


def _check_hold(hold: HoldState, job: JobState, nodes: Collection[str], at: Location) -> None:
    tasks = job.spec().tasks
    _check_spots(hold.pods, len(tasks), nodes, at)
    is_resized = job.spec().is_elastic() and all(pod.stopping for pod in job.pods)
    if is_resized and not (job.ended or job.depends_on or job.blocked_since is not None):
        if not tasks[0].min_replicas <= len(hold.pods) <= tasks[0].replicas:
            raise Fault("expected one node for each replica of the job's new size", *at, "pods")
        return
    if job.depends_on or job.blocked_since is not None or (job.pods and all(pod.stopping for pod in job.pods)):
        raise Fault("room is not held for a job that is blocked, is stopping or waits for another", *at, "job")
    task = hold.pods[0].task
    if not job.pods:
        _check_minimum(hold.pods, job, at)
    elif len(hold.pods) > 1 or job.finishing or sum(pod.task == task for pod in job.pods) >= tasks[task].replicas:
        raise Fault("a running job holds room for one more pod, within its replicas", *at, "pods")


def _check_minimum(spots: Sequence[Spot], job: JobState, at: Location) -> None:
    counts = Counter(spot.task for spot in spots)
    if any(counts[number] != task.min_replicas for number, task in enumerate(job.spec().tasks)):
        raise Fault("expected one node for each pod of the job's minimum", *at, "pods")


def _check_spots(spots: Sequence[Spot], tasks: int, nodes: Collection[str], at: Location) -> None:
    for number, spot in enumerate(spots):
        _need("node", spot.node, nodes, *at, "pods", number)
        if spot.task >= tasks:
            raise Fault(f"tasks are numbered from 0 to {tasks - 1}", *at, "pods", number, "task")
