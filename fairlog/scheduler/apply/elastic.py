"""What reports from elastic jobs, and the decisions of `resize`, do to the state."""

from fairlog.events.catalog import Row
from fairlog.events.inputs import WHOLE_PROGRESS
from fairlog.scheduler.apply.transitions import withdraw
from fairlog.scheduler.model.jobs import FINAL_PHASES, RETURNING, Job
from fairlog.scheduler.model.training import work_done
from fairlog.scheduler.state import State

MAX_WORK_MS = 10**14


def _work(state: State, job: Job) -> int:
    return min(MAX_WORK_MS, work_done(job, state.resized_at, state.now, state.settings.config.restart_cost_ms))


def curve_reported(state: State, row: Row, record: int) -> None:
    job_id, speedup, speedup_multi_node, progress, _ = row
    job = state.jobs.get(job_id)
    if job is None or job.phase in FINAL_PHASES or not job.template.spec.speedup:
        if state.observer:
            state.observer.input_ignored("the job is unknown, has ended or is not elastic")
        return
    notes = job.noted()
    if speedup:
        notes.speedup, notes.speedup_multi_node = tuple(speedup), tuple(speedup_multi_node)
    if progress:
        notes.total_work_ms = min(MAX_WORK_MS, _work(state, job) * WHOLE_PROGRESS // progress)


def elastic_restored(state: State, row: Row, record: int) -> None:
    state.resized_at, jobs, _ = row
    for job_id, *known in jobs:
        if job := state.jobs.get(job_id):
            notes = job.noted()
            notes.speedup, notes.speedup_multi_node, notes.work_ms, notes.total_work_ms = known


def resize_ran(state: State, row: Row) -> None:
    for pool in state.pools.values():
        for job in pool.elastic:
            job.notes.work_ms = _work(state, job)
    state.resized_at = state.now


def job_resized(state: State, row: Row) -> None:
    job = state.jobs[row[0]]
    safe_until = job.notes.safe_until
    withdraw(state, job, RETURNING, "resized")
    job.notes.safe_until = safe_until
