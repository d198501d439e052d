"""Which elastic jobs divide room among themselves, and how much: their namespace's share, within every limit."""

from dataclasses import dataclass, field

from fairlog.scheduler.actions.donors import TOLERANCE
from fairlog.scheduler.actions.fair_share import FairShares
from fairlog.scheduler.model.jobs import Job, by_rank
from fairlog.scheduler.model.pools import Account, Pool, Seat
from fairlog.scheduler.model.training import curve_of
from fairlog.scheduler.model.vectors import LANE_MASK, shifts_of
from fairlog.scheduler.state import State

MAX_TEAM = 128  # more jobs are dealt out into several teams, which bounds the search


@dataclass(eq=False)
class Team:
    """Jobs of one namespace and class whose pods have the same dominant resource. Amounts are of that resource."""

    seat: Seat
    lane: int
    running: list[Job] = field(default_factory=list)
    budget: int = 0

    def units(self, job: Job) -> int:
        return job.template.shapes[0].amount >> self.lane & LANE_MASK

    def use(self) -> int:
        return sum([self.units(job) * len(job.pods) for job in self.running])

    def least(self) -> int:
        return sum([self.units(job) * job.template.group.pods for job in self.running])

    def wish(self) -> int:
        return sum([self.units(job) * max(len(job.pods), _best_size(job)) for job in self.running])

    def within_limits(self, jobs: list[Job], reserved: int) -> int:
        """The budget, cut so that no way to divide it among these jobs passes a limit or takes `reserved`."""
        budget, lanes = self.budget, self.seat.pool.lanes
        own = sum([job.template.shapes[0].charge * len(job.pods) for job in jobs])
        for cap in self.seat.caps:
            headroom = cap.limit - cap.use - cap.stuck
            if cap is self.seat.pool.root:
                headroom -= lanes.least(reserved, lanes.clamp(headroom))
            room = lanes.clamp(headroom + own)
            for lane in shifts_of(cap.limited):
                for job in jobs:
                    if asked := job.template.shapes[0].charge >> lane & LANE_MASK:
                        budget = min(budget, (room >> lane & LANE_MASK) * self.units(job) // asked)
        return budget


def _best_size(job: Job) -> int:
    peaks = [curve.index(max(curve)) + 1 for curve in (curve_of(job, False), curve_of(job, True))]
    return min(max(peaks), job.template.spec.tasks[0].replicas)


def dominant_lane(pool: Pool, job: Job) -> int:
    """0 if it asks the nodes for nothing."""
    amount = job.template.shapes[0].amount
    share, lane = max([((amount >> lane & LANE_MASK) / all_, lane) for lane, all_ in pool.capacities], default=(0, 0))
    return lane if share else 0


def form_teams(state: State, pool: Pool, jobs: list[Job]) -> list[Team]:
    """Those furthest above their budget come first, so that the others can count on what they give up."""
    rivals: dict[tuple[Account, int], dict[Seat, Team]] = {}
    for job in sorted(jobs, key=by_rank):
        if job.seat and (lane := dominant_lane(pool, job)):
            by_class = rivals.setdefault((job.seat.account, lane), {})
            by_class.setdefault(job.seat, Team(job.seat, lane)).running.append(job)
    shares, capacities, teams = FairShares(state, pool), dict(pool.capacities), []
    for (account, lane), by_class in rivals.items():
        classes = sorted(by_class.values(), key=lambda team: -team.seat.priority)
        left = int(shares.of(account) * TOLERANCE * capacities[lane]) - (account.use >> lane & LANE_MASK)
        left = max(0, left + sum([team.use() - team.least() for team in classes]))
        for team in classes:
            extra = left if team is classes[-1] else min(left, team.wish() - team.least())
            team.budget, left = team.least() + extra, left - extra
            teams += _dealt(team)
    return sorted(teams, key=lambda team: (team.budget - team.use()) / capacities[team.lane])


def _dealt(team: Team) -> list[Team]:
    if len(team.running) <= MAX_TEAM:
        return [team]
    count = -(-len(team.running) // MAX_TEAM)
    parts = [Team(team.seat, team.lane, team.running[at::count]) for at in range(count)]
    extra, wished = team.budget - team.least(), team.wish() - team.least()
    for part in parts:
        part.budget = part.least() + extra * (part.wish() - part.least()) // (wished or 1)
    return parts
