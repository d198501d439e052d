"""One cycle again, exactly, with a change."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from fairlog.events.catalog import Row
from fairlog.events.decisions import RequestRefused
from fairlog.events.history import Step
from fairlog.replay.explain.obstacle import obstacles
from fairlog.replay.fates import Fate, fates
from fairlog.replay.line import measure
from fairlog.replay.narration import Name, names_in, narrate
from fairlog.replay.rerun import same, suppose
from fairlog.replay.timeline import Timeline
from fairlog.replay.whatif.change import Change
from fairlog.replay.words import as_datetime
from fairlog.scheduler import snapshot
from fairlog.scheduler.apply import apply_batches, apply_inputs, begin_cycle
from fairlog.scheduler.decide import decide
from fairlog.scheduler.state import State

REASONS = 200  # kinds of waiting job whose reason is worked out


class Difference(NamedTuple):
    job_id: str
    name: str
    queue: str
    before: str
    after: str


class CycleWhatIf(NamedTuple):
    cycle: int
    time: datetime
    changes: list[str]
    differences: list[Difference]  # one for each job whose fate differs
    identical: bool  # in every decision, the reasons for waiting included
    matches_record: bool  # False if today's code decides the cycle otherwise; `before` is then today's code too
    exact: bool = True
    other_cycles: Sequence[int] = ()  # at the time that was asked for


def whatif_cycle(timeline: Timeline, cycle: int, change: Change) -> CycleWhatIf:
    plain, step = timeline.before(cycle)
    changed = snapshot.restore(snapshot.dump(plain))
    apply_inputs(plain, step)
    changes = change.resolve(plain.settings, {name: node.report for name, node in plain.nodes.items()})
    _apply_changed(changed, step, change)
    jobs = changed.jobs | plain.jobs
    name = names_in(changed, plain)
    old, new = decide(plain), decide(changed)
    before, after = _Side(plain, old, name), _Side(changed, new, name)
    differences = [
        Difference(job_id, name(job_id), jobs[job_id].template.spec.queue if job_id in jobs else "", *texts)
        for job_id in before.fates | after.fates
        if before.course(job_id) != after.course(job_id) and (texts := (before.text(job_id), after.text(job_id)))
    ]
    time = as_datetime(step.cycle.time_ms)
    return CycleWhatIf(cycle, time, changes, differences, same(old, new), same(old, step.cycle.decisions))


def _apply_changed(state: State, step: Step, change: Change) -> None:
    """The settings go in before the inputs, which may need them, and once more after, when they must be valid."""
    cycle = step.cycle
    begin_cycle(state, cycle.number, cycle.time_ms, cycle.observed)
    suppose(state, change.configured)
    for offset, batch in step.inputs:
        apply_batches(state, [(offset, batch._replace(events=[change.over_settings(row) for row in batch.events]))])
    nodes = change.node_events({name: node.report for name, node in state.nodes.items()})
    for refusal in suppose(state, [*change.configured, *nodes]).values():
        raise change.refuse(RequestRefused._make(refusal).reason)


class _Side:
    def __init__(self, state: State, rows: list[Row], name: Name) -> None:
        self._state, self._name = state, name
        self.fates = fates(rows)
        self._reasons: dict[object, str] = {}
        measure(state)

    def course(self, job_id: str) -> list[Row]:
        """Its decisions, without the shares that a preemption compared."""
        return [row[:5] for row in self.fates.get(job_id, Fate()).decisions]

    def text(self, job_id: str) -> str:
        if fate := self.fates.get(job_id):
            return "; ".join(narrate(row, self._name, brief=True) for row in fate.decisions)
        job = self._state.jobs.get(job_id)
        if not job or job.state not in ("pending", "queued"):
            return "keeps running" if job and job.state == "running" else str(self._state.job_state(job_id))
        key = job.template, job.phase
        if key not in self._reasons and len(self._reasons) < REASONS:
            self._reasons[key] = f"waits {obstacles(self._state, job)[0].phrase(self._state)}"
        return self._reasons.get(key, "waits")
