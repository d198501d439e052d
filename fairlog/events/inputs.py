"""Inputs: what producers, operators and executors tell the scheduler.

An event is stored as an array of its fields. The last, `tag`, stands for its type and schema version
(see `catalog.py`). A released layout never changes: a change is a new class with a new tag.
"""

from typing import Any, NamedTuple

from fairlog.events.specs import DEFAULT, Affinity, Amounts, Labels, Selector, Taint, Task, Toleration

WHOLE_PROGRESS = 1_000_000


class JobSubmitted(NamedTuple):
    """A job, or one job of an array."""

    job_id: str
    name: str
    spec: bytes  # a packed JobSpec
    payload: bytes  # see `pack_payload`; the scheduler never opens it
    priority: int = 0  # within 32 bits; higher goes first
    client_id: str = ""  # unique in its queue: a repeat is a duplicate
    depends_on: tuple[str, ...] = ()  # job ids, or client ids in the same queue
    job_set: str = ""
    labels: Labels = ()
    tag: int = 1


class JobsCancelled(NamedTuple):
    """Cancels the unfinished jobs that the selector matches."""

    selector: Selector
    tag: int = 2


class JobsReprioritized(NamedTuple):
    """Sets the priority of the unfinished jobs that the selector matches."""

    selector: Selector
    priority: int
    tag: int = 3


class Configured(NamedTuple):
    """Changes to settings and queues, taken whole or refused whole. `settings.py` gives the keys."""

    config: dict[str, Any]
    queues: tuple[dict[str, Any], ...] = ()
    tag: int = 4


class NodeReported(NamedTuple):
    """A node as it now is. It belongs to the executor that reported it last."""

    name: str
    resources: Amounts
    executor: str = ""  # empty: nobody's heartbeat is awaited
    pool: str = DEFAULT
    labels: Labels = ()
    taints: tuple[Taint, ...] = ()
    cordoned: bool = False  # by its own cluster; an operator's cordon is separate
    tag: int = 5


class NodeCordoned(NamedTuple):
    """An operator's cordon, or its end."""

    name: str
    cordoned: bool = True
    drain: bool = False  # also requeue its preemptible pods
    tag: int = 6


class NodeRemoved(NamedTuple):
    """A node is gone."""

    name: str
    tag: int = 7


class ForeignPodReported(NamedTuple):
    """An unfinished pod that this log did not lease."""

    name: str
    resources: Amounts
    node: str = ""  # empty: pending
    node_selector: Labels = ()
    tolerations: tuple[Toleration, ...] = ()
    affinity: Affinity = ()
    tag: int = 8


class ForeignPodGone(NamedTuple):
    """A foreign pod has ended."""

    name: str
    tag: int = 9


class PodStarted(NamedTuple):
    """A leased pod runs."""

    job_id: str
    lease: int
    tag: int = 10


class PodEnded(NamedTuple):
    """The pod is gone and its room is free. For a pod that was told to stop, the outcome is not held against it."""

    job_id: str
    lease: int
    outcome: str  # succeeded, failed, time_limit, stopped (as told) or lost (through no fault of the job)
    exit_code: int | None = None
    message: str = ""
    tag: int = 11


class PodsAdopted(NamedTuple):
    """A job that was just submitted already runs. Its pods, counted task by task, get leases 0, 1, 2...

    A fraction of a GPU joins the fullest running device that has room for it, or else gets the lowest unused number.
    """

    job_id: str
    pods: tuple[tuple[int, str], ...]  # task number, node
    leased_at: int | None = None  # None, or any later time, is the time of the cycle that reads this
    tag: int = 12


class InputRejected(NamedTuple):
    """Stands in for something that could not be read or was not valid. The bytes are never kept."""

    reason: str
    digest: str
    tag: int = 13


class ExecutorObserved(NamedTuple):
    """What the scheduler made of an executor's heartbeats. Stored in a cycle, never published."""

    executor: str
    status: str  # alive, silent (no new leases) or expired (its leases end too)
    silent_ms: int = 0  # so far, not counting the scheduler's own downtime
    tag: int = 14


class ResourcesOrdered(NamedTuple):
    """Names resources before anything else does. Placement compares them in the reverse of this order."""

    names: tuple[str, ...]
    tag: int = 15


class RestoredPod(NamedTuple):
    lease: int
    task: int
    replica: int  # its index in the task
    node: str
    leased_at: int
    started: bool = True
    stopping: str = ""  # why it was told to stop
    overdue_at: int | None = None  # None for a stopping pod: that moment has passed


class RestoredJob(NamedTuple):
    job_id: str
    pods: tuple[RestoredPod, ...] = ()
    pool: str = ""  # that its pods and its hold are charged to
    leases: int = 0  # so far
    ended: str = ""  # its final state, while its pods stop
    pools: tuple[str, ...] | None = None  # the last `JobsAdmitted` of like jobs
    waiting: tuple[str, str, int, str] | None = None  # and their last `JobsWaiting`
    admitted: bool = False  # like jobs up to this one are queued, though they fit no pool now
    blocked_since: int | None = None
    # The rest are the scheduler's notes on a job, under the same names.
    retries: int = 0
    setbacks: int = 0
    avoid: tuple[str, ...] = ()
    finishing: tuple[int, ...] = ()  # once a pod has succeeded: how many have, by task
    reclaimed: bool = False
    backoffs: int = 0
    backoff_until: int = 0
    reserved_since: int = 0
    safe_until: int = 0
    device: int = 0


class RestoredHold(NamedTuple):
    job_id: str  # or else
    foreign_pod: str
    spots: tuple[tuple[int, str], ...]  # task number, node
    free_since: int | None = None


class StateRestored(NamedTuple):
    """What a history would have made of the jobs and foreign pods that the events before this one brought.

    It is a scenario's `state:`, valid only in a log's first cycle and before any pod. No raw event becomes one.
    """

    jobs: tuple[RestoredJob, ...] = ()
    holds: tuple[RestoredHold, ...] = ()  # oldest first
    reservations: tuple[tuple[str, str, tuple[tuple[int, str], ...], int | None], ...] = ()  # as in `RoomReserved`
    deferred: tuple[str, ...] = ()  # job ids
    lapsed: tuple[str, ...] = ()  # foreign pods
    finished: tuple[tuple[str, str, str, str], ...] = ()  # job id, final state, queue, client id
    mix: tuple[tuple[Task, int], ...] = ()  # as in `MixLearned`
    next_lesson: int = 0  # in submissions from now; negative once it is past
    tag: int = 16

    def each_job(self) -> list[RestoredJob]:
        """As instances of their classes, which stored values are not."""
        return [RestoredJob(job[0], tuple(map(RestoredPod._make, job[1])), *job[2:]) for job in self.jobs]


class InputSetAside(NamedTuple):
    """An operator's request to go on without an earlier input. See `set_aside.py`."""

    record: int
    place: int
    reason: str = ""
    in_time: bool = False  # stored as False; a reader sets it if the same cycle read that input
    tag: int = 24


class InputWithheld(NamedTuple):
    """What a reader sees in place of an input that was set aside. Never stored."""

    job_id: str  # if it was a submission
    type: str
    reason: str
    tag: int = 25


class CurveReported(NamedTuple):
    """What an elastic job has learnt of itself. Whatever is empty or 0 stays as it was; the two curves go together."""

    job_id: str
    speedup: tuple[int, ...] = ()  # as in `JobSpec`
    speedup_multi_node: tuple[int, ...] = ()
    progress: int = 0  # out of WHOLE_PROGRESS
    tag: int = 20


class ElasticRestored(NamedTuple):
    """The part of a scenario's `state:` that only `resize` reads. It comes just before the `StateRestored`."""

    resized_at: int | None = None
    # Job id, its two reported curves, the work that it has done, and the work that its progress foretold.
    jobs: tuple[tuple[str, tuple[int, ...], tuple[int, ...], int, int], ...] = ()
    tag: int = 21


def lease_id(job_id: str, lease: int) -> str:
    """A job numbers its leases from 0, one for each pod of each attempt."""
    return f"{job_id}-{lease}"
