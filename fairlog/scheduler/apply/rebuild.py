"""Charges every pod and hold afresh: after the settings have changed, and after a snapshot was read."""

from collections.abc import Iterable

from fairlog.scheduler.apply.ledger import charge_hold, charge_overdue, charge_pod, charge_stopping, count_capacity
from fairlog.scheduler.apply.transitions import join_lines, list_running, regroup_growth, take_seat, watch
from fairlog.scheduler.model.jobs import RUNNING, Job, by_rank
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
