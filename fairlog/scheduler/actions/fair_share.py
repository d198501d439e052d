"""Fair shares: what weighted dominant-resource fairness would give each queue and namespace for its demand."""

from fairlog.scheduler.model.pools import Account, Pool
from fairlog.scheduler.model.vectors import BIAS, LANE_MASK, whole_lanes
from fairlog.scheduler.state import State

Fractions = list[float]  # of the pool's capacity, one for each of its resources


class FairShares:
    """Works them out only where asked. It stays right for a round, in which no demand changes."""

    def __init__(self, state: State, pool: Pool) -> None:
        self._pool = pool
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


def _fill(pool: Pool, children: list[Account], budget: Fractions) -> None:
    """Raises all shares in step with their weights. Each stops at its demand, or when a resource runs out."""
    growing = []
    for child in children:
        demand = [(child.demand >> shift & LANE_MASK) / capacity for shift, capacity in pool.capacities]
        child.fair = 0.0
        if dominant := max(demand, default=0.0):
            weight = child.weight / child.divisor
            growing.append((dominant / weight, weight, [each * weight / dominant for each in demand], child))
    total_weight = 0.0
    for _, weight, rates, child in growing:
        total_weight += weight
        child.fair = weight * min([most for most, rate in zip(budget, rates, strict=True) if rate])
    for _, _, _, child in growing:
        child.fair /= total_weight  # its plain part by weight, which is the least it gets

    growing.sort(key=lambda each: each[0], reverse=True)
    left, resources = list(budget), range(len(budget))
    while growing:
        speeds = [0.0] * len(budget)
        for _, _, rates, _ in growing:
            for r in resources:
                speeds[r] += rates[r]
        while True:
            ends = [(left[r] / speeds[r], r) for r in resources if speeds[r] > 1e-12]
            level, scarce = min(ends, default=(0.0, 0))
            satisfied_at, weight, rates, child = growing[-1]
            if ends and satisfied_at > level:
                break
            growing.pop()
            child.fair = max(child.fair, satisfied_at * weight)
            for r in resources:
                left[r] -= rates[r] * satisfied_at
                speeds[r] -= rates[r]
            if not growing:
                return
        for _, weight, rates, child in growing:
            if rates[scarce]:
                child.fair = max(child.fair, level * weight)
                for r in resources:
                    left[r] -= rates[r] * level
        growing = [each for each in growing if not each[2][scarce]]
