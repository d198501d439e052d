"""Claimants whose room is held: they start once it is free, there or elsewhere, or give it up if it is no use."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fairlog.events.decisions import HoldReleased
from fairlog.events.specs import WHOLE_GPU
from fairlog.scheduler.actions.placement import Rooms, Spots, find_spots
from fairlog.scheduler.apply.transitions import domain_of, group_of
from fairlog.scheduler.model.devices import Use
from fairlog.scheduler.model.jobs import HELD, RETURNING, Hold, Job
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.model.pools import Seat
from fairlog.scheduler.model.vectors import ONE_GPU

if TYPE_CHECKING:
    from fairlog.scheduler.actions.allocate import Round


def serve_holds(round_: Round) -> None:
    agenda, pool = round_.agenda, round_.pool
    owed: Rooms = {}  # to earlier claimants that still wait
    for job in list(pool.holds):
        seat, hold = job.seat, job.notes.hold
        assert seat
        assert hold
        here = _readiness(job, seat, hold, owed)
        if job.phase == RETURNING and any(pod.overdue_at is None for pod in job.pods.values()):
            agenda.decide(HoldReleased(job.id, "overdue"))
        elif here == "unusable":
            overdue = any(pod.stopping and pod.overdue_at is None for _, node in hold.spots for pod in node.pods)
            agenda.decide(HoldReleased(job.id, "overdue" if overdue else "unusable"))
        elif job.phase == RETURNING or (
            here != "ready" and job.phase == HELD and len(hold.spots) > job.template.group.pods
        ):
            continue  # a resized job starts once its old pods are gone, and only where it was sized for
        elif agenda.is_full() or (agenda.capped and agenda.cap_in_the_way(seat, len(hold.spots), True) is not None):
            pass
        elif (not seat.caps or _has_headroom(job, seat, hold)) and (
            spots := list(hold.spots) if here == "ready" else _elsewhere(round_, job, seat, hold)
        ):
            round_.lease(job, seat, spots, job.notes.device if here == "ready" else None)
        elif job.phase == HELD and len(job.template.pools or ()) > 1 and (other := round_.in_another_pool(job)):
            agenda.decide(HoldReleased(job.id, "elsewhere"))
            other[0].lease(job, *other[1:])
        for task, node in hold.spots if job.notes.hold else ():
            shape = job.template.shapes[task]
            owed[node] = owed.get(node, 0) + (shape.joining if shape.fraction else shape).amount


def _readiness(job: Job, seat: Seat, hold: Hold, owed: Rooms) -> str:
    """ready, if its room is free now; waiting, if stopping pods will free it; else unusable."""
    template = job.template
    key = template.spec.topology_key
    if seat.account.cordoned or job.notes.finishing:
        return "unusable"
    if key or job.pods or len(hold.spots) > 1:
        found_in = {node.domain(key) for _, node in hold.spots} | ({domain_of(job)} if job.pods else set())
        if len(found_in) > 1 or found_in.pop()[1] is None:
            return "unusable"
    for cap in seat.caps:
        for task, _ in hold.spots:
            binding = cap.limited & seat.pool.lanes.nonzero(template.shapes[task].charge)
            if (cap.limit - cap.use - cap.stuck + seat.pool.lanes.signs) & binding != binding:
                return "unusable"
    found = "ready"
    used: Rooms = {}
    for task, node in hold.spots:
        shape = template.shapes[task]
        if not node.open or node.pool is not seat.pool or node not in shape.constraint.nodes:
            return "unusable"
        # A foreign pod's hold that came later waits its turn.
        free = node.free + node.held_for_foreign(after=hold.serial) if node.foreign_holds else node.free
        now = free + node.held - owed.get(node, 0) - used.get(node, 0)
        if shape.fraction and node.devices and (taken := node.devices.used(job.notes.device, Use.PODS)):
            is_free = shape.joining.fits(now) and taken + shape.fraction <= WHOLE_GPU
            if node.devices.used(job.notes.device, Use.STAYING) > WHOLE_GPU:
                return "unusable"
        else:
            is_free = shape.fits(now)
        if not is_free:
            if not shape.fits(free + node.stopping + shape.amount):
                return "unusable"
            found = "waiting"
        used[node] = used.get(node, 0) + shape.amount
    return found


def _has_headroom(job: Job, seat: Seat, hold: Hold) -> bool:
    """A limit is hard: pods that are still stopping count against it when a lease is made."""
    lanes = seat.pool.lanes
    charge = sum([job.template.shapes[task].charge for task, _ in hold.spots])
    for cap in seat.caps:
        binding = cap.limited & lanes.nonzero(charge)
        if (cap.limit - cap.use + cap.held - cap.stopping - cap.stuck - charge + lanes.signs) & binding != binding:
            return False
    return True


def _elsewhere(round_: Round, job: Job, seat: Seat, hold: Hold) -> Spots | None:
    state, index = round_.state, seat.pool.room
    if job.phase == HELD:
        group = job.template.group
    else:
        group = group_of(state, job, hold.spots[0][0], seat.pool.name, domain_of(job))
    if index.stale:
        index.refresh()
    if group.pods == 1 and not group.shape.fraction and not index.has_place(group.shape):
        return None
    rooms = round_.backfill.rooms(index, seat, group, job)
    for task, node in hold.spots:
        shape = job.template.shapes[task]
        rooms[node] = rooms.get(node, node.free) + shape.amount + ONE_GPU * _further_gpus(job, node, node in rooms)
    return find_spots(state.matcher, index, group, rooms, round_.free.spread, job.notes.avoid)


def _further_gpus(job: Job, node: Node, is_reserved: bool) -> int:
    """For a fraction that gives up its hold: one less if others stay on its device, one more if it can join any."""
    fraction = job.template.shapes[0].fraction
    if not fraction or not node.devices:
        return 0
    can_join = not is_reserved and node.devices.widest(Use.ANY) >= fraction
    return can_join - (len(node.devices.shares[job.notes.device]) > 1)
