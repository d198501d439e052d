"""Follows jobs through history, for `Client.watch` and `Client.wait`."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

from fairlog.errors import BadInput
from fairlog.events.catalog import Row, tag_of
from fairlog.events.decisions import RequestRefused
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.history import Cursor, open_records
from fairlog.events.inputs import JobSubmitted
from fairlog.events.log import Log, Stream
from fairlog.events.records import Batch
from fairlog.events.requests.base import shown
from fairlog.ingester import expand
from fairlog.ingester.outcomes import Deadline, Outcome
from fairlog.scheduler import snapshot
from fairlog.scheduler.follower import Follower
from fairlog.scheduler.model.jobs import Job, Pod
from fairlog.scheduler.observer import Observer
from fairlog.scheduler.state import State

UNFINISHED = ("pending", "queued", "running")
INBOX_WAIT_S = 10.0  # how long a job that Kafka's ingester has yet to forward may take to appear
_SUBMITTED, _REFUSED = tag_of(JobSubmitted), tag_of(RequestRefused)


class JobUpdate(NamedTuple):
    time_ms: int
    cycle: int
    job_id: str
    name: str  # may be empty for a job that was rejected
    state: str  # pending, queued, running, succeeded, failed, cancelled or rejected
    reason: str = ""
    exit_code: int | None = None  # of the last pod that succeeded or failed, once the job has done so


class Watch(Observer):
    """Begins at the log's end as it is when this is made. `job_ids` of None means every job.

    A snapshot keeps only the state of a job that has ended. `in_full` replays its end, for the other fields.
    """

    def __init__(self, log: Log, job_ids: Sequence[str] | None, in_full: bool = False) -> None:
        self._log = log
        self._everything = False
        self._latest: dict[str, JobUpdate | None] = dict.fromkeys(job_ids or ())
        self._changes: list[JobUpdate] = []
        self._exit_codes: dict[str, dict[str, int | None]] = {}  # of unfinished jobs, by the state that they may end in
        self._follower = Follower(log, self, start=_before_any_ended(log, job_ids or ()) if in_full else None)
        self._state = self._follower.state
        self._follower.catch_up()
        self._changes.clear()
        self._everything = job_ids is None

    def job_submitted(self, job: Job, row: Row) -> None:
        self.job_changed(job, "submitted")

    def job_changed(self, job: Job, reason: str) -> None:
        exit_codes = {} if job.state in UNFINISHED else self._exit_codes.pop(job.id, {})
        if self._everything or job.id in self._latest:
            self._note(job.id, job.name, job.state, reason, exit_codes.get(job.state))

    def pod_ended(self, pod: Pod, outcome: str, exit_code: int | None, message: str) -> None:
        if not pod.stopping:
            self._exit_codes.setdefault(pod.job.id, {})["succeeded" if outcome == "succeeded" else "failed"] = exit_code

    def decision_read(self, row: Row) -> None:
        if row[-1] != _REFUSED:
            return
        source, origin, outcome, reason, job_id, _ = row
        if outcome == "rejected" and job_id and (self._everything or job_id in self._latest):
            self._note(job_id, "", "rejected", reason)
        elif outcome == "duplicate" and (repeat := expand.job_id(source, origin)) in self._latest:
            del self._latest[repeat]
            if job_id not in self._latest:
                self._look_up(job_id)

    def _note(self, job_id: str, name: str, job_state: str, reason: str, exit_code: int | None = None) -> None:
        self._changes.append(JobUpdate(self._state.now, self._state.cycle, job_id, name, job_state, reason, exit_code))
        if not self._everything:
            self._latest[job_id] = self._changes[-1]

    def _look_up(self, job_id: str) -> None:
        if job_state := self._state.job_state(job_id):
            job = self._state.jobs.get(job_id)
            self._note(job_id, job.name if job else "", job_state, "")

    def _next_changes(self, deadline: Deadline) -> list[JobUpdate]:
        next(self._follower.steps(deadline.wait_s()), None)
        changes, self._changes = self._changes, []
        return changes

    def of_all_jobs(self, deadline: Deadline) -> Iterator[JobUpdate]:
        with closing(self._follower):
            while not deadline.passed():
                yield from self._next_changes(deadline)

    def until_ended(self, rejected: Sequence[Outcome], deadline: Deadline) -> Iterator[JobUpdate]:
        """`rejected` may hold jobs that the ingester refused, of which the scheduler knows nothing."""
        with closing(self._follower):
            for each in rejected:
                self._note(each.job_id, each.name, "rejected", each.reason)
            for job_id in [job_id for job_id, update in self._latest.items() if update is None]:
                self._look_up(job_id)
            self._changes.clear()
            yield from filter(None, self._latest.values())
            appear = Deadline(0 if isinstance(self._log, EmbeddedLog) else INBOX_WAIT_S)
            for job_id in self._in_turn():
                while job_id in self._latest and not _has_ended(update := self._latest[job_id]):
                    if update is None and appear.passed():
                        self._refuse_unknown()
                        appear = Deadline(None)
                    if deadline.passed():
                        raise TimeoutError(f"job {shown(job_id)} has not ended after {deadline.seconds:g} s")
                    yield from self._next_changes(deadline)

    def _in_turn(self) -> Iterator[str]:
        """Unknown jobs first, so that a wrong id is refused at once. One may turn out to repeat another job."""
        while waiting := [job_id for job_id, update in self._latest.items() if not _has_ended(update)]:
            yield from sorted(waiting, key=lambda job_id: self._latest[job_id] is not None)

    def _refuse_unknown(self) -> None:
        """A job that no cycle has read yet is no fault."""
        unknown = {job_id for job_id, update in self._latest.items() if update is None}
        with closing(self._log.reader(Stream.EVENTS, self._follower.cursor.events_offset)) as reader:
            while unknown and (records := reader.read()):
                unknown -= {row[0] for _, batch in open_records(records) for row in _submissions(batch)}
        if unknown:
            raise BadInput(f"no job has the id {shown(min(unknown))}, or it ended over seven days ago")


def _before_any_ended(log: Log, job_ids: Sequence[str]) -> tuple[State, Cursor]:
    start = snapshot.load(log)
    while start and not start[0].finished.keys().isdisjoint(job_ids):
        start = snapshot.load(log, start[1].cycle - 1)
    return start or (State(), Cursor())


def _submissions(batch: Batch) -> Iterator[Row]:
    return (row for row in batch.events if row[-1] == _SUBMITTED)


def _has_ended(update: JobUpdate | None) -> bool:
    return update is not None and update.state not in UNFINISHED
