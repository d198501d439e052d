"""Fair shares: what weighted dominant-resource fairness would give each queue and namespace for its demand."""

from functools import lru_cache
from math import inf
from operator import itemgetter

from fairlog.scheduler.model.pools import Account, Pool
from fairlog.scheduler.model.vectors import BIAS, LANE_MASK, whole_lanes
from fairlog.scheduler.state import State

Fractions = list[float]  # of the pool's capacity, one for each of its resources
Rates = dict[int, float]  # by a resource's place among those
CLAIMS_REMEMBERED = 8192  # between two cycles, few demands change


class FairShares:
    """Works them out only where asked. It stays right for a round, in which no demand changes."""

    def __init__(self, state: State, pool: Pool) -> None:
        self._state, self._pool = state, pool
        self._budgets: dict[Account, Fractions] = {}
        state.count_demand()
        _sum_demand(state, pool.root)

    def of(self, account: Account) -> float:
        """As a fraction of the pool's capacity."""
        if account.parent and account.parent not in self._budgets:
            self._divide(account.parent)
        return account.fair

    def _divide(self, parent: Account) -> None:
        """The children divide their parent's fair share of every resource, or a limit above them if that is less."""
        pool, fair = self._pool, self.of(parent)
        self._state.count_demand()  # or the jobs leased meanwhile would count as running and as waiting
        budget = (
            [min(fair, most) for most in self._budgets[parent.parent]]
            if parent.parent
            else [1.0] * len(pool.capacities)
        )
        for r, (shift, capacity) in enumerate(pool.capacities):
            if parent.limited >> shift & BIAS:
                budget[r] = min(budget[r], (parent.limit >> shift & LANE_MASK) / capacity)
        self._budgets[parent] = budget
        inputs = (budget, [child.demand for child in parent.children.values()])
        if parent.fair_for != inputs:
            parent.fair_for = inputs
            _fill(pool, [child for _, child in sorted(parent.children.items())], budget)


def divide(state: State, pool: Pool, namespaces: bool = True) -> None:
    """Sets `fair` and `demand` on every queue of the pool, and `fair` on its namespaces unless told not to."""
    shares = FairShares(state, pool)
    for account in pool.accounts() if namespaces else pool.queues.values():
        shares.of(account)


def _sum_demand(state: State, queue: Account) -> int:
    demand = 0
    for child in queue.children.values():
        demand += child.demand if child.seats else _sum_demand(state, child)
    if queue.limited:
        demand -= state.lanes.clamp(demand - queue.limit) & whole_lanes(queue.limited)
    queue.demand = demand
    return demand


@lru_cache(maxsize=CLAIMS_REMEMBERED)
def _claim(demand: int, weight: float, capacities: tuple[tuple[int, int], ...]) -> tuple[float, float, Rates]:
    """The level at which the demand is met, the weight, and how fast each resource that it asks for goes."""
    fractions = [(demand >> shift & LANE_MASK) / capacity for shift, capacity in capacities]
    dominant = max(fractions, default=0.0)
    return dominant / weight, weight, {r: each * weight / dominant for r, each in enumerate(fractions) if each}


def _fill(pool: Pool, children: list[Account], budget: Fractions) -> None:
    """Raises all shares in step with their weights. Each stops at its demand, or when a resource runs out."""
    growing, capacities, total_weight = [], tuple(pool.capacities), 0.0
    for child in children:
        child.fair = 0.0
        if child.demand and (claim := _claim(child.demand, child.weight / child.divisor, capacities))[0]:
            growing.append((*claim, child))
            total_weight += claim[1]
    for _, weight, rates, child in growing:
        child.fair = weight * min(map(budget.__getitem__, rates)) / total_weight  # its plain part, the least it gets

    growing.sort(key=itemgetter(0), reverse=True)
    left = list(budget)
    while growing:
        speeds = [0.0] * len(budget)
        for _, _, rates, _ in growing:
            for r, rate in rates.items():
                speeds[r] += rate
        while True:
            level, scarce = inf, 0
            for r, speed in enumerate(speeds):
                if speed > 1e-12 and left[r] / speed < level:
                    level, scarce = left[r] / speed, r
            satisfied_at, weight, rates, child = growing[-1]
            if satisfied_at > level:
                break
            growing.pop()
            child.fair = max(child.fair, satisfied_at * weight)
            for r, rate in rates.items():
                left[r] -= rate * satisfied_at
                speeds[r] -= rate
            if not growing:
                return
        for _, weight, rates, child in growing:
            if scarce in rates:
                child.fair = max(child.fair, level * weight)
                for r, rate in rates.items():
                    left[r] -= rate * level
        growing = [each for each in growing if scarce not in each[2]]
