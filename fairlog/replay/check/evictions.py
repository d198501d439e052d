"""What must hold of a claim and its victims, judged with all the victims gone and the hold not yet made."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from fairlog.events.decisions import JobPreempted
from fairlog.events.specs import GPU, WHOLE_GPU, gpu_fraction, in_user_units
from fairlog.replay.check.cluster import Cluster
from fairlog.replay.check.devices import STAYING
from fairlog.replay.check.findings import Fault, Invariant
from fairlog.replay.check.limits import broken_cap, guaranteed, reserved_against, within_guarantee
from fairlog.replay.check.model import Account, Job, Node, Pod, Spot, Tally, by_node, total
from fairlog.replay.check.placement import find_room, vacancies
from fairlog.replay.check.shares import ROUNDING, FairShares, dominant, weight

ACTION_OF_RULE = {"class": "preempt", "surplus": "preempt", "guarantee": "reclaim", "fair_share": "reclaim"}
LOOP_TURNS = 3


class Victim(NamedTuple):
    """One surplus pod, or a whole job."""

    job: Job
    pods: list[Pod]
    held: list[Spot]  # for one more pod; that hold ends with the job
    event: JobPreempted
    sheltered_until_ms: int

    @property
    def spots(self) -> list[Spot]:
        return [(pod.task, pod.node) for pod in self.pods] + self.held

    @property
    def size(self) -> Tally:
        return total((task, 1) for task, _ in self.spots)


class Claim:
    def __init__(
        self, cluster: Cluster, job: Job, spots: list[tuple[int, Node]], fair_shares: dict[str, FairShares]
    ) -> None:
        self.cluster, self.job, self.fair_shares = cluster, job, fair_shares
        self.pool = spots[0][1].pool
        self.ask = job.kind.minimum if job.pool is None else job.kind.one_more[spots[0][0]]
        self.room = by_node((job.kind.spec.tasks[number], node) for number, node in spots)
        self.size = total((job.kind.spec.tasks[number], 1) for number, _ in spots)

    def judge(self, victim: Victim) -> Iterator[Fault]:
        jobs, rule = (victim.job.id, self.job.id), victim.event.rule
        if reason := self._barred(victim) or self._against_rule(victim):
            yield Fault(Invariant.FORBIDDEN_EVICTION, jobs, f"evicted by the rule {rule}, but {reason}")
        if self._needless(victim):
            yield Fault(Invariant.USELESS_EVICTION, jobs, "the claimant would have fitted without this victim")

    def _barred(self, victim: Victim) -> str | None:
        """Whatever the rule."""
        cluster = self.cluster
        if ACTION_OF_RULE.get(victim.event.rule) not in cluster.settings.config.actions:
            return "no action in force has that rule"
        if not cluster.class_of(self.job.kind).preempts:
            return "the claimant's class does not preempt"
        if not cluster.preemptible(victim.job.kind):
            return "it is not preemptible"
        if self.job.pool is not None and victim.event.whole:
            return "a surplus pod may evict only surplus pods"
        if any(pod.cycle == cluster.cycle for pod in victim.pods):
            return "it was leased in the same cycle"
        min_runtime_ms = cluster.class_of(victim.job.kind).min_runtime_ms
        if any(cluster.now_ms - pod.leased_ms < min_runtime_ms for pod in victim.pods):
            return "it is younger than its class's min_runtime"
        return None

    def _against_rule(self, victim: Victim) -> str | None:
        cluster, rule = self.cluster, victim.event.rule
        mine, theirs = self.job.kind, victim.job.kind
        lead = cluster.class_of(mine).priority - cluster.class_of(theirs).priority
        common = sum(a == b for a, b in zip(mine.path, theirs.path, strict=False))
        apart = [account.queue for account in theirs.path[common:-1]]  # its queues that the claimant is not in
        if rule == "class":
            return "its class is not lower" if lead <= 0 else self._under_guarantee(victim, apart)
        if rule == "surplus":
            if victim.event.whole or self.job.pool is not None or lead or mine.spec.queue != theirs.spec.queue:
                return "that lets only a minimum take surplus pods of its own queue and class"
            return None
        if mine.path == theirs.path:
            return "both jobs are in one namespace of one queue"
        if cluster.now_ms < self.job.backoff_until_ms:
            return "the claimant had reclaimed, was evicted, and is inside its reclaim_backoff"
        for queue in (theirs.spec.queue, *apart):
            if not cluster.queue(queue).reclaimable:
                return f"queue {queue} is not reclaimable"
        if rule == "guarantee":
            owners = [account.queue for account in mine.path[common:-1]]
            if not any(within_guarantee(cluster, queue, mine, self.pool, self.size) for queue in owners):
                return "the claimant is not within the guarantee of a queue that the victim is outside"
            for queue in apart:
                if within_guarantee(cluster, queue, theirs, self.pool, victim.size):
                    return f"it is within the guarantee of queue {queue}"
            return None
        if lead < 0:
            return "its class is higher"
        if victim.event.whole and cluster.now_ms < victim.sheltered_until_ms:
            return "it started from a reservation and has not run as long as it waited"
        return self._unfair(victim, common) or self._under_guarantee(victim, apart)

    def _unfair(self, victim: Victim, common: int) -> str | None:
        cluster, shares = self.cluster, self.fair_shares[self.pool]
        path = victim.job.kind.path[: common + 1]
        their_side, my_side = path[-1], self.job.kind.path[common]
        theirs, mine = cluster.ledgers[self.pool, their_side], cluster.ledgers[self.pool, my_side]
        share = dominant(((r, theirs.use(r) + amount) for r, amount in victim.size.items()), shares.capacity)
        numerator, denominator = cluster.settings.config.protected_fraction_of_fair_share
        if share <= (protected := shares.of(path) * numerator / denominator) + ROUNDING:
            return f"{their_side} holds {share:.2%} of the pool, and {protected:.2%} is protected"
        will_be = dominant(((r, mine.use(r) + self.size[r]) for r in shares.capacity), shares.capacity)
        over, under = share / weight(cluster, their_side), will_be / weight(cluster, my_side)
        if over <= under * (1 + ROUNDING):
            return f"the share over weight of {their_side}, {over:.4g}, is not above that of {my_side}, {under:.4g}"
        return None

    def _under_guarantee(self, victim: Victim, queues: list[str]) -> str | None:
        size = victim.size
        for queue in queues:
            ledger = self.cluster.ledgers[self.pool, Account(queue)]
            guarantee = guaranteed(self.cluster, queue, victim.job.kind, size)
            short = {resource: amount - ledger.use(resource) for resource, amount in guarantee.items()}
            if short and all(2 * amount >= size[resource] for resource, amount in short.items()):
                resource = min(short)
                return f"queue {queue} falls {in_user_units(resource, short[resource])} {resource} under its guarantee"
        return None

    def _needless(self, victim: Victim) -> bool:
        cluster, pool = self.cluster, self.pool
        kept = by_node(victim.spots)
        kept_in_pool = victim.size if victim.pods[0].pool == pool else Tally()
        reserved, nothing = reserved_against(cluster, self.job, pool), Tally()
        back = victim.pods[0]
        if (fraction := gpu_fraction(back.task.resources)) and back.device in back.node.shared.taken(STAYING):
            kept[back.node][GPU] = 0

        def piece(node: Node) -> int:
            taken = node.shared.taken(STAYING)
            if fraction and node is back.node:
                taken[back.device] = taken.get(back.device, 0) + fraction
            return 0 if node in reserved else WHOLE_GPU - min(taken.values(), default=WHOLE_GPU)

        def use(account: Account, resource: str) -> int:
            ledger = cluster.ledgers[pool, account]
            returned = kept_in_pool[resource] if account in victim.job.kind.accounts else 0
            return ledger.use(resource) + ledger.overdue[resource] + returned

        def room(node: Node, resource: str) -> int:
            taken = node.overdue[resource] + kept.get(node, nothing)[resource] + reserved.get(node, nothing)[resource]
            return node.unpromised(resource) - taken

        if broken_cap(cluster, self.job.kind, pool, self.size, use):
            return False
        floating = cluster.floating[pool]
        if all(r in floating or n <= room(node, r) for node, size in self.room.items() for r, n in size.items()):
            return True
        nodes = [node for node in {**vacancies(cluster, self.ask), **cluster.emptying} if node.pool == pool]
        return find_room(cluster, self.job, self.ask, nodes, room, piece) is not None


class LoopWatch:
    """Counts how often one eviction repeats while nothing happens from outside.

    The rules let a circle turn again after `reclaim_backoff`, so the count starts afresh then too.
    """

    def __init__(self) -> None:
        self._turns: Counter[tuple[object, ...]] = Counter()
        self._since_ms = 0

    def forget(self) -> None:
        self._turns.clear()

    def judge(self, cluster: Cluster, victim: Victim, claimant: Job) -> Iterator[Fault]:
        if not self._turns or cluster.now_ms - self._since_ms > cluster.settings.config.reclaim_backoff_ms:
            self._turns.clear()
            self._since_ms = cluster.now_ms
        pod = victim.pods[0]
        turn = victim.job.id, pod.number, pod.index, claimant.id, claimant.live.total()
        self._turns[turn] += 1
        if self._turns[turn] == LOOP_TURNS:
            message = f"evicted {LOOP_TURNS} times for the same claimant, with no event from outside in between"
            yield Fault(Invariant.EVICTION_LOOP, (victim.job.id, claimant.id), message)
