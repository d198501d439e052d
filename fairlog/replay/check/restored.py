"""Enters a scenario's starting state in the books. Like every input it is a fact, and is not judged."""

from fairlog.events.inputs import RestoredJob, StateRestored
from fairlog.replay.check.cluster import Cluster
from fairlog.replay.check.model import Hold, Job, Pod, Reservation, by_node


def enter_state(cluster: Cluster, event: StateRestored) -> None:
    described = {each.job_id: each for each in event.each_job()}
    for each in described.values():
        _enter_job(cluster, cluster.jobs[each.job_id], each)
    for job_id, foreign_pod, spots, _ in event.holds:
        if job := cluster.jobs.get(job_id):
            held = [(job.kind.spec.tasks[number], cluster.nodes[name]) for number, name in spots]
            each = described[job_id]
            cluster.set_hold(job, Hold(each.pool, held, each.reclaimed, bool(each.reserved_since), each.device))
        else:
            cluster.hold_for_foreign(cluster.foreign[foreign_pod], cluster.nodes[spots[0][1]])
    for job_id, pool, spots, start_ms in event.reservations:
        job = cluster.jobs[job_id]
        room = by_node((job.kind.spec.tasks[number], cluster.nodes[name]) for number, name in spots)
        cluster.reservations[pool] = Reservation(job, room, start_ms)
    for name in event.lapsed:
        cluster.foreign[name].lapsed = True


def _enter_job(cluster: Cluster, job: Job, each: RestoredJob) -> None:
    if each.pools is not None:
        cluster.admit(job.kind, each.pools)
    for pod in each.pods:
        entered = Pod(job, pod.lease, pod.task, pod.replica, cluster.nodes[pod.node], pod.leased_at, 0, each.pool)
        job.device = each.device
        cluster.start(entered)
        job.started_ms = min(job.started_ms, pod.leased_at)
        if pod.stopping:
            cluster.stop(entered, overdue=pod.overdue_at is None)
    job.device = None
    if each.ended:
        cluster.end(job)
    elif each.pods and all(pod.stopping for pod in each.pods):
        cluster.requeue(job)
    elif each.finishing:
        for number, count in enumerate(each.finishing):
            job.succeeded[number] = count
    job.next_lease, job.sheltered_until_ms = each.leases, each.safe_until
    job.blocked_ms = each.reserved_since or each.blocked_since
    job.reclaimed, job.backoffs, job.backoff_until_ms = each.reclaimed, each.backoffs, each.backoff_until
