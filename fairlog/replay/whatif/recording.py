"""What a span of history gives a simulation: the inputs from outside, and how long each job ran."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from statistics import median_low

from fairlog.events import inputs
from fairlog.events.catalog import Row, tag_of
from fairlog.events.history import Cursor
from fairlog.events.inputs import NodeRemoved, NodeReported
from fairlog.events.log import Log
from fairlog.events.records import Batch
from fairlog.events.specs import unpack_payload
from fairlog.projections.query import Session
from fairlog.replay.continuation import unwatched
from fairlog.replay.explain.estimate import KnownWork
from fairlog.replay.simulation.engine import Arrival
from fairlog.replay.timeline import Moment
from fairlog.replay.whatif.tally import Tally
from fairlog.scheduler.follower import Follower
from fairlog.scheduler.model.jobs import SUBMISSION_STEP, Job
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.state import State

# Pods are simulated, and nodes come from the changes that were made to them.
KEPT = frozenset(
    map(
        tag_of,
        [
            *(inputs.JobSubmitted, inputs.JobsCancelled, inputs.JobsReprioritized, inputs.Configured),
            *(inputs.NodeCordoned, inputs.ForeignPodReported, inputs.ForeignPodGone, inputs.ResourcesOrdered),
        ],
    )
)
# Each attempt that was not over when the span began, also after the span, with the state that ended it.
_RUNS = """
SELECT job_id, list(until - since ORDER BY cycle) AS lengths, arg_max_null(next, cycle) AS outcome
FROM (
    SELECT job_id, state, cycle, epoch_ms(since) AS since, epoch_ms(until) AS until,
        lead(state) OVER later AS next, lead(cycle) OVER later AS next_cycle
    FROM job_states WHERE job_number BETWEEN $low AND $high
    WINDOW later AS (PARTITION BY job_number ORDER BY cycle)
)
WHERE state = 'running' AND coalesce(next_cycle >= $first, true) GROUP BY job_id
"""


class Recording(Tally):
    """Follows the record through the span, and so also measures it."""

    def __init__(self, log: Log, state: State, cursor: Cursor, first: Moment, last: Moment) -> None:
        super().__init__(state, first.time_ms)
        self._log, self._first = log, first
        self.arrivals: list[Arrival] = []
        self.nodes = {name: node.report for name, node in state.nodes.items()}  # all that there were
        self._settings = {first.cycle: state.settings}  # by the cycle from which they were in force
        self.time_limits = {job.id: job.template.spec.time_limit_ms for job in state.jobs.values()}
        known = KnownWork(log, state)
        self._stated = {job.id: known.stated_ms(job) for job in state.jobs.values()}
        lowest = min((job.submission for job in state.jobs.values()), default=state.next_submission)
        with closing(Follower(log, self, last.cycle, (state, cursor))) as follower:
            follower.catch_up()
        self.settings = state.settings
        self.superseded = dict(zip(list(self._settings)[1:], self._settings.values(), strict=False))
        self._numbers = {"low": lowest // SUBMISSION_STEP, "high": state.next_submission // SUBMISSION_STEP}

    def input_read(self, batch: Batch, index: int) -> None:
        if batch.events[index][-1] in KEPT:
            self.arrivals.append(Arrival(self._state.now, batch.events[index]))

    def job_submitted(self, job: Job, row: Row) -> None:
        super().job_submitted(job, row)
        self.time_limits[job.id] = job.template.spec.time_limit_ms
        self._stated[job.id] = unpack_payload(row[3]).get("duration_ms") if row[3] else None

    def settings_changed(self) -> None:
        self._settings[self._state.cycle] = self._state.settings

    def node_changed(self, node: Node, removed: bool) -> None:
        self.nodes[node.name] = node.report
        event: NodeRemoved | NodeReported = NodeRemoved(node.name) if removed else unwatched(self._state, node)
        self.arrivals.append(Arrival(self._state.now, event))

    def durations(self, work_is_lost: bool) -> tuple[dict[str, int | None], int]:
        """What each job has left to run, from the start of its present attempt; and how many of those are guesses."""
        with Session(self._log) as session:
            rows = session.run(_RUNS, {**self._numbers, "first": self._first.cycle}).to_pylist()
        found: dict[str, int | None] = {}
        by_queue: dict[str, list[int]] = defaultdict(list)
        for row in rows:
            if (job_id := row["job_id"]) not in self.jobs:
                continue
            if row["outcome"] in ("succeeded", "failed"):
                found[job_id] = length = row["lengths"][-1] if work_is_lost else sum(row["lengths"])
                by_queue[self.jobs[job_id][1]].append(length)
            else:  # it was never seen to end by itself
                found[job_id] = self._stated[job_id]
        typical = {queue: median_low(lengths) for queue, lengths in by_queue.items()}
        overall, guesses = _median(length for lengths in by_queue.values() for length in lengths), 0
        for job_id, (_, queue) in self.jobs.items():
            if job_id not in found:
                guesses += (stated := self._stated[job_id]) is None
                found[job_id] = (
                    stated if stated is not None else self.time_limits[job_id] or typical.get(queue, overall)
                )
        return found, guesses


def _median(lengths: Iterable[int]) -> int | None:
    return median_low(known) if (known := list(lengths)) else None
