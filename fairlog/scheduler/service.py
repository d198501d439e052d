"""The thin loop around `apply` and `decide`: read, decide, commit. All clocks and I/O are here."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing

from fairlog.collector import collect_rarely
from fairlog.errors import Deposed, LogDamaged, LogUnavailable
from fairlog.events.history import Cursor, open_records
from fairlog.events.inputs import Configured
from fairlog.events.log import Leadership, Log, Record
from fairlog.events.records import Cycle, pack_cycle
from fairlog.events.settings import Settings
from fairlog.scheduler import snapshot
from fairlog.scheduler.apply import apply_batches, begin_cycle
from fairlog.scheduler.clock import ClusterClock
from fairlog.scheduler.culprit import CycleFailed, diagnose, look_ahead
from fairlog.scheduler.decide import POLICY_VERSION, decide, next_deadline
from fairlog.scheduler.follower import Follower
from fairlog.scheduler.heartbeats import Heartbeats

logger = logging.getLogger("fairlog.scheduler")

MAX_CYCLE_BYTES = 64_000_000  # of events; the next cycle reads on
BACKLOG_BYTES = 1_000_000  # a read this large suggests that more is waiting
CYCLE_GAP_MS = 8  # under load, so that cycles carry many events and leave the embedded log free for producers
IDLE_S = 0.25
RETRY_S = 1.0


def _uptime() -> int:
    return time.monotonic_ns() // 1_000_000


class Scheduler:
    """After any exception its state is ahead of the log, and it must be thrown away."""

    def __init__(
        self,
        log: Log,
        leadership: Leadership,
        clock: Callable[[], int] | None = None,
        follower: Follower | None = None,
        read_to: int = 0,
    ) -> None:
        """Its first cycle reads `events` at least up to the offset `read_to`, however much that is."""
        collect_rarely()
        self._follower = follower or Follower(log)
        self.state = self._follower.catch_up()
        self.cursor = self._follower.cursor
        self._leadership, self._read_to = leadership, read_to
        self._clock = uptime = clock or ClusterClock()
        if isinstance(self._clock, ClusterClock):
            self._clock.reach(self.state.now)
            uptime = _uptime  # an executor is not silent while this machine sleeps
        self.heartbeats = Heartbeats(log, self.state, self._clock(), uptime)
        self.unsaved = self._follower.unsaved

    @property
    def deadline(self) -> int | None:
        return next_deadline(self.state)

    def run_cycle(self, wait_s: float = 0.0) -> Cycle | None:
        """Waits up to `wait_s` for events. With nothing read and nothing decided, nothing is written."""
        state, cursor, epoch = self.state, self.cursor, self.state.epoch
        had_deferred = bool(state.deferred)  # they lose their turn in this cycle, which a replay must see
        records = self._read(wait_s)
        observed = self.heartbeats.observe()
        if not cursor.cycle:
            observed.append(Configured(*Settings.initial().as_change()))
        now, batches = max(state.now, self._clock()), open_records(records)
        events_end = cursor.events_offset + len(records)
        try:
            begin_cycle(state, cursor.cycle + 1, now, observed)
            apply_batches(state, batches)
            marks = sorted(state.read_marks.items())
            decisions = decide(state)
        except LogDamaged:
            raise
        except Exception as error:
            raise CycleFailed(cursor.cycle + 1, now, observed, batches, events_end) from error
        if state.epoch != epoch:
            self.heartbeats.greet()
        if not (records or observed or decisions or had_deferred):
            state.cycle = cursor.cycle
            return None
        cycle = Cycle(state.cycle, state.now, events_end, POLICY_VERSION, marks, observed, decisions)
        digest, stored = pack_cycle(cycle, cursor.hash, [record for _, record in records])
        self.cursor = Cursor(cycle.number, digest, events_end, self._leadership.commit(stored, cursor.decisions_offset))
        self.unsaved += snapshot.effort(cycle, batches)
        return cycle

    def _read(self, wait_s: float) -> list[Record]:
        records: list[Record] = []
        total = 0
        while True:
            more = self._follower.history.unread(wait_s)
            records += more
            total += (size := sum([len(record) for _, record in more]))
            must_go_on = more and more[-1][0] + 1 < self._read_to
            if (size < BACKLOG_BYTES or total >= MAX_CYCLE_BYTES) and not must_go_on:
                return records
            wait_s = 0.0

    def close(self) -> None:
        self.heartbeats.close()
        self._follower.close()


def serve(log: Log, stop: threading.Event) -> None:
    """Stands for election with its state kept warm, leads when elected, and starts over if deposed."""
    collect_rarely()
    clock, read_to = ClusterClock(), 0
    while not stop.is_set():
        try:
            try:
                _stand(log, stop, clock, read_to)
            except CycleFailed as failure:
                if not (read_to := look_ahead(log, failure.events_end)):
                    logger.error("%s; looking for the cause", failure, exc_info=failure.__cause__)
                    if verdict := diagnose(log, failure):
                        raise verdict from None
                    logger.warning("it does not fail on a state built afresh; standing again")
                    stop.wait(RETRY_S)
        except (Deposed, LogUnavailable) as error:
            logger.warning("standing again", extra={"error": str(error)})
            stop.wait(RETRY_S)


def _stand(log: Log, stop: threading.Event, clock: ClusterClock, read_to: int) -> None:
    with closing(Follower(log)) as follower:
        # One that stood before it had caught up could be elected in place of a warm standby.
        if any(stop.is_set() for _ in follower.steps()):
            return
        with closing(log.stand()) as candidacy:
            logger.info("standing by", extra={"cycle": follower.cursor.cycle})
            while not stop.is_set():
                for step in follower.steps():
                    clock.witness(step.cycle.time_ms)
                    if stop.is_set():
                        return
                if leadership := candidacy.elected(IDLE_S):
                    scheduler = Scheduler(log, leadership, clock, follower, read_to)
                    with closing(scheduler.heartbeats), closing(leadership):  # the successor is told first
                        _lead(log, leadership, scheduler, clock, stop)


def _lead(log: Log, leadership: Leadership, scheduler: Scheduler, clock: ClusterClock, stop: threading.Event) -> None:
    logger.info("leading", extra={"cycle": scheduler.cursor.cycle})
    while not stop.is_set():
        deadline = scheduler.deadline
        wait_s = IDLE_S if deadline is None else (deadline - clock()) / 1000
        if not (cycle := scheduler.run_cycle(max(0.0, min(wait_s, IDLE_S)))):
            leadership.check()
        elif snapshot.is_due(scheduler.state, scheduler.unsaved) and not stop.is_set():
            snapshot.save(log, scheduler.state, scheduler.cursor)
            scheduler.unsaved = 0
        else:
            stop.wait(min(CYCLE_GAP_MS, cycle.time_ms + CYCLE_GAP_MS - clock()) / 1000)
