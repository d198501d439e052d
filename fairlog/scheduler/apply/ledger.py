"""The one ledger: what leases and holds take from nodes and charge to queues."""

from bisect import bisect_left, insort

from fairlog.scheduler.model.devices import Devices, Use
from fairlog.scheduler.model.jobs import Hold, Job, Pod
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.model.pools import Seat
from fairlog.scheduler.model.vectors import ONE_GPU
from fairlog.scheduler.state import State

OVERDUE_AFTER_MS = 300_000  # past the grace period
REFUNDED = (Use.ANY, Use.PODS, Use.STAYING, Use.PINNED)


def charge_pod(state: State, pod: Pod, seat: Seat) -> None:
    template, node = pod.job.template, pod.node
    shape = template.shapes[pod.task]
    node.pods[pod] = None
    node.free -= shape.amount
    node.pool.room.stale[node] = None
    for meter in seat.meters:
        meter.use += shape.charge
    if not template.preemptible:
        _pin(node, shape.amount)
    if shape.fraction:
        _share(node, pod.job, pod, Use.PREEMPTIBLE if template.preemptible else Use.PINNED)
    if template.spec.time_limit_ms:
        insort(seat.pool.timed, (*_timed_key(pod), pod))
    if seat.min_runtime:
        state.wake(pod.job, pod.leased_at + seat.min_runtime)
    if not node.open:
        count_capacity(state, node)


def charge_stopping(state: State, pod: Pod, seat: Seat) -> None:
    """The pod's room stays taken, but it no longer counts as use."""
    template, node = pod.job.template, pod.node
    shape = template.shapes[pod.task]
    for meter in seat.meters:
        meter.use -= shape.charge
    for meter in seat.caps:
        meter.stopping += shape.charge
    node.stopping += shape.amount
    node.pool.room.stale[node] = node.pool.stopping[node] = None
    if not template.preemptible:
        _pin(node, -shape.amount)
    if template.spec.time_limit_ms:
        del seat.pool.timed[bisect_left(seat.pool.timed, _timed_key(pod))]
    if shape.fraction:
        _share(node, pod.job, pod, Use.STOPPING)
    if pod.overdue_at is not None:
        state.wake(pod.job, pod.overdue_at)


def charge_overdue(pod: Pod, seat: Seat) -> None:
    _drop_stopping(pod, seat)
    if pod.device is not None:
        _share(pod.node, pod.job, pod, Use.PREEMPTIBLE)
    for meter in seat.caps:
        meter.stuck += pod.job.template.shapes[pod.task].charge


def _drop_stopping(pod: Pod, seat: Seat) -> None:
    shape, node = pod.job.template.shapes[pod.task], pod.node
    for meter in seat.caps:
        meter.stopping -= shape.charge
    node.stopping -= shape.amount
    node.pool.room.stale[node] = None
    if not node.stopping or node.devices:
        note_stopping(node)


def note_stopping(node: Node) -> None:
    if node.stopping or (node.devices and node.devices.pieces(Use.STOPPING)):
        node.pool.stopping[node] = None
    else:
        node.pool.stopping.pop(node, None)


def _share(node: Node, job: Job, user: Pod | Job, use: Use | None) -> None:
    """Changes what a pod, or a job's hold, has of the job's device, and with it the refunds."""
    devices = node.devices or Devices()
    before = [devices.refund(uses) for uses in REFUNDED]
    devices.set(job.notes.device, user, job.template.shapes[0].fraction, use)
    node.devices = devices if devices.shares else None
    every, pods, staying, pinned = (
        (devices.refund(uses) - old) * ONE_GPU for uses, old in zip(REFUNDED, before, strict=True)
    )
    node.free += every
    node.held += pods - every
    node.stopping += staying - every
    _pin(node, -pinned)
    note_stopping(node)
    if node.devices:
        node.pool.shared[node] = None
    else:
        node.pool.shared.pop(node, None)


def release_pod(state: State, pod: Pod, seat: Seat) -> None:
    template, node = pod.job.template, pod.node
    shape = template.shapes[pod.task]
    if not pod.stopping:
        for meter in seat.meters:
            meter.use -= shape.charge
        if not template.preemptible:
            _pin(node, -shape.amount)
        if template.spec.time_limit_ms:
            del seat.pool.timed[bisect_left(seat.pool.timed, _timed_key(pod))]
    elif pod.overdue_at is not None:
        _drop_stopping(pod, seat)
    else:
        for meter in seat.caps:
            meter.stuck -= shape.charge
    del node.pods[pod]
    node.free += shape.amount
    if shape.fraction:
        _share(node, pod.job, pod, None)
    node.pool.room.stale[node] = None
    if not node.open:
        count_capacity(state, node)


def _pin(node: Node, amount: int) -> None:
    node.pinned += amount
    node.pool.unpinned.stale[node] = None


def _timed_key(pod: Pod) -> tuple[int, int, int]:
    return pod.leased_at + pod.job.template.spec.time_limit_ms, pod.job.submission, pod.lease


def charge_hold(job: Job, hold: Hold, seat: Seat, sign: int) -> None:
    charge = 0
    for task, node in hold.spots:
        shape = job.template.shapes[task]
        amount = shape.amount * sign
        node.free -= amount
        node.held += amount
        node.pool.room.stale[node] = None
        charge += shape.charge * sign
        if shape.fraction:
            _share(node, job, job, Use.HOLD if sign > 0 else None)
    for meter in seat.meters:
        meter.use += charge
    for meter in seat.caps:
        meter.held += charge


def count_capacity(state: State, node: Node) -> None:
    """A node that takes no new pods adds to its pool only what runs on it."""
    if node.open:
        capacity = state.lanes.clamp(node.allocatable - node.foreign)
    else:
        capacity = node.allocatable - node.foreign - node.held - node.held_for_foreign() - node.free
    node.pool.node_capacity += capacity - node.capacity
    node.capacity = capacity
