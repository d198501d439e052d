"""One cycle on its own, in stored values and with its real names."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fairlog.events.catalog import Row
from fairlog.events.inputs import JobSubmitted
from fairlog.replay.scenario.opening import Opening


class Case(NamedTuple):
    cycle: int
    time_ms: int
    opening: Opening  # its `restored` has an entry for every job
    inputs: list[Row]  # as instances of their classes
    decisions: Sequence[Row]
    job: str = ""  # that it was shrunk for,
    job_state: str = ""  # and where the cycle leaves that

    def jobs(self) -> Iterator[JobSubmitted]:
        yield from self.opening.jobs
        yield from (event for event in self.inputs if isinstance(event, JobSubmitted))
