"""Each event as a phrase about its job, or about the cluster."""

from collections import ChainMap
from collections.abc import Callable, Iterable
from typing import Any

from fairlog.events import decisions as d
from fairlog.events import inputs as i
from fairlog.events.catalog import EVENT_TYPES, Row, typed
from fairlog.events.specs import JobSpec, Selector
from fairlog.replay.words import amount, amounts, count, listing, places, request, side, span, when
from fairlog.scheduler.state import State

Name = Callable[[str], str]  # from a job's id

CAUSES = {
    "failed": "a pod failed",
    "lost": "a pod was lost",
    "node_lost": "its node was lost",
    "lease_expired": "its executor was silent until the lease expired",
    "start_timeout": "a pod did not start within start_timeout",
    "drain": "its node was drained",
    "unusable": "it could no longer use it",
    "elsewhere": "it starts in another pool",
    "overdue": "a victim was still there long after its grace period",
}


def names_in(*states: State) -> Name:
    """It keeps the names of jobs that leave a state later."""
    jobs = ChainMap(*(dict(state.jobs) for state in states))
    return lambda job_id: (job_id in jobs and jobs[job_id].name) or job_id


def job_of(row: Row) -> str:
    """The id of the job that the event is about, if it names one."""
    return str(getattr(typed(row), "job_id", ""))


def narrate(row: Row, name: Name, brief: bool = False) -> str:
    event = typed(row)
    if isinstance(event, d.JobPreempted):
        what = "preempted" if event.whole else f"lost {count(len(event.leases), 'surplus pod')}"
        return f"{what} for {name(event.claimant_id)} by the {event.rule} rule{'' if brief else ': ' + grounds(event)}"
    phrase = _PHRASES.get(type(event))
    return phrase(event, name) if phrase else EVENT_TYPES[row[-1]].name.replace("_", " ")


def wait_phrase(rule: str, resource: str | None, subject: str | None, name: Name) -> str:
    """What follows "waits" or "waited"."""
    subject = subject or ""
    return {
        "room": f"for room in pool {subject}",
        "no_node": "for a node that could hold it",
        "limit": f"at the limit of queue {subject}",
        "class_limit": f"at its class's limit in queue {subject}",
        "floating": f"for floating {resource} in pool {subject}",
        "reservation": f"behind the reservation of {name(subject)}",
        "queue_cordoned": f"for queue {subject} to be uncordoned",
        "rate_cap": "at the cap on leases per cycle",
        "dependency": "for its dependencies",
        "victims_stopping": "for pods to leave the room held for it",
        "pods_stopping": "for its own pods to stop",
    }.get(rule, f"under the rule {rule}")


def grounds(event: d.JobPreempted) -> str:
    """The numbers that the rule compared, as the record has them."""
    if event.rule == "class":
        return (
            f"class {event.claimant_side} (priority {event.claimant_value:.0f}) outranks "
            f"class {event.victim_side} (priority {event.victim_value:.0f})"
        )
    if event.rule == "surplus":
        return "a job's minimum comes before the surplus pods of its own queue and class"
    if event.rule == "guarantee":
        return f"queue {event.claimant_side} took back its guarantee from {side(event.victim_side)}"
    return (
        f"{side(event.victim_side)} had a share over weight of {event.victim_value:.3g} "
        f"(fair: {event.fair_share:.3g}), and {side(event.claimant_side)} would have {event.claimant_value:.3g}"
    )


def _on(pods: Iterable[tuple[Any, ...]]) -> str:
    return places(pod[-1] for pod in pods)


def _submitted(event: i.JobSubmitted, name: Name) -> str:
    spec = JobSpec.unpack(event.spec)
    return f"submitted to queue {spec.queue}, asking for {request(spec)}"


def _selected(fields: Row, name: Name) -> str:
    selector = Selector._make(fields)
    keys = [f"{key} {value}" for key, value in selector._asdict().items() if value and isinstance(value, str)]
    keys += [f"label {key}={value}" for key, value in selector.labels]
    return listing(map(name, selector.job_ids)) or f"the jobs with {listing(keys)}"


def _configured(event: i.Configured, name: Name) -> str:
    return f"set {listing([*event.config, *('queue ' + queue['name'] for queue in event.queues)]) or 'nothing'}"


def _pod_ended(event: i.PodEnded, name: Name) -> str:
    code = f" with exit code {event.exit_code}" if event.exit_code else ""
    outcome = {"time_limit": "reached its time limit", "lost": "was lost"}.get(event.outcome, event.outcome)
    message = "" if event.message in code else f" ({event.message})"
    return f"pod {event.lease} {outcome}{code}{message}"


def _waiting(event: d.JobsWaiting, name: Name) -> str:
    short = f", short by {amount(event.resource, event.shortfall)}" if event.resource else ""
    return f"waits, as do like jobs, {wait_phrase(event.rule, event.resource, event.subject, name)}{short}"


def _reserved(event: d.RoomReserved, name: Name) -> str:
    start = "" if event.start_ms is None else f", to start by {when(event.start_ms)}"
    return f"given a reservation on {_on(event.pods)}{start}"


def _foreign_hold(event: d.ForeignHoldSet, name: Name) -> str:
    if not event.node:
        return f"foreign pod {event.name} holds no room{': its hold lapsed' * event.lapsed}"
    return f"room on {event.node} is held for foreign pod {event.name}{' and is free' * bool(event.free_since_ms)}"


def _curve_reported(event: i.CurveReported, name: Name) -> str:
    most = max(len(event.speedup), len(event.speedup_multi_node))
    told = [f"its speedup at up to {count(most, 'replica')}"] * bool(most)
    told += [f"that it is {event.progress / i.WHOLE_PROGRESS:.1%} done"] * bool(event.progress)
    return f"reported {listing(told) or 'no progress yet'}"


def _resized(event: d.JobResized, name: Name) -> str:
    if event.reason == "pod_lost":
        then = f"restarts with {count(event.replicas, 'replica')}" if event.replicas else "waits for its minimum again"
        return f"lost a pod, so the others are told to stop and it {then}"
    what = f"resized from {event.old_replicas} to" if event.replicas != event.old_replicas else "moved, with its"
    return (
        f"{what} {count(event.replicas, 'replica')}: speedup {event.old_speedup:.3g} to {event.speedup:.3g}, "
        f"counted at {event.restart_factor:.0%} for the restart, with about {span(1000 * event.work_left_s)} of work "
        f"left; {count(event.jobs, 'job')} divided room for {count(event.budget, 'such replica')}"
    )


def _cause(reason: str) -> str:
    return CAUSES.get(reason, reason)


_PHRASES: dict[object, Callable[[Any, Name], str]] = {
    i.JobSubmitted: _submitted,
    i.JobsCancelled: lambda e, name: f"cancel {_selected(e.selector, name)}",
    i.JobsReprioritized: lambda e, name: f"give priority {e.priority} to {_selected(e.selector, name)}",
    i.Configured: _configured,
    i.NodeReported: lambda e, _: f"node {e.name} offers {amounts(e.resources)} in pool {e.pool}",
    i.NodeCordoned: lambda e, _: f"{'drain' if e.drain else 'cordon' if e.cordoned else 'uncordon'} node {e.name}",
    i.NodeRemoved: lambda e, _: f"node {e.name} is gone",
    i.ForeignPodReported: lambda e, _: (
        f"foreign pod {e.name} of {amounts(e.resources)} is {f'on {e.node}' if e.node else 'pending'}"
    ),
    i.ForeignPodGone: lambda e, _: f"foreign pod {e.name} is gone",
    i.PodStarted: lambda e, _: f"pod {e.lease} is running",
    i.PodEnded: _pod_ended,
    i.CurveReported: _curve_reported,
    i.PodsAdopted: lambda e, _: f"adopted, already running on {_on(e.pods)}",
    i.InputSetAside: lambda e, _: f"an operator asked to set aside the input at {e.record}:{e.place}",
    i.InputWithheld: lambda e, _: f"a {e.type} was set aside",
    i.InputRejected: lambda e, _: f"a message could not be read: {e.reason}",
    i.ExecutorObserved: lambda e, _: f"executor {e.executor} is {e.status}",
    d.RequestRefused: lambda e, _: f"{'a request was ' * (not e.job_id)}{e.outcome}: {e.reason}",
    d.JobsAdmitted: lambda e, _: (
        f"admitted, with like jobs, to pool {listing(e.pools)}" if e.pools else "fits no pool, nor do like jobs"
    ),
    d.JobsWaiting: _waiting,
    d.DependenciesMet: lambda e, _: "its dependencies have succeeded",
    d.JobLeased: lambda e, _: f"placed on {_on(e.pods)}",
    d.RoomHeld: lambda e, _: f"given a hold on {_on(e.pods)}, to start once the pods there have stopped",
    d.HoldReleased: lambda e, _: f"gave up its hold: {_cause(e.reason)}",
    d.PodsStopped: lambda e, _: f"{count(len(e.leases), 'surplus pod')} told to stop: {_cause(e.reason)}",
    d.LeasesRevoked: lambda e, _: f"lost {count(len(e.leases), 'pod')}: {_cause(e.reason)}",
    d.JobRetried: lambda e, _: (
        f"used a retry{f', and will avoid {listing(e.nodes)}' if e.nodes else ''}"
        if e.reason == "failed"
        else f"had a setback, which uses no retry: {_cause(e.reason)}"
    ),
    d.JobRequeued: lambda e, _: f"sent back to its queue: {_cause(e.reason)}",
    d.JobEnded: lambda e, _: f"{e.state}: {e.reason}" if e.reason else e.state,
    d.PodOverdue: lambda e, _: f"pod {e.lease} is still there long past its grace period",
    d.BackoffSet: lambda e, _: f"may not reclaim until {when(e.until_ms)}" if e.until_ms else "may reclaim again",
    d.JobBlocked: lambda e, _: "is now its namespace's first blocked job, in line for a reservation",
    d.RoomReserved: _reserved,
    d.ReservationEnded: lambda e, _: f"the reservation in pool {e.pool} ends",
    d.ForeignHoldSet: _foreign_hold,
    d.DeviceChosen: lambda e, _: f"given a part of its node's shared GPU {e.device}",
    d.MixLearned: lambda e, _: f"placement now keeps room for {len(e.kinds)} kinds of GPU pod",
    d.ResizeRan: lambda e, _: "the sizes of elastic jobs are weighed anew",
    d.JobResized: _resized,
    d.GangDeferred: lambda e, _: "kept out by the cap on leases, and goes first in the next cycle",
}
