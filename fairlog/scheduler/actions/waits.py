"""Why jobs wait, as data: logged when it changes, and once for all like jobs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fairlog.events.catalog import tag_of
from fairlog.events.decisions import JobsWaiting
from fairlog.events.specs import GPU
from fairlog.scheduler.actions.agenda import Agenda
from fairlog.scheduler.actions.placement import fits
from fairlog.scheduler.model.jobs import Shape
from fairlog.scheduler.model.lines import Group
from fairlog.scheduler.model.nodes import Constraint
from fairlog.scheduler.model.room import RoomIndex
from fairlog.scheduler.model.vectors import GPU_LANE, ONE_GPU
from fairlog.scheduler.state import State

if TYPE_CHECKING:
    from fairlog.scheduler.actions.allocate import Round

Reason = tuple[str, str, int, str]  # rule, resource, shortfall, subject
WAITING = tag_of(JobsWaiting)


class Shortfalls:
    """What a job lacks, for as long as no room changes."""

    def __init__(self, state: State) -> None:
        self._lanes = state.lanes
        self._roomiest: dict[tuple[RoomIndex, Constraint, int], int | None] = {}

    def of(self, index: RoomIndex, group: Group) -> tuple[str, int]:
        """What one pod lacks on the suitable node with most of what it asks, or else what the gang lacks in all.

        No resource is named if no node suits it, or if there is room enough but not in the right places.
        """
        for task, _ in group.tasks:
            shape = group.template.shapes[task]
            key = (index, shape.constraint, shape.asked.bit_length())
            if key not in self._roomiest:
                self._roomiest[key] = index.roomiest(shape)
            if (room := self._roomiest[key]) is None:
                return "", 0
            if shape.fraction:
                return self._for_fraction(index, shape, room)
            if not shape.fits(room):
                return self._lanes.lack(room, shape.amount, shape.asked)
        need = group.template.node_need
        return self._lanes.lack(index.total, need.amount, need.asked)

    def _for_fraction(self, index: RoomIndex, shape: Shape, roomiest: int) -> tuple[str, int]:
        """What it lacks beside a GPU that could take it, or else what the widest piece of one lacks."""
        pieces = index.pieces_for(shape)
        rooms = [index.room_for(shape, node) for node, piece in pieces.items() if piece >= shape.fraction]
        if (room := max([roomiest, *map(self._lanes.clamp, rooms)])) & GPU_LANE >= ONE_GPU:
            return self._lanes.lack(room, shape.amount, shape.asked)
        return GPU, shape.fraction - max([piece for piece in pieces.values() if piece < shape.fraction], default=0)


def note_reason(agenda: Agenda, group: Group, reason: Reason) -> None:
    """A new shortfall alone is not worth a decision."""
    known = group.template.reason
    if not known or (known[0], known[1], known[3]) != (reason[0], reason[1], reason[3]):
        agenda.decide((group.jobs[0].id, *reason, WAITING))


def explain_waits(agenda: Agenda, rounds: dict[str, Round]) -> None:
    state = agenda.state
    unexplained = [template for template in state.unexplained if not template.reason]
    templates = {*unexplained, *agenda.to_explain, *state.watched}
    groups = [group for template in templates if template.pools and (group := template.first_group())]
    state.unexplained = {}
    shortfalls = Shortfalls(state)
    for group in sorted(groups, key=lambda group: group.rank):
        assert group.template.pools
        if reason := why_waiting(rounds[group.template.pools[0]], group, shortfalls):
            note_reason(agenda, group, reason)
        else:
            state.unexplained[group.template] = None


def why_waiting(round_: Round, group: Group, shortfalls: Shortfalls) -> Reason | None:
    """What keeps the group out of the pool's free room. None if nothing does."""
    state, pool, need = round_.state, round_.pool, group.need
    seat = pool.seat(group.template)
    if seat.account.cordoned:
        return "queue_cordoned", "", 0, seat.account.cordoned
    for cap in seat.caps:
        if not cap.allows(need, cap.stopping):
            headroom = cap.limit - cap.use - cap.stopping - cap.stuck
            return cap.rule, *state.lanes.lack(headroom, need.amount, need.asked & cap.limited), cap.name
    if not fits(state.matcher, pool.room, group):
        return "room", *shortfalls.of(pool.room, group), pool.name
    if pool.reservation and not round_.free.spots(seat, group):
        return "reservation", "", 0, pool.reservation.job.id
    if round_.agenda.capped and (scope := round_.agenda.cap_in_the_way(seat, group.pods)) is not None:
        return "rate_cap", "", 0, scope
    return None
