"""Why a waiting job can neither preempt nor reclaim: each running job in its way, by the rule that protects it."""

from typing import NamedTuple

from fairlog.replay.explain.explanation import Facts
from fairlog.replay.explain.obstacle import CAPS, Obstacle, cap_of
from fairlog.replay.line import parting, share, weight
from fairlog.replay.words import count, listing, percent, side, span, when
from fairlog.scheduler.actions.donors import Donors
from fairlog.scheduler.actions.eviction_rules import EvictionRules
from fairlog.scheduler.model.jobs import Job, Pod
from fairlog.scheduler.model.pools import Account, Seat
from fairlog.scheduler.model.vectors import Ask, whole_lanes
from fairlog.scheduler.state import State

SHOWN = 6


class Shield(NamedTuple):
    rule: str
    text: str
    subject: str = ""  # the queue or class whose setting it is


EVICTABLE = Shield("evictable", "open to eviction")


class Evictions:
    def __init__(self, state: State, job: Job, obstacle: Obstacle) -> None:
        self._state, self._job = state, job
        self._pool = pool = state.pools[obstacle.pool]
        self._seat = pool.seat(job.template)
        self._actions = state.settings.config.actions
        group, preempts = job.template.group, "preempt" in self._actions
        self._rules = EvictionRules(state.lanes, Donors(state, pool), self._seat, group, preempts)
        self._rules.reclaims = "reclaim" in self._actions and not job.notes.backoff_until
        self.shields: dict[Shield, dict[Job, None]] = {}
        cap = cap_of(job, pool, obstacle) if obstacle.rule in CAPS else None
        shapes = [job.template.shapes[task] for task, _ in job.template.minimum]
        known: dict[tuple[object, ...], Shield] = {}
        for node in state.nodes.values():
            suits = node.open and any(node in each.constraint.nodes and each.fits(node.allocatable) for each in shapes)
            for pod in node.pods if node.pool is pool and (suits or cap) else ():
                other, seat = pod.job, pod.job.seat
                if seat and not pod.stopping and (not cap or cap in seat.meters):
                    young = pod.leased_at + seat.min_runtime > state.now
                    key = (other.template, young, other.notes.safe_until > state.now, other.spare_pods(pod.task) > 0)
                    if key not in known:
                        known[key] = self._shield(pod, seat, *key[1:])
                    self.shields.setdefault(known[key], {})[other] = None

    def rules(self) -> dict[str, list[str]]:
        """The subjects of each rule that protects some job."""
        found: dict[str, list[str]] = {}
        for shield in self.shields:
            found.setdefault(shield.rule, []).append(shield.subject)
        return found

    def lines(self) -> list[str]:
        if not self._seat.preempts:
            return [f"Its class, {self._seat.class_name}, has preempts: false, so it evicts nothing."]
        if not self.shields:
            return ["No running job holds room that it could use."]
        ranked = self._largest_first()
        total = len({job for jobs in self.shields.values() for job in jobs})
        lines = [f"In its way {'is' if total == 1 else 'are'} {count(total, 'running job')}:"]
        for shield, jobs in ranked[:SHOWN]:
            names = listing((job.name or job.id for job in jobs), 2)
            lines.append(f"- {names} {'is' if len(jobs) == 1 else 'are'} {shield.text}.")
            if shield.rule == "reserved":
                first = min(job.notes.safe_until for job in jobs)
                lines[-1] += f" That lasts as long as the wait did, until {when(first)} at the earliest."
        if rest := sum(len(jobs) for _, jobs in ranked[SHOWN:]):
            same = {each.rule for each, _ in ranked[SHOWN:]} <= {each.rule for each, _ in ranked[:SHOWN]}
            lines.append(f"- {rest:,} more are protected {'likewise' if same else 'too'}; --format json lists them.")
        if EVICTABLE in self.shields:
            lines.append(
                "Nothing is evicted unless the whole job then fits, and each victim must pass the rules with the "
                "others already gone. The scheduler found no such set."
            )
        return lines

    def facts(self) -> list[Facts]:
        return [{**shield._asdict(), "jobs": len(jobs)} for shield, jobs in self._largest_first()]

    def _largest_first(self) -> list[tuple[Shield, dict[Job, None]]]:
        return sorted(self.shields.items(), key=lambda each: (each[0] is not EVICTABLE, -len(each[1])))

    def _shield(self, pod: Pod, other: Seat, young: bool, safe: bool, surplus: bool) -> Shield:
        seat, rules, lanes, template = self._seat, self._rules, self._state.lanes, pod.job.template
        if not template.preemptible:
            return Shield("not_preemptible", "not preemptible")
        if young:
            text = f"younger than the min_runtime of class {other.class_name}, {span(other.min_runtime)}"
            return Shield("min_runtime", text, other.class_name)
        held = Ask(lanes, template.shapes[pod.task].charge) if surplus else template.need
        rules.gone = dict.fromkeys(other.meters, held.amount)
        if rules.verdict(other, held.amount, surplus, safe, template.holds):
            return EVICTABLE
        # The scheduler's rules have refused. What follows only finds the words for it.
        if shelter := rules.shelter(other, held, template.holds):
            return Shield("guarantee", f"sheltered by the guarantee of queue {shelter.name}", shelter.name)
        if other.priority > seat.priority:
            text = f"of the higher class {other.class_name} (priority {other.priority} against {seat.priority})"
            return Shield("higher_class", text, other.class_name)
        if not (sides := parting(other, seat)):
            if EvictionRules(lanes, rules.donors, seat, rules.group, preempts=True).by_class(other, surplus):
                return Shield("action", "open only to preempt, which is not among the actions", "preempt")
            return Shield("own_namespace", "in its own queue and namespace, and not of a lower class")
        if barred := self._bars_reclaim(other, sides[0]):
            return barred
        if safe:
            return Shield("reserved", "safe from reclaim for fairness, having started from a reservation")
        return self._fairness(*sides, held)

    def _bars_reclaim(self, other: Seat, theirs: Account) -> Shield | None:
        if "reclaim" not in self._actions:
            return Shield("action", "open only to reclaim, which is not among the actions", "reclaim")
        for account in (other.queue, *other.account.path[len(theirs.path) - 1 :]):
            if not account.reclaimable:
                return Shield("not_reclaimable", f"in queue {account.name}, which is not reclaimable", account.name)
        if until := self._job.notes.backoff_until:
            text = f"out of reach until {when(until)}: this job reclaimed and was then evicted, so it backs off"
            return Shield("backoff", text)
        return None

    def _fairness(self, theirs: Account, own: Account, held: Ask) -> Shield:
        numerator, denominator = self._state.settings.config.protected_fraction_of_fair_share
        level = theirs.level_at(theirs.use & whole_lanes(held.asked))
        holds = f"in {side(theirs.name)}, which holds {percent(level * weight(theirs))} of the pool"
        if level <= self._rules.donors.protected_level(theirs):
            times = "" if numerator == denominator else f"{numerator / denominator:g} times "
            return Shield("protected", f"{holds}, no more than {times}its fair share of {percent(theirs.fair)}")
        equal = weight(theirs) == weight(own)
        weights = ("", "") if equal else (f" at weight {weight(each):.4g}" for each in (theirs, own))
        own_share = percent(share(own, self._job.template.need.amount))
        text = "{0}{3}; with this job {1} would hold {2}{4}, which is no fairer"
        return Shield("no_fairer", text.format(holds, side(own.name), own_share, *weights), own.name)
