"""What executors say of pods. A late, repeated or stale report changes nothing."""

from fairlog.events.catalog import Row
from fairlog.scheduler.apply.requests import Refusal
from fairlog.scheduler.apply.transitions import lease, remove_pod
from fairlog.scheduler.model.devices import Use
from fairlog.scheduler.model.jobs import WAITING, Pod
from fairlog.scheduler.state import TROUBLES, State, Trouble


def _live_pod(state: State, job_id: str, number: int) -> Pod | None:
    try:
        return state.jobs[job_id].pods[number]
    except KeyError:
        if state.observer:
            state.observer.input_ignored("the lease is unknown or has ended")
        return None


def pod_started(state: State, row: Row, record: int) -> None:
    if (pod := _live_pod(state, row[0], row[1])) and not pod.started:
        pod.started = True
        if not pod.stopping:
            del state.unstarted[pod]
        if state.observer:
            state.observer.pod_started(pod)


def pod_ended(state: State, row: Row, record: int) -> None:
    job_id, number, outcome, exit_code, message, _ = row
    if not (pod := _live_pod(state, job_id, number)):
        return
    job = pod.job
    if not pod.stopping:
        if outcome == "succeeded":
            if len(job.pods) > 1 or job.template.grows:
                done = list(job.notes.finishing or [0] * len(job.template.shapes))
                done[pod.task] += 1
                job.noted().finishing = tuple(done)
            state.reviews.setdefault(job)
        else:
            detail = message or ("" if exit_code is None else f"exit code {exit_code}")
            reason = outcome if outcome in TROUBLES else "lost"
            state.review(job, Trouble(reason, detail, (pod.node.name,) if reason == "failed" else ()))
    remove_pod(state, pod, outcome, exit_code, message)


def pods_adopted(state: State, row: Row, record: int) -> Refusal | None:
    job_id, spots, leased_at, _ = row
    job = state.jobs.get(job_id)
    if job is None or job.phase != WAITING or job.leases:
        return "rejected", "only a waiting job that has never run can adopt pods", ""
    counts = [0] * len(job.template.shapes)
    pods = []
    for number, (task, node) in enumerate(spots):
        if node not in state.nodes or not 0 <= task < len(counts):
            return "rejected", f"there is no node named {node}, or no task {task}", ""
        pods.append((number, task, counts[task], node))
        counts[task] += 1
    if any(
        not task.min_replicas <= n <= task.replicas for task, n in zip(job.template.spec.tasks, counts, strict=True)
    ):
        return "rejected", "the pods are fewer than the job's minimum, or more than its replicas", ""
    if fraction := job.template.shapes[0].fraction:
        devices = state.nodes[spots[0][1]].devices
        job.noted().device = devices.choose(fraction, Use.ANY) if devices else 0
    lease(
        state,
        job,
        pods,
        state.nodes[spots[0][1]].pool,
        0,
        state.now if leased_at is None else min(leased_at, state.now),
    )
    for number in job.pods:
        pod_started(state, (job_id, number), record)
    return None
