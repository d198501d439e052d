"""The keys of `state:`, which is where a scenario starts."""

from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from fairlog.events import inputs
from fairlog.events.requests import Fault, ForeignPodRequest, Name, Request, Resources, Text
from fairlog.events.requests.fields import LabelKey, NameOrEmpty, Natural, Word
from fairlog.events.requests.jobs import Pods, Speedup
from fairlog.events.settings import Settings
from fairlog.events.specs import DEFAULT, GPU
from fairlog.replay.scenario.decisions import Rule, Spot, node_alone
from fairlog.replay.scenario.opening import Opening
from fairlog.replay.scenario.published import NamedJob, Spots, stored_spots
from fairlog.replay.scenario.spelling import START_MS, Moment
from fairlog.scheduler.actions.mix import KINDS, MAX_WEIGHT
from fairlog.scheduler.apply.elastic import MAX_WORK_MS
from fairlog.scheduler.apply.ledger import OVERDUE_AFTER_MS
from fairlog.scheduler.apply.requests import MAX_RESOURCE_NAMES

VERSION = 1
SomeSpots = Annotated[Spots, Field(min_length=1)]
Count = Annotated[Natural, Field(le=10**9)]
Work = Annotated[int, Field(ge=0, le=MAX_WORK_MS)]


class PodState(Spot):
    lease: Count | None = None  # its place in the list
    index: Natural | None = None  # its place among its task's pods
    leased_at: Moment = START_MS
    started: bool = True
    stopping: NameOrEmpty = ""
    overdue_at: Moment | None = None
    overdue: bool = False


class Waiting(Request):
    rule: Rule
    shortfall: Annotated[Resources, Field(max_length=1)] = ()
    subject: Text = ""

    def stored(self) -> tuple[str, str, int, str]:
        resource, shortfall = self.shortfall[0] if self.shortfall else ("", 0)
        return self.rule, resource, shortfall, self.subject


class Learnt(Request):
    """Of an elastic job: the curves that it reported, and its work on one replica."""

    speedup: Speedup = ()
    speedup_multi_node: Speedup = ()
    work_ms: Work = 0
    total_work_ms: Work = 0


class JobState(NamedJob):
    pods: tuple[Annotated[PodState, BeforeValidator(node_alone)], ...] = ()
    pool: NameOrEmpty = ""
    leases: Count = 0
    ended: Literal["", "succeeded", "failed", "cancelled"] = ""
    pools: tuple[Name, ...] | None = None
    waiting: Waiting | None = None
    admitted: bool = False
    blocked_since: Moment | None = None
    retries: Natural = 0
    setbacks: Natural = 0
    avoid: tuple[Name, ...] = ()
    finishing: tuple[Natural, ...] = ()
    reclaimed: bool = False
    backoffs: Annotated[Natural, Field(le=1000)] = 0
    backoff_until: Moment = 0
    reserved_since: Moment = 0
    safe_until: Moment = 0
    learnt: Learnt | None = None
    device: Natural = 0

    def restored_pods(self) -> tuple[inputs.RestoredPod, ...]:
        pods, seen = [], Counter[int]()
        for place, pod in enumerate(self.pods):
            lease = place if pod.lease is None else pod.lease
            index = seen[pod.task] if pod.index is None else pod.index
            seen[pod.task] += 1
            overdue_at = None
            if pod.stopping and not pod.overdue:
                overdue_at = pod.overdue_at or START_MS + self.spec().grace_ms + OVERDUE_AFTER_MS
            facts = pod.node, pod.leased_at, pod.started, pod.stopping, overdue_at
            pods.append(inputs.RestoredPod(lease, pod.task, index, *facts))
        return tuple(pods)

    def restored(self, pool: str) -> inputs.RestoredJob:
        """`pool` is that of its first pod, or of its hold."""
        pods = self.restored_pods()
        job = inputs.RestoredJob(self.name, *(getattr(self, key) for key in inputs.RestoredJob._fields[1:]))
        return job._replace(
            pods=pods,
            pool=pool and (self.pool or pool),
            leases=max([self.leases, *(pod.lease + 1 for pod in pods)]),
            waiting=self.waiting.stored() if self.waiting else None,
        )


class ForeignPodState(ForeignPodRequest):
    lapsed: bool = False


class HoldState(Request):
    job: NameOrEmpty = ""
    foreign_pod: Text = ""
    pods: SomeSpots
    free_since: Moment | None = None

    @model_validator(mode="after")
    def _check_holder(self) -> Self:
        if bool(self.job) == bool(self.foreign_pod):
            raise Fault("a hold is for either a job or a foreign_pod")
        return self


class ReservationState(Request):
    job: Name
    pool: Name = DEFAULT
    pods: SomeSpots
    start: Moment | None = None


class FinishedJob(Request):
    name: LabelKey
    state: Literal["succeeded", "failed", "cancelled", "rejected"]
    queue: Word = DEFAULT
    client_id: Text = ""


class PodKind(Pods):
    weight: Annotated[int, Field(ge=1, le=MAX_WEIGHT)]


class StartingState(Request):
    version: Literal[1, "1"] = 1
    resources: Annotated[tuple[Name, ...], Field(max_length=MAX_RESOURCE_NAMES)] = ()
    cordoned: tuple[Name, ...] = ()
    executors: dict[Name, Literal["silent", "expired"]] = Field(default_factory=dict)
    foreign_pods: tuple[ForeignPodState, ...] = ()
    jobs: tuple[JobState, ...] = ()
    holds: tuple[HoldState, ...] = ()
    reservations: tuple[ReservationState, ...] = ()
    deferred: tuple[Name, ...] = ()
    finished: tuple[FinishedJob, ...] = ()
    resized_at: Moment | None = None
    mix: Annotated[tuple[PodKind, ...], Field(max_length=KINDS)] = ()
    next_lesson: Annotated[int, Field(ge=-(2**48), le=2**48)] = 0

    def opening(self, settings: Settings, nodes: list[inputs.NodeReported]) -> Opening:
        """Only for a state that `check_state` has passed."""
        pools = {node.name: node.pool for node in nodes}
        held = {hold.job: hold.pods for hold in self.holds}
        jobs = []
        for job in self.jobs:
            spots = job.pods or held.get(job.name)
            if (restored := job.restored(pools[spots[0].node] if spots else "")) != inputs.RestoredJob(job.name):
                jobs.append(restored)
        event = inputs.StateRestored(
            tuple(jobs),
            tuple(inputs.RestoredHold(h.job, h.foreign_pod, stored_spots(h.pods), h.free_since) for h in self.holds),
            tuple((each.job, each.pool, stored_spots(each.pods), each.start) for each in self.reservations),
            self.deferred,
            tuple(pod.name for pod in self.foreign_pods if pod.lapsed),
            tuple((job.name, job.state, job.queue, job.client_id) for job in self.finished),
            tuple((kind.task("", kind), kind.weight) for kind in self.mix),
            self.next_lesson,
        )
        learnt = tuple(
            (job.name, each.speedup, each.speedup_multi_node, each.work_ms, each.total_work_ms)
            for job in self.jobs
            if (each := job.learnt)
        )
        return Opening(
            tuple(GPU if name == "gpu" else name for name in self.resources),
            settings,
            nodes,
            list(self.cordoned),
            dict(self.executors),
            [pod.to_event() for pod in self.foreign_pods],
            [job.submitted() for job in self.jobs],
            event,
            inputs.ElasticRestored(self.resized_at, learnt),
        )
