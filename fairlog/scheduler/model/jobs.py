"""Jobs and their pods. What like jobs have in common is kept once, in a template."""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from operator import attrgetter
from typing import TYPE_CHECKING, Final, NamedTuple

from fairlog.events.settings import PriorityClass
from fairlog.events.specs import JobSpec, Labels
from fairlog.scheduler.model.nodes import Constraint, Node
from fairlog.scheduler.model.vectors import Ask

if TYPE_CHECKING:
    from fairlog.scheduler.model.lines import Group
    from fairlog.scheduler.model.pools import Seat

# A job's phase. In the last three it is final, and stays only until its pods are gone.
DEPENDENT: Final = "dependent"  # on other jobs
WAITING: Final = "waiting"
HELD: Final = "held"  # room is kept for its minimum
RUNNING: Final = "running"
RETURNING: Final = "returning"  # to its queue, once its pods are gone
FINAL_PHASES: Final = ("succeeded", "failed", "cancelled")

# A rank sorts jobs by priority and then by submission. The gaps between submissions leave room for task numbers.
SUBMISSION_STEP: Final = 1 << 10
PRIORITY_SHIFT: Final = 60
SUBMISSION_MASK: Final = (1 << PRIORITY_SHIFT) - 1
ENDLESS: Final = 1 << 50  # above any time limit
by_rank = attrgetter("rank")


class Shape(Ask):
    """One pod of a task: what it asks of a node, and where it may go."""

    __slots__ = ("charge", "constraint", "fraction", "joining")
    fraction: int  # of a GPU, or 0. `amount` then has a whole GPU, and
    joining: Ask  # this is what it asks beside a device that is already shared
    charge: int  # what it costs its queue: that, and floating resources
    constraint: Constraint


class Template:
    __slots__ = (
        "accepted", "admitted_through", "checked", "elastic", "full", "group", "groups", "grows", "holds", "jobs",
        "length", "minimum", "need", "node_need", "packed", "pools", "preemptible", "priority_class", "reason",
        "seat_key", "shapes", "spec", "wanted",
    )  # fmt: skip
    # These follow from the spec and the settings; see `State.derive`.
    priority_class: PriorityClass
    preemptible: bool
    length: int  # while short jobs are favoured, its time limit or ENDLESS; else 0
    shapes: tuple[Shape, ...]  # by task
    minimum: tuple[tuple[int, int], ...]  # task number and pods, for the tasks that need any
    wanted: tuple[int, ...]  # pods by task
    grows: bool  # it may have surplus pods
    elastic: bool  # and only `resize` gives it any
    need: Ask  # the minimum's charge
    node_need: Ask  # the same without floating resources
    full: int  # the charge of all the pods it wants
    holds: int  # the sign bits of the lanes that its pods have, and the lowest bit, so that it is never 0
    group: Group  # where its jobs wait

    def __init__(self, packed: bytes, spec: JobSpec) -> None:
        self.packed = packed
        self.spec = spec
        self.seat_key = f"{spec.queue}\0{spec.namespace}\0{spec.priority_class}"
        self.jobs = 0
        self.groups: dict[tuple[object, ...], Group] = {}  # the unusual ones: in back-off, or growing
        self.pools: tuple[str, ...] | None = None  # that it could fit; None until a cycle has looked
        self.admitted_through = -1  # without a pool, jobs submitted up to here are still queued, not pending
        self.reason: tuple[str, str, int, str] | None = None  # the last `JobsWaiting`, while any job waits
        self.accepted: object = None  # the settings under which such jobs were last found valid
        self.checked = -1  # the cluster's epoch at which `pools` was found right

    def place_in_line(self, rank: int) -> int:
        """A rank with the length between the priority and the submission."""
        if not self.length:
            return rank
        return (rank >> PRIORITY_SHIFT) * 2 * ENDLESS + self.length << PRIORITY_SHIFT | rank & SUBMISSION_MASK

    def waiting_groups(self) -> list[Group]:
        return [group for group in (self.group, *self.groups.values()) if group.jobs and not group.surplus]

    def first_group(self) -> Group | None:
        """The one with the first of its waiting jobs."""
        if not self.groups:
            return self.group if self.group.jobs else None
        return min(self.waiting_groups(), key=by_rank, default=None)


class Hold(NamedTuple):
    spots: tuple[tuple[int, Node], ...]  # task number, node
    serial: int


class Notes:
    """What few jobs have. Most share PLAIN, so that a waiting job stays small; write through `Job.noted`."""

    client_id = ""
    job_set = ""
    labels: Labels = ()
    unmet = 0  # dependencies
    device = 0  # of its node, if it has a fraction of a GPU
    retries = 0
    setbacks = 0
    avoid: tuple[str, ...] = ()  # nodes that it failed on
    finishing: tuple[int, ...] = ()  # once a pod of this attempt has succeeded: how many have, by task
    reclaimed = False  # it took room by reclaim and has not been evicted since
    backoffs = 0
    backoff_until = 0
    reserved_since = 0  # when its wait began, from the end of its reservation until it starts
    safe_until = 0  # from reclaim for fairness, having started from a reservation
    speedup: tuple[int, ...] = ()  # as an elastic job last reported it
    speedup_multi_node: tuple[int, ...] = ()
    work_ms: int = 0  # done by the last run of `resize`, counted on one replica
    total_work_ms: int = 0  # by its last report of progress
    hold: Hold | None = None
    growth: tuple[Group, ...] = ()  # where it waits for more pods
    live: list[int]  # while a job that may have surplus pods runs: its pods by task, less those told to stop
    indexes: list[set[int]]  # and the indexes that its pods have, by task


PLAIN: Final = Notes()
NO_PODS: Final[dict[int, Pod]] = {}


class Job:
    __slots__ = ("id", "leases", "name", "notes", "phase", "pods", "rank", "record", "seat", "template")

    def __init__(self, job_id: str, name: str, rank: int, template: Template, record: int) -> None:
        self.id = job_id
        self.name = name
        self.rank = rank
        self.template = template
        self.record = record  # the offset in `events` of its submission
        self.phase: str = WAITING
        self.pods = NO_PODS  # by lease
        self.leases = 0  # so far
        self.seat: Seat | None = None  # while it has pods or a hold
        self.notes = PLAIN

    def noted(self) -> Notes:
        if self.notes is PLAIN:
            self.notes = Notes()
        return self.notes

    @property
    def priority(self) -> int:
        return -(self.rank >> PRIORITY_SHIFT)

    @priority.setter
    def priority(self, priority: int) -> None:
        self.rank = self.submission - (priority << PRIORITY_SHIFT)

    @property
    def submission(self) -> int:
        return self.rank & SUBMISSION_MASK

    @property
    def state(self) -> str:
        """As users see it: pending, queued, running, succeeded, failed or cancelled."""
        if self.phase == WAITING:
            admitted = self.template.pools or self.leases or self.submission <= self.template.admitted_through
            return "queued" if admitted else "pending"
        return {DEPENDENT: "pending", HELD: "queued", RETURNING: "queued"}.get(self.phase, self.phase)

    def count_pods_afresh(self) -> None:
        notes, tasks = self.noted(), self.template.shapes
        notes.live, notes.indexes = [0] * len(tasks), [set() for _ in tasks]

    def has_live_pod(self) -> bool:
        return not all(pod.stopping for pod in self.pods.values())

    def spare_pods(self, task: int) -> int:
        """How many pods of the task are surplus. None is once the job has begun to finish."""
        if not self.template.grows or self.notes.finishing:
            return 0
        return self.notes.live[task] - self.template.spec.tasks[task].min_replicas


class Pod:
    __slots__ = ("cycle", "index", "job", "lease", "leased_at", "node", "overdue_at", "started", "stopping", "task")

    def __init__(self, job: Job, lease: int, task: int, index: int, node: Node, leased_at: int, cycle: int) -> None:
        self.job = job
        self.lease = lease
        self.task = task
        self.index = index
        self.node = node
        self.leased_at = leased_at
        self.cycle = cycle  # that leased it; 0 if it was adopted
        self.started = False
        self.stopping = ""  # why it was told to stop
        self.overdue_at: int | None = None  # once told to stop; None again when that moment has passed

    @property
    def device(self) -> int | None:
        """The shared GPU that it has a fraction of."""
        return self.job.notes.device if self.job.template.shapes[self.task].fraction else None


def insert_ranked(jobs: deque[Job], job: Job) -> None:
    if not jobs or jobs[-1].rank < job.rank:
        jobs.append(job)
    elif job.rank < jobs[0].rank:
        jobs.appendleft(job)
    else:
        jobs.insert(bisect_left(jobs, job.rank, key=by_rank), job)


def remove_ranked(jobs: deque[Job], job: Job) -> None:
    if jobs[0] is job:
        jobs.popleft()
    elif jobs[-1] is job:
        jobs.pop()
    else:
        del jobs[bisect_left(jobs, job.rank, key=by_rank)]
