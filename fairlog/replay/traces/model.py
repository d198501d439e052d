"""A trace, whatever file it came from."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from fairlog.errors import BadInput
from fairlog.events.inputs import Configured
from fairlog.events.specs import Amounts, JobSpec
from fairlog.executors.simulated_training import Training
from fairlog.replay.limits import MAX_JOBS
from fairlog.replay.traces import values

LINES_NAMED = 10


class TraceJob(NamedTuple):
    name: str
    submit_ms: int
    duration_ms: int
    spec: JobSpec  # of one task
    priority: int = 0
    job_set: str = ""
    depends_on: tuple[int, ...] = ()  # places in the trace's jobs
    training: Training | None = None  # how an elastic job progresses, which the scheduler is never told
    user: str = ""


class Unusable(Exception):
    """A row that is well formed but holds no job to simulate. The message is the reason that it is counted under."""


@dataclass
class Trace:
    file: str
    skip_unreadable: bool = False
    time_format: str | None = None  # as for strptime
    format: str = ""
    jobs: list[TraceJob] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)  # rows, by reason
    unreadable: list[str] = field(default_factory=list)  # the first few places, each with its cause
    adjusted: Counter[str] = field(default_factory=Counter)  # jobs that were kept but changed, by how
    notes: list[str] = field(default_factory=list)
    machine: Amounts = ()  # all that the recorded cluster had, if the file tells
    node_resources: Amounts = ()  # one of its nodes, if that is known
    settings: Configured | None = None
    splits_wide_jobs: bool = True
    tick_ms: int = 0  # if not 0, the scheduler runs only so often

    @contextmanager
    def row(self, place: str) -> Iterator[None]:
        """Counts a row that raises Unusable, and names one that raises ValueError."""
        try:
            yield
        except Unusable as reason:
            self.skipped[str(reason)] += 1
        except ValueError as cause:
            if not self.skip_unreadable:
                raise BadInput(f"{self.file}, {place}: {cause} (--skip-unreadable leaves such rows out)") from None
            self.skipped["unreadable"] += 1
            if len(self.unreadable) < LINES_NAMED:
                self.unreadable.append(f"{place}: {cause}")
        self.check_size(0)

    def moment_ms(self, text: str) -> int:
        return values.moment_ms(text, self.time_format)

    def report_progress(self) -> None:
        if not (elastic := [job.training for job in self.jobs if job.training]):
            raise BadInput(f"--report-progress: {self.file} has no elastic jobs")
        for training in elastic:
            training.reports_progress = True

    def check_size(self, more: int) -> None:
        if len(self.jobs) + more > MAX_JOBS:
            raise BadInput(f"{self.file}: a trace may hold at most {MAX_JOBS:,} jobs")

    def cut_to_limit(self, duration_ms: int, time_limit_ms: int) -> int:
        """Batch systems record a job that they killed as running a little past its limit."""
        if 0 < time_limit_ms < duration_ms:
            self.adjusted["run time cut to the time limit"] += 1
            return time_limit_ms
        return duration_ms
