"""A log, a scheduler and a simulated executor that share one virtual clock."""

from fairlog.events.catalog import Row
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.history import Cursor
from fairlog.events.log import Stream
from fairlog.events.records import Batch, Cycle, pack_batches
from fairlog.executors.simulated import SimulatedExecutor
from fairlog.ingester.expand import job_id
from fairlog.scheduler.follower import Follower
from fairlog.scheduler.service import Scheduler
from fairlog.scheduler.state import State

EVENTS_IN_A_RECORD = 2_000


def job_id_for(number: int) -> str:
    """The same in every run, and made like a producer's."""
    return job_id("simulated", number)


class VirtualCluster:
    def __init__(
        self, log: EmbeddedLog, now: int, executor: SimulatedExecutor, sender: str, state: State | None = None
    ) -> None:
        """Given a `state`, an empty log goes on from there, and is good for nothing afterwards."""
        self.log = log
        self.now = now
        self.executor = executor
        self._sender = sender
        self._unwritten: list[tuple[int, list[str], list[Row]]] = []
        self.published = 0  # events so far, which is the origin of the next
        self._origin = 0  # of the first unwritten event
        self._written = self._read = log.end(Stream.EVENTS)
        self._start_scheduler(Follower(log, start=(state, Cursor(state.cycle))) if state else None)

    def _start_scheduler(self, follower: Follower | None = None) -> None:
        self._candidacy = self.log.stand()
        leadership = self._candidacy.elected(0)
        assert leadership, "nobody else stands for a simulated log"
        self.scheduler = Scheduler(self.log, leadership, lambda: self.now, follower)

    def restart_scheduler(self) -> None:
        self.write()
        self.close()
        self._start_scheduler()

    def close(self) -> None:
        self.scheduler.close()
        self._candidacy.close()

    def publish(self, event: Row, time_ms: int | None = None, sender: str = "") -> None:
        """The event reaches the log by the next `write`."""
        time_ms = self.now if time_ms is None else time_ms
        if not self._unwritten or self._unwritten[-1][0] != time_ms:
            self._unwritten.append((time_ms, [], []))
        _, senders, events = self._unwritten[-1]
        senders.append(sender or self._sender)
        events.append(event)
        self.published += 1
        if self.published - self._origin >= EVENTS_IN_A_RECORD:
            self.write()

    def write(self) -> None:
        if not self._unwritten:
            return
        batches = []
        for time_ms, senders, events in self._unwritten:
            origins = list(range(self._origin, self._origin + len(events)))
            batches.append(Batch(time_ms, "", origins, senders, events))
            self._origin += len(events)
        self._unwritten = []
        self._written = self.log.append(Stream.EVENTS, pack_batches(batches))

    def move_to(self, time_ms: int) -> None:
        """Lets the executor do what it was asked, moves the clock, and publishes all that it has to report."""
        self.executor.act(self.now)
        self.now = time_ms
        self.executor.run_until(time_ms)
        self.publish_reports()

    def publish_reports(self) -> None:
        for time_ms, event in self.executor.take_reports():
            self.publish(event, time_ms)

    def observe(self, cycle: Cycle) -> None:
        """Takes each cycle that the scheduler's `run_cycle` returns."""
        self._read = cycle.events_end
        self.executor.observe(cycle)

    @property
    def has_unread(self) -> bool:
        return bool(self._unwritten) or self._read < self._written
