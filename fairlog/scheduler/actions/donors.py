"""Who has pods that could be evicted, in the reverse of the order of service."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Collection, Iterator
from itertools import chain, islice

from fairlog.scheduler.actions.fair_share import FairShares
from fairlog.scheduler.model.jobs import Job, Pod, by_rank
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.model.pools import Account, Pool, Seat
from fairlog.scheduler.state import State

Entry = tuple[float, int, str, Account]  # less its level, less the rank of its last job, its name
# Whether to reclaim; whether to spare jobs within a guarantee; the highest class of which whole jobs may go.
Step = tuple[bool, bool, int | None]
TOLERANCE = 1 + 1e-9  # fair shares are sums of floats; a queue exactly at its own must not seem above it
SECOND_TRIES = 24  # in a round, for searches that failed only by their first choice of victims


class Donors:
    """For one round. Its seats are those that had preemptible pods when the round began."""

    def __init__(self, state: State, pool: Pool) -> None:
        self._state, self._pool = state, pool
        self.seats = {seat for seat in pool.seats.values() if seat.running}
        self.priorities = sorted({seat.priority for seat in self.seats})
        self.growing = {(seat.queue, seat.priority) for seat in self.seats if seat.growing}
        self.changed: dict[Account, None] = {}  # namespaces whose use is not yet ranked
        self.second_tries = SECOND_TRIES
        self._rankings: dict[Account, list[Entry]] = {}
        self._exposed: dict[Account, list[Entry]] = {}
        self._entries: dict[Account, Entry] = {}
        self._open: dict[Node, dict[int, tuple[int, list[Pod]]]] = {}
        self._bookmarks: dict[tuple[Seat, object], int] = {}
        self._largest: dict[Seat, int] = {}
        self._protected: dict[Account, float] = {}
        self._jobs_on: dict[int, dict[Seat | None, list[Job]]] = {}
        self.any_amount = state.lanes.signs
        self._steps: dict[tuple[int, ...], list[Step]] = {}
        self._shares: FairShares | None = None

    def ranking(self, parent: Account) -> list[Entry]:
        """Its children with such seats below them: the highest share over weight first, then the latest job."""
        if not self._rankings:
            self._rankings[self._pool.root] = []
            self.changed.clear()
            for account in {seat.account for seat in self.seats}:
                self._rank(account)
        elif self.changed:
            for account in self.changed:
                if account in self._entries:
                    self._rank(account)
            self.changed.clear()
        return self._rankings.get(parent, [])

    def _rank(self, account: Account) -> None:
        rankings, entries, last = self._rankings, self._entries, None
        for seat in account.seats:
            if seat.running and (last is None or -seat.running[-1].rank < last):
                last = -seat.running[-1].rank
        while parent := account.parent:
            if len(parent.children) == 1:
                entries[account] = entry = (0.0, last or 0, account.name, account)
                rankings[parent] = [entry]
            else:
                ranking, exposed = rankings.setdefault(parent, []), self._exposed.get(parent)
                if old := entries.get(account):
                    del ranking[bisect_left(ranking, old)]
                    if exposed and self._is_exposed(old):
                        del exposed[bisect_left(exposed, old)]
                entries[account] = entry = (-account.level(), last or 0, account.name, account)
                insort(ranking, entry)
                if exposed is not None and self._is_exposed(entry):
                    insort(exposed, entry)
                last = ranking[0][1]
            account = parent

    def _is_exposed(self, entry: Entry) -> bool:
        return entry[3].reclaimable and -entry[0] > self.protected_level(entry[3])

    def exposed(self, parent: Account, level: float) -> list[Entry]:
        """The part of its ranking that a sibling at this level could reclaim from for fairness."""
        ranking = self.ranking(parent)
        if not ranking or -ranking[0][0] <= level:
            return []
        if (exposed := self._exposed.get(parent)) is None:
            exposed = self._exposed[parent] = list(filter(self._is_exposed, ranking))
        return exposed[: bisect_left(exposed, (-level,))]

    def above(self, parent: Account, level: float, own: Account) -> list[Entry]:
        """Those that are exposed, and then `own`, inside which paths part further down."""
        entries = self.exposed(parent, level)
        return [*entries, self._entries[own]] if own.children and own in self._entries else entries

    def jobs_on(self, nodes: Collection[Node]) -> dict[Seat | None, list[Job]]:
        """The jobs with pods on these nodes, by seat and rank. The set of nodes must outlive the round."""
        if (found := self._jobs_on.get(id(nodes))) is None:
            found = self._jobs_on[id(nodes)] = {}
            for job in sorted({pod.job for node in nodes for pod in node.pods}, key=by_rank):
                found.setdefault(job.seat, []).append(job)
        return found

    def is_open(self, pod: Pod) -> bool:
        """Preemptible, old enough and not yet stopping."""
        template, state = pod.job.template, self._state
        return (
            not pod.stopping
            and template.preemptible
            and pod.cycle != state.cycle
            and pod.leased_at + template.priority_class.min_runtime_ms <= state.now
        )

    def latest_first(self, seat: Seat, purpose: object) -> Iterator[Job]:
        """Its running jobs. Those that a long search for this purpose has passed over come last."""
        running = seat.running
        if not self._bookmarks or (rank := self._bookmarks.get((seat, purpose))) is None:
            return reversed(running)
        passed = len(running) - bisect_right(running, rank, key=by_rank)
        return chain(islice(reversed(running), passed, None), islice(reversed(running), passed))

    def bookmark(self, seat: Seat, purpose: object, job: Job) -> None:
        """Only the order of submission gives way, never a job's priority."""
        if seat.running[0].priority == seat.running[-1].priority:
            self._bookmarks[seat, purpose] = job.rank

    def open_on(self, node: Node, most: int) -> tuple[int, list[Pod]]:
        """What the node's open pods take, and those pods, leaving out jobs whose minimum is above `most`."""
        if (known := self._open.get(node)) is None:
            known = self._open[node] = {}
        elif found := known.get(most):
            return found
        total, pods = 0, []
        for pod in node.pods:
            if (template := pod.job.template).need.amount <= most and self.is_open(pod):
                total += template.shapes[pod.task].amount
                pods.append(pod)
        known[most] = total, pods
        return total, pods

    def largest_pods(self, seat: Seat) -> int:
        """In each resource, at least the most that one of its victims' pods has."""
        if seat not in self._largest:
            templates = {job.template for job in seat.running}
            self._largest[seat] = self._state.lanes.greatest({s.amount for each in templates for s in each.shapes})
        return self._largest[seat]

    def evicting(self, pod: Pod) -> None:
        if known := self._open.get(pod.node):
            for most, (total, pods) in known.items():
                if pod in pods:
                    pods.remove(pod)
                    known[most] = total - pod.job.template.shapes[pod.task].amount, pods

    def steps(self, priority: int, surplus: bool, preempts: bool, reclaims: bool, guaranteed: bool) -> list[Step]:
        """How a claimant's search widens: preempt, then reclaim; surplus pods, then whole jobs class by class."""
        key = (priority, surplus, preempts, reclaims, guaranteed)
        if key not in self._steps:
            steps = self._steps[key] = []
            for reclaim in (False, True) if reclaims else (False,):
                if self.growing:
                    steps.append((reclaim, False, None))
                for spares in (True, False) if self._state.has_guarantees else (False,):
                    for each in () if surplus else self.priorities:
                        if (each <= priority or guaranteed) if reclaim else (each < priority and preempts):
                            steps.append((reclaim, spares, each))
        return self._steps[key]

    def protected_level(self, account: Account) -> float:
        """The share over weight up to which nothing is reclaimed from it for fairness."""
        if (level := self._protected.get(account)) is None:
            self._shares = self._shares or FairShares(self._state, self._pool)
            numerator, denominator = self._state.settings.config.protected_fraction_of_fair_share
            fair_level = self._shares.of(account) * account.divisor / account.weight
            level = self._protected[account] = fair_level * numerator / denominator * TOLERANCE
        return level

    def fair_reach(self, seat: Seat) -> list[int]:
        """Amounts, one of which a job of this seat must fit if it is to reclaim for fairness from anyone."""
        reach = []
        parent = self._pool.root
        for own in seat.account.path:
            if len(parent.children) > 1 and (exposed := self.exposed(parent, own.level())):
                below = -exposed[0][0] / own.divisor * (1 - 1e-12)
                reach.append(sum([int(below * scale) << shift for shift, scale in own.scales]) - own.use)
            parent = own
        return reach
