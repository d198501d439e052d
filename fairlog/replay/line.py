"""The order in which a pool's waiting jobs would be served, if each started in its turn."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush, merge

from fairlog.replay.words import amounts, percent
from fairlog.scheduler.actions.fair_share import divide
from fairlog.scheduler.actions.guarantees import counting, is_within
from fairlog.scheduler.actions.order import length_and_level
from fairlog.scheduler.model.jobs import Job
from fairlog.scheduler.model.lines import Group
from fairlog.scheduler.model.pools import Account, Pool, Seat
from fairlog.scheduler.state import State


def measure(state: State) -> None:
    """Works out the shares and the room, which applying recorded decisions leaves for whoever needs them."""
    for pool in state.pools.values():
        pool.rescale()
        pool.room.refresh()
        pool.emptied.refresh()
        divide(state, pool)


def share(account: Account, extra: int = 0) -> float:
    """Its dominant share of the pool, with `extra` use."""
    return account.level_at(account.use + extra) * weight(account)


def weight(account: Account) -> float:
    return account.weight / account.divisor


def holding(state: State, account: Account) -> str:
    """What follows "holds"."""
    used = amounts(state.lanes.unpack(account.use))
    return f"{percent(share(account))} of the pool ({used})" if account.use else used


def parting(first: Seat, second: Seat) -> tuple[Account, Account] | None:
    """The siblings as which two seats compete. None in one namespace."""
    return next(((a, b) for a, b in zip(first.account.path, second.account.path, strict=False) if a is not b), None)


def place_in_line(job: Job) -> int:
    return job.template.place_in_line(job.rank)


def waiting_in(pool: Pool) -> int:
    return sum(len(group.jobs) for group in groups_in(pool))


def groups_in(pool: Pool) -> list[Group]:
    return [group for seat in _open_seats(pool) for group in seat.line.groups]


def _open_seats(pool: Pool) -> list[Seat]:
    return [seat for seat in pool.seats.values() if seat.line.groups and not seat.account.cordoned]


class Line:
    """Iterate once, after `measure`. The jobs of cordoned queues are not in line."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._taken: dict[Account, int] = defaultdict(int)  # by the jobs so far
        self._served: set[Job] = set()

    def __iter__(self) -> Iterator[Job]:
        seats = _open_seats(self._pool)
        tiers = {(False, seat.priority) for seat in seats} | {
            (True, seat.priority) for seat in seats if seat.guarantors
        }
        for tier in sorted(tiers, reverse=True):
            for job in self._below(self._pool.root, *tier):
                yield job
                self._served.add(job)
                for account in self._pool.seats[job.template.seat_key].account.path:
                    self._taken[account] += job.template.need.amount

    def _below(self, account: Account, guaranteed: bool, priority: int) -> Iterator[Job]:
        if account.children:
            turns = [(child, self._below(child, guaranteed, priority)) for child in account.children.values()]
            return turns[0][1] if len(turns) == 1 else self._lowest_first(turns)
        seats = [s for s in account.seats if s.priority == priority and (s.guarantors or not guaranteed)]
        groups = [group.jobs for seat in seats for group in seat.line.groups if not account.cordoned]
        jobs = (job for job in merge(*groups, key=place_in_line) if job not in self._served)
        return (job for job in jobs if self._is_guaranteed(seats[0], job)) if guaranteed else jobs

    def _is_guaranteed(self, seat: Seat, job: Job) -> bool:
        accounts = counting(seat, job.template.holds)
        return any(is_within(each, job.template.need, each.use + self._taken[each]) for each in accounts)

    def _lowest_first(self, turns: list[tuple[Account, Iterator[Job]]]) -> Iterator[Job]:
        heads: list[tuple[float, int, Job, Account, Iterator[Job]]] = []

        def enter(account: Account, jobs: Iterator[Job]) -> None:
            if job := next(jobs, None):
                level = account.level_at(account.use + self._taken[account] + job.template.need.amount)
                if job.template.length and not account.children:
                    level = length_and_level(job.template, account, self._taken[account])
                heappush(heads, (level, place_in_line(job), job, account, jobs))

        for turn in turns:
            enter(*turn)
        while heads:
            _, _, job, account, jobs = heappop(heads)
            yield job
            enter(account, jobs)
