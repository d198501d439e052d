"""The checker's own picture of nodes, jobs and pods."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from fairlog.events.inputs import ForeignPodReported, NodeReported
from fairlog.events.specs import CLUSTER, GPU, WHOLE_GPU, Amounts, JobSpec, Task, gpu_fraction
from fairlog.replay.check.devices import HELD, LIVE, OVERDUE, STOPPING, SharedGpus

Domain = tuple[str, str | None]  # a cluster, and a value of the topology key or None
Pairs = Iterable[tuple[str, int]]


class Tally(dict[str, int]):
    """Amounts by resource; zero where absent."""

    def __missing__(self, resource: str) -> int:
        return 0

    def add(self, amounts: Pairs, times: int = 1) -> None:
        for resource, amount in amounts:
            self[resource] += amount * times


def total(tasks: Iterable[tuple[Task, int]]) -> Tally:
    """What so many pods of each task ask for."""
    tally = Tally()
    for task, pods in tasks:
        if pods:
            tally.add(task.resources, pods)
    return tally


class Ledger:
    """Who takes the room of a node, or the headroom of an account."""

    def __init__(self) -> None:
        self.live = Tally()  # leases that were not told to stop
        self.stopping = Tally()
        self.overdue = Tally()  # the part of `stopping` that claims no longer count on
        self.held = Tally()

    def use(self, resource: str) -> int:
        """What counts towards shares and guarantees."""
        return self.live[resource] + self.held[resource]


class Account(NamedTuple):
    """Where use is summed inside a pool: a queue, one of its namespaces or one of its classes."""

    queue: str = ""  # empty: the whole pool
    namespace: str = ""
    priority_class: str = ""

    def __str__(self) -> str:
        return f"namespace {self.queue}/{self.namespace}" if self.namespace else f"queue {self.queue}"


WHOLE_POOL = Account()


class Node(Ledger):
    """Its ledger counts a shared GPU once, as a whole one."""

    def __init__(self, report: NodeReported) -> None:
        super().__init__()
        self.name = report.name
        self.foreign = Tally()
        self.shared = SharedGpus()
        self.pods: dict[Pod, None] = {}
        self.cordoned_by_operator = False
        self.describe(report)

    def describe(self, report: NodeReported) -> None:
        self.report = report
        self.pool = report.pool
        self.allocatable = Tally(report.resources)
        self.labels = dict(report.labels)
        self.removed = False

    @property
    def cordoned(self) -> bool:
        return self.report.cordoned or self.cordoned_by_operator

    def domain(self, topology_key: str) -> Domain:
        """What all the nodes of one job have in common."""
        return self.labels.get(CLUSTER, ""), self.labels.get(topology_key) if topology_key else ""

    def share(self, user: "Pod | Job", device: int, fraction: int, status: str, sign: int) -> None:
        self._count_shared(-1)
        if sign > 0:
            self.shared.enter(user, device, fraction, status)
        else:
            self.shared.strike(user)
        self._count_shared(1)

    def _count_shared(self, sign: int) -> None:
        self.live[GPU] += sign * self.shared.whole([LIVE])
        self.stopping[GPU] += sign * self.shared.whole([STOPPING, OVERDUE])
        self.overdue[GPU] += sign * self.shared.whole([OVERDUE])
        self.held[GPU] += sign * self.shared.whole([HELD])

    def unleased(self, resource: str) -> int:
        """What no pod takes now, held or not."""
        return self.allocatable[resource] - self.foreign[resource] - self.live[resource] - self.stopping[resource]

    def unpromised(self, resource: str) -> int:
        """What will be free once the stopping pods are gone."""
        return self.allocatable[resource] - self.foreign[resource] - self.use(resource)


class Ask:
    """So many pods, each as large and as choosy as all these tasks together.

    For one task that is exact. For several it is pessimistic, so that whatever fits, fits in any order of packing.
    """

    def __init__(self, tasks: tuple[Task, ...], pods: int) -> None:
        self.tasks = tasks
        self.pods = pods
        self.resources = Tally()
        for resource, amount in (pair for task in tasks for pair in task.resources):
            self.resources[resource] = max(amount, self.resources[resource])
        self.vacant: dict[Node, None] = {}  # `placement.vacancies` keeps these two
        self.vacant_as_of = 0


@dataclass(eq=False, slots=True)
class Kind:
    """Like jobs."""

    packed: bytes
    spec: JobSpec
    minimum: Ask
    one_more: tuple[Ask, ...]  # by task
    minimum_size: Tally
    # The next five follow the settings.
    replicas: tuple[int, ...] = ()  # that it grows to, by task
    elastic: bool = False  # only by a resize
    full_size: Tally = field(default_factory=Tally)
    path: tuple[Account, ...] = ()  # from the top queue down to the namespace
    accounts: tuple[Account, ...] = ()  # all that its pods are charged to
    pools: tuple[str, ...] = ()  # as last admitted
    members: int = 0
    pending: dict["Job", None] = field(default_factory=dict)  # dependencies done, not yet admitted
    queued: dict["Job", None] = field(default_factory=dict)
    running: Counter[str] = field(default_factory=Counter)  # jobs, by pool


Spot = tuple[Task, Node]


class Hold(NamedTuple):
    pool: str
    spots: list[Spot]
    reclaimed: bool
    was_reserved: bool
    device: int = 0


class Reservation(NamedTuple):
    job: "Job"
    room: dict[Node, Tally]
    start_ms: int | None


@dataclass(eq=False, slots=True)
class Job:
    id: str
    kind: Kind
    awaits: set[str]  # dependencies that have not succeeded
    pods: dict[int, "Pod"] = field(default_factory=dict)  # by lease, stopping ones too
    live: Counter[int] = field(default_factory=Counter)  # pods not told to stop, by task
    succeeded: Counter[int] = field(default_factory=Counter)  # in this attempt, by task
    pool: str | None = None  # while it runs
    domain: Domain | None = None  # while it runs
    next_lease: int = 0
    started_ms: int = 0
    ended: bool = False
    hold: Hold | None = None
    device: int | None = None  # for a fraction of a GPU, from its `DeviceChosen` to its lease or hold
    blocked_ms: int | None = None
    sheltered_until_ms: int = 0  # from reclaim for fairness, having started from a reservation
    reclaimed: bool = False  # this attempt began with a reclaim
    backoffs: int = 0
    backoff_until_ms: int = 0

    @property
    def awaits_new_size(self) -> bool:
        """A resize holds more room for it than its minimum, and it starts nowhere else."""
        return self.pool is None and self.hold is not None and len(self.hold.spots) > self.kind.minimum.pods

    def lacks(self, number: int) -> int:
        """Pods of this task that its minimum lacks; negative for surplus."""
        return self.kind.spec.tasks[number].min_replicas - self.live[number] - self.succeeded[number]


@dataclass(eq=False, slots=True)
class Pod:
    job: Job
    lease: int
    number: int  # of its task
    index: int
    node: Node
    leased_ms: int
    cycle: int  # 0 if adopted
    pool: str = ""  # that it is charged to, even if its node moves to another
    stopping: bool = False
    overdue: bool = False
    device: int = 0

    @property
    def task(self) -> Task:
        return self.job.kind.spec.tasks[self.number]


@dataclass(slots=True)
class ForeignPod:
    report: ForeignPodReported
    held_on: Node | None = None
    lapsed: bool = False


def by_node(spots: Iterable[Spot]) -> dict[Node, Tally]:
    """A fraction counts as the whole GPU that it keeps from others."""
    room: dict[Node, Tally] = {}
    for task, node in spots:
        room.setdefault(node, Tally()).add(task.resources)
        if fraction := gpu_fraction(task.resources):
            room[node][GPU] += WHOLE_GPU - fraction
    return room


def without_gpu(resources: Amounts) -> Amounts:
    return tuple(pair for pair in resources if pair[0] != GPU)
