"""Takes a cycle out of a log: the state before it, what it read and what it decided."""

from collections import defaultdict
from collections.abc import Iterator

from fairlog.events import inputs
from fairlog.events.catalog import Row, typed
from fairlog.events.history import Step
from fairlog.events.log import Log
from fairlog.events.records import Batch
from fairlog.events.specs import Selector, array_of
from fairlog.replay.export.case import Case
from fairlog.replay.scenario.opening import Opening
from fairlog.replay.timeline import Timeline
from fairlog.scheduler.apply import apply_batches
from fairlog.scheduler.model.jobs import DEPENDENT, FINAL_PHASES, PLAIN, SUBMISSION_STEP, WAITING, Job
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.state import State

NOTES = [field for field in inputs.RestoredJob._fields if hasattr(PLAIN, field)]


def capture(log: Log, cycle: int) -> Case:
    timeline = Timeline(log)
    state, step = timeline.before(timeline.locate(cycle).cycle)
    state.begin_cycle(cycle, step.cycle.time_ms)
    given, read = _inputs_of(step, state)
    apply_batches(state, [(0, Batch(0, "", range(len(given)), (), given))])
    mentions = _Mentions(read)
    opening, early_cancels = _opening(state, mentions), list(_early_cancels(state, read))
    apply_batches(state, [(0, Batch(0, "", range(len(read)), (), read))])  # for the resources that these bring
    opening = opening._replace(resources=tuple(state.lanes.shifts))
    return Case(cycle, step.cycle.time_ms, opening, early_cancels + read, step.cycle.decisions)


def _inputs_of(step: Step, state: State) -> tuple[list[Row], list[Row]]:
    """Those with which a log begins (the default settings, a scenario's state), and the others. No repeats."""
    marks, events = dict(state.marks), list(map(typed, step.cycle.observed))
    for _, batch in step.inputs:
        for origin, row in zip(batch.origins, batch.events, strict=True):
            if not batch.source or origin > marks.get(batch.source, -1):
                marks[batch.source] = origin
                events.append(typed(row))
    ends = [place + 1 for place, event in enumerate(events) if isinstance(event, inputs.StateRestored)]
    given = max(ends, default=len(step.cycle.observed)) if step.cycle.number == 1 else 0
    return events[:given], [each for event in events[given:] for each in _portable(event)]


def _portable(event: Row) -> Iterator[Row]:
    """A request to set an input aside names a place in this log, so only its refusal can carry over."""
    if not isinstance(event, inputs.InputSetAside):
        yield event
    elif not event.in_time:
        yield inputs.InputWithheld("", "input", "")


class _Mentions:
    """What the cycle's requests look jobs up by. All else of that sort decides nothing, and is left out."""

    def __init__(self, events: list[Row]) -> None:
        self.words = {""}  # job ids and client ids
        self.job_sets: set[str] = set()
        self.labels: set[tuple[str, str]] = set()
        for event in events:
            if isinstance(event, inputs.JobSubmitted):
                self.words.update((event.job_id, event.client_id, *event.depends_on))
            elif isinstance(event, inputs.InputWithheld):
                self.words.add(event.job_id)
            elif isinstance(event, inputs.JobsCancelled | inputs.JobsReprioritized):
                selector = Selector._make(event.selector)
                self.words.update((selector.client_id, *selector.job_ids))
                self.job_sets.add(selector.job_set)
                self.labels.update(selector.labels)

    def has(self, client_id: str) -> bool:
        return client_id in self.words or (array_of(client_id) or client_id) in self.words


def _early_cancels(state: State, events: list[Row]) -> Iterator[Row]:
    """Cancels that came before their jobs, and that wait for the jobs of this cycle."""
    jobs = [event for event in events if isinstance(event, inputs.JobSubmitted)]
    job_ids, client_ids = {job.job_id for job in jobs}, {job.client_id for job in jobs}
    client_ids.update(list(map(array_of, client_ids)))
    for key in state.early_cancels:
        queue, _, client_id = key.partition("\0")
        if key in job_ids:
            yield inputs.JobsCancelled(Selector((key,)))
        elif client_id and client_id in client_ids:
            yield inputs.JobsCancelled(Selector(client_id=client_id, queue=queue))


def _opening(state: State, mentions: _Mentions) -> Opening:
    awaited = defaultdict(list)
    for job_id, dependents in state.dependents.items():
        for job in dependents:
            if job.phase == DEPENDENT:
                awaited[job].append(job_id)
    reservations = [(name, each) for name, pool in sorted(state.pools.items()) if (each := pool.reservation)]
    restored = inputs.StateRestored(
        tuple(_restored(state, job) for job in state.jobs.values()),
        _holds(state),
        tuple((each.job.id, name, _spots(each.spots), each.start_ms) for name, each in reservations),
        tuple(job.id for job in state.deferred if job.id in state.jobs),
        tuple(name for name, pod in state.foreign.items() if pod.lapsed),
        tuple(_finished(state, mentions)),
        state.mix,
        (state.next_lesson - state.next_submission) // SUBMISSION_STEP if state.mix else 0,
    )
    return Opening(
        (),
        state.settings,
        [node.report for node in state.nodes.values()],
        [node.name for node in state.nodes.values() if node.cordoned],
        {name: each.status for name, each in state.executors.items()},
        [pod.report for pod in state.foreign.values()],
        [_submitted(job, tuple(awaited.get(job, ())), mentions) for job in state.jobs.values()],
        restored,
        inputs.ElasticRestored(state.resized_at, tuple(_learnt(state))),
    )


def _learnt(state: State) -> Iterator[tuple[str, tuple[int, ...], tuple[int, ...], int, int]]:
    for job in state.jobs.values():
        notes = job.notes
        if notes.speedup or notes.work_ms or notes.total_work_ms:
            yield job.id, notes.speedup, notes.speedup_multi_node, notes.work_ms, notes.total_work_ms


def _submitted(job: Job, depends_on: tuple[str, ...], mentions: _Mentions) -> inputs.JobSubmitted:
    notes = job.notes
    client_id = notes.client_id if mentions.has(notes.client_id) else ""
    job_set = notes.job_set if notes.job_set in mentions.job_sets else ""
    labels = tuple(label for label in notes.labels if label in mentions.labels)
    packed = job.template.packed
    return inputs.JobSubmitted(job.id, job.name, packed, b"", job.priority, client_id, depends_on, job_set, labels)


def _restored(state: State, job: Job) -> inputs.RestoredJob:
    template = job.template
    pods = tuple(
        inputs.RestoredPod(p.lease, p.task, p.index, p.node.name, p.leased_at, p.started, p.stopping, p.overdue_at)
        for p in job.pods.values()
    )
    notes = {field: getattr(job.notes, field) for field in NOTES} if job.notes is not PLAIN else {}
    if job.notes.safe_until and job.notes.safe_until <= state.now:
        del notes["safe_until"]
    return inputs.RestoredJob(
        job.id,
        pods,
        job.seat.pool.name if job.seat else "",
        job.leases,
        job.phase if job.phase in FINAL_PHASES else "",
        template.pools,
        template.reason if job.phase == WAITING else None,
        not (template.pools or job.leases) and job.submission <= template.admitted_through,
        state.blocked.get(job),
        **notes,
    )


def _spots(spots: tuple[tuple[int, Node], ...]) -> tuple[tuple[int, str], ...]:
    return tuple((task, node.name) for task, node in spots)


def _holds(state: State) -> tuple[inputs.RestoredHold, ...]:
    holds = {
        hold.serial: inputs.RestoredHold(job.id, "", _spots(hold.spots))
        for pool in state.pools.values()
        for job in pool.holds
        if (hold := job.notes.hold)
    }
    for name, pod in state.foreign_pending.items():
        if pod.holds_on:
            holds[pod.serial] = inputs.RestoredHold("", name, ((0, pod.holds_on.name),), pod.free_since)
    return tuple(holds[serial] for serial in sorted(holds))


def _finished(state: State, mentions: _Mentions) -> Iterator[tuple[str, str, str, str]]:
    found = dict.fromkeys(mentions.words, ("", ""))
    for key, job_id in state.client_ids.items():
        queue, _, client_id = key.partition("\0")
        if mentions.has(client_id):
            found[job_id] = queue, client_id
    for job_id in sorted(job_id for job_id in found if job_id in state.finished and job_id not in state.jobs):
        yield job_id, state.finished[job_id], *found[job_id]
