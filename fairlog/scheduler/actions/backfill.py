"""backfill: a reservation keeps a big job from starving, and others use its room only if they end in time."""

from fairlog.events.decisions import JobBlocked, ReservationEnded, RoomReserved
from fairlog.scheduler.actions.agenda import Agenda
from fairlog.scheduler.actions.guarantees import guarantors
from fairlog.scheduler.actions.placement import (
    Plan,
    Rooms,
    Spots,
    domains,
    find_spots,
    fits,
    lack,
    still_fits,
    task_orders,
)
from fairlog.scheduler.apply.transitions import group_of
from fairlog.scheduler.model.jobs import Job, Pod
from fairlog.scheduler.model.lines import Group
from fairlog.scheduler.model.pools import Account, Pool, Seat
from fairlog.scheduler.model.room import RoomIndex
from fairlog.scheduler.model.vectors import Ask, whole_lanes
from fairlog.scheduler.state import State

Standing = tuple[bool, int]  # within a guarantee, and the class's priority: the first two keys of the order
PATIENCE = 2  # time limits
UNLIMITED_COUNTS_AS_MS = 86_400_000


def standing(seat: Seat, group: Group) -> Standing:
    return bool(seat.guarantors and guarantors(seat, group)), seat.priority


def patience(job: Job) -> int:
    """How much later its wait begins to count, where short jobs are favoured."""
    return PATIENCE * (job.template.spec.time_limit_ms or UNLIMITED_COUNTS_AS_MS) if job.template.length else 0


def next_due(state: State) -> int | None:
    config = state.settings.config
    starts = [since + patience(job) for job, since in state.blocked.items()] if config.short_jobs_first else []
    moments = starts + [since + config.reserve_after_ms for since in starts or state.blocked.values()]
    return min([moment for moment in moments if moment > state.now], default=None)


def _surely_freed(pod: Pod) -> int:
    """Others may join a shared GPU, so no time limit says when that is free."""
    shape = pod.job.template.shapes[pod.task]
    return shape.joining.amount if shape.fraction else shape.amount


def reserved_floating(state: State, pool: Pool) -> int:
    return pool.reservation.job.template.need.amount & state.floating if pool.reservation else 0


class Backfill:
    def __init__(self, agenda: Agenda, pool: Pool) -> None:
        self._agenda, self._state, self._pool = agenda, agenda.state, pool
        self.enabled = "backfill" in agenda.config.actions
        self._gaps: Rooms | None = None  # what the reservation needs beyond the pods that end in time
        self._floating_gap = 0  # and what it needs beyond them of the pool's floating resources
        self.promised: set[Pod] = set()  # those pods: their room is of no use to a job that would outlast them

    def reserved(self) -> tuple[Seat, Group] | None:
        if not (reservation := self._pool.reservation):
            return None
        return self._pool.seat(reservation.job.template), group_of(self._state, reservation.job)

    def review(self) -> None:
        """Ends the reservation if its job is kept out by more than leases, and moves it if there is a better place."""
        pool, reserved = self._pool, self.reserved()
        if not pool.reservation or not reserved:
            return
        seat, group = reserved
        if not (self.enabled and pool.name in (group.template.pools or ()) and self._could_start(seat, group)):
            self._agenda.decide(ReservationEnded(pool.name))
        elif self._lacks_room(group):
            job, spots, _ = pool.reservation
            if timed := self._timed_plan(group):
                self._reserve(job, *timed)
            elif place := list(spots) if self._still_suits(group, list(spots)) else self._nearest_plan(group):
                self._reserve(job, place, None)
            else:
                self._agenda.decide(ReservationEnded(pool.name))

    def note(self, namespace: Account) -> bool:
        """Starts the wait of the namespace's first blocked job. True if that is news."""
        job = self._first_blocked(namespace)
        if job is None or job in self._state.blocked:
            return False
        self._agenda.decide(JobBlocked(job.id))
        return True

    def reserve(self, lowest_class: int | None = None) -> None:
        """Gives the pool's reservation to the due job of the highest class that has waited longest."""
        state, pool = self._state, self._pool
        if pool.reservation:
            above = pool.reservation.job.template.priority_class.priority + 1
            lowest_class = above if lowest_class is None else max(lowest_class, above)
        due_since = state.now - self._agenda.config.reserve_after_ms
        waits = state.blocked
        if self._agenda.config.short_jobs_first:
            waits = {job: start for job, since in waits.items() if (start := since + patience(job)) <= state.now}
        candidates = [
            (-job.template.priority_class.priority, since, job.rank, job)
            for job, since in waits.items()
            if (since <= due_since or pool.timed)
            and (lowest_class is None or job.template.priority_class.priority >= lowest_class)
            and pool.name in (job.template.pools or ())
        ]
        for _, since, _, job in sorted(candidates):
            elsewhere = any(each.reservation and each.reservation.job is job for each in state.pools.values())
            if elsewhere or self._first_blocked(pool.seat(job.template).account) is not job:
                continue
            group = group_of(state, job)
            if timed := self._timed_plan(group):
                return self._reserve(job, *timed)
            if since <= due_since and (spots := self._nearest_plan(group)):
                return self._reserve(job, spots, None)
        return None

    def _reserve(self, job: Job, spots: Spots, start_ms: int | None) -> None:
        if self._pool.reservation != (job, tuple(spots), start_ms):
            named = tuple([(task, node.name) for task, node in spots])
            self._agenda.decide(RoomReserved(job.id, self._pool.name, named, start_ms))
            self._gaps = None

    def _first_blocked(self, namespace: Account) -> Job | None:
        for seat in namespace.seats:
            groups = seat.line.groups
            if self._agenda.config.short_jobs_first:  # or its own shorter jobs could starve a job
                groups = sorted(groups, key=lambda group: group.jobs[0].rank)
            for group in groups if not namespace.cordoned else ():
                if self._could_start(seat, group) and self._lacks_room(group):
                    return group.jobs[0]
        return None

    def _could_start(self, seat: Seat, group: Group) -> bool:
        """Whether it would, with every lease gone from the nodes and from the floating resources."""
        root, need = self._pool.root, group.need
        if seat.account.cordoned:
            return False
        for cap in seat.caps:
            if not cap.allows(need, -root.use - root.stuck if cap is root else 0):
                return False
        return still_fits(self._state.matcher, self._pool.unleased, group)

    def _lacks_room(self, group: Group) -> bool:
        root = self._pool.root
        if root.limited and not root.allows(group.need, root.stopping):
            return True
        return not fits(self._state.matcher, self._pool.room, group)

    def _timed_plan(self, group: Group) -> tuple[Spots, int] | None:
        """Where and when it fits as pods reach their time limits."""
        pool, need = self._pool, group.template.node_need
        if not pool.timed:
            return None
        index = pool.soon_index()
        rooms: Rooms = {}
        floats = bool(group.need.asked & pool.root.limited)
        total, charges, promising = index.total, 0, floats
        for at, (ends_at, _, _, pod) in enumerate(pool.timed, 1):
            node, amount = pod.node, _surely_freed(pod)
            if node in index.key_of:
                rooms[node] = room = (rooms[node] if node in rooms else index.measure(node)) + amount
                total += amount
                promising = promising or len(group.tasks) > 1 or group.shape.fits(room)
            if floats:
                charges += pod.job.template.shapes[pod.task].charge
                if not pool.root.allows(group.need, -charges):
                    continue
            if promising and need.fits(total) and (at == len(pool.timed) or pool.timed[at][0] > ends_at):
                if spots := find_spots(self._state.matcher, index, group, rooms):
                    return spots, ends_at
                promising = False
        return None

    def _still_suits(self, group: Group, spots: Spots) -> bool:
        plan, shapes = Plan(self._pool.unleased, {}), group.template.shapes
        key = group.template.spec.topology_key
        return len({node.domain(key) for _, node in spots}) == 1 and all(
            plan.suits(node, shapes[task]) and not plan.fill(task, shapes[task], 1, (node,)) for task, node in spots
        )

    def _nearest_plan(self, group: Group) -> Spots | None:
        """The nodes that lack least now, of those that would do with their leases gone."""
        state, index, shapes = self._state, self._pool.unleased, group.template.shapes
        for within in reversed(domains(state.matcher, self._pool.room, group)):
            for tasks in task_orders(group):
                plan = Plan(index, {}, within)
                for task, count in tasks:
                    shape = shapes[task]
                    nodes = sorted(
                        index.fitting(shape, within),
                        key=lambda n: (lack(state.lanes, n.free, shape), -n.free, n.number),
                    )
                    if plan.fill(task, shape, count, nodes):
                        break
                else:
                    return plan.spots
        return find_spots(state.matcher, index, group, {})

    def rooms(self, index: RoomIndex, seat: Seat, group: Group, job: Job) -> Rooms:
        """The room that this job may use on reserved nodes. Empty if the reservation does not bind it."""
        reservation, reserved = self._pool.reservation, self.reserved()
        if not reservation or not reserved or reservation.job is job or self._ends_in_time(job):
            return {}
        if standing(seat, group) > standing(*reserved):
            return {}
        if self._gaps is None:
            self._gaps = self._find_gaps()
        clamp = self._state.lanes.clamp
        if index is self._pool.room:
            return {node: node.free - clamp(gap - node.stopping) for node, gap in self._gaps.items()}
        return {node: node.free + node.stopping - clamp(gap) for node, gap in self._gaps.items()}

    def eats_floating(self, group: Group) -> bool:
        """Whether a job to which `rooms` has just given any would take reserved floating resources."""
        if not self._floating_gap:
            return False
        lanes = self._state.lanes
        gap = lanes.clamp(self._floating_gap)
        return not self._pool.root.allows(Ask(lanes, group.need.amount & whole_lanes(lanes.nonzero(gap))), gap)

    def _ends_in_time(self, job: Job) -> bool:
        reservation = self._pool.reservation
        limit = 0 if job.template.shapes[0].fraction else job.template.spec.time_limit_ms
        start = reservation.start_ms if reservation else None
        return start is not None and limit > 0 and self._state.now + limit <= start

    def _find_gaps(self) -> Rooms:
        assert self._pool.reservation
        job, spots, start_ms = self._pool.reservation
        gaps: Rooms = {}
        self.promised = set()
        self._floating_gap = floating = reserved_floating(self._state, self._pool)
        wanted = whole_lanes(self._state.lanes.nonzero(floating))
        for task, node in spots:
            gaps[node] = gaps.get(node, 0) + job.template.shapes[task].amount
        for ends_at, _, _, pod in self._pool.timed:
            if start_ms is None or ends_at > start_ms:
                break
            if pod.node in gaps:
                self.promised.add(pod)
                gaps[pod.node] -= _surely_freed(pod)
            if freed := pod.job.template.shapes[pod.task].charge & wanted:
                self.promised.add(pod)
                self._floating_gap -= freed
        return gaps

    def leased(self, job: Job, spots: Spots) -> None:
        if self._gaps and self._ends_in_time(job):
            for task, node in spots:
                self._floating_gap -= job.template.shapes[task].charge & self._state.floating
                if node in self._gaps:
                    self._gaps[node] -= job.template.shapes[task].amount

    def evicted(self) -> None:
        if self._pool.timed:
            self._gaps = None
