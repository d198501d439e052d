"""`apply`: the only thing that changes state, for inputs and decisions alike. It decides nothing."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence

from fairlog.events import decisions, inputs
from fairlog.events.catalog import Row, tag_of, unknown_event
from fairlog.events.decisions import RequestRefused
from fairlog.events.history import Step
from fairlog.events.records import Batch
from fairlog.scheduler.apply import cluster, decided, elastic, reports, requests, restored
from fairlog.scheduler.apply.requests import Refusal
from fairlog.scheduler.state import State


def _resources_ordered(state: State, row: Row, record: int) -> None:
    state.lanes.signs_of(row[0])


def _input_set_aside(state: State, row: Row, record: int) -> Refusal | None:
    in_time = inputs.InputSetAside._make(row).in_time
    return None if in_time else ("rejected", f"no input at {row[0]}:{row[1]} was waiting to be read", "")


def _input_withheld(state: State, row: Row, record: int) -> Refusal | None:
    job_id, kind, reason, _ = row
    if job_id and not state.job_state(job_id):
        state.remember_finished(job_id, "rejected")
    return "rejected", f"an operator set this {kind} aside{reason and ': '}{reason}", job_id


# Each takes the state, the event and the offset of its record.
_INPUTS: dict[object, Callable[[State, Row, int], Refusal | None]] = {
    inputs.JobSubmitted: requests.job_submitted,
    inputs.JobsCancelled: requests.jobs_cancelled,
    inputs.JobsReprioritized: requests.jobs_reprioritized,
    inputs.InputRejected: requests.input_rejected,
    inputs.Configured: cluster.configured,
    inputs.NodeReported: cluster.node_reported,
    inputs.NodeCordoned: cluster.node_cordoned,
    inputs.NodeRemoved: cluster.node_removed,
    inputs.ForeignPodReported: cluster.foreign_pod_reported,
    inputs.ForeignPodGone: cluster.foreign_pod_gone,
    inputs.ExecutorObserved: cluster.executor_observed,
    inputs.PodStarted: reports.pod_started,
    inputs.PodEnded: reports.pod_ended,
    inputs.PodsAdopted: reports.pods_adopted,
    inputs.CurveReported: elastic.curve_reported,
    inputs.ElasticRestored: elastic.elastic_restored,
    inputs.ResourcesOrdered: _resources_ordered,
    inputs.StateRestored: restored.state_restored,
    inputs.InputSetAside: _input_set_aside,
    inputs.InputWithheld: _input_withheld,
}
_DECISIONS: dict[object, Callable[[State, Row], None]] = {
    decisions.RequestRefused: decided.request_refused,
    decisions.JobsAdmitted: decided.jobs_admitted,
    decisions.JobsWaiting: decided.jobs_waiting,
    decisions.DependenciesMet: decided.dependencies_met,
    decisions.JobLeased: decided.job_leased,
    decisions.JobPreempted: decided.job_preempted,
    decisions.RoomHeld: decided.room_held,
    decisions.HoldReleased: decided.hold_released,
    decisions.PodsStopped: decided.pods_stopped,
    decisions.LeasesRevoked: decided.leases_revoked,
    decisions.JobRetried: decided.job_retried,
    decisions.JobRequeued: decided.job_requeued,
    decisions.JobEnded: decided.job_ended,
    decisions.PodOverdue: decided.pod_overdue,
    decisions.BackoffSet: decided.backoff_set,
    decisions.JobBlocked: decided.job_blocked,
    decisions.RoomReserved: decided.room_reserved,
    decisions.ReservationEnded: decided.reservation_ended,
    decisions.ForeignHoldSet: cluster.foreign_hold_set,
    decisions.GangDeferred: decided.gang_deferred,
    decisions.ResizeRan: elastic.resize_ran,
    decisions.JobResized: elastic.job_resized,
    decisions.DeviceChosen: decided.device_chosen,
    decisions.MixLearned: decided.mix_learned,
}
INPUT_HANDLERS = {tag_of(layout): handler for layout, handler in _INPUTS.items()}
DECISION_HANDLERS = {tag_of(layout): handler for layout, handler in _DECISIONS.items()}
SCHEDULER = "scheduler"  # the sender of what a cycle observed


def begin_cycle(state: State, number: int, time_ms: int, observed: Sequence[Row]) -> None:
    state.begin_cycle(number, time_ms)
    if observed:
        apply_batches(state, [(-1, Batch(time_ms, "", range(len(observed)), [SCHEDULER] * len(observed), observed))])


def apply_batches(state: State, batches: Iterable[tuple[int, Batch]]) -> None:
    observer, handlers = state.observer, INPUT_HANDLERS
    for record, batch in batches:
        _, source, origins, _, events = batch
        start = 0
        if source and events:
            start = bisect_right(origins, state.marks.get(source, -1))
            state.read_marks[source] = state.marks[source] = max(origins[-1], state.marks.get(source, -1))
        for index in range(start, len(events)):
            row = events[index]
            if (handler := handlers.get(row[-1])) is None:
                raise unknown_event(row)
            if observer:
                observer.input_read(batch, index)
            if refusal := handler(state, row, record):
                state.refusals.append(RequestRefused(source, origins[index], *refusal))


def apply_inputs(state: State, step: Step) -> None:
    """Takes the state to the moment at which the step's cycle began to decide."""
    begin_cycle(state, step.cycle.number, step.cycle.time_ms, step.cycle.observed)
    apply_batches(state, step.inputs)


def apply_decisions(state: State, rows: Iterable[Row]) -> None:
    """Ends the cycle with recorded decisions, in place of `decide`."""
    observer, handlers = state.observer, DECISION_HANDLERS
    for row in rows:
        if (handler := handlers.get(row[-1])) is None:
            raise unknown_event(row)
        if observer:
            observer.decision_read(row)
        handler(state, row)
    state.end_cycle()
    # Nothing was checked, so whoever decides next looks at everything.
    state.at_rest, state.unfinished, state.checked_epoch = False, True, -1
    state.unchecked.clear()
    state.unexplained.clear()


def apply_step(state: State, step: Step) -> None:
    apply_inputs(state, step)
    apply_decisions(state, step.cycle.decisions)
