"""Ends a cycle: restarts the elastic jobs that have lost a pod and, once in each interval, sizes all of them anew."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from heapq import merge
from itertools import islice
from typing import TYPE_CHECKING

from fairlog.events.decisions import JobResized, ResizeRan, RoomHeld
from fairlog.scheduler.actions.agenda import Agenda
from fairlog.scheduler.actions.backfill import reserved_floating
from fairlog.scheduler.actions.resize.layout import Layout, could_restart_on
from fairlog.scheduler.actions.resize.teams import MAX_TEAM, Team, dominant_lane, form_teams
from fairlog.scheduler.actions.resize.worth import restart_factor
from fairlog.scheduler.model.jobs import Job, by_rank
from fairlog.scheduler.model.lines import Group
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.model.pools import Seat
from fairlog.scheduler.model.training import ONE, live_nodes, speed_at, speed_now, work_left
from fairlog.scheduler.state import State

if TYPE_CHECKING:
    from fairlog.scheduler.actions.allocate import Round


def next_run(state: State) -> int | None:
    if not any(pool.elastic for pool in state.pools.values()):
        return None
    return state.now if state.resized_at is None else state.resized_at + state.settings.config.resize_interval_ms


def _is_due(state: State) -> bool:
    return (due := next_run(state)) is not None and due <= state.now


def may_make_room(agenda: Agenda, seat: Seat, group: Group) -> bool:
    """Whether this cycle's run should try to fit the job in, which restarts fewer jobs than evicting for it first."""
    state, key = agenda.state, group.template.spec.topology_key
    return (
        _is_due(state)
        and len(group.template.shapes) == 1
        and not (group.shape.fraction or agenda.capped or key or state.matcher.domains(key))
        and any(job.template.elastic and job.spare_pods(0) > 0 for job in seat.growing)
    )


def resize(agenda: Agenda, rounds: dict[str, Round]) -> None:
    state, is_due = agenda.state, _is_due(agenda.state)
    for job in sorted(state.torn, key=by_rank):
        if job.seat and job in job.seat.pool.elastic and not job.notes.finishing:
            _mend(agenda, job, job.seat)
    if agenda.is_full() or not is_due:
        return
    agenda.decide(ResizeRan())
    for each in rounds.values():
        pool = each.pool
        reserved = {node for _, node in pool.reservation.spots} if pool.reservation else set()
        if jobs := [job for job in pool.elastic if _may_move(state, job, reserved)]:
            layout = Layout(state, reserved)
            for team in form_teams(state, pool, jobs):
                _divide(agenda, layout, team, each.left_to_resize)


def _may_move(state: State, job: Job, reserved: set[Node]) -> bool:
    assert job.seat
    if job.notes.finishing or job.notes.hold or job.seat.account.cordoned:
        return False
    old_enough = state.now - job.seat.min_runtime
    return all(
        pod.started and not pod.stopping and pod.cycle != state.cycle and pod.leased_at <= old_enough
        for pod in job.pods.values()
    ) and all(node not in reserved and could_restart_on(job, node) for node in live_nodes(job))


def _divide(agenda: Agenda, layout: Layout, team: Team, waiting: Iterable[Group]) -> None:
    pool, least = team.seat.pool, team.least()
    groups = [g for g in waiting if g.jobs and g.template.seat_key == team.running[0].template.seat_key]
    groups = [group for group in groups if dominant_lane(pool, group.jobs[0]) == team.lane]
    kinds, newcomers = [*team.running, *[group.jobs[0] for group in groups]], []
    budget = team.within_limits(kinds, reserved_floating(agenda.state, pool))
    for job in islice(merge(*[group.jobs for group in groups], key=by_rank), MAX_TEAM):
        if (least := least + team.units(job) * job.template.group.pods) > budget:
            break
        newcomers.append(job)
    plan = (newcomers and layout.plan(team, newcomers, budget)) or layout.plan(team, [], budget) or {}
    changed = {job: nodes for job, nodes in plan.items() if nodes != live_nodes(job)}
    for job, nodes in changed.items():
        if job.pods:
            _stop(agenda, job, nodes, "speedup", len(plan), budget // team.units(job))
    for job, nodes in changed.items():
        _hold(agenda, job, nodes)


def _mend(agenda: Agenda, job: Job, seat: Seat) -> None:
    """Its replicas work in step, so the others start again without the lost one: where they are, if they can."""
    own = live_nodes(job).items()
    nodes = Counter({node: n for node, n in own if could_restart_on(job, node) and node.name not in job.notes.avoid})
    charge, pods = job.template.shapes[0].charge, job.notes.live[0]
    within_limits = all(cap.allows(job.template.need, -charge * job.template.group.pods) for cap in seat.caps)
    if nodes.total() < job.template.group.pods or seat.account.cordoned or not within_limits:
        nodes.clear()
    _stop(agenda, job, nodes, "pod_lost", 1, pods)
    if nodes:
        _hold(agenda, job, nodes)


def _stop(agenda: Agenda, job: Job, nodes: Counter[Node], reason: str, jobs: int, budget: int) -> None:
    sizes = job.notes.live[0], nodes.total()
    speeds = speed_now(job) / ONE, speed_at(job, nodes.total(), len(nodes)) / ONE
    factor = restart_factor(job, agenda.config.restart_cost_ms) / ONE
    agenda.decide(JobResized(job.id, reason, *sizes, *speeds, factor, work_left(job) // 1000, jobs, budget))


def _hold(agenda: Agenda, job: Job, nodes: Counter[Node]) -> None:
    agenda.decide(RoomHeld(job.id, tuple([(0, node.name) for node in nodes.elements()])))
