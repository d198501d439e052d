"""All that there is to say of a job that waits."""

from bisect import bisect_left
from collections import Counter

from fairlog.events.log import Log
from fairlog.events.specs import in_user_units
from fairlog.replay.explain.census import Census
from fairlog.replay.explain.estimate import estimate_start
from fairlog.replay.explain.evictions import Evictions
from fairlog.replay.explain.explanation import Explanation, Facts
from fairlog.replay.explain.obstacle import CAPS, Obstacle, describe, obstacles
from fairlog.replay.explain.remedies import remedies, remedy_line
from fairlog.replay.line import Line, holding, measure, share, waiting_in, weight
from fairlog.replay.words import (
    as_datetime,
    count,
    listing,
    ordinal,
    percent,
    places,
    sentence,
    side,
    span,
    when,
)
from fairlog.scheduler.actions.backfill import patience
from fairlog.scheduler.model.jobs import WAITING, Job, by_rank
from fairlog.scheduler.model.pools import Pool
from fairlog.scheduler.state import State

POOLS_SHOWN = 5


def explain_waiting(told: Explanation, log: Log, state: State, job: Job, now_ms: int) -> str:
    """Adds its sections and returns what follows "waits". Uses up the state."""
    measure(state)
    first, *others = obstacles(state, job)
    phrase, pool = first.phrase(state), state.pools.get(first.pool)
    in_line = pool if job.phase == WAITING and job.template.pools else None
    why = describe(state, job, first)
    why += [f"In pool {each.pool} it waits {each.phrase(state)}." for each in others[:POOLS_SHOWN]]
    censuses = [Census(state, job, task, job.template.pools) for task, _ in job.template.minimum]
    if job.phase != WAITING or first.rule not in ("room", "no_node", "reservation"):
        censuses = []
    evictions = Evictions(state, job, first) if in_line and first.rule in ("room", *CAPS) else None
    place, turn = _place_in_line(state, job, in_line) if in_line else ({}, [])
    cures = remedies(state, job, first, evictions) if job.phase == WAITING else []
    told.sections |= {
        f"Why it waits (rule: {first.rule})": why,
        f"Nodes ({len(state.nodes):,} in all)": [line for each in censuses for line in each.lines()],
        "Why it cannot preempt or reclaim": evictions.lines() if evictions else [],
        "Its turn": turn,
        "What would let it run": list(map(remedy_line, cures)),
    }
    told.waiting = {
        **_facts(first),
        "other_pools": list(map(_facts, others)),
        "nodes": [fact for each in censuses for fact in each.facts()],
        "protected": evictions.facts() if evictions else [],
        **place,
        "remedies": cures,
        "estimated_start": None,
    }
    if (in_line and first.rule != "queue_cordoned") or job.phase != WAITING:
        estimate = estimate_start(log, state, job, now_ms)
        turn.append(estimate.text)
        told.waiting["estimated_start"] = None if estimate.start_ms is None else as_datetime(estimate.start_ms)
    return phrase


def _facts(obstacle: Obstacle) -> Facts:
    return obstacle._asdict() | {"shortfall": in_user_units(obstacle.resource, obstacle.shortfall)}


def _place_in_line(state: State, job: Job, pool: Pool) -> tuple[Facts, list[str]]:
    seat = pool.seat(job.template)
    if seat.account.cordoned:
        return {}, []
    ahead: Counter[str] = Counter()
    for other in Line(pool):
        if other is job:
            break
        ahead[other.template.spec.queue] += 1
    place, waiting = ahead.total() + 1, waiting_in(pool)
    if waiting == 1:
        lines = [f"It is the only job that waits in pool {pool.name}."]
    else:
        behind = listing(f"{jobs:,} of queue {queue}" for queue, jobs in ahead.most_common())
        lines = [f"It is {ordinal(place)} of {waiting:,} in line in pool {pool.name}{behind and ', behind '}{behind}."]
    if peers := [each for each in seat.line.groups if each.rank < job.rank]:
        passed = sum(bisect_left(each.jobs, job.rank, key=by_rank) for each in peers)
        command = f"fairlog reprioritize {job.id} --priority {peers[0].jobs[0].priority + 1}"
        lines.append(f"`{command}` would put it before {count(passed, 'job')} of its own namespace and class.")
    for account in seat.account.path:
        if account.parent and sum(1 for each in account.parent.children.values() if each.demand) > 1:
            lines.append(
                sentence(
                    f"{side(account.name)} (weight {weight(account):.4g}) holds {holding(state, account)}, "
                    f"and its fair share is {percent(account.fair)}"
                )
            )
    if pool.reservation and pool.reservation.job is job:
        _, spots, start_ms = pool.reservation
        by = "" if start_ms is None else f", which time limits free by {when(start_ms)}"
        lines.append(f"It has the pool's reservation, on {places(node.name for _, node in spots)}{by}.")
    elif (since := state.blocked.get(job)) is not None:
        after_ms = state.settings.config.reserve_after_ms + patience(job)
        if since + patience(job) > state.now:
            lines.append(f"With short_jobs_first it gets no reservation before {when(since + patience(job))}.")
        elif pool.reservation:
            lines.append(f"It is in line for the reservation, which {pool.reservation.job.name} has now.")
        elif since + after_ms > state.now:
            lines.append(f"It is due a reservation at {when(since + after_ms)}, after {span(after_ms)} blocked.")
    facts = {"place": place, "waiting_in_pool": waiting, "share": share(seat.queue), "fair_share": seat.queue.fair}
    return facts, lines
