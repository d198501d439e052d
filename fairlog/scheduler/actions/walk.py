"""The order in which one claimant looks at other jobs' pods: the reverse of the order of service."""

from collections.abc import Collection, Iterable, Iterator

from fairlog.scheduler.actions.donors import Entry
from fairlog.scheduler.actions.eviction_rules import EvictionRules
from fairlog.scheduler.actions.victims import Victims
from fairlog.scheduler.model.jobs import PRIORITY_SHIFT, Job, Pod
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.model.pools import Account, Seat

Donor = tuple[Seat, bool, int]  # whether its surplus pods are meant, and the lanes of which a victim must hold one


def donors_in_order(rules: EvictionRules, victims: Victims) -> Iterator[Donor]:
    for surplus in (True, False) if rules.donors.growing else (False,):
        for priority in rules.donors.priorities:
            if not surplus and (rules.highest_class is None or priority > rules.highest_class):
                return
            for seat in _seats_in_order(rules, victims, rules.seat.pool.root, priority):
                if lanes := rules.reach(seat, surplus):
                    yield seat, surplus, lanes


def pods_of(rules: EvictionRules, victims: Victims, donor: Donor, on: Collection[Node] | None = None) -> Iterator[Pod]:
    seat, surplus, lanes = donor
    if on or surplus:
        jobs: Iterable[Job] = reversed(rules.donors.jobs_on(on).get(seat, ()) if on else seat.growing)
    else:
        jobs = rules.donors.latest_first(seat, (lanes, rules.wasteful_above))
    for job in _wasteful_last(jobs, lanes, rules.wasteful_above):
        for pod in reversed(job.pods.values()):
            if victims.is_open(pod) and not (surplus and victims.spare(job, pod.task) <= 0):
                yield pod


def _seats_in_order(rules: EvictionRules, victims: Victims, parent: Account, priority: int) -> Iterator[Seat]:
    ranking = _within_reach(rules, parent, priority)
    for _, _, _, account in _without(victims, ranking) if victims.chosen and len(ranking) > 1 else ranking:
        while len(account.children) == 1:
            (account,) = account.children.values()
        if account.children:
            yield from _seats_in_order(rules, victims, account, priority)
        for seat in account.seats:
            if seat.priority == priority and seat in rules.donors.seats:
                yield seat


def _within_reach(rules: EvictionRules, parent: Account, priority: int) -> list[Entry]:
    """Its ranked children, less those that fairness cannot touch if only fairness could take that class."""
    ranking, own, depth = rules.donors.ranking(parent), rules.seat.account.path, len(parent.path)
    if len(ranking) > 1 and not rules.guarantors and depth < len(own) and own[depth].parent is parent:
        outranks = rules.preempts and (priority < rules.seat.priority or rules.donors.growing)
        if not outranks:
            return rules.donors.above(parent, rules.claimant_level(depth), own[depth])
    return ranking


def _without(victims: Victims, ranking: list[Entry]) -> list[Entry]:
    return sorted(ranking, key=lambda entry: -victims.level(entry[-1]))


def _wasteful_last(jobs: Iterable[Job], lanes: int, most: int) -> Iterator[Job]:
    """Those that hold one of the lanes. In each job priority, those that need more than `most` come last."""
    last: list[Job] = []
    for job in jobs:
        if lanes & job.template.holds:
            if last and job.rank >> PRIORITY_SHIFT != last[0].rank >> PRIORITY_SHIFT:
                yield from last
                last = []
            if job.template.need.amount > most:
                last.append(job)
            else:
                yield job
    yield from last
