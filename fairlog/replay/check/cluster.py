"""The books on jobs and their pods at one moment, and the few ways in which they change."""

from collections import Counter, defaultdict
from weakref import WeakValueDictionary

from fairlog.events.settings import PriorityClass, QueueSpec, Settings
from fairlog.events.specs import Amounts, JobSpec, Task, gpu_fraction
from fairlog.replay.check.devices import HELD, LIVE, OVERDUE, STOPPING
from fairlog.replay.check.model import (
    WHOLE_POOL,
    Account,
    Ask,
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
from fairlog.replay.check.site import Site


class Cluster(Site):
    def __init__(self) -> None:
        super().__init__()
        self.cycle = 0
        self.now_ms = 0
        self.resized_ms: int | None = None
        self.settings = Settings.initial()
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
        self._asks: WeakValueDictionary[tuple[tuple[Task, ...], int], Ask] = WeakValueDictionary()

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

    def configure(self, settings: Settings) -> None:
        self.settings = settings
        self.floating = defaultdict(Tally, {pool: Tally(each) for pool, each in settings.config.floating_resources})
        for kind in self.kinds.values():
            self._derive(kind)
        self._recount()
        self.reshaped(*self.nodes.values())

    def reshaped(self, *nodes: Node) -> None:
        super().reshaped(*nodes)
        self.unadmitted = {kind: None for kinds in self.waiting.values() for kind in kinds if kind.pending}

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
