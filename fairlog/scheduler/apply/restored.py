"""`StateRestored`, which sets a new log's jobs as a snapshot would."""

from typing import Any

from fairlog.events.catalog import Row
from fairlog.events.inputs import RestoredJob, StateRestored
from fairlog.scheduler.apply import cluster
from fairlog.scheduler.apply.ledger import count_capacity
from fairlog.scheduler.apply.rebuild import charge_restored, restore_job, restore_spots
from fairlog.scheduler.apply.requests import Refusal
from fairlog.scheduler.apply.transitions import enter_group, group_of, stop_waiting
from fairlog.scheduler.model.jobs import (
    FINAL_PHASES,
    HELD,
    PLAIN,
    RETURNING,
    RUNNING,
    SUBMISSION_STEP,
    WAITING,
    Job,
)
from fairlog.scheduler.model.pools import Pool, Reservation
from fairlog.scheduler.observer import Observer
from fairlog.scheduler.state import State, client_key


def state_restored(state: State, row: Row, record: int) -> Refusal | None:
    event = StateRestored._make(row)
    described = event.each_job()
    if state.cycle > 1 or state.next_hold or any(job.leases for job in state.jobs.values()):
        return "rejected", "a state can be restored only at the start of a log", ""
    if missing := [each.job_id for each in described if each.job_id not in state.jobs]:
        return "rejected", f"there is no job {missing[0]}", ""
    holds = {}
    for serial, (job_id, foreign_pod, spots, free_since) in enumerate(event.holds):
        if job_id:
            holds[job_id] = spots, serial
        else:
            state.next_hold = serial
            cluster.foreign_hold_set(state, (foreign_pod, spots[0][1], free_since, False, 0))
    state.next_hold = len(event.holds)
    for name in event.lapsed:
        state.foreign[name].lapsed = True
    placed = [found for each in described if (found := _redo_job(state, each, holds.get(each.job_id)))]
    for template in state.templates.values():
        template.admitted_through = -1
    for each in described:
        _redo_wait(state, state.jobs[each.job_id], each)
    for pool in state.pools.values():
        pool.reset(state.settings)
    charge_restored(state, placed)
    for node in state.nodes.values():
        count_capacity(state, node)
    for job_id, name, spots, start_ms in event.reservations:
        state.pool(name).reservation = Reservation(state.jobs[job_id], restore_spots(state, spots), start_ms)
    state.deferred = [state.jobs[job_id] for job_id in event.deferred]
    state.learn(event.mix)
    state.next_lesson = state.next_submission + event.next_lesson * SUBMISSION_STEP
    ended = [(job.id, job.phase, job.template.spec.queue, job.notes.client_id) for job, _ in placed]
    for job_id, final_state, queue, client_id in (*event.finished, *(e for e in ended if e[1] in FINAL_PHASES)):
        state.remember_finished(job_id, final_state, client_id and client_key(queue, client_id))
        if client_id:
            state.client_ids[client_key(queue, client_id)] = job_id
    # The submissions and the executors' expiry are not news.
    state.reviews.clear()
    state.emptying.clear()
    state.begin_cycle(state.cycle, state.now)  # again, for the timers that are due
    if state.observer:
        _announce(state.observer, [job for job, _ in placed])
    return None


def _redo_job(state: State, each: RestoredJob, hold: tuple[Any, int] | None) -> tuple[Job, Pool] | None:
    job = state.jobs[each.job_id]
    if job.phase == WAITING:
        stop_waiting(state, job)
    runs = not all(pod.stopping for pod in each.pods)
    phase = each.ended or (RUNNING if runs else RETURNING if each.pods else HELD if hold else job.phase)
    notes = {key: value for key, value in each._asdict().items() if value and hasattr(PLAIN, key)}
    pods = [(*pod[:5], 0, *pod[5:]) for pod in each.pods]
    found = restore_job(state, (job.id, job.priority, phase, each.leases, each.pool, notes, hold, pods))
    if phase == WAITING:
        enter_group(state, job, group_of(state, job))
    return found


def _redo_wait(state: State, job: Job, each: RestoredJob) -> None:
    template = job.template
    if each.pools is not None:
        template.pools = each.pools
    if each.waiting and job.phase == WAITING:
        template.reason = each.waiting
    if each.admitted:
        template.admitted_through = max(template.admitted_through, job.submission)
    if each.blocked_since is not None:
        state.blocked[job] = each.blocked_since


def _announce(observer: Observer, jobs: list[Job]) -> None:
    for job in jobs:
        pods, job.pods = job.pods, {}
        for lease, pod in pods.items():
            job.pods[lease] = pod
            observer.pod_leased(pod)
            if pod.started:
                observer.pod_started(pod)
            if pod.stopping:
                observer.pod_stopping(pod)
        observer.job_changed(job, "")
