"""One round in one pool: each job in order tries free room, then preempt, then reclaim, before the next is served."""

from operator import itemgetter

from fairlog.events.catalog import tag_of
from fairlog.events.decisions import DeviceChosen, GangDeferred, JobLeased
from fairlog.scheduler.actions.agenda import Agenda
from fairlog.scheduler.actions.backfill import Backfill, Standing, standing
from fairlog.scheduler.actions.donors import Donors
from fairlog.scheduler.actions.evict import Evictions
from fairlog.scheduler.actions.free_room import FreeRoom
from fairlog.scheduler.actions.order import Cursor, Order
from fairlog.scheduler.actions.placement import Spots
from fairlog.scheduler.actions.resize.run import may_make_room
from fairlog.scheduler.actions.screening import Screen
from fairlog.scheduler.model.devices import Use
from fairlog.scheduler.model.jobs import Job
from fairlog.scheduler.model.lines import Group
from fairlog.scheduler.model.pools import Pool, Seat

LEASED = tag_of(JobLeased)
Pods = tuple[tuple[int, int, int, str], ...]  # as in `JobLeased`


class Round:
    def __init__(self, agenda: Agenda, pool: Pool, rounds: dict[str, "Round"]) -> None:
        self.agenda, self.state, self.pool, self._rounds = agenda, agenda.state, pool, rounds
        self.backfill = Backfill(agenda, pool)
        self._donors = Donors(agenda.state, pool)
        self._screen = Screen(agenda, pool, self._donors)
        self.free = FreeRoom(agenda.state, pool, self.backfill)
        self._evictions = Evictions(agenda, pool, self._donors, self._screen, self.backfill, self.free)
        self.left_to_resize: dict[Group, None] = {}

    def run(self) -> None:
        self._evictions.roomless.clear()  # holds that were given up may have made room
        tiers: dict[Standing, list[Seat]] = {}
        waiting = [seat for seat in self.pool.seats.values() if seat.line.groups or seat.growth.groups]
        if len(self.pool.seats) > 2 * (len(waiting) + len(self._donors.seats)) + 64:
            self.pool.forget_idle_seats()
        for seat in waiting:
            tiers.setdefault((False, seat.priority), []).append(seat)
            if seat.guarantors:
                tiers.setdefault((True, seat.priority), []).append(seat)
        for tier in sorted(tiers, reverse=True):
            self._serve_tier(tier, tiers[tier])
            if self.pool.timed and not self.pool.reservation and not tier[0] and tier > min(tiers):
                self._reserve(tiers[tier], tier[1])  # what is due at once binds the lower classes in this round too
        if waiting:
            self._reserve(waiting)

    def _reserve(self, seats: list[Seat], lowest_class: int | None = None) -> None:
        if self.backfill.enabled and not self.agenda.is_full():
            for seat in sorted([seat for seat in seats if seat.line.groups], key=lambda seat: seat.line.ranks[0]):
                self.backfill.note(seat.account)
            self.backfill.reserve(lowest_class)

    def _serve_tier(self, tier: Standing, seats: list[Seat]) -> None:
        screen, backfill, agenda, rows = self._screen, self.backfill, self.agenda, self.agenda.rows
        screen.guaranteed_only = tier[0]
        if backfill.enabled and self.state.blocked and len(rows) < agenda.most:
            reserved = backfill.reserved()
            if reserved and reserved[1] not in screen.passed and standing(*reserved) >= tier:
                assert self.pool.reservation
                self.serve(*reserved, self.pool.reservation.job)
            backfill.reserve(tier[1])
        lowered = self._evictions.lowered
        lowered.clear()
        order = Order(seats, screen.next_startable, agenda.config.short_jobs_first)
        top = order.top
        cursor = top.head()
        while cursor and len(rows) < agenda.most:
            group, seat = cursor.group, cursor.line.seat
            if cursor.position and not cursor.noted and backfill.enabled:
                cursor.noted = True
                if backfill.note(seat.account):
                    backfill.reserve(tier[1])
            if self.pool.timed and order.unnoted and not self.pool.reservation and backfill.enabled:
                self._note_ahead(order, cursor, tier)
            if not group.jobs or (tier[0] and not standing(seat, group)[0]):
                cursor.position += 1
            elif not self.serve(seat, group, group.jobs[0]):
                screen.passed.add(group)
                cursor.position += 1
            cursor = top.advance()
            if lowered:
                reopened = self._evictions.left_over and order.revive()
                while lowered:
                    reopened = order.lowered(lowered.pop()) or reopened
                if reopened:
                    cursor = top.head()
        order.close()

    def _note_ahead(self, order: Order, cursor: Cursor, tier: Standing) -> None:
        """What is due at once binds the jobs that come after it in this round too, in whatever queue."""
        for other in list(order.unnoted):
            if not other.noted and other.line.groups and other.comes_before(cursor):
                other.noted = True
                del order.unnoted[other]
                if self.backfill.note(other.line.seat.account):
                    self.backfill.reserve(tier[1])

    def serve(self, seat: Seat, group: Group, job: Job, may_go_alone: bool = False) -> bool:
        """Leases the job's pods, or holds room for them. False if it is passed over."""
        agenda = self.agenda
        scope = agenda.cap_in_the_way(seat, group.pods, may_go_alone) if agenda.capped else None
        if scope is not None and (group.pods == 1 or scope in agenda.deferred_scopes):
            return self._pass_over(job)
        if group not in self._evictions.roomless and (spots := self.free.spots(seat, group, job)):
            if scope is None:
                self.lease(job, seat, spots)
                return True
        elif len(group.lines) > 1 and self.in_another_pool(job):
            return self._pass_over(job)
        elif job.template.spec.speedup and may_make_room(agenda, seat, group):
            self.left_to_resize[group] = None
            return self._pass_over(job)
        elif claim := self._evictions.claim(seat, group, job):
            if scope is None:
                self._evictions.hold(job, seat, *claim)
                return True
        else:
            self._screen.failed(seat, group)
            return self._pass_over(job)
        agenda.deferred_scopes.add(scope)
        agenda.decide(GangDeferred(job.id))
        return self._pass_over(job)

    def _pass_over(self, job: Job) -> bool:
        self.agenda.to_explain[job.template] = None
        if self.agenda.recorder:
            self.agenda.recorder(job, self.pool.name, "passed_over")
        return False

    def in_another_pool(self, job: Job) -> tuple["Round", Seat, Spots] | None:
        """Where its minimum fits free room there."""
        for other in [self._rounds[name] for name in job.template.pools or () if name != self.pool.name]:
            seat = other.pool.seat(job.template)
            if spots := other.free.spots(seat, job.template.group, job):
                return other, seat, spots
        return None

    def lease(self, job: Job, seat: Seat, spots: Spots, device: int | None = None) -> None:
        agenda = self.agenda
        if job.seat:
            self.free.last_fit = None  # its hold's room is given back
        if len(spots) == 1:
            task, node = spots[0]
            pods: Pods = ((job.leases, task, _free_index(job, task) if job.pods else 0, node.name),)
        else:
            pods = _number_pods(job, spots)
        if agenda.recorder:
            agenda.recorder(job, self.pool.name, "leased")
        if job.template.shapes[0].fraction:
            agenda.decide(DeviceChosen(job.id, self.free.device(job, spots, Use.ANY) if device is None else device))
        agenda.decide((job.id, pods, LEASED))
        self._donors.changed[seat.account] = None
        if self.pool.reservation:
            self.backfill.leased(job, spots)
        if agenda.capped:
            agenda.spend(seat, len(spots))


def _number_pods(job: Job, spots: Spots) -> Pods:
    pods, last_task, index = [], -1, 0
    for lease, (task, node) in enumerate(sorted(spots, key=itemgetter(0)), job.leases):
        last_task, index = task, index + 1 if task == last_task else 0
        pods.append((lease, task, index, node.name))
    return tuple(pods)


def _free_index(job: Job, task: int) -> int:
    taken = job.notes.indexes[task]
    return len(taken) if len(taken) not in taken else next(index for index in range(len(taken)) if index not in taken)
