"""Fair shares: what weighted dominant-resource fairness would give each queue and namespace for its demand."""

from fairlog.scheduler.model.pools import Account, Pool
from fairlog.scheduler.model.vectors import BIAS, LANE_MASK, whole_lanes
from fairlog.scheduler.state import State

Fractions = list[float]  # of the pool's capacity, one for each of its resources


def divide(state: State, pool: Pool) -> None:
    """Sets `fair` on every account of the pool, as a fraction of its capacity, and `demand` on every queue."""
    state.count_demand()
    _sum_demand(state, pool.root)
    _divide(pool, pool.root, [1.0] * len(pool.capacities))


def _sum_demand(state: State, account: Account) -> int:
    if account.children or not account.seats:
        account.demand = sum([_sum_demand(state, child) for child in account.children.values()])
    if account.limited:
        account.demand -= state.lanes.clamp(account.demand - account.limit) & whole_lanes(account.limited)
    return account.demand


def _divide(pool: Pool, parent: Account, above: Fractions) -> None:
    """The children divide their parent's fair share of every resource, or its limit where that is less."""
    budget = [
        min(
            parent.fair, most, (parent.limit >> shift & LANE_MASK) / capacity if parent.limited >> shift & BIAS else 1.0
        )
        for (shift, capacity), most in zip(pool.capacities, above, strict=True)
    ]
    children = [child for _, child in sorted(parent.children.items())]
    inputs = (budget, [child.demand for child in children])
    if parent.fair_for != inputs:
        parent.fair_for = inputs
        _fill(pool, children, budget)
    for child in children:
        if child.children:
            _divide(pool, child, budget)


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
