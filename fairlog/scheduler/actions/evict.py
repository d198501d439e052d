"""preempt and reclaim: finds room that evictions would free, evicts, and holds that room for the claimant."""

from fairlog.events.catalog import tag_of
from fairlog.events.decisions import BackoffSet, DeviceChosen, JobPreempted, RoomHeld
from fairlog.scheduler.actions.agenda import Agenda
from fairlog.scheduler.actions.backfill import Backfill
from fairlog.scheduler.actions.claims import Claim
from fairlog.scheduler.actions.donors import Donors
from fairlog.scheduler.actions.eviction_rules import EvictionRules, Verdict
from fairlog.scheduler.actions.free_room import FreeRoom
from fairlog.scheduler.actions.placement import Spots, find_spots, may_fit
from fairlog.scheduler.actions.screening import Screen
from fairlog.scheduler.actions.victims import Victims
from fairlog.scheduler.model.devices import Use
from fairlog.scheduler.model.jobs import Job
from fairlog.scheduler.model.lines import Group
from fairlog.scheduler.model.pools import Account, Pool, Seat

PREEMPTED, HELD = tag_of(JobPreempted), tag_of(RoomHeld)
SEARCH_COST = 4  # in decisions, for each victim that is not just like its claimant
MAX_DOUBLINGS = 20
LATEST_MS = 2**62


class Evictions:
    """For one round."""

    def __init__(
        self, agenda: Agenda, pool: Pool, donors: Donors, screen: Screen, backfill: Backfill, free: FreeRoom
    ) -> None:
        self._agenda, self._state, self._pool = agenda, agenda.state, pool
        self._donors, self._screen, self._backfill, self._free = donors, screen, backfill, free
        self.lowered: list[Account] = []  # namespaces that have lost pods, for the order to take up
        self.left_over = False  # whether the last claim freed more than it took
        # Pods that needed a victim. Until room is left over, like pods need not look for room that takes none.
        self.roomless: set[Group] = set()

    def claim(self, seat: Seat, group: Group, job: Job) -> tuple[Spots, Victims | None] | None:
        """Changes nothing. There are no victims if pods that are already stopping free enough."""
        state, screen, pool = self._state, self._screen, self._pool
        if not screen.evicts(seat):
            return None
        roomless = group in self.roomless
        index = pool.soon if roomless else pool.soon_index()
        rooms = self._backfill.rooms(index, seat, group, job) if pool.reservation else {}
        if rooms and self._backfill.eats_floating(group):
            return None
        if (
            not roomless
            and (pool.stopping or any(cap.stopping for cap in seat.caps))
            and may_fit(index, group)
            and seat.allows(group.need)
            and (spots := find_spots(state.matcher, index, group, rooms, self._free.spread, job.notes.avoid))
        ):
            return spots, None
        if not self._donors.seats or screen.is_hopeless(seat, group):
            return None
        if rooms and not seat.guarantors and not any(map(group.need.fits, screen.reach(seat))):
            return None  # the screen let it by for room that turns out to be reserved
        if index is pool.soon and group.is_plain and not (pool.reservation or seat.caps or pool.shared):
            self.roomless.add(group)
        rules = EvictionRules(state.lanes, self._donors, seat, group, screen.preempts)
        barred = self._backfill.promised if rooms else ()
        if group.shape.fraction:
            rooms = {node: index.room_for(group.shape, node) for node in pool.shared} | rooms
        claim = Claim(state, rules, index, rooms, barred)
        return (claim.spots, claim.victims) if claim.search(screen.reclaims and not group.backing_off) else None

    def hold(self, job: Job, seat: Seat, spots: Spots, victims: Victims | None) -> None:
        agenda, template = self._agenda, job.template
        if agenda.recorder:
            agenda.recorder(job, self._pool.name, "claimed")
        evicted, reclaimed = self._evict(job, victims) if victims else ((), False)
        if template.shapes[0].fraction:
            agenda.decide(DeviceChosen(job.id, self._free.device(job, spots, Use.STAYING)))
        agenda.decide((job.id, tuple([(task, node.name) for task, node in spots]), reclaimed, HELD))
        for victim in evicted:
            if victim.notes.reclaimed and (backoff := agenda.config.reclaim_backoff_ms):
                until = self._state.now + (backoff << min(victim.notes.backoffs, MAX_DOUBLINGS))
                agenda.decide(BackoffSet(victim.id, min(until, LATEST_MS)))
        self._donors.changed[seat.account] = self._free.last_fit = None
        if victims:
            pod = victims.chosen[0][0][0]
            is_swap = len(victims.pods) == len(spots) == 1 and not template.shapes[0].fraction
            self.left_over = not (
                is_swap and pod.job.template.shapes[pod.task].charge == template.shapes[spots[0][0]].charge
            )
            if self.left_over:
                self.roomless.clear()
                agenda.most -= SEARCH_COST * len(victims.chosen)
            self._backfill.evicted()
        if agenda.capped:
            agenda.spend(seat, len(spots))

    def _evict(self, claimant: Job, victims: Victims) -> tuple[list[Job], bool]:
        """One decision for each job, under the rule of its last part."""
        by_job: dict[Job, tuple[list[int], bool, Verdict]] = {}
        reclaimed = False
        for pods, kind in victims.chosen:
            job, verdict = pods[0].job, victims.verdicts[kind]
            leases = by_job[job][0] if job in by_job else []
            for pod in pods:
                leases.append(pod.lease)
                self._donors.evicting(pod)
            by_job[job] = leases, not kind[2], verdict
            reclaimed = reclaimed or verdict[0] in ("guarantee", "fair_share")
            self._donors.changed[kind[0].account] = None
            self.lowered.append(kind[0].account)
        for job, (leases, whole, verdict) in by_job.items():
            leases.sort()
            self._agenda.decide((job.id, tuple(leases), whole, claimant.id, *verdict, PREEMPTED))
        return list(by_job), reclaimed
