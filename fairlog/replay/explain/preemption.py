"""Why a job lost its pods to another."""

from functools import partial

from fairlog.events.decisions import JobPreempted
from fairlog.replay.explain.rerunning import not_shown, when_served
from fairlog.replay.line import holding, parting, share, weight
from fairlog.replay.narration import grounds
from fairlog.replay.timeline import Timeline
from fairlog.replay.words import amounts, ordinal, percent, places, request, sentence, side, span
from fairlog.scheduler.model.jobs import Job
from fairlog.scheduler.model.pools import Pool
from fairlog.scheduler.state import State

LACKS = {
    "limit": "queue {} was at its limit",
    "class_limit": "its class was at its limit in queue {}",
    "floating": "pool {} was out of a floating resource",
}


def explain_preemption(timeline: Timeline, cycle: int, event: JobPreempted) -> list[str]:
    lines = when_served(timeline, cycle, event.claimant_id, partial(_look, event=event))
    return lines or [sentence(grounds(event)), not_shown(cycle)]


def _look(state: State, claimant: Job, pool: Pool, event: JobPreempted) -> list[str]:
    victim, spec, name = state.jobs.get(event.job_id), claimant.template.spec, claimant.name or claimant.id
    if not victim or not victim.seat or not victim.pods.keys() >= set(event.leases):
        return []
    pods, seat, need = (
        [victim.pods[lease] for lease in event.leases],
        pool.seat(claimant.template),
        claimant.template.need,
    )
    wanted = "one more pod" if claimant.pods else request(spec)
    capped = next((cap for cap in seat.caps if not cap.allows(need, 0)), None)
    lack = LACKS[capped.rule].format(capped.name) if capped else "no free room could hold that"
    lines = [f"Job {name} ({claimant.id}) of queue {spec.queue} needed {wanted}, and {lack}."]
    if event.rule == "fair_share" and (sides := parting(victim.seat, seat)):
        theirs, own = sides
        numerator, denominator = state.settings.config.protected_fraction_of_fair_share
        fair, fraction = event.fair_share * weight(theirs), numerator / denominator
        protected = "" if fraction == 1 else f", and {percent(fair * fraction)} was protected"
        lines += [
            f"On this job's side, {side(theirs.name)} (weight {weight(theirs):.4g}) held "
            f"{holding(state, theirs)}. Its fair share was {percent(fair)}{protected}.",
            f"On the claimant's, {side(own.name)} (weight {weight(own):.4g}) held {percent(share(own))}, "
            f"and would hold {percent(event.claimant_value * weight(own))} with its job. "
            f"Its fair share was {percent(own.fair)}.",
            f"The rule compares share over weight, with any other victims gone: {event.victim_value:.3g} here, "
            f"against {event.claimant_value:.3g} for the claimant.",
        ]
        if event.victim_value <= max(event.claimant_value, event.fair_share * fraction):
            lines.append("Those numbers do not allow an eviction. `fairlog replay check` audits all of them.")
    elif event.rule == "guarantee":
        account = pool.queue(event.claimant_side)
        lines.append(
            f"Queue {account.name} is guaranteed {amounts(state.lanes.unpack(account.guarantee))} and held "
            f"{amounts(state.lanes.unpack(account.use))}, so it took back room that was lent to "
            f"{side(event.victim_side)}. This job was within no guarantee of its own."
        )
    else:
        lines.append(sentence(grounds(event)))
    lost = amounts(state.lanes.unpack(sum(victim.template.shapes[pod.task].charge for pod in pods)))
    ran = span(state.now - min(pod.leased_at for pod in pods))
    after = "It kept its place in the queue and used no retry." if event.whole else "It ran on with its other pods."
    lines += [
        _why_this_one(victim, event),
        f"It lost {lost} on {places(pod.node.name for pod in pods)}, after {ran}. {after}",
    ]
    return lines


def _why_this_one(victim: Job, event: JobPreempted) -> str:
    if not event.whole:
        return "This job was chosen because surplus pods, those above a job's minimum, go first."
    assert victim.seat
    peers = victim.seat.running
    if len(peers) == 1:
        return "It was the only preemptible job of its namespace and class that ran there."
    later = len(peers) - 1 - peers.index(victim)
    place = "the last" if not later else f"{ordinal(later + 1)} from last"
    spared = " A victim must also free room on a node that the claimant can use." * bool(later)
    return (
        f"Victims go in the reverse of the order of service. Of the {len(peers):,} preemptible jobs that its namespace "
        f"ran in its class, it was {place} by priority and submission.{spared}"
    )
