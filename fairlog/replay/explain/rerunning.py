"""Looks into a past cycle at the instant when it served one job."""

from collections.abc import Callable
from typing import TypeVar

from fairlog.replay.line import measure
from fairlog.replay.rerun import same
from fairlog.replay.timeline import Timeline
from fairlog.scheduler.decide import decide
from fairlog.scheduler.model.jobs import Job
from fairlog.scheduler.model.pools import Pool
from fairlog.scheduler.state import State

T = TypeVar("T")


def not_shown(cycle: int) -> str:
    return (
        f"Today's code decides cycle {cycle} otherwise than the record, so no more can be said for certain. "
        f"`fairlog replay bisect --from {cycle}` shows the difference."
    )


def when_served(timeline: Timeline, cycle: int, job_id: str, look: Callable[[State, Job, Pool], T]) -> T | None:
    """What `look` saw just before the job's lease or claim. None unless the whole cycle came out as recorded."""
    state, step = timeline.deciding(cycle)
    seen: list[T] = []

    def record(job: Job, pool: str, outcome: str) -> None:
        if job.id == job_id and outcome != "passed_over" and not seen:
            measure(state)
            seen.append(look(state, job, state.pools[pool]))

    return seen[0] if same(decide(state, record), step.cycle.decisions) and seen else None
