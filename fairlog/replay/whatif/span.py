"""A span of history simulated twice, without and with a change. What the simulation gets wrong, both share."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import NamedTuple

from fairlog.events.catalog import Row, typed
from fairlog.events.decisions import RequestRefused
from fairlog.events.inputs import NodeReported
from fairlog.executors.simulated import SimulatedExecutor, Work
from fairlog.replay.continuation import carry_on, unwatched
from fairlog.replay.rerun import suppose
from fairlog.replay.simulation import engine
from fairlog.replay.simulation.engine import Arrival
from fairlog.replay.timeline import Moment, Timeline
from fairlog.replay.whatif.change import Change
from fairlog.replay.whatif.recording import Recording
from fairlog.replay.whatif.tally import Figures, Tally
from fairlog.replay.words import as_datetime, count
from fairlog.scheduler import snapshot
from fairlog.scheduler.state import State

MOVERS = 5  # jobs named at each end
NOTHING = Figures(0, 0, 0, 0.0, 0.0, 0.0, 0.0, 0, 0.0)


class QueueEstimate(NamedTuple):
    queue: str  # empty for all queues together
    recorded: Figures
    before: Figures  # simulated under the recorded settings
    after: Figures


class Mover(NamedTuple):
    job_id: str
    name: str
    queue: str
    wait_before_s: float
    wait_after_s: float


class SpanWhatIf(NamedTuple):
    first_cycle: int
    last_cycle: int
    start: datetime
    end: datetime
    changes: list[str]
    queues: list[QueueEstimate]
    movers: list[Mover]  # the jobs whose wait changes most, the largest gain first
    notes: list[str]
    exact: bool = False


def whatif_span(
    timeline: Timeline,
    first: Moment,
    last: Moment,
    change: Change,
    lose_work: bool = False,
    on_progress: Callable[[float], None] = lambda _: None,
) -> SpanWhatIf:
    state, cursor = timeline.after(first.cycle - 1)
    packed, end_ms = snapshot.dump(state), last.time_ms
    recording = Recording(timeline.log, state, cursor, first, last)
    recorded = recording.finish(end_ms)
    changes = change.resolve(recording.settings, recording.nodes, recording.superseded)
    for refusal in suppose(state, change.configured).values():
        raise change.refuse(RequestRefused._make(refusal).reason)
    durations, guesses = recording.durations(lose_work)

    def simulate(start: State, arrivals: Iterable[Arrival], done_before: float) -> Tally:
        executor = SimulatedExecutor(evicted_work_is_lost=lose_work)
        executor.work = {job_id: Work(ms, recording.time_limits[job_id]) for job_id, ms in durations.items()}
        tally = Tally(start, first.time_ms)
        with carry_on(start, first.time_ms, executor) as cluster:
            start.observer = tally
            for _ in engine.run(cluster, arrivals, end_ms + 1):
                on_progress(done_before + (cluster.now - first.time_ms) / max(1, end_ms - first.time_ms) / 2)
        return tally

    plain = simulate(snapshot.restore(packed), recording.arrivals, 0)
    start = snapshot.restore(packed)
    opening = [*change.configured, *change.node_events({n: unwatched(start, node) for n, node in start.nodes.items()})]
    arrivals = [Arrival(first.time_ms, event) for event in opening]
    arrivals += [Arrival(each.time_ms, _changed(change, each.event)) for each in recording.arrivals]
    changed = simulate(start, arrivals, 0.5)
    columns = recorded, plain.finish(end_ms), changed.finish(end_ms)
    names = sorted({queue for figures in columns for queue in figures}, key=lambda queue: (not queue, queue))
    queues = [QueueEstimate(queue, *(figures.get(queue, NOTHING) for figures in columns)) for queue in names]
    times = as_datetime(first.time_ms), as_datetime(end_ms)
    notes = _notes(guesses, lose_work, end_ms == first.time_ms)
    return SpanWhatIf(first.cycle, last.cycle, *times, changes, queues, _movers(plain, changed), notes)


def _changed(change: Change, row: Row) -> Row:
    return change.over_node(event) if isinstance(event := typed(row), NodeReported) else change.over_settings(row)


def _movers(before: Tally, after: Tally) -> list[Mover]:
    movers = [
        Mover(job_id, *job, before.waited_ms[job_id] / 1000, after.waited_ms[job_id] / 1000)
        for job_id, job in before.jobs.items()
        if job_id in after.jobs and before.waited_ms[job_id] != after.waited_ms[job_id]
    ]
    movers.sort(key=lambda each: each.wait_after_s - each.wait_before_s)
    gains = [each for each in movers[:MOVERS] if each.wait_after_s < each.wait_before_s]
    return gains + [each for each in movers[-MOVERS:] if each.wait_after_s > each.wait_before_s]


def _notes(guesses: int, lose_work: bool, is_instant: bool) -> list[str]:
    evicted = "starts again from nothing" if lose_work else "resumes where it stopped (--lose-work changes that)"
    notes = [f"Each job runs for as long as it was seen to, and an evicted one {evicted}."]
    if guesses:
        notes.append(f"For {count(guesses, 'job')} that never ran, it takes the time_limit or the queue's median.")
    if is_instant:
        notes.append("No time passes in this span, so all its waits and hours are 0.")
    return notes
