"""allocate: where a job goes in a pool's free room."""

from fairlog.scheduler.actions.backfill import Backfill
from fairlog.scheduler.actions.placement import Spots, find_spots, may_fit
from fairlog.scheduler.model.devices import Use
from fairlog.scheduler.model.jobs import Job, Shape
from fairlog.scheduler.model.lines import Group
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.model.pools import Pool, Seat
from fairlog.scheduler.state import State


class FreeRoom:
    """For one round, in which it only shrinks once the holds have been served."""

    __slots__ = ("_backfill", "_packed_on", "_pool", "_state", "last_fit", "spread")

    def __init__(self, state: State, pool: Pool, backfill: Backfill) -> None:
        self._state, self._pool, self._backfill = state, pool, backfill
        self.spread = state.settings.config.placement == "spread"
        self.last_fit: tuple[Shape, Node] | None = None  # while nothing else is placed, that node stays the fullest
        self._packed_on: tuple[Spots, int] | None = None  # the packer's last choice, with its device

    def spots(self, seat: Seat, group: Group, job: Job | None = None) -> Spots | None:
        """For the job, by default the group's first, within its limits and around the reservation."""
        job, index, shape = job or group.jobs[0], self._pool.room, group.shape
        if seat.caps and not seat.allows_now(group.need):
            return None
        rooms = self._backfill.rooms(index, seat, group, job) if self._pool.reservation else None
        if rooms and self._backfill.eats_floating(group):
            return None
        is_simple = group.is_plain and not (rooms or self.spread or job.notes.avoid)
        if is_simple and (last := self.last_fit):
            like, node = last
            alike = like is shape or (like.amount == shape.amount and like.constraint is shape.constraint)
            if alike and (node.free + shape.probe) & shape.asked == shape.asked and not shape.fraction:
                return [(group.tasks[0][0], node)]
        self.last_fit = None
        if index.stale:
            index.refresh()
        if is_simple and self._state.mix:
            return self._packed(group)
        if not is_simple or shape.fraction:
            if not may_fit(index, group):
                return None
            return find_spots(self._state.matcher, index, group, rooms or {}, self.spread, job.notes.avoid)
        if (fullest := index.fullest(shape)) is None:
            return None
        self.last_fit = shape, fullest
        return [(group.tasks[0][0], fullest)]

    def _packed(self, group: Group) -> Spots | None:
        from fairlog.scheduler.actions.packing import Packer  # NumPy is slow to import, and few clusters need it

        state, pool = self._state, self._pool
        if not pool.packer or pool.packer.made_for[0] is not state.mix or pool.packer.made_for[1] != state.epoch:
            pool.packer = Packer(state, pool)
        if not (found := pool.packer.best(group.shape)):
            return None
        spots = [(group.tasks[0][0], found[0])]
        self._packed_on = spots, found[1]
        return spots

    def device(self, job: Job, spots: Spots, uses: Use) -> int:
        """For a fraction of a GPU on that spot."""
        if self._packed_on and self._packed_on[0] is spots:
            return self._packed_on[1]
        devices = spots[0][1].devices
        return devices.choose(job.template.shapes[0].fraction, uses) if devices else 0
