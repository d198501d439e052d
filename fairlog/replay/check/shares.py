"""Dominant shares and fair shares. All are fractions of one pool."""

from collections import defaultdict
from collections.abc import Iterable

from fairlog.replay.check.cluster import Cluster
from fairlog.replay.check.model import WHOLE_POOL, Account, Tally

ROUNDING = 1e-13  # shares closer than this are equal


def weight(cluster: Cluster, account: Account) -> float:
    numerator, denominator = (1, 1) if account.namespace else cluster.queue(account.queue).weight
    return numerator / denominator


def dominant(amounts: Iterable[tuple[str, int]], capacity: Tally) -> float:
    return max((amount / capacity[resource] for resource, amount in amounts if capacity[resource] > 0), default=0.0)


class FairShares:
    """From the demand as it is when this is made."""

    def __init__(self, cluster: Cluster, pool: str) -> None:
        self._cluster = cluster
        self.capacity = cluster.capacity(pool)
        self._children: defaultdict[Account, dict[Account, None]] = defaultdict(dict)
        self._asked: defaultdict[Account, Tally] = defaultdict(Tally)  # by namespace
        self._shares = {WHOLE_POOL: 1.0}
        for kind in cluster.kinds.values():
            if jobs := kind.running[pool] + (len(kind.queued) if pool in kind.pools else 0):
                if kind.path[-1] not in self._asked:
                    for parent, child in zip((WHOLE_POOL, *kind.path), kind.path, strict=False):
                        self._children[parent][child] = None
                self._asked[kind.path[-1]].add(kind.full_size.items(), jobs)

    def of(self, path: tuple[Account, ...]) -> float:
        """The fair share of the last account on a path from the top."""
        for parent, child in zip((WHOLE_POOL, *path), path, strict=False):
            if child not in self._shares:
                self._divide(parent)
        return self._shares.get(path[-1], 0.0)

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
        """Progressive filling: all grow by weight, and each stops when it has its demand or a resource runs out."""
        whole = self._shares.get(parent, 0.0)
        weights = {child: weight(self._cluster, child) for child in self._children[parent]}
        wants: dict[Account, float] = {}  # the dominant share of its whole demand
        pace: dict[Account, dict[str, float]] = {}  # what it takes of each resource as the level rises by one
        for child in weights:
            parts = {r: n / self.capacity[r] for r, n in self._demand(child).items() if n and self.capacity[r] > 0}
            if parts:
                wants[child] = max(parts.values())
                pace[child] = {resource: weights[child] * part / wants[child] for resource, part in parts.items()}
        left = dict.fromkeys(self.capacity, whole)
        level, given = 0.0, dict.fromkeys(weights, 0.0)
        while pace:
            drain: defaultdict[str, float] = defaultdict(float)
            for rates in pace.values():
                for resource, rate in rates.items():
                    drain[resource] += rate
            until_empty = {resource: left[resource] / rate for resource, rate in drain.items()}
            until_met = {child: wants[child] / weights[child] - level for child in pace}
            step = min(*until_empty.values(), *until_met.values())
            level += step
            for resource, rate in drain.items():
                left[resource] -= rate * step
            for child in list(pace):
                if min([until_met[child], *(until_empty[resource] for resource in pace[child])]) <= step + ROUNDING:
                    given[child] = level * weights[child]
                    del pace[child]
        all_weights = sum(weights.values())
        for child, share in given.items():
            self._shares[child] = max(share, whole * weights[child] / all_weights)
