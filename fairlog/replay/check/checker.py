"""Walks through history, judging each decision and then entering it in the books."""

from collections.abc import Iterator
from contextlib import closing

from fairlog.events import decisions
from fairlog.events.catalog import tag_of, typed
from fairlog.events.history import Step, all_steps
from fairlog.events.inputs import NodeReported
from fairlog.events.log import Log
from fairlog.replay.check.cluster import Cluster
from fairlog.replay.check.evictions import ACTION_OF_RULE, Claim, LoopWatch, Victim
from fairlog.replay.check.findings import Fault, Finding, Invariant
from fairlog.replay.check.intake import Intake
from fairlog.replay.check.leases import judge_gangs, judge_lease, judge_spots
from fairlog.replay.check.model import Hold, Job, Node, Pod, Reservation, by_node
from fairlog.replay.check.resizes import ResizeWatch
from fairlog.replay.check.shares import FairShares
from fairlog.replay.check.waiting import RestWatch

CYCLE_CUT_SHORT = 50_000  # after so many decisions a cycle may leave the rest to the next
VICTIM_COUNTS_AS = 4  # more of them, at most
EXPLANATORY = {
    tag_of(layout)
    for layout in (
        decisions.RequestRefused,
        decisions.JobsAdmitted,
        decisions.JobsWaiting,
        decisions.DependenciesMet,
        decisions.JobBlocked,
        decisions.MixLearned,
    )
}
JOB_PREEMPTED = tag_of(decisions.JobPreempted)


class Checker:
    """Reads one history from its first cycle."""

    def __init__(self) -> None:
        self.cluster = Cluster()
        self.cycles_at_rest = 0
        self._intake = Intake(self.cluster)
        self._rest = RestWatch(self.cluster)
        self._loops = LoopWatch()
        self._resizes = ResizeWatch(self.cluster)
        self._victims: dict[str, list[Victim]] = {}  # by claimant, until its hold
        self._fair_shares: dict[str, FairShares] = {}  # by pool
        self._needs_shares = False  # in this cycle

    def check(self, log: Log) -> Iterator[Finding]:
        """Raises LogDamaged if the history cannot be read."""
        with closing(all_steps(log, "Checking")) as steps:
            for step in steps:
                yield from self.check_step(step)

    def check_step(self, step: Step) -> list[Finding]:
        faults = dict.fromkeys(self._judge_cycle(step))
        return [Finding(step.cycle.number, step.cycle.time_ms, *fault) for fault in faults]

    def _judge_cycle(self, step: Step) -> Iterator[Fault]:
        cluster, rows = self.cluster, step.cycle.decisions
        cluster.cycle, cluster.now_ms = step.cycle.number, step.cycle.time_ms
        cluster.leased.clear()
        if self._intake.enter(step):
            self._loops.forget()
        self._fair_shares = {}
        self._needs_shares = any(row[-1] == JOB_PREEMPTED and typed(row).rule == "fair_share" for row in rows)
        for row in rows:
            yield from self._judge_decision(typed(row))
        while self._victims:
            claimant, victims = self._victims.popitem()
            for victim in victims:
                yield Fault(Invariant.USELESS_EVICTION, (victim.job.id, claimant), "no room was held for the claimant")
        yield from self._resizes.end_cycle()
        evicted = sum(len(typed(row).leases) for row in rows if row[-1] == JOB_PREEMPTED)
        if len(rows) + VICTIM_COUNTS_AS * evicted < CYCLE_CUT_SHORT:
            yield from judge_gangs(cluster)
            if all(row[-1] in EXPLANATORY for row in rows):
                self.cycles_at_rest += 1
                yield from self._rest.judge()

    def _judge_decision(self, event: object) -> Iterator[Fault]:
        cluster = self.cluster
        job = cluster.jobs.get(getattr(event, "job_id", ""))
        match event:
            case decisions.JobLeased() if job is None or job.ended:
                yield Fault(Invariant.RUN_TWICE, (event.job_id,), "it was leased, but has ended or was never accepted")
            case decisions.ResizeRan():
                yield from self._resizes.ran()
            case decisions.ReservationEnded():
                cluster.reservations.pop(event.pool, None)
            case decisions.ForeignHoldSet() if foreign := cluster.foreign.get(event.name):
                cluster.hold_for_foreign(foreign, cluster.nodes.get(event.node))
                foreign.lapsed = event.lapsed
            case _ if job:
                yield from self._judge_job_decision(job, event)

    def _judge_job_decision(self, job: Job, event: object) -> Iterator[Fault]:
        cluster = self.cluster
        match event:
            case decisions.JobLeased() | decisions.RoomHeld() | decisions.RoomReserved() if not _names_tasks(
                job, event
            ):
                yield Fault(Invariant.PARTIAL_GANG, (job.id,), "a decision names no pod, or a task that the job lacks")
            case decisions.JobLeased():
                yield from self._lease(job, event)
            case decisions.JobEnded() if not job.ended:
                cluster.end(job)
                self._intake.job_ended(job, event.state)
            case decisions.JobsAdmitted():
                cluster.admit(job.kind, event.pools)
            case decisions.JobPreempted() if not job.ended:
                self._evict(job, event)
            case decisions.RoomHeld() if not job.ended:
                yield from self._hold(job, event)
            case decisions.JobResized() if not job.ended:
                yield from self._resizes.resized(job, event)
            case decisions.HoldReleased():
                cluster.set_hold(job, None)
            case decisions.PodsStopped() | decisions.JobRequeued() if not job.ended:
                if event.reason == "drain" and not cluster.preemptible(job.kind):
                    yield Fault(Invariant.FORBIDDEN_EVICTION, (job.id,), "it was drained, but is not preemptible")
                if isinstance(event, decisions.JobRequeued):
                    cluster.requeue(job)
                else:
                    for pod in _pods(job, event.leases):
                        cluster.stop(pod)
            case decisions.LeasesRevoked():
                for pod in _pods(job, event.leases):
                    cluster.remove(pod)
            case decisions.PodOverdue():
                for pod in _pods(job, (event.lease,)):
                    cluster.stop(pod, overdue=True)
            case decisions.DeviceChosen():
                job.device = event.device
            case decisions.JobBlocked():
                job.blocked_ms = cluster.now_ms
            case decisions.RoomReserved():
                room = by_node((job.kind.spec.tasks[number], self._node(name)) for number, name in event.pods)
                cluster.reservations[event.pool] = Reservation(job, room, event.start_ms)

    def _lease(self, job: Job, event: decisions.JobLeased) -> Iterator[Fault]:
        cluster, hold, now_ms = self.cluster, job.hold, self.cluster.now_ms
        pods = [
            Pod(job, lease, number, index, self._node(name), now_ms, cluster.cycle)
            for lease, number, index, name in event.pods
        ]
        self._fix_demand(pods[0].node.pool)
        cluster.set_hold(job, None)
        yield from judge_lease(cluster, job, pods, hold)
        if job.pool is None:
            job.reclaimed = bool(hold and hold.reclaimed)
            reserved = cluster.has_reservation(job, pods[0].node.pool) or (hold and hold.was_reserved)
            if job.blocked_ms is not None and reserved:
                job.sheltered_until_ms = now_ms + (now_ms - job.blocked_ms)
            job.blocked_ms = None
        for pod in pods:
            if pod.lease not in job.pods:
                cluster.start(pod)
        cluster.leased[""] += len(pods)
        cluster.leased[job.kind.spec.queue] += len(pods)

    def _evict(self, job: Job, event: decisions.JobPreempted) -> None:
        cluster = self.cluster
        pods = [pod for pod in (job.pods.values() if event.whole else _pods(job, event.leases)) if not pod.stopping]
        for pod in pods:
            self._fix_demand(pod.node.pool)
        units = [pods] if event.whole and pods else [[pod] for pod in pods]
        victims = self._victims.setdefault(event.claimant_id, [])
        held = job.hold.spots if event.whole and job.hold else []
        victims += [Victim(job, unit, held, event, job.sheltered_until_ms) for unit in units]
        for pod in pods:
            cluster.stop(pod)
        if event.whole:
            if job.reclaimed:
                job.backoff_until_ms = cluster.now_ms + (cluster.settings.config.reclaim_backoff_ms << job.backoffs)
                job.backoffs += 1
            cluster.requeue(job)

    def _hold(self, job: Job, event: decisions.RoomHeld) -> Iterator[Fault]:
        cluster, victims = self.cluster, self._victims.pop(job.id, [])
        spots = [(number, self._node(name)) for number, name in event.pods]
        self._fix_demand(spots[0][1].pool)
        if job.hold and victims:
            message = "evicted for a claimant that already had room held"
            yield from (Fault(Invariant.FORBIDDEN_EVICTION, (victim.job.id, job.id), message) for victim in victims)
        cluster.set_hold(job, None)
        own = self._resizes.held(job, len(spots))
        kept = Hold(spots[0][1].pool, own, reclaimed=False, was_reserved=False) if own else None
        for invariant, message in judge_spots(cluster, job, spots, kept, resized=own is not None):
            yield Fault(invariant, (job.id, *dict.fromkeys(each.job.id for each in victims)), f"its hold: {message}")
        claim = Claim(cluster, job, spots, self._fair_shares)
        for victim in victims:
            yield from claim.judge(victim)
            yield from self._loops.judge(cluster, victim, job)
        reclaimed = any(ACTION_OF_RULE.get(victim.event.rule) == "reclaim" for victim in victims)
        held = [(job.kind.spec.tasks[number], node) for number, node in spots]
        was_reserved = cluster.has_reservation(job, claim.pool)
        cluster.set_hold(job, Hold(claim.pool, held, reclaimed, was_reserved, job.device or 0))
        job.device = None

    def _fix_demand(self, pool: str) -> None:
        """Fair shares stand from a pool's first lease, hold or eviction to the end of the cycle."""
        if self._needs_shares and pool not in self._fair_shares:
            self._fair_shares[pool] = FairShares(self.cluster, pool)

    def _node(self, name: str) -> Node:
        """A node that was never reported counts as one that is gone."""
        if name not in self.cluster.nodes:
            self.cluster.report_node(NodeReported(name, ()))
            self.cluster.nodes[name].removed = True
        return self.cluster.nodes[name]


def _pods(job: Job, leases: tuple[int, ...]) -> list[Pod]:
    return [job.pods[lease] for lease in dict.fromkeys(leases) if lease in job.pods]


def _names_tasks(job: Job, event: decisions.JobLeased | decisions.RoomHeld | decisions.RoomReserved) -> bool:
    numbers = [pod[1] for pod in event.pods] if isinstance(event, decisions.JobLeased) else [p[0] for p in event.pods]
    return bool(numbers) and all(0 <= number < len(job.kind.spec.tasks) for number in numbers)
