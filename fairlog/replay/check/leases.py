"""What must hold of each lease and each hold, judged just before it takes effect."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from fairlog.events.specs import GPU, WHOLE_GPU, gpu_fraction, in_user_units
from fairlog.replay.check.cluster import Cluster
from fairlog.replay.check.devices import LIVE, PODS, PROMISED
from fairlog.replay.check.findings import Fault, Invariant
from fairlog.replay.check.limits import binding_reservation, broken_cap, broken_rate_cap, within_guarantee
from fairlog.replay.check.model import (
    WHOLE_POOL,
    Hold,
    Job,
    Node,
    Pod,
    Reservation,
    Spot,
    Tally,
    by_node,
    total,
    without_gpu,
)
from fairlog.replay.check.placement import unsuitable_because

Breach = tuple[Invariant, str]


def judge_lease(cluster: Cluster, job: Job, pods: list[Pod], hold: Hold | None) -> Iterator[Fault]:
    """`hold` is the job's own hold, which has just been taken off the books."""
    spots = [(pod.task, pod.node) for pod in pods]
    for invariant, message in (
        *_repeats(job, pods),
        *_room_now(cluster, job, spots),
        *judge_spots(cluster, job, [(pod.number, pod.node) for pod in pods], hold),
    ):
        yield Fault(invariant, (job.id,), message)


def judge_spots(
    cluster: Cluster, job: Job, numbered: list[tuple[int, Node]], hold: Hold | None, *, resized: bool = False
) -> Iterator[Breach]:
    """The rules that leases and holds have in common. They leave stopping pods out."""
    kind = job.kind
    spots = [(kind.spec.tasks[number], node) for number, node in numbered]
    if job.awaits:
        yield Invariant.STARTED_EARLY, f"its dependency {min(job.awaits)} has not succeeded"
    if queue := cluster.cordoned_queue(kind):
        yield Invariant.STARTED_EARLY, f"queue {queue} is cordoned"
    for task, node in dict.fromkeys(spots):
        if reason := cluster.closed_because(node) or unsuitable_because(task, node):
            yield Invariant.UNSUITABLE_NODE, f"node {node.name} {reason}"
    yield from _gang(job, numbered)
    if not resized and (reason := broken_rate_cap(cluster, kind, len(spots))):
        yield Invariant.LIMIT_BROKEN, reason
    if spots:
        yield from _promises(cluster, job, spots, hold)


def judge_gangs(cluster: Cluster) -> Iterator[Fault]:
    """By the end of a cycle, a gang that fell below its minimum has been requeued whole."""
    for job in cluster.shrunk:
        if job.live.total():
            for number, task in enumerate(job.kind.spec.tasks):
                if (lacking := job.lacks(number)) > 0:
                    message = f"it runs on with {task.min_replicas - lacking} of a minimum of {task.min_replicas} pods"
                    yield Fault(Invariant.PARTIAL_GANG, (job.id,), message)
    cluster.shrunk.clear()


def _repeats(job: Job, pods: list[Pod]) -> Iterator[Breach]:
    if job.pool is None and job.pods:
        yield Invariant.RUN_TWICE, f"lease {min(job.pods)} of its last attempt has not ended"
        return
    if job.succeeded:
        yield Invariant.RUN_TWICE, "it got another pod after one had succeeded"
    places = {(pod.number, pod.index) for pod in job.pods.values()}
    leases = set()
    for pod in pods:
        if pod.lease < job.next_lease or pod.lease in leases:
            yield Invariant.RUN_TWICE, f"lease {pod.lease} was given before"
        elif (pod.number, pod.index) in places:
            yield Invariant.RUN_TWICE, f"pod {pod.index} of task {pod.number} already has a lease"
        places.add((pod.number, pod.index))
        leases.add(pod.lease)


def _room_now(cluster: Cluster, job: Job, spots: list[Spot]) -> Iterator[Breach]:
    """A pod that was told to stop still takes room and headroom."""
    if spots:
        yield from _on_device(job, spots[0], PODS, Invariant.OVERFULL_NODE)
    for node, size in _new_room(job, spots, PODS).items():
        for resource, amount in size.items():
            if resource not in cluster.floating[node.pool] and amount > node.unleased(resource):
                yield Invariant.OVERFULL_NODE, _too_much(node, resource, amount, node.unleased(resource), "free")
    if spots:
        pool, ledgers = spots[0][1].pool, cluster.ledgers
        size = total((task, 1) for task, _ in spots)
        if cap := broken_cap(
            cluster, job.kind, pool, size, lambda a, r: ledgers[pool, a].live[r] + ledgers[pool, a].stopping[r]
        ):
            yield Invariant.LIMIT_BROKEN, f"it passes {cap}"


def _on_device(job: Job, spot: Spot, statuses: Collection[str], invariant: Invariant) -> Iterator[Breach]:
    task, node = spot
    if job.device is not None and (fraction := gpu_fraction(task.resources)):
        left = WHOLE_GPU - node.shared.taken(statuses).get(job.device, 0)
        if fraction > left:
            yield invariant, _too_much(node, GPU, fraction, left, f"left of its shared GPU {job.device}")


def _new_room(job: Job, spots: list[Spot], statuses: Collection[str]) -> dict[Node, Tally]:
    """A fraction that joins others takes no further GPU."""
    room = by_node(spots)
    for task, node in spots:
        if gpu_fraction(task.resources) and job.device in node.shared.taken(statuses):
            del room[node][GPU]
    return room


def _gang(job: Job, numbered: list[tuple[int, Node]]) -> Iterator[Breach]:
    spec = job.kind.spec
    counts = Counter(number for number, _ in numbered)
    for number, task in enumerate(spec.tasks):
        if job.pool is None and counts[number] < task.min_replicas:
            yield Invariant.PARTIAL_GANG, f"it got {counts[number]} of a minimum of {task.min_replicas} pods"
        if (pods := counts[number] + job.live[number]) > task.replicas:
            yield Invariant.RUN_TWICE, f"it has {pods} pods of a task of {task.replicas}"
    nodes = [node for _, node in numbered]
    # A node may have changed under a running job, so a new pod may join any of its pods.
    beside = [pod.node for pod in job.pods.values() if not pod.stopping]
    pools = {node.pool for node in nodes}
    if len(pools) > 1 or (beside and pools.isdisjoint([job.pool, *(node.pool for node in beside)])):
        yield Invariant.SPLIT_GANG, "its pods are in more than one pool"
    key = spec.topology_key
    domains = {node.domain(key) for node in nodes}
    if beside and job.domain and domains.isdisjoint([job.domain, *(node.domain(key) for node in beside)]):
        domains.add(job.domain)
    if len({cluster for cluster, _ in domains}) > 1:
        yield Invariant.SPLIT_GANG, "its pods are in more than one cluster"
    elif len(domains) > 1 or any(value is None for _, value in domains):
        yield Invariant.SPLIT_GANG, f"its pods are not inside one value of {key}"


def _promises(cluster: Cluster, job: Job, spots: list[Spot], hold: Hold | None) -> Iterator[Breach]:
    """Room and headroom that others hold. What the job itself held stays its own, whatever came later."""
    kind, pool = job.kind, spots[0][1].pool
    own, size = by_node(hold.spots if hold else []), total((task, 1) for task, _ in spots)
    if gpu_fraction(spots[0][0].resources):
        node = spots[0][1]
        if job.device is None:
            yield Invariant.OVERFULL_NODE, "it asks for a fraction of a GPU, and no device was chosen"
        elif not (hold and hold.device == job.device and node in own):
            own.get(node, Tally()).pop(GPU, None)
            overfull = list(_on_device(job, spots[0], [LIVE], Invariant.OVERFULL_NODE))
            yield from overfull or _on_device(job, spots[0], PROMISED, Invariant.HOLD_BROKEN)
    reservation = binding_reservation(cluster, job, pool)
    if reservation and (
        cluster.class_of(kind).priority > cluster.class_of(reservation.job.kind).priority
        or any(within_guarantee(cluster, account.queue, kind, pool, size) for account in kind.path[:-1])
    ):
        reservation = None
    for node, wanted in _new_room(job, spots, PROMISED).items():
        for resource, amount in wanted.items():
            if resource in cluster.floating[pool] or amount <= own.get(node, Tally())[resource]:
                continue
            left = node.unpromised(resource)
            if amount > left + node.held[resource]:
                yield Invariant.OVERFULL_NODE, _too_much(node, resource, amount, node.unleased(resource), "free")
            elif amount > left:
                yield Invariant.HOLD_BROKEN, _too_much(node, resource, amount, left, "that nobody holds")
            elif reservation and (reserved := reservation.room.get(node, Tally())[resource]):
                left += _ending_by(node.pods, resource, reservation.start_ms) - reserved
                if amount > left:
                    beside = f"beside the reservation of {reservation.job.id}"
                    yield Invariant.HOLD_BROKEN, _too_much(node, resource, amount, left, beside)
    if not hold and (cap := broken_cap(cluster, kind, pool, size, lambda a, r: cluster.ledgers[pool, a].use(r))):
        yield Invariant.LIMIT_BROKEN, f"it passes {cap}"
    elif reservation and not hold:
        yield from _reserved_floating(cluster, pool, size, reservation)


def _reserved_floating(cluster: Cluster, pool: str, size: Tally, reservation: Reservation) -> Iterator[Breach]:
    for resource, amount in cluster.floating[pool].items():
        if size[resource] and (reserved := reservation.job.kind.minimum_size[resource]):
            left = amount - cluster.ledgers[pool, WHOLE_POOL].use(resource) - reserved
            pods = (pod for node in cluster.nodes.values() for pod in node.pods if pod.pool == pool)
            if size[resource] > left and size[resource] > left + _ending_by(pods, resource, reservation.start_ms):
                yield Invariant.HOLD_BROKEN, f"it takes {resource} that is reserved for {reservation.job.id}"


def _ending_by(pods: Iterable[Pod], resource: str, moment_ms: int | None) -> int:
    """What time limits will have freed of these pods."""
    ending = Tally()
    for pod in pods if moment_ms is not None else ():
        limit_ms = pod.job.kind.spec.time_limit_ms
        if limit_ms and not pod.stopping and pod.job.started_ms + limit_ms <= (moment_ms or 0):
            ending.add(without_gpu(pod.task.resources) if gpu_fraction(pod.task.resources) else pod.task.resources)
    return ending[resource]


def _too_much(node: Node, resource: str, amount: int, left: int, which: str) -> str:
    asked, had = in_user_units(resource, amount), in_user_units(resource, max(left, 0))
    return f"it takes {asked} {resource} on node {node.name}, which has {had} {which}"
