"""What must hold when a cycle has come to rest: nothing waits for room that is there."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from fairlog.events.specs import GPU, gpu_fraction
from fairlog.replay.check.cluster import Cluster
from fairlog.replay.check.devices import PROMISED
from fairlog.replay.check.findings import Fault, Invariant
from fairlog.replay.check.limits import broken_cap, floating_reserved_against, reserved_against
from fairlog.replay.check.model import WHOLE_POOL, Account, Ask, Job, Node, Tally, by_node, total
from fairlog.replay.check.placement import find_room, unsuitable_because, vacancies


class RestWatch:
    """Reports each job once, and one job for all like it."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._reported: set[tuple[str, str]] = set()

    def judge(self) -> Iterator[Fault]:
        for fault in (*self._beside_room(), *self._not_admitted(), *self._not_held()):
            key = fault.invariant, fault.jobs[0] if fault.jobs else fault.message
            if key not in self._reported:
                self._reported.add(key)
                yield fault

    def _beside_room(self) -> Iterator[Fault]:
        cluster = self._cluster
        for job, ask, size in self._wishes():
            if cluster.cordoned_queue(job.kind):
                continue
            for pool, nodes in _by_pool(ask.vacant).items():
                if job.pool in (None, pool) and (node := self._free_place(job, ask, size, pool, nodes)):
                    what = "it" if job.pool is None else "one more of its pods"
                    yield Fault(Invariant.LEFT_WAITING, (job.id,), f"{what} waits beside free room on node {node.name}")

    def _wishes(self) -> Iterator[tuple[Job, Ask, Tally]]:
        """Who wants what, leaving out those for whom no node has room."""
        cluster = self._cluster
        privileged = [*cluster.holders, *(reservation.job for reservation in cluster.reservations.values())]
        for job in privileged:
            if job.pool is None and not job.pods and not job.awaits_new_size and vacancies(cluster, job.kind.minimum):
                yield job, job.kind.minimum, job.kind.minimum_size
        for ask, kinds in cluster.waiting.items():
            for kind in kinds if vacancies(cluster, ask) else ():
                if first := next((job for job in kind.queued if not job.pods and not job.awaits_new_size), None):
                    yield first, ask, kind.minimum_size
        for job in cluster.growing:
            for number, task in enumerate(() if job.succeeded or job.kind.elastic else job.kind.spec.tasks):
                ask, replicas = job.kind.one_more[number], job.kind.replicas[number]
                # It grows by one pod at a time, the held one first, and replaces a stopping pod once that is gone.
                if (
                    job.live[number] < replicas
                    and (job.hold is None or job.hold.spots[0][0] is task)
                    and vacancies(cluster, ask)
                    and sum(pod.number == number for pod in job.pods.values()) < replicas
                ):
                    yield job, ask, ask.resources

    def _free_place(self, job: Job, ask: Ask, size: Tally, pool: str, nodes: list[Node]) -> Node | None:
        cluster, nothing = self._cluster, Tally()
        held = job.hold.spots if job.hold and job.hold.pool == pool else []
        own, own_size = by_node(held), total((task, 1) for task, _ in held)
        reserved, floating = reserved_against(cluster, job, pool), floating_reserved_against(cluster, job, pool)
        for task, node in held:  # a device that others also have stays taken
            if (
                job.hold
                and gpu_fraction(task.resources)
                and job.hold.device in node.shared.taken(PROMISED, without=job)
            ):
                own[node][GPU] = 0

        def use(account: Account, resource: str) -> int:
            ledger = cluster.ledgers[pool, account]
            kept = floating[resource] if account == WHOLE_POOL else 0
            return ledger.use(resource) + ledger.stopping[resource] + kept - own_size[resource]

        def room(node: Node, resource: str) -> int:
            others = node.held[resource] - own.get(node, nothing)[resource] + reserved.get(node, nothing)[resource]
            return node.unleased(resource) - others

        def piece(node: Node) -> int:
            return 0 if node in reserved else max(node.shared.joinable(without=job).values(), default=0)

        if broken_cap(cluster, job.kind, pool, size, use):
            return None
        return find_room(cluster, job, ask, nodes, room, piece)

    def _not_admitted(self) -> Iterator[Fault]:
        cluster = self._cluster
        kinds = [kind for kind in cluster.unadmitted if kind.pending]
        cluster.unadmitted.clear()
        for pool, nodes in _by_pool(cluster.nodes.values() if kinds else ()).items():
            for kind in kinds:
                job = next(iter(kind.pending))
                if not broken_cap(cluster, kind, pool, kind.minimum_size, None) and find_room(
                    cluster, job, kind.minimum, nodes, lambda node, resource: node.allocatable[resource]
                ):
                    yield Fault(Invariant.LEFT_WAITING, (job.id,), f"it is pending, but would fit pool {pool}")

    def _not_held(self) -> Iterator[Fault]:
        cluster = self._cluster
        for name, pod in cluster.foreign.items():
            if pod.report.node or pod.held_on or pod.lapsed:
                continue
            for node in cluster.nodes.values():
                if (
                    all(n <= node.unpromised(r) + node.live[r] for r, n in pod.report.resources)
                    and not cluster.closed_because(node)
                    and not unsuitable_because(pod.report, node)
                ):
                    yield Fault(Invariant.HOLD_BROKEN, (), f"the pending foreign pod {name} has no hold")
                    break


def _by_pool(nodes: Iterable[Node]) -> dict[str, list[Node]]:
    pools = defaultdict(list)
    for node in nodes:
        pools[node.pool].append(node)
    return pools
