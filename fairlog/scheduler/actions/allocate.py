"""One round in one pool: each job in order tries free room, then preempt, then reclaim, before the next is served."""

from operator import itemgetter

from fairlog.events.catalog import tag_of
from fairlog.events.decisions import BackoffSet, DeviceChosen, GangDeferred, JobLeased, JobPreempted, RoomHeld
from fairlog.scheduler.actions.agenda import MAX_DECISIONS, Agenda
from fairlog.scheduler.actions.backfill import Backfill, Standing, standing
from fairlog.scheduler.actions.claims import Claim
from fairlog.scheduler.actions.donors import Donors
from fairlog.scheduler.actions.eviction_rules import EvictionRules
from fairlog.scheduler.actions.order import Order
from fairlog.scheduler.actions.placement import Spots, find_spots, may_fit
from fairlog.scheduler.actions.screening import Screen
from fairlog.scheduler.actions.victims import Victims
from fairlog.scheduler.model.devices import Use
from fairlog.scheduler.model.jobs import Job, Shape
from fairlog.scheduler.model.lines import Group
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.model.pools import Account, Pool, Seat

LEASED, PREEMPTED, HELD = tag_of(JobLeased), tag_of(JobPreempted), tag_of(RoomHeld)
MAX_DOUBLINGS = 20
_task_of = itemgetter(0)


class Round:
    def __init__(self, agenda: Agenda, pool: Pool, rounds: dict[str, "Round"]) -> None:
        self.agenda, self.state, self.pool, self._rounds = agenda, agenda.state, pool, rounds
        self.spread = agenda.config.placement == "spread"
        self.backfill = Backfill(agenda, pool)
        self._donors = Donors(agenda.state, pool)
        self._screen = Screen(agenda, pool, self._donors)
        self._last_fit: tuple[Shape, Node] | None = None  # while nothing else is placed, that node stays the fullest
        self._packed_on: tuple[Spots, int] | None = None  # the packer's last choice, with its device
        self._lowered: list[Account] = []  # by the last claim
        self._left_over = False  # room, by the last claim

    def run(self) -> None:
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
        if self.backfill.enabled and waiting and not self.agenda.is_full():
            for seat in sorted([seat for seat in waiting if seat.line.groups], key=lambda seat: seat.line.ranks[0]):
                self.backfill.note(seat.account)
            self.backfill.reserve()

    def _serve_tier(self, tier: Standing, seats: list[Seat]) -> None:
        screen, backfill, rows = self._screen, self.backfill, self.agenda.rows
        screen.guaranteed_only = tier[0]
        if backfill.enabled and self.state.blocked and len(rows) < MAX_DECISIONS:
            reserved = backfill.reserved()
            if reserved and reserved[1] not in screen.passed and standing(*reserved) >= tier:
                assert self.pool.reservation
                self.serve(*reserved, self.pool.reservation.job)
            backfill.reserve(tier[1])
        self._lowered, self._left_over = [], False
        order = Order(seats, screen.next_startable)
        top = order.top
        cursor = top.head()
        while cursor and len(rows) < MAX_DECISIONS:
            group, seat = cursor.group, cursor.line.seat
            if cursor.position and not cursor.noted and backfill.enabled:
                cursor.noted = True
                if backfill.note(seat.account):
                    backfill.reserve(tier[1])
            if not group.jobs or (tier[0] and not standing(seat, group)[0]):
                cursor.position += 1
            elif not self.serve(seat, group, group.jobs[0]):
                screen.passed.add(group)
                cursor.position += 1
            cursor = top.advance()
            if self._lowered:
                reopened = self._left_over and order.revive()
                while self._lowered:
                    reopened = order.lowered(self._lowered.pop()) or reopened
                if reopened:
                    cursor = top.head()

    def serve(self, seat: Seat, group: Group, job: Job, may_go_alone: bool = False) -> bool:
        """Leases the job's pods, or holds room for them. False if it is passed over."""
        agenda = self.agenda
        scope = agenda.cap_in_the_way(seat, group.pods, may_go_alone) if agenda.capped else None
        if scope is not None and (group.pods == 1 or scope in agenda.deferred_scopes):
            return self._pass_over(job)
        if spots := self.free_spots(seat, group, job):
            if scope is None:
                self.lease(job, seat, spots)
                return True
        elif len(group.lines) > 1 and any(self._fits_another_pool(line.seat, group) for line in group.lines):
            return self._pass_over(job)
        elif claim := self._claim(seat, group, job):
            if scope is None:
                self._hold(job, seat, *claim)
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

    def _fits_another_pool(self, seat: Seat, group: Group) -> bool:
        return seat.pool is not self.pool and bool(self._rounds[seat.pool.name].free_spots(seat, group))

    def free_spots(self, seat: Seat, group: Group, job: Job | None = None) -> Spots | None:
        job, index, shape = job or group.jobs[0], self.pool.room, group.shape
        if seat.caps and not all(cap.allows(group.need, cap.stopping) for cap in seat.caps):
            return None
        rooms = self.backfill.rooms(index, seat, group, job) if self.pool.reservation else None
        if self.state.mix and group.is_plain and not (rooms or self.spread or job.notes.avoid):
            return self._packed(group)
        if not group.is_plain or shape.fraction or rooms or self.spread or job.notes.avoid:
            self._last_fit = None
            if index.stale:
                index.refresh()
            if not may_fit(index, group):
                return None
            return find_spots(self.state.matcher, index, group, rooms or {}, self.spread, job.notes.avoid)
        if last := self._last_fit:
            like, node = last
            if like.amount == shape.amount and like.constraint is shape.constraint and shape.fits(node.free):
                return [(group.tasks[0][0], node)]
        if index.stale:
            index.refresh()
        if (fullest := index.fullest(shape)) is None:
            return None
        self._last_fit = shape, fullest
        return [(group.tasks[0][0], fullest)]

    def _packed(self, group: Group) -> Spots | None:
        from fairlog.scheduler.actions.packing import Packer  # NumPy is slow to import, and few clusters need it

        state, pool = self.state, self.pool
        if pool.room.stale:
            pool.room.refresh()
        if not pool.packer or pool.packer.made_for[0] is not state.mix or pool.packer.made_for[1] != state.epoch:
            pool.packer = Packer(state, pool)
        if not (found := pool.packer.best(group.shape)):
            return None
        spots = [(group.tasks[0][0], found[0])]
        self._packed_on = spots, found[1]
        return spots

    def _choose_device(self, job: Job, spots: Spots, uses: Use) -> int:
        if self._packed_on and self._packed_on[0] is spots:
            return self._packed_on[1]
        devices = spots[0][1].devices
        return devices.choose(job.template.shapes[0].fraction, uses) if devices else 0

    def lease(self, job: Job, seat: Seat, spots: Spots, device: int | None = None) -> None:
        agenda = self.agenda
        if job.notes.hold:
            self._last_fit = None
        pods, number, last_task, index = [], job.leases, -1, 0
        for task, node in sorted(spots, key=_task_of) if len(job.template.minimum) > 1 else spots:
            index = index + 1 if task == last_task else _free_index(job, task) if job.pods else 0
            pods.append((number, task, index, node.name))
            number, last_task = number + 1, task
        if agenda.recorder:
            agenda.recorder(job, self.pool.name, "leased")
        if job.template.shapes[0].fraction:
            agenda.decide(DeviceChosen(job.id, self._choose_device(job, spots, Use.ANY) if device is None else device))
        agenda.decide((job.id, tuple(pods), LEASED))
        self._donors.changed[seat.account] = None
        if self.pool.reservation:
            self.backfill.leased(job, spots)
        if agenda.capped:
            agenda.spend(seat, len(spots))

    def _claim(self, seat: Seat, group: Group, job: Job) -> tuple[Spots, Victims | None] | None:
        state, screen = self.state, self._screen
        if not screen.evicts(seat):
            return None
        index = self.pool.soon_index()
        rooms = self.backfill.rooms(index, seat, group, job) if self.pool.reservation else {}
        if (
            (self.pool.stopping or any(cap.stopping for cap in seat.caps))
            and may_fit(index, group)
            and seat.allows(group.need)
            and (spots := find_spots(state.matcher, index, group, rooms, self.spread, job.notes.avoid))
        ):
            return spots, None
        if not self._donors.seats or screen.is_hopeless(seat, group):
            return None
        rules = EvictionRules(state.lanes, self._donors, seat, group, screen.preempts)
        barred = self.backfill.promised if rooms else ()
        if group.shape.fraction:
            rooms = {node: index.room_for(group.shape, node) for node in self.pool.shared} | rooms
        claim = Claim(state, rules, index, rooms, barred)
        return (claim.spots, claim.victims) if claim.search(screen.reclaims and not group.backing_off) else None

    def _hold(self, job: Job, seat: Seat, spots: Spots, victims: Victims | None) -> None:
        agenda, changed = self.agenda, self._donors.changed
        if agenda.recorder:
            agenda.recorder(job, self.pool.name, "claimed")
        reclaimed, freed = False, 0
        by_job: dict[Job, tuple[tuple[int, ...], bool, tuple[object, ...]]] = {}
        for pods, kind in victims.chosen if victims else ():
            assert victims
            other, charge, surplus, _ = kind
            verdict, victim = victims.verdicts[kind], pods[0].job
            reclaimed = reclaimed or verdict[0] in ("guarantee", "fair_share")
            earlier = by_job[victim][0] if victim in by_job else ()
            by_job[victim] = ((*earlier, *[pod.lease for pod in pods]), not surplus, verdict)
            freed += charge
            for pod in pods:
                self._donors.evicting(pod)
            changed[other.account] = None
            self._lowered.append(other.account)
        for victim, (leases, whole, facts) in by_job.items():
            agenda.decide((victim.id, tuple(sorted(leases)), whole, job.id, *facts, PREEMPTED))
        if job.template.shapes[0].fraction:
            agenda.decide(DeviceChosen(job.id, self._choose_device(job, spots, Use.STAYING)))
        agenda.decide((job.id, tuple([(task, node.name) for task, node in spots]), reclaimed, HELD))
        for victim in by_job:
            if victim.notes.reclaimed and (backoff := agenda.config.reclaim_backoff_ms):
                until = self.state.now + (backoff << min(victim.notes.backoffs, MAX_DOUBLINGS))
                agenda.decide(BackoffSet(victim.id, min(until, 2**62)))
        changed[seat.account] = self._last_fit = None
        self._left_over = freed != sum([job.template.shapes[task].charge for task, _ in spots])
        self.backfill.evicted()
        if agenda.capped:
            agenda.spend(seat, len(spots))


def _free_index(job: Job, task: int) -> int:
    taken = job.notes.indexes[task]
    return len(taken) if len(taken) not in taken else next(index for index in range(len(taken)) if index not in taken)
