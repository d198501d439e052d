"""enqueue: finds the pools that like jobs could ever fit, and says why when there is none."""

from fairlog.events.catalog import tag_of
from fairlog.events.decisions import JobsAdmitted
from fairlog.scheduler.actions.agenda import Agenda
from fairlog.scheduler.actions.placement import fits
from fairlog.scheduler.actions.waits import Reason, Shortfalls, note_reason
from fairlog.scheduler.model.lines import Group
from fairlog.scheduler.model.pools import Meter, Pool
from fairlog.scheduler.state import State

ADMITTED = tag_of(JobsAdmitted)


def enqueue(agenda: Agenda) -> None:
    state = agenda.state
    if state.checked_epoch != state.epoch:
        state.checked_epoch = state.epoch
        state.unchecked = dict.fromkeys(state.templates.values())
        state.unexplained = dict(state.unchecked)
    if not state.unchecked:
        return
    groups = [group for template in state.unchecked if (group := template.first_group())]
    state.unchecked = {}
    pools = [pool for _, pool in sorted(state.pools.items()) if pool.has_nodes()]
    shortfalls = Shortfalls(state)
    for group in sorted(groups, key=lambda group: group.rank):
        template = group.template
        if template.checked != state.epoch or not template.pools:
            template.checked = state.epoch
            names = tuple([pool.name for pool in pools if _could_fit(state, pool, group)])
            if names != template.pools:
                agenda.decide((group.jobs[0].id, names, ADMITTED))
                agenda.to_explain[template] = None
            if not names:
                note_reason(agenda, group, _why_not(state, pools, group, shortfalls))


def _could_fit(state: State, pool: Pool, group: Group) -> bool:
    caps = pool.seat(group.template).caps
    return not (caps and _over_limit(state, pool, group)) and fits(state.matcher, pool.emptied, group)


def _over_limit(state: State, pool: Pool, group: Group) -> Reason | None:
    need = group.need
    for cap in pool.seat(group.template).caps:
        limit = _emptied_limit(pool, cap, group)
        resource, shortfall = state.lanes.lack(limit, need.amount, need.asked & cap.limited)
        if resource:
            return cap.rule, resource, shortfall, cap.name
    return None


def _emptied_limit(pool: Pool, cap: Meter, group: Group) -> int:
    if cap.rule != "class_limit":
        return cap.limit
    return pool.class_limit(group.template.spec.priority_class, pool.emptied.total + pool.root.limit)


def _why_not(state: State, pools: list[Pool], group: Group, shortfalls: Shortfalls) -> Reason:
    """The reason in the pool where it comes nearest: a limit, if some pool's nodes would do."""
    for pool in pools:
        if fits(state.matcher, pool.emptied, group) and (reason := _over_limit(state, pool, group)):
            return reason
    reasons = [("no_node", *shortfalls.of(pool.emptied, group), pool.name) for pool in pools]
    return min(reasons, key=lambda reason: (not reason[1], reason[2]), default=("no_node", "", 0, ""))
