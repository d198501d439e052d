"""Hard caps, guarantees, and who may use reserved room."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from fairlog.events.specs import CPU, MEMORY, gpu_fraction, in_user_units
from fairlog.replay.check.cluster import Cluster
from fairlog.replay.check.model import WHOLE_POOL, Account, Job, Kind, Node, Reservation, Tally

Use = Callable[[Account, str], int]
ORDINARY = (CPU, MEMORY, "storage", "ephemeral-storage")  # a guarantee need not name these to count


class Cap(NamedTuple):
    account: Account
    resource: str
    amount: int

    def __str__(self) -> str:
        if self.account == WHOLE_POOL:
            owner = "the pool's floating"
        elif self.account.priority_class:
            owner = f"class {self.account.priority_class}'s cap in {self.account} on"
        else:
            owner = f"{self.account}'s limit on"
        return f"{owner} {self.resource} ({in_user_units(self.resource, self.amount)})"


def _caps(cluster: Cluster, kind: Kind, pool: str, emptied: bool) -> Iterator[Cap]:
    for account in kind.path[:-1]:
        for resource, amount in cluster.queue(account.queue).limit:
            yield Cap(account, resource, amount)
    for resource, (numerator, denominator) in cluster.class_of(kind).max_fraction_per_queue:
        capacity = cluster.capacity(pool, emptied=emptied)[resource]
        yield Cap(kind.accounts[-1], resource, capacity * numerator // denominator)
    for resource, amount in cluster.floating[pool].items():
        yield Cap(WHOLE_POOL, resource, amount)


def broken_cap(cluster: Cluster, kind: Kind, pool: str, size: Tally, use: Use | None) -> Cap | None:
    """A cap that `size` more would pass; with no `use`, in an emptied pool. It binds those who ask for its resource."""
    for cap in _caps(cluster, kind, pool, emptied=use is None):
        if size[cap.resource] and size[cap.resource] + (use(cap.account, cap.resource) if use else 0) > cap.amount:
            return cap
    return None


def broken_rate_cap(cluster: Cluster, kind: Kind, pods: int) -> str | None:
    """The first lease of a cycle may be of any size, since a gang above the cap goes alone."""
    config = cluster.settings.config
    for key, cap, leased in (
        ("max_leases_per_cycle", config.max_leases_per_cycle, cluster.leased[""]),
        ("max_leases_per_queue_per_cycle", config.max_leases_per_queue_per_cycle, cluster.leased[kind.spec.queue]),
    ):
        if cap and leased and leased + pods > cap:
            return f"{leased + pods} pods in one cycle are above {key} ({cap})"
    return None


def guaranteed(cluster: Cluster, queue: str, kind: Kind, size: Tally) -> dict[str, int]:
    """The queue's guarantee of the resources in `size`; nothing if it does not count for these jobs."""
    guarantee = dict(cluster.queue(queue).guarantee)
    if any(resource not in guarantee and resource not in ORDINARY for resource in kind.full_size):
        return {}
    return {resource: amount for resource, amount in guarantee.items() if size[resource]}


def within_guarantee(cluster: Cluster, queue: str, kind: Kind, pool: str, size: Tally) -> bool:
    """Whether the queue, with `size` on top of its use, keeps inside its guarantee."""
    ledger, guarantee = cluster.ledgers[pool, Account(queue)], guaranteed(cluster, queue, kind, size)
    return bool(guarantee) and all(ledger.use(r) + size[r] <= amount for r, amount in guarantee.items())


def binding_reservation(cluster: Cluster, job: Job, pool: str) -> Reservation | None:
    """The pool's reservation, unless it is the job's own or the job will end in time to give the room back."""
    reservation = cluster.reservations.get(pool)
    if reservation is None or reservation.job is job:
        return None
    is_fraction = gpu_fraction(job.kind.spec.tasks[0].resources)  # whose GPU no time limit frees
    limit_ms = 0 if is_fraction else job.kind.spec.time_limit_ms
    if limit_ms and reservation.start_ms is not None and cluster.now_ms + limit_ms <= reservation.start_ms:
        return None
    return reservation


def reserved_against(cluster: Cluster, job: Job, pool: str) -> dict[Node, Tally]:
    """Reserved room that the job cannot count on."""
    reservation = binding_reservation(cluster, job, pool)
    return reservation.room if reservation else {}


def floating_reserved_against(cluster: Cluster, job: Job, pool: str) -> Tally:
    reservation = binding_reservation(cluster, job, pool)
    size = reservation.job.kind.minimum_size if reservation else Tally()
    return Tally({resource: size[resource] for resource in cluster.floating[pool]})
