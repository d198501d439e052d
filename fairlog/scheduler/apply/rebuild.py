"""Puts pods and holds on the books afresh: after the settings have changed, and when a state is restored."""

from collections.abc import Iterable
from typing import Any

from fairlog.scheduler.apply.ledger import charge_hold, charge_overdue, charge_pod, charge_stopping, count_capacity
from fairlog.scheduler.apply.transitions import join_lines, list_running, regroup_growth, take_seat, watch
from fairlog.scheduler.model.jobs import RUNNING, Hold, Job, Pod, by_rank
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.model.pools import Pool
from fairlog.scheduler.state import State


def rebuild_accounts(state: State) -> None:
    """Costs what runs and how many kinds of job wait, not how many."""
    nodes = {*state.nodes.values(), *state.emptying}
    jobs = {pod.job for node in nodes for pod in node.pods}.union(
        state.reviews, *(p.holds for p in state.pools.values())
    )
    placed = [(job, job.seat.pool) for job in sorted(jobs, key=by_rank) if job.seat]
    for pool in state.pools.values():
        pool.reset(state.settings)
    for node in nodes:
        node.free = node.allocatable - node.foreign - node.held_for_foreign()
        node.held = node.pinned = node.stopping = 0
        node.devices = None
        node.pool.touch(node)
    for template in state.templates.values():
        state.derive(template)
        template.checked = -1
    charge_all(state, placed)
    for node in nodes:
        count_capacity(state, node)
    state.epoch += 1
    state.at_rest = False


def charge_all(state: State, placed: Iterable[tuple[Job, Pool]]) -> None:
    """Fills empty accounts and lines. `placed` gives each job that has pods or a hold, with its pool."""
    for template in state.templates.values():
        watch(state, template)
        for group in (template.group, *template.groups.values()):
            group.lines, group.counted = [], 0
            if group.jobs:
                group.move()
                join_lines(state, group)
    for job, pool in placed:
        seat = take_seat(job, pool)
        for pod in job.pods.values():
            charge_pod(state, pod, seat)
            if pod.stopping:
                charge_stopping(state, pod, seat)
                if pod.overdue_at is None:
                    charge_overdue(pod, seat)
        if job.notes.hold:
            charge_hold(job, job.notes.hold, seat, 1)
        if job.phase == RUNNING:
            list_running(job, seat)
            if job.template.grows:
                regroup_growth(state, job)


def charge_restored(state: State, placed: list[tuple[Job, Pool]]) -> None:
    charge_all(state, sorted(placed, key=lambda each: each[0].rank))
    for _, job, pool in sorted((job.notes.hold.serial, job, pool) for job, pool in placed if job.notes.hold):
        pool.holds[job] = None
    unstarted = (pod for job, _ in placed for pod in job.pods.values() if not pod.started and not pod.stopping)
    state.unstarted = dict.fromkeys(sorted(unstarted, key=lambda pod: pod.leased_at))


def restore_job(state: State, row: tuple[Any, ...]) -> tuple[Job, Pool] | None:
    job_id, priority, phase, leases, pool, notes, hold, pods = row
    job = state.jobs[job_id]
    job.priority, job.phase, job.leases = priority, phase, leases
    for key, value in notes.items():
        setattr(job.noted(), key, value)
        if key in ("backoff_until", "safe_until"):
            state.wake(job, value)
    if hold:
        job.noted().hold = Hold(restore_spots(state, hold[0]), hold[1])
    if pods:
        job.pods = {}
        if job.template.grows:
            job.count_pods_afresh()
    for lease, task, index, node, leased_at, cycle, started, stopping, overdue_at in pods:
        pod = job.pods[lease] = Pod(job, lease, task, index, state.nodes[node], leased_at, cycle)
        pod.started, pod.stopping, pod.overdue_at = started, stopping, overdue_at
        if job.template.grows:
            job.notes.live[task] += not stopping and phase == RUNNING
            job.notes.indexes[task].add(index)
    return (job, state.pool(pool)) if pool else None


def restore_spots(state: State, spots: tuple[tuple[int, str], ...]) -> tuple[tuple[int, Node], ...]:
    return tuple((task, state.nodes[name]) for task, name in spots)
