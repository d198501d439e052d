"""An executor's dealings with the log: it follows the leases, and sends reports and heartbeats."""

import logging
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from fairlog.errors import LogUnavailable
from fairlog.events.catalog import tag_of
from fairlog.events.inputs import JobSubmitted
from fairlog.events.log import Log, Stream
from fairlog.events.records import Heartbeat, unpack_batches
from fairlog.events.specs import unpack_payload
from fairlog.executors.environment import is_in_a_cluster
from fairlog.executors.supervisor import supervisor_url
from fairlog.ingester.publisher import Publisher
from fairlog.scheduler.follower import Follower
from fairlog.scheduler.model.jobs import Job, Pod
from fairlog.scheduler.observer import Observer

SLICE_S = 0.25  # the longest it reads or starts pods before it tends those that run
HEARTBEAT_S = 2.0
RETRY_S = 1.0
PAUSE_S = 0.01
REPORTS_AT_ONCE = 1_000
logger = logging.getLogger(__name__)

Key = tuple[str, int]  # job id, lease


class End(NamedTuple):
    outcome: str
    exit_code: int | None = None
    message: str = ""


class LeaseChanges(Observer):
    """Collects the leases that have begun, been told to stop or ended, on the nodes that `is_ours` picks by name."""

    def __init__(self, is_ours: Callable[[str], bool]) -> None:
        self._is_ours = is_ours
        self.leases: dict[Key, None] = {}

    def pod_leased(self, pod: Pod) -> None:
        if self._is_ours(pod.node.name):
            self.leases[pod.job.id, pod.lease] = None

    pod_stopping = pod_leased

    def pod_ended(self, pod: Pod, outcome: str, exit_code: int | None, message: str) -> None:
        self.pod_leased(pod)


class Link:
    """Reports wait, in order, until the log takes them."""

    def __init__(self, log: Log, executor: str, observer: Observer) -> None:
        self._log, self._executor = log, executor
        self._publisher = Publisher(log, executor)
        self._follower = Follower(log, observer)
        self.state = self._follower.state
        self._reports: list[dict[str, Any]] = []
        self._submitted = lru_cache(maxsize=16)(self._read_submitted)
        self._next_heartbeat = self._next_try = 0.0
        self._log_is_out = False

    def attempt(self, work: Callable[[], None]) -> None:
        """Does work that needs the log, unless the log is out of reach."""
        if time.monotonic() < self._next_try:
            time.sleep(PAUSE_S)
            return
        try:
            work()
        except LogUnavailable as error:
            if not self._log_is_out:
                logger.warning("cannot reach the log; pods go on and reports wait", extra={"error": str(error)})
            self._log_is_out, self._next_try = True, time.monotonic() + RETRY_S
        else:
            if self._log_is_out:
                logger.info("reached the log again")
            self._log_is_out = False

    def follow(self, wait_s: float) -> bool:
        """Whether it has caught up."""
        until = time.monotonic() + wait_s + SLICE_S
        return all(time.monotonic() < until for _ in self._follower.steps(wait_s))

    def live_lease(self, key: Key) -> Pod | None:
        job = self.state.jobs.get(key[0])
        return job.pods.get(key[1]) if job else None

    def payload(self, job: Job) -> dict[str, Any]:
        payload = unpack_payload(self._submitted(job.record)[job.id][1])
        if "adaptdl" in payload.get("frameworks", {}):
            url = supervisor_url(self._log.data_dir, job.id, on_this_machine=not is_in_a_cluster(job))
            payload["frameworks"]["adaptdl"]["supervisor_url"] = url
        return payload

    def sender(self, job: Job) -> str:
        return self._submitted(job.record)[job.id][0]

    def report(self, type: str, **keys: Any) -> None:
        self._reports.append({"type": type, **keys})

    def report_start(self, key: Key) -> None:
        self.report("pod_started", job_id=key[0], lease=key[1])

    def report_end(self, key: Key, end: End) -> None:
        self.report("pod_ended", job_id=key[0], lease=key[1], **end._asdict())

    def send_reports(self) -> None:
        while self._reports:
            self._publisher.publish(Stream.CONTROL, self._reports[:REPORTS_AT_ONCE])
            del self._reports[:REPORTS_AT_ONCE]

    def beat(self, reconciled_cycle: int) -> None:
        """Sends a heartbeat if one is due."""
        if time.monotonic() >= self._next_heartbeat:
            self._log.append(Stream.CONTROL, [Heartbeat(self._executor, reconciled_cycle).pack()])
            self._next_heartbeat = time.monotonic() + HEARTBEAT_S

    def beat_soon(self) -> None:
        self._next_heartbeat = 0.0

    def close(self) -> None:
        self._follower.close()

    def _read_submitted(self, offset: int) -> dict[str, tuple[str, bytes]]:
        """Each job's sender and payload, by its id."""
        batches = unpack_batches(offset, self._log.fetch(offset))
        tag = tag_of(JobSubmitted)
        sent = (each for batch in batches for each in zip(batch.senders, batch.events, strict=True))
        jobs = ((sender, JobSubmitted._make(row)) for sender, row in sent if row[-1] == tag)
        return {job.job_id: (sender, job.payload) for sender, job in jobs}
