"""Follows jobs through history, for `Client.watch` and `Client.wait`."""

import math
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fairlog.events.log import Log
from fairlog.ingester.outcomes import Outcome

FINAL_STATES = frozenset({"succeeded", "failed", "cancelled", "rejected"})


class JobUpdate(NamedTuple):
    time_ms: int
    cycle: int
    job_id: str
    name: str  # empty for a job that had ended before the watch began
    state: str  # pending, queued, running, succeeded, failed, cancelled or rejected
    reason: str = ""


class Deadline:
    def __init__(self, timeout_s: float | None) -> None:
        self.timeout_s = timeout_s
        self._at = math.inf if timeout_s is None else time.monotonic() + timeout_s

    def left_s(self, at_most: float = math.inf) -> float:
        return max(0.0, min(at_most, self._at - time.monotonic()))


def of_all_jobs(log: Log, deadline: Deadline) -> Iterator[JobUpdate]:
    raise NotImplementedError("waits for the scheduler's follower")


def of_jobs(log: Log, outcomes: Sequence[Outcome], ids: Sequence[str], deadline: Deadline) -> Iterator[JobUpdate]:
    raise NotImplementedError("waits for the scheduler's follower")
