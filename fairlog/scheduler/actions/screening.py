"""Skips the waiting jobs that plainly cannot start, a whole line at a time where it can.

Which jobs are skipped follows from the state alone. Ceilings and floors only make it quick to find them.
"""

from bisect import bisect_left
from collections import defaultdict
from itertools import filterfalse, islice

from fairlog.scheduler.actions.agenda import Agenda
from fairlog.scheduler.actions.donors import Donors
from fairlog.scheduler.actions.guarantees import guarantors
from fairlog.scheduler.actions.placement import may_fit, still_fits
from fairlog.scheduler.model.lines import Group, Line
from fairlog.scheduler.model.pools import Pool, Seat
from fairlog.scheduler.model.room import RoomIndex
from fairlog.scheduler.model.vectors import PLENTY


class Screen:
    """For one round."""

    def __init__(self, agenda: Agenda, pool: Pool, donors: Donors) -> None:
        self._agenda, self._pool, self._donors = agenda, pool, donors
        self.preempts = "preempt" in agenda.config.actions
        self.reclaims = "reclaim" in agenda.config.actions
        self.guaranteed_only = False
        self.passed: set[Group] = set()
        self._failed: dict[tuple[object, ...], list[Group]] = {}
        self._covered: defaultdict[tuple[bool, bool], set[Group]] = defaultdict(set)  # by those failures
        self._failed_claims: dict[tuple[object, ...] | None, list[tuple[float, Group]]] = {}

    def evicts(self, seat: Seat) -> bool:
        return seat.preempts and (self.preempts or self.reclaims)

    def next_startable(self, line: Line, position: int) -> int:
        groups, seat = line.groups, line.seat
        if position >= len(groups) or seat.account.cordoned:
            return len(groups)
        index = self._pool.soon_index() if self._pool.stopping and self.evicts(seat) else self._pool.room
        if index.stale:
            index.refresh()
        first = groups[position]
        if self._is_open(seat, first) and self._has_room(seat, first, index):
            return position
        reach = self.reach(seat)
        ceilings, looked, closed = None, False, self._known_covered()
        for group in filterfalse(closed.__contains__, islice(groups, position, None)):
            if ceilings is not index.ceilings.rooms:
                ceilings = index.ceilings.rooms
                rooms = [room for room in (*reach, *ceilings) if line.may_fit(room)]
                if not rooms:
                    return len(groups)
            probe, asked = group.least.probe, group.least.asked
            for room in rooms:
                if (room + probe) & asked == asked:
                    looked = True
                    if self._is_open(seat, group) and (
                        (group is not first and self._has_room(seat, group, index))
                        or self._may_claim(seat, group, reach)
                    ):
                        return bisect_left(line.ranks, group.rank)
                    break
        if not looked and closed.isdisjoint(groups):
            line.tighten_floors()
        return len(groups)

    def _is_open(self, seat: Seat, group: Group) -> bool:
        if group in self.passed or (self.guaranteed_only and not guarantors(seat, group)):
            return False
        if self._failed and len(group.tasks) == 1:
            for failed in self._failed.get(self._likeness(seat, group), ()):
                if _covers(failed, group):
                    self._known_covered().add(group)
                    return False
        return True

    def _known_covered(self) -> set[Group]:
        """What makes jobs alike depends on these two."""
        return self._covered[self.guaranteed_only, self._pool.reservation is None]

    def _has_room(self, seat: Seat, group: Group, index: RoomIndex) -> bool:
        if not may_fit(index, group):
            return False
        for cap in seat.caps:
            if not cap.allows(group.need, 0 if self.evicts(seat) else cap.stopping):
                self._agenda.to_explain[group.template] = None
                return False
        return True

    def _may_claim(self, seat: Seat, group: Group, reach: list[int]) -> bool:
        if not any(map(group.need.fits, reach)) or self.is_hopeless(seat, group):
            return False
        return still_fits(self._agenda.state.matcher, self._pool.unpinned, group)

    def is_hopeless(self, seat: Seat, group: Group) -> bool:
        """Whether a like job that asks for no more, from a queue with no higher share, has found no victims."""
        if not self._failed_claims or not (failures := self._failed_claims.get(self._claim_likeness(seat, group))):
            return False
        level = _level_with(seat, group)
        for least, failed in failures:  # noqa: SIM110 (a generator would double the cost)
            if least <= level and _covers(failed, group):
                return True
        return False

    def _claim_likeness(self, seat: Seat, group: Group) -> tuple[object, ...] | None:
        """None unless all that sets the seat apart as a claimant is its class and the share of its topmost queue."""
        if seat.caps or seat.guarantors or self._donors.growing or len(group.tasks) > 1:
            return None
        for account in seat.account.path:
            if len(account.children) > 1:
                return None
        return seat.class_name, *self._likeness(seat, group)[1:]

    def reach(self, seat: Seat) -> list[int]:
        """Amounts, one of which a job must fit if any search for victims is to succeed."""
        donors = self._donors
        if not seat.preempts or not donors.seats:
            return []
        outranks = donors.priorities[0] < seat.priority or (seat.queue, seat.priority) in donors.growing
        if (self.preempts and outranks) or (self.reclaims and self.guaranteed_only):
            return [self._pool.lanes.ones * PLENTY]
        return donors.fair_reach(seat) if self.reclaims and donors.priorities[0] <= seat.priority else []

    def failed(self, seat: Seat, group: Group) -> None:
        """For the rest of the round this failure stands for like jobs that ask for more."""
        if len(group.tasks) == 1:
            self._failed.setdefault(self._likeness(seat, group), []).append(group)
        if (likeness := self._claim_likeness(seat, group)) and not self.is_hopeless(seat, group):
            self._failed_claims.setdefault(likeness, []).append((_level_with(seat, group), group))

    def _likeness(self, seat: Seat, group: Group) -> tuple[object, ...]:
        spec = group.template.spec
        limit = spec.time_limit_ms if self._pool.reservation else 0
        kind = (group.backing_off, group.surplus, group.domain, spec.topology_key, limit, self.guaranteed_only)
        return seat, group.shape.constraint, group.need.asked, kind


def _covers(failed: Group, group: Group) -> bool:
    return failed.need.fits(group.need.amount) and failed.pods <= group.pods and failed.shape.fits(group.shape.amount)


def _level_with(seat: Seat, group: Group) -> float:
    top = seat.account.path[0]
    return top.level_at(top.use + group.need.amount)
