"""Decisions: what the scheduler writes. Stored like inputs, as arrays that end in a tag.

Every change in a job's state is one of these, so a reader can follow jobs without running the scheduler.
A pod that is *told to stop* keeps its room until a `PodEnded` or a `LeasesRevoked` names it.
"""

from typing import NamedTuple

from fairlog.events.specs import Task

Spots = tuple[tuple[int, str], ...]  # one for each pod: task number, node


class RequestRefused(NamedTuple):
    """The outcome of an input that changed nothing. Any other request that a cycle read was accepted."""

    source: str
    origin: int
    outcome: str  # invalid (the ingester's rejection), rejected or duplicate
    reason: str
    job_id: str = ""  # the rejected job, or the earlier job that a duplicate repeats
    tag: int = 32


class JobsAdmitted(NamedTuple):
    """The pools that this job and all like jobs could fit. With none, those not yet queued are pending."""

    job_id: str
    pools: tuple[str, ...]
    tag: int = 33


class JobsWaiting(NamedTuple):
    """Why this job and all like jobs wait. Holds until it is replaced or none of them waits."""

    job_id: str
    rule: str  # room, no_node, limit, class_limit, floating, reservation, queue_cordoned or rate_cap
    resource: str = ""
    shortfall: int = 0
    subject: str = ""  # the queue, pool or reserving job that the rule is about
    tag: int = 34


class DependenciesMet(NamedTuple):
    """Every job that it depends on has succeeded."""

    job_id: str
    tag: int = 35


class JobLeased(NamedTuple):
    """A whole minimum, or one more pod of a running job. It ends the job's hold or reservation."""

    job_id: str
    pods: tuple[tuple[int, int, int, str], ...]  # lease, task number, index in the task, node
    tag: int = 36


class JobPreempted(NamedTuple):
    """These pods are told to stop. The `RoomHeld` for the claimant follows its last victim."""

    job_id: str
    leases: tuple[int, ...]
    whole: bool  # all its pods: it is queued again, and may start once they are gone
    claimant_id: str
    rule: str  # class, surplus, guarantee or fair_share
    # class, surplus: the priorities of the two classes. guarantee: `claimant_side` is the guaranteed queue.
    # fair_share: the two siblings where the paths part (a namespace reads `queue/namespace`), and their shares
    # over weight, the victim's with all other victims gone and the claimant's with its job.
    victim_side: str = ""
    claimant_side: str = ""
    victim_value: float = 0.0
    claimant_value: float = 0.0
    fair_share: float = 0.0  # of the victim's side, over its weight
    tag: int = 37


class RoomHeld(NamedTuple):
    """Room that stopping pods will free is kept for a minimum, or one more pod. It ends the job's reservation."""

    job_id: str
    pods: Spots
    reclaimed: bool = False
    tag: int = 38


class HoldReleased(NamedTuple):
    """The room that was held for the job is given up."""

    job_id: str
    reason: str  # unusable, overdue, or elsewhere: it starts in another pool
    tag: int = 39


class PodsStopped(NamedTuple):
    """These surplus pods are told to stop, for nobody's gain. The job runs on."""

    job_id: str
    leases: tuple[int, ...]
    reason: str  # drain or start_timeout
    tag: int = 40


class LeasesRevoked(NamedTuple):
    """These leases end now, without a report."""

    job_id: str
    leases: tuple[int, ...]
    reason: str  # node_lost or lease_expired
    tag: int = 41


class JobRetried(NamedTuple):
    """A failure uses a retry, and the job avoids `nodes`. Any other reason counts as one of six setbacks."""

    job_id: str
    reason: str  # failed, lost, node_lost, lease_expired or start_timeout
    nodes: tuple[str, ...] = ()
    tag: int = 42


class JobRequeued(NamedTuple):
    """All its pods are told to stop and its hold ends. It may start again once they are gone."""

    job_id: str
    reason: str  # as in `JobRetried`, or drain
    tag: int = 43


class JobEnded(NamedTuple):
    """Final. Any pods are told to stop, and its hold or reservation ends."""

    job_id: str
    state: str  # succeeded, failed or cancelled
    reason: str = ""
    tag: int = 44


class PodOverdue(NamedTuple):
    """Five minutes past its grace period the pod is still there, so claims no longer count on its room."""

    job_id: str
    lease: int
    tag: int = 45


class BackoffSet(NamedTuple):
    """The job does not reclaim until a `BackoffSet` with 0 lifts this, in the first cycle at or after `until_ms`."""

    job_id: str
    until_ms: int
    tag: int = 46


class JobBlocked(NamedTuple):
    """It has become the first blocked job of its namespace. Its wait counts from this cycle."""

    job_id: str
    tag: int = 47


class RoomReserved(NamedTuple):
    """Replaces the pool's reservation."""

    job_id: str
    pool: str
    pods: Spots
    start_ms: int | None  # by when time limits free the room; None if they do not say
    tag: int = 48


class ReservationEnded(NamedTuple):
    """The pool has no reservation now."""

    pool: str
    tag: int = 49


class ForeignHoldSet(NamedTuple):
    """Where room is held for a pending foreign pod."""

    name: str
    node: str  # empty: it holds nothing
    free_since_ms: int | None = None  # since when the held room has stood free
    lapsed: bool = False  # it gets no other hold until its spec changes
    tag: int = 50


class GangDeferred(NamedTuple):
    """A cap on leases kept this job out, so it is served first in the next cycle."""

    job_id: str
    tag: int = 51


class DeviceChosen(NamedTuple):
    """Comes just before each `JobLeased` and `RoomHeld` of a job that asks for a fraction of a GPU.

    Fractions with the same number on a node share one of its GPUs, which no pod of whole GPUs has meanwhile.
    """

    job_id: str
    device: int
    tag: int = 52


class MixLearned(NamedTuple):
    """The kinds of GPU pod that placement keeps room for, with their weights. With none, it packs by plain best fit."""

    kinds: tuple[tuple[Task, int], ...]
    submissions: int  # until it is learned again
    tag: int = 53


class ResizeRan(NamedTuple):
    """Elastic jobs were sized anew, and the `JobResized` that follow are all that changed. The interval starts."""

    tag: int = 60


class JobResized(NamedTuple):
    """All its pods are told to stop, at no cost in retries. A `RoomHeld` for its new size follows in this cycle."""

    job_id: str
    reason: str  # speedup, or pod_lost: it lost a surplus pod, and the rest cannot go on without a restart
    old_replicas: int
    replicas: int  # 0: no room is held, and it waits for its minimum
    old_speedup: float
    speedup: float
    restart_factor: float  # the new speedup counted times this
    work_left_s: int  # an estimate, on one replica; the less, the more its speed counts
    jobs: int  # that divided the budget
    budget: int  # their share of the pool, in replicas of this job
    tag: int = 61
