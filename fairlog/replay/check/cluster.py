"""The books: everything that exists at one moment, and the few ways in which it changes."""

from collections import Counter, defaultdict
from weakref import WeakValueDictionary

from fairlog.events.inputs import ForeignPodReported, NodeReported
from fairlog.events.settings import PriorityClass, QueueSpec, Settings
from fairlog.events.specs import Amounts, JobSpec, Task, gpu_fraction
from fairlog.replay.check.devices import HELD, LIVE, OVERDUE, STOPPING
from fairlog.replay.check.model import (
    WHOLE_POOL,
    Account,
    Ask,
    ForeignPod,
    Hold,
    Job,
    Kind,
    Ledger,
    Node,
    Pod,
    Reservation,
    Tally,
    total,
    without_gpu,
)


class Cluster:
    def __init__(self) -> None:
        self.cycle = 0
        self.now_ms = 0
        self.resized_ms: int | None = None
        self.settings = Settings.initial()
        self.floating: defaultdict[str, Tally] = defaultdict(Tally)  # by pool
        self.nodes: dict[str, Node] = {}  # removed ones too, since their leases outlive them
        self.silent: set[str] = set()  # executors
        self.foreign: dict[str, ForeignPod] = {}
        self.jobs: dict[str, Job] = {}  # unfinished, or with pods
        self.kinds: dict[bytes, Kind] = {}
        self.ledgers: defaultdict[tuple[str, Account], Ledger] = defaultdict(Ledger)
        self.reservations: dict[str, Reservation] = {}  # by pool
        self.leased: Counter[str] = Counter()  # pods in this cycle, by queue; under "" all of them

        # Indexes, so that a cycle costs what changed.
        self.waiting: dict[Ask, dict[Kind, None]] = {}
        self.unadmitted: dict[Kind, None] = {}  # kinds with pending jobs that nobody has looked at since a change
        self.growing: dict[Job, None] = {}  # running jobs that can have surplus pods
        self.holders: dict[Job, None] = {}
        self.shrunk: dict[Job, None] = {}  # jobs that lost a pod since gangs were last counted
        self.emptying: dict[Node, int] = {}  # nodes with stopping pods, and how many
        self.changes = 0
        self.changed: dict[Node, int] = {}  # each node's latest change, oldest first
        self._asks: WeakValueDictionary[tuple[tuple[Task, ...], int], Ask] = WeakValueDictionary()
        self._open_capacity: dict[str, tuple[Tally, list[Node]]] = {}

    def class_of(self, kind: Kind) -> PriorityClass:
        return self.settings.classes.get(kind.spec.priority_class, PriorityClass())

    def queue(self, name: str) -> QueueSpec:
        return self.settings.queues.get(name) or QueueSpec(name)

    def preemptible(self, kind: Kind) -> bool:
        return self.class_of(kind).preemptible if kind.spec.preemptible is None else kind.spec.preemptible

    def has_reservation(self, job: Job, pool: str) -> bool:
        return pool in self.reservations and self.reservations[pool].job is job

    def cordoned_queue(self, kind: Kind) -> str | None:
        return next((each.queue for each in kind.path if self.queue(each.queue).state == "cordoned"), None)

    def closed_because(self, node: Node) -> str | None:
        if node.removed:
            return "is gone"
        if node.cordoned:
            return "is cordoned"
        return "has a silent executor" if node.report.executor in self.silent else None

    def capacity(self, pool: str, *, emptied: bool = False) -> Tally:
        if pool not in self._open_capacity:
            capacity, closed = Tally(), []
            for node in self.nodes.values():
                if node.pool != pool or node.removed:
                    continue
                if self.closed_because(node):
                    closed.append(node)
                else:
                    capacity.add((r, max(0, amount - node.foreign[r])) for r, amount in node.allocatable.items())
            self._open_capacity[pool] = capacity, closed
        capacity, closed = self._open_capacity[pool]
        capacity = Tally(capacity)
        for node in () if emptied else closed:
            capacity.add(node.live.items())
            capacity.add(node.stopping.items())
        capacity.update(self.floating[pool])
        return capacity

    # Settings, nodes and foreign pods

    def configure(self, settings: Settings) -> None:
        self.settings = settings
        self.floating = defaultdict(Tally, {pool: Tally(each) for pool, each in settings.config.floating_resources})
        for kind in self.kinds.values():
            self._derive(kind)
        self._recount()
        self.reshaped(*self.nodes.values())

    def report_node(self, report: NodeReported) -> None:
        node = self.nodes.get(report.name)
        if node is None:
            node = self.nodes[report.name] = Node(report)
            for pod in self.foreign.values():
                if pod.report.node == node.name:
                    node.foreign.add(pod.report.resources)
        elif node.report == report and not node.removed:
            return
        executor = node.report.executor
        node.describe(report)
        self.forget_if_idle(executor)
        self.reshaped(node)

    def forget_if_idle(self, executor: str) -> None:
        """An executor that has lost its last node is a new one when it next reports a node."""
        if executor in self.silent and all(n.removed or n.report.executor != executor for n in self.nodes.values()):
            self.silent.remove(executor)

    def reshaped(self, *nodes: Node) -> None:
        """To be called when anything but the leases and holds of these nodes has changed."""
        self._open_capacity.clear()
        self.unadmitted = {kind: None for kinds in self.waiting.values() for kind in kinds if kind.pending}
        for node in nodes:
            self._touch(node)

    def report_foreign(self, name: str, report: ForeignPodReported | None) -> None:
        if old := self.foreign.get(name):
            if old.report == report:
                return
            self.hold_for_foreign(old, None)
            self._bind(self.foreign.pop(name).report, -1)
        if report:
            self.foreign[name] = ForeignPod(report)
            self._bind(report, 1)

    def hold_for_foreign(self, pod: ForeignPod, node: Node | None) -> None:
        for each, sign in ((pod.held_on, -1), (node, 1)):
            if each:
                each.held.add(pod.report.resources, sign)
        pod.held_on = node

    def _bind(self, report: ForeignPodReported, sign: int) -> None:
        if node := self.nodes.get(report.node):
            node.foreign.add(report.resources, sign)
            self.reshaped(node)

    def _touch(self, node: Node) -> None:
        self.changes += 1
        self.changed.pop(node, None)
        self.changed[node] = self.changes

    # Jobs

    def add_job(self, job_id: str, packed: bytes, awaits: set[str]) -> Job:
        if (kind := self.kinds.get(packed)) is None:
            spec = JobSpec.unpack(packed)
            needed = [task for task in spec.tasks if task.min_replicas]
            kind = self.kinds[packed] = Kind(
                packed,
                spec,
                self._ask(needed, sum(task.min_replicas for task in needed)),
                tuple(self._ask([task], 1) for task in spec.tasks),
                total((task, task.min_replicas) for task in spec.tasks),
            )
            self._derive(kind)
        kind.members += 1
        job = self.jobs[job_id] = Job(job_id, kind, awaits)
        return job

    def line_up(self, job: Job, *, admitted: bool = False) -> None:
        kind = job.kind
        if admitted or kind.pools:
            kind.queued[job] = None
        else:
            kind.pending[job] = self.unadmitted[kind] = None
        self.waiting.setdefault(kind.minimum, {})[kind] = None

    def admit(self, kind: Kind, pools: tuple[str, ...]) -> None:
        kind.pools = pools
        if pools:
            kind.queued.update(kind.pending)
            kind.pending.clear()

    def requeue(self, job: Job) -> None:
        self._halt(job)
        self.line_up(job, admitted=True)

    def end(self, job: Job) -> None:
        self._halt(job)
        self._leave_line(job)
        job.ended = True
        self._forget_if_done(job)

    def set_hold(self, job: Job, hold: Hold | None) -> None:
        for each, sign in ((job.hold, -1), (hold, 1)):
            if each:
                for task, node in each.spots:
                    if fraction := gpu_fraction(task.resources):
                        node.share(job, each.device, fraction, HELD, sign)
                    node.held.add(without_gpu(task.resources) if fraction else task.resources, sign)
                self._charge_hold(job, each, sign)
        job.hold = hold
        self.holders.pop(job, None)
        if hold:
            self.holders[job] = None
            self._end_reservation(job)

    def _ask(self, tasks: list[Task], pods: int) -> Ask:
        key = tuple(task._replace(name="", replicas=1, min_replicas=1) for task in tasks), pods
        return self._asks.get(key) or self._asks.setdefault(key, Ask(*key))

    def _derive(self, kind: Kind) -> None:
        spec = kind.spec
        kind.replicas = tuple(task.replicas for task in spec.tasks)
        kind.elastic = spec.is_elastic() and "resize" in self.settings.config.actions
        if spec.speedup and "resize" in self.settings.config.actions:
            peak = spec.useful_replicas()
            kind.replicas = tuple(max(task.min_replicas, min(task.replicas, peak)) for task in spec.tasks)
        kind.full_size = total(zip(spec.tasks, kind.replicas, strict=True))
        path, name = [Account(spec.queue, spec.namespace)], spec.queue
        while name:
            path.append(Account(name))
            name = self.queue(name).parent
        kind.path = tuple(reversed(path))
        kind.accounts = (WHOLE_POOL, *kind.path, Account(spec.queue, priority_class=spec.priority_class))

    def _leave_line(self, job: Job) -> None:
        kind = job.kind
        kind.pending.pop(job, None)
        kind.queued.pop(job, None)
        if not kind.pending and not kind.queued and kind in (kinds := self.waiting.get(kind.minimum, {})):
            del kinds[kind]
            if not kinds:
                del self.waiting[kind.minimum]
        self._end_reservation(job)

    def _end_reservation(self, job: Job) -> None:
        for pool in [pool for pool, reservation in self.reservations.items() if reservation.job is job]:
            del self.reservations[pool]

    def _halt(self, job: Job) -> None:
        self.set_hold(job, None)
        for pod in job.pods.values():
            self.stop(pod)
        if job.pool is not None:
            job.kind.running[job.pool] -= 1
        job.pool = job.domain = None
        job.succeeded.clear()
        job.reclaimed, job.sheltered_until_ms = False, 0
        self.growing.pop(job, None)

    def _forget_if_done(self, job: Job) -> None:
        if job.ended and not job.pods:
            del self.jobs[job.id]
            job.kind.members -= 1
            if not job.kind.members:
                del self.kinds[job.kind.packed]

    # Pods

    def start(self, pod: Pod) -> None:
        job, kind = pod.job, pod.job.kind
        if job.pool is None:
            self._leave_line(job)
            job.pool, job.domain = pod.pool or pod.node.pool, pod.node.domain(kind.spec.topology_key)
            job.started_ms = self.now_ms
            kind.running[job.pool] += 1
            if any(task.replicas > task.min_replicas for task in kind.spec.tasks):
                self.growing[job] = None
        pod.pool = job.pool
        if fraction := gpu_fraction(pod.task.resources):
            pod.device = pod.node.shared.for_adopted(fraction) if job.device is None else job.device
            job.device = None
        job.pods[pod.lease] = pod
        job.next_lease = max(job.next_lease, pod.lease + 1)
        pod.node.pods[pod] = None
        self._book(pod, 1)

    def stop(self, pod: Pod, *, overdue: bool = False) -> None:
        if not pod.stopping or overdue:
            self._book(pod, -1)
            pod.stopping, pod.overdue = True, overdue
            self._book(pod, 1)
            self.shrunk[pod.job] = None

    def remove(self, pod: Pod) -> None:
        self._book(pod, -1)
        del pod.job.pods[pod.lease], pod.node.pods[pod]
        self.shrunk[pod.job] = None
        self._forget_if_done(pod.job)

    def _book(self, pod: Pod, sign: int) -> None:
        node = pod.node
        resources = pod.task.resources
        if fraction := gpu_fraction(resources):
            status = OVERDUE if pod.overdue else STOPPING if pod.stopping else LIVE
            node.share(pod, pod.device, fraction, status, sign)
        _enter(node, pod, without_gpu(resources) if fraction else resources, sign)
        self._charge(pod, sign)
        self._touch(node)
        if not pod.stopping:
            pod.job.live[pod.number] += sign
        elif count := self.emptying.pop(node, 0) + sign:
            self.emptying[node] = count

    def _charge(self, pod: Pod, sign: int) -> None:
        for account in pod.job.kind.accounts:
            _enter(self.ledgers[pod.pool, account], pod, pod.task.resources, sign)

    def _charge_hold(self, job: Job, hold: Hold, sign: int) -> None:
        for account in job.kind.accounts:
            for task, _ in hold.spots:
                self.ledgers[hold.pool, account].held.add(task.resources, sign)

    def _recount(self) -> None:
        """Queues may have moved, so every account is summed afresh."""
        self.ledgers.clear()
        for node in self.nodes.values():
            for pod in node.pods:
                self._charge(pod, 1)
        for job in self.holders:
            if job.hold:
                self._charge_hold(job, job.hold, 1)


def _enter(ledger: Ledger, pod: Pod, resources: Amounts, sign: int) -> None:
    (ledger.stopping if pod.stopping else ledger.live).add(resources, sign)
    if pod.overdue:
        ledger.overdue.add(resources, sign)
