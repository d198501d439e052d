"""Dominant shares and fair shares. All are fractions of one pool."""

from collections import defaultdict

from fairlog.replay.check.cluster import Cluster
from fairlog.replay.check.model import WHOLE_POOL, Account, Pairs, Tally

Fractions = dict[str, float]  # of the pool, by resource
ROUNDING = 1e-13  # shares closer than this are equal


def weight(cluster: Cluster, account: Account) -> float:
    numerator, denominator = (1, 1) if account.namespace else cluster.queue(account.queue).weight
    return numerator / denominator


def dominant(amounts: Pairs, capacity: Tally) -> float:
    return max((amount / capacity[resource] for resource, amount in amounts if capacity[resource] > 0), default=0.0)


class FairShares:
    """From the demand as it is when this is made."""

    def __init__(self, cluster: Cluster, pool: str) -> None:
        self._cluster = cluster
        self.capacity = cluster.capacity(pool)
        self._children: defaultdict[Account, dict[Account, None]] = defaultdict(dict)
        self._asked: defaultdict[Account, Tally] = defaultdict(Tally)  # by namespace
        self._shares = {WHOLE_POOL: 1.0}
        self._pots = {WHOLE_POOL: dict.fromkeys(self.capacity, 1.0)}  # what an account's children divide
        for kind in cluster.kinds.values():
            if jobs := kind.running[pool] + (len(kind.queued) if pool in kind.pools else 0):
                if kind.path[-1] not in self._asked:
                    for parent, child in zip((WHOLE_POOL, *kind.path), kind.path, strict=False):
                        self._children[parent][child] = None
                self._asked[kind.path[-1]].add(kind.full_size.items(), jobs)

    def of(self, path: tuple[Account, ...]) -> float:
        """The fair share of the last account on a path from the top."""
        for parent, child in zip((WHOLE_POOL, *path), path, strict=False):
            if child not in self._children[parent]:
                return 0.0
            if child not in self._shares:
                self._divide(parent)
        return self._shares[path[-1]]

    def _demand(self, account: Account) -> Tally:
        if account.namespace:
            return self._asked[account]
        demand = Tally()
        for child in self._children[account]:
            demand.add(self._demand(child).items())
        for resource, limit in self._cluster.queue(account.queue).limit:
            demand[resource] = min(demand[resource], limit)
        return demand

    def _divide(self, parent: Account) -> None:
        pot = self._pots[parent]
        weights = {child: weight(self._cluster, child) for child in self._children[parent]}
        demands = {child: self._fractions(self._demand(child).items()) for child in weights}
        demands = {child: {r: part for r, part in demand.items() if part} for child, demand in demands.items()}
        filled, all_weights = _fill(pot, demands, weights), sum(weights.values())
        for child, demand in demands.items():
            plain_part = min((pot[resource] for resource in demand), default=0.0) * weights[child] / all_weights
            share = self._shares[child] = max(filled.get(child, 0.0), plain_part)
            limits = self._fractions(() if child.namespace else self._cluster.queue(child.queue).limit)
            self._pots[child] = {r: min(part, share, limits.get(r, part)) for r, part in pot.items()}

    def _fractions(self, amounts: Pairs) -> Fractions:
        return {r: amount / self.capacity[r] for r, amount in amounts if self.capacity[r] > 0}


def _fill(pot: Fractions, demands: dict[Account, Fractions], weights: dict[Account, float]) -> dict[Account, float]:
    """Progressive filling: all grow by weight, and each stops when it has its demand or a resource of it runs out."""
    growing = {child: max(demand.values()) / weights[child] for child, demand in demands.items() if demand}
    level, left, shares = 0.0, dict(pot), {}
    while growing:
        drain: defaultdict[str, float] = defaultdict(float)
        for child, level_when_met in growing.items():
            for resource, part in demands[child].items():
                drain[resource] += part / level_when_met
        until_empty = {resource: left[resource] / rate for resource, rate in drain.items()}
        until_stopped = {
            child: min(level_when_met - level, *(until_empty[resource] for resource in demands[child]))
            for child, level_when_met in growing.items()
        }
        step = min(until_stopped.values())
        level += step
        for resource, rate in drain.items():
            left[resource] -= rate * step
        for child, distance in until_stopped.items():
            if distance <= step + ROUNDING:
                shares[child] = level * weights[child]
                del growing[child]
    return shares
