"""All that the scheduler knows. Only `apply` changes it."""

from collections import deque
from collections.abc import Iterable, Sequence
from heapq import heappop, heappush
from typing import Any, NamedTuple

from fairlog.events.catalog import Row
from fairlog.events.settings import Settings
from fairlog.events.specs import WHOLE_GPU, JobSpec, Task
from fairlog.scheduler.model.jobs import ENDLESS, Job, Pod, Shape, Template
from fairlog.scheduler.model.lines import Group
from fairlog.scheduler.model.nodes import ForeignPod, Matcher, Node
from fairlog.scheduler.model.pools import Pool
from fairlog.scheduler.model.vectors import GPU_LANE, ONE_GPU, Ask, Lanes, whole_lanes
from fairlog.scheduler.observer import Observer

HOUR_MS = 3_600_000
REMEMBER_FINISHED_MS = 7 * 24 * HOUR_MS


class ExecutorStatus(NamedTuple):
    status: str  # silent or expired; one that is alive has no entry
    silent_ms: int
    time_ms: int  # of the cycle that recorded this
    cycle: int


class Trouble(NamedTuple):
    """What has happened to a job in this cycle that calls for a decision."""

    reason: str  # one of TROUBLES
    detail: str = ""
    nodes: tuple[str, ...] = ()


# When several befall a job in one cycle, the last of these counts.
TROUBLES = (
    "drain",
    "start_timeout",
    "lease_expired",
    "node_lost",
    "lost",
    "failed",
    "time_limit",
    "dependency",
    "cancelled",
)


class State:
    def __init__(self, lanes: Lanes | None = None) -> None:
        self.observer: Observer | None = None
        self.cycle = 0
        self.now = 0
        self.marks: dict[str, int] = {}  # the highest origin of each source
        self.lanes = lanes or Lanes()
        self.settings = Settings.initial()

        self.nodes: dict[str, Node] = {}
        self.pools: dict[str, Pool] = {}
        self.foreign: dict[str, ForeignPod] = {}
        self.executors: dict[str, ExecutorStatus] = {}

        self.jobs: dict[str, Job] = {}  # in the order of submission
        self.templates: dict[bytes, Template] = {}
        self.client_ids: dict[str, str] = {}  # see `client_key`
        self.dependents: dict[str, list[Job]] = {}
        self.finished: dict[str, str] = {}  # their final states
        self.retired: deque[tuple[int, list[str], list[str]]] = deque()  # by hour: finished ids and client keys
        self.early_cancels: dict[str, int] = {}  # ids and client keys not yet submitted, with when to forget them
        self.blocked: dict[Job, int] = {}  # since when
        self.deferred: list[Job] = []  # gangs that go first in this cycle
        self.mix: tuple[tuple[Task, int], ...] = ()  # as in `MixLearned`
        self.next_lesson = 0  # the submission at which it is learned again
        self.next_submission = 0
        self.next_node = 0
        self.next_hold = 0
        self.resized_at: int | None = None

        # Indexes, which follow from the above.
        self.matcher = Matcher()
        self.queue_sizes: dict[str, int] = {}  # jobs in each
        self.parents: set[str] = set()  # queues with children
        self.fraction_templates = 0
        self.has_guarantees = False
        self.has_elastic = False  # or had
        self.enqueues = True  # without that action, no job is pending for want of a pool
        self.floating = 0  # a mask of the floating resources' lanes
        self.executor_nodes: dict[str, dict[Node, None]] = {}
        self.foreign_on: dict[str, int] = {}  # bound foreign pods by node name, known or not
        self.foreign_pending: dict[str, ForeignPod] = {}
        self.unstarted: dict[Pod, None] = {}  # oldest first
        self.timers: list[tuple[int, int, Job]] = []  # when to look at a job again
        self._timers_set = 0
        self.uncounted: dict[Group, None] = {}  # whose size has changed since their demand was counted

        # What `decide` need not look at again. Forgetting it costs time and changes no decision.
        self.epoch = 0  # rises when nodes or settings change
        self.checked_epoch = -1
        self.unchecked: dict[Template, None] = {}
        self.unexplained: dict[Template, None] = {}
        self.watched: dict[Template, None] = {}  # waiting for something other than room
        self.at_rest = False  # the last cycle decided nothing, and nothing has changed since
        self.unfinished = True  # the next cycle is due at once
        self.rest_until: int | None = None

        # This cycle's work for `decide`; empty between cycles.
        self.refusals: list[Row] = []
        self.reviews: dict[Job, Trouble | None] = {}
        self.emptying: dict[Node, str] = {}  # with the reason: node_lost, lease_expired or drain
        self.due: dict[Job, None] = {}
        self.torn: dict[Job, None] = {}  # elastic jobs that have lost a pod
        self.read_marks: dict[str, int] = {}
        self.first_submission = 0
        self.deferring: list[Job] = []

    def job_state(self, job_id: str) -> str | None:
        """None for a job that is unknown, or that finished over seven days ago."""
        job = self.jobs.get(job_id)
        return job.state if job else self.finished.get(job_id)

    def pool(self, name: str) -> Pool:
        if name not in self.pools:
            self.pools[name] = Pool(name, self.lanes, self.settings)
        return self.pools[name]

    def template(self, packed: bytes, spec: JobSpec) -> Template:
        template = self.templates[packed] = Template(packed, spec)
        template.group = Group(template)
        self.derive(template)
        self.fraction_templates += template.shapes[0].fraction > 0
        return template

    def shape(self, task: Task) -> Shape:
        charge = self.lanes.pack(task.resources)
        amount = charge - (charge & self.floating) if self.floating else charge
        gpu = amount & GPU_LANE
        if 0 < gpu < ONE_GPU:
            shape = Shape(self.lanes, amount - gpu + ONE_GPU)
            shape.fraction, shape.joining = gpu * WHOLE_GPU // ONE_GPU, Ask(self.lanes, amount - gpu)
        else:
            shape = Shape(self.lanes, amount)
            shape.fraction = 0
        shape.charge = charge
        shape.constraint = self.matcher.constraint(task.node_selector, task.tolerations, task.affinity)
        return shape

    def derive(self, template: Template) -> None:
        """Works out what a template's spec means under the present settings."""
        spec, lanes = template.spec, self.lanes
        template.priority_class = priority_class = self.settings.classes[spec.priority_class]
        template.length = (spec.time_limit_ms or ENDLESS) if self.settings.config.short_jobs_first else 0
        template.preemptible = priority_class.preemptible if spec.preemptible is None else spec.preemptible
        template.elastic, most = False, None
        if spec.speedup and "resize" in self.settings.config.actions:
            template.elastic, most = spec.is_elastic(), spec.useful_replicas()
            self.has_elastic = True
        shapes, minimum, wanted = [], [], []
        need = full = 0
        template.grows = False
        for number, task in enumerate(spec.tasks):
            shapes.append(shape := self.shape(task))
            charge, replicas, least = shape.charge, task.replicas, task.min_replicas
            wanted.append(max(least, min(replicas, most)) if most else replicas)
            if least:
                minimum.append((number, least))
            if replicas > least:
                template.grows = True
            need += charge * least
            full += charge * wanted[-1]
        template.shapes, template.minimum, template.wanted = tuple(shapes), tuple(minimum), tuple(wanted)
        template.need = shapes[0] if need == shapes[0].amount else Ask(lanes, need)
        template.node_need = Ask(lanes, need - (need & self.floating)) if self.floating else template.need
        template.full, template.holds = full, (template.need.asked if full == need else lanes.nonzero(full)) | 1
        template.group.derive(lanes)
        for group in template.groups.values():
            group.derive(lanes)

    def adopt_settings(self, settings: Settings) -> None:
        self.settings = settings
        self.parents = {queue.parent for queue in settings.queues.values()}
        self.enqueues = "enqueue" in settings.config.actions
        self.has_guarantees = any(queue.guarantee for queue in settings.queues.values())
        names = (name for _, amounts in settings.config.floating_resources for name, _ in amounts)
        self.floating = whole_lanes(self.lanes.signs_of(names))
        # Lanes are given out here, not when an account first needs them, so that their order follows from the log.
        for queue in settings.queues.values():
            self.lanes.pack(queue.limit + queue.guarantee)
        for each in settings.classes.values():
            self.lanes.signs_of(name for name, _ in each.max_fraction_per_queue)

    def learn(self, kinds: Iterable[tuple[Sequence[Any], int]]) -> None:
        self.mix = tuple((Task(*task), weight) for task, weight in kinds)

    def count_demand(self) -> None:
        for group in self.uncounted:
            group.count_demand(len(group.jobs) if group.lines else 0)
        self.uncounted.clear()

    def wake(self, job: Job, time_ms: int) -> None:
        self._timers_set += 1
        heappush(self.timers, (time_ms, self._timers_set, job))

    def next_timer(self) -> int | None:
        while self.timers and not self.timers[0][2].pods and not self.timers[0][2].notes.backoff_until:
            heappop(self.timers)
        return self.timers[0][0] if self.timers else None

    def review(self, job: Job, trouble: Trouble | None = None) -> None:
        known = self.reviews.get(job)
        if trouble and known:
            worse = max(known, trouble, key=lambda each: TROUBLES.index(each.reason))
            trouble = worse._replace(nodes=tuple(dict.fromkeys(known.nodes + trouble.nodes)))
        self.reviews[job] = trouble or known

    def remember_finished(self, job_id: str, final_state: str, client_key: str = "") -> None:
        self.finished[job_id] = final_state
        if not self.retired or self.retired[-1][0] < self.now:
            self.retired.append(((self.now // HOUR_MS + 1) * HOUR_MS, [], []))
        _, ids, client_keys = self.retired[-1]
        ids.append(job_id)
        if client_key:
            client_keys.append(client_key)

    def begin_cycle(self, number: int, time_ms: int) -> None:
        self.cycle, self.now = number, time_ms
        self.first_submission = self.next_submission
        while self.timers and self.timers[0][0] <= time_ms:
            self.due[heappop(self.timers)[2]] = None
        while self.retired and self.retired[0][0] + REMEMBER_FINISHED_MS <= time_ms:
            _, ids, client_keys = self.retired.popleft()
            for job_id in ids:
                del self.finished[job_id]
            for key in client_keys:
                del self.client_ids[key]
        if self.early_cancels and next(iter(self.early_cancels.values())) <= time_ms:
            self.early_cancels = {key: until for key, until in self.early_cancels.items() if until > time_ms}

    def end_cycle(self) -> None:
        self.refusals.clear()
        self.reviews.clear()
        self.emptying.clear()
        self.due.clear()
        if self.torn:
            self.torn = {}
        self.read_marks.clear()
        self.deferred, self.deferring = self.deferring, []


def client_key(queue: str, client_id: str) -> str:
    return f"{queue}\0{client_id}"
