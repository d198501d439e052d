"""What each decision does to the state."""

from fairlog.events.catalog import Row
from fairlog.scheduler.apply.ledger import charge_hold, charge_overdue
from fairlog.scheduler.apply.transitions import (
    drop_hold,
    get_placed,
    join_lines,
    lease,
    regroup_growth,
    remove_pod,
    rerank,
    start_waiting,
    tell_to_stop,
    watch,
    withdraw,
)
from fairlog.scheduler.model.jobs import HELD, RETURNING, SUBMISSION_STEP, Hold, Job
from fairlog.scheduler.model.pools import Reservation
from fairlog.scheduler.state import State

NODES_AVOIDED = 16


def request_refused(state: State, row: Row) -> None:
    """It only tells readers what applying the input found."""


def jobs_admitted(state: State, row: Row) -> None:
    job_id, pools, _ = row
    template = state.jobs[job_id].template
    groups = template.waiting_groups() if template.groups else [template.group]
    pending = [job for group in groups for job in group.jobs if job.state == "pending"] if state.observer else []
    if template.pools:
        template.admitted_through = max(template.admitted_through, state.first_submission - 1)
    template.pools = pools
    watch(state, template)
    for group in groups:
        if group.lines:
            group.leave_lines()
        join_lines(state, group)
    for job in pending:
        if state.observer and job.state != "pending":
            state.observer.job_changed(job, "admitted")


def jobs_waiting(state: State, row: Row) -> None:
    template = state.jobs[row[0]].template
    template.reason = row[1:-1]
    watch(state, template)


def dependencies_met(state: State, row: Row) -> None:
    job = state.jobs[row[0]]
    start_waiting(state, job)
    if state.observer and job.state != "pending":
        state.observer.job_changed(job, "admitted")


def job_leased(state: State, row: Row) -> None:
    job_id, pods, _ = row
    lease(state, state.jobs[job_id], pods, state.nodes[pods[0][3]].pool, state.cycle, state.now)


def job_preempted(state: State, row: Row) -> None:
    job = state.jobs[row[0]]
    if row[2]:
        withdraw(state, job, RETURNING, "preempted")
    else:
        _stop_surplus(state, job, row[1], "preempted")


def pods_stopped(state: State, row: Row) -> None:
    _stop_surplus(state, state.jobs[row[0]], row[1], row[2])


def _stop_surplus(state: State, job: Job, leases: tuple[int, ...], reason: str) -> None:
    assert job.seat
    for number in leases:
        tell_to_stop(state, job.pods[number], job.seat, reason)


def room_held(state: State, row: Row) -> None:
    job_id, spots, reclaimed, _ = row
    job = state.jobs[job_id]
    notes = job.noted()
    hold = Hold(tuple([(task, state.nodes[name]) for task, name in spots]), state.next_hold)
    state.next_hold += 1
    if (seat := job.seat) is None:
        seat = get_placed(state, job, hold.spots[0][1].pool)
        job.phase = HELD
    notes.hold = hold
    if reclaimed:
        notes.reclaimed = True
    seat.pool.holds[job] = None
    charge_hold(job, hold, seat, 1)
    if notes.growth:
        regroup_growth(state, job)


def hold_released(state: State, row: Row) -> None:
    job = state.jobs[row[0]]
    assert job.seat
    if job.phase == HELD:
        withdraw(state, job, RETURNING, row[1])
    else:
        drop_hold(job, job.seat)
        regroup_growth(state, job)


def leases_revoked(state: State, row: Row) -> None:
    job_id, leases, reason, _ = row
    pods = state.jobs[job_id].pods
    for number in leases:
        remove_pod(state, pods[number], reason)


def job_retried(state: State, row: Row) -> None:
    job_id, reason, nodes, _ = row
    notes = state.jobs[job_id].noted()
    if reason == "failed":
        notes.retries += 1
    else:
        notes.setbacks += 1
    notes.avoid = (*notes.avoid, *nodes)[-NODES_AVOIDED:]


def job_requeued(state: State, row: Row) -> None:
    withdraw(state, state.jobs[row[0]], RETURNING, row[1])


def job_ended(state: State, row: Row) -> None:
    job_id, final_state, reason, _ = row
    withdraw(state, state.jobs[job_id], final_state, final_state, reason)


def pod_overdue(state: State, row: Row) -> None:
    job = state.jobs[row[0]]
    assert job.seat
    job.pods[row[1]].overdue_at = None
    charge_overdue(job.pods[row[1]], job.seat)


def backoff_set(state: State, row: Row) -> None:
    job_id, until_ms, _ = row
    job = state.jobs[job_id]
    rerank(state, job, backoff_until=until_ms)
    if until_ms:
        job.notes.backoffs += 1
        job.notes.reclaimed = False
        state.wake(job, until_ms)


def job_blocked(state: State, row: Row) -> None:
    state.blocked[state.jobs[row[0]]] = state.now


def room_reserved(state: State, row: Row) -> None:
    job_id, pool, spots, start_ms, _ = row
    nodes = tuple((task, state.nodes[name]) for task, name in spots)
    state.pools[pool].reservation = Reservation(state.jobs[job_id], nodes, start_ms)


def reservation_ended(state: State, row: Row) -> None:
    state.pools[row[0]].reservation = None


def device_chosen(state: State, row: Row) -> None:
    job = state.jobs[row[0]]
    if job.seat:
        drop_hold(job, job.seat)  # which may be on another device; the lease follows
    job.noted().device = row[1]


def mix_learned(state: State, row: Row) -> None:
    state.learn(row[0])
    state.next_lesson = state.next_submission + row[1] * SUBMISSION_STEP


def gang_deferred(state: State, row: Row) -> None:
    state.deferring.append(state.jobs[row[0]])
