"""The thin loop around `apply` and `decide`: read, decide, commit. All clocks and I/O are here."""

import gc
import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing

from fairlog.errors import Deposed, LogUnavailable
from fairlog.events.history import Cursor, open_records
from fairlog.events.inputs import Configured
from fairlog.events.log import Leadership, Log, Record
from fairlog.events.records import Cycle, pack_cycle
from fairlog.events.settings import Settings
from fairlog.scheduler import snapshot
from fairlog.scheduler.apply import apply_batches, begin_cycle
from fairlog.scheduler.decide import POLICY_VERSION, decide, next_deadline
from fairlog.scheduler.follower import Follower
from fairlog.scheduler.heartbeats import Heartbeats

logger = logging.getLogger("fairlog.scheduler")

MAX_CYCLE_BYTES = 64_000_000  # of events; the next cycle reads on
BACKLOG_BYTES = 1_000_000  # a read this large suggests that more is waiting
IDLE_S = 0.25
RETRY_S = 1.0


def wall_clock() -> int:
    return time.time_ns() // 1_000_000


def _uptime() -> int:
    return time.monotonic_ns() // 1_000_000


class Scheduler:
    """After any exception its state is ahead of the log, and it must be thrown away."""

    def __init__(
        self, log: Log, leadership: Leadership, clock: Callable[[], int] = wall_clock, follower: Follower | None = None
    ) -> None:
        # Jobs live long and form no garbage cycles, so the collector's frequent passes would find nothing.
        gc.set_threshold(500_000, 100, 100)
        self._follower = follower or Follower(log)
        self.state = self._follower.catch_up()
        self.cursor = self._follower.cursor
        self._leadership, self._clock = leadership, clock
        # Silence is measured on a clock that cannot jump.
        self.heartbeats = Heartbeats(log, self.state, clock(), _uptime if clock is wall_clock else clock)
        self.events_seen = 0  # inputs and decisions

    @property
    def deadline(self) -> int | None:
        return next_deadline(self.state)

    def run_cycle(self, wait_s: float = 0.0) -> Cycle | None:
        """Waits up to `wait_s` for events. With nothing read and nothing decided, nothing is written."""
        state, cursor = self.state, self.cursor
        records = self._read(wait_s)
        observed = self.heartbeats.observe()
        if not cursor.cycle:
            observed.append(Configured(*Settings.initial().as_change()))
        begin_cycle(state, cursor.cycle + 1, max(state.now, self._clock()), observed)
        batches = open_records(records)
        apply_batches(state, batches)
        marks = sorted(state.read_marks.items())
        decisions = decide(state)
        if not (records or observed or decisions):
            state.cycle = cursor.cycle
            return None
        events_end = cursor.events_offset + len(records)
        cycle = Cycle(state.cycle, state.now, events_end, POLICY_VERSION, marks, observed, decisions)
        digest, stored = pack_cycle(cycle, cursor.hash, [record for _, record in records])
        self.cursor = Cursor(cycle.number, digest, events_end, self._leadership.commit(stored, cursor.decisions_offset))
        self.events_seen += len(decisions) + sum([len(batch.events) for _, batch in batches])
        return cycle

    def _read(self, wait_s: float) -> list[Record]:
        records: list[Record] = []
        total = 0
        while total < MAX_CYCLE_BYTES:
            more = self._follower.history.unread(wait_s)
            records += more
            total += (size := sum([len(record) for _, record in more]))
            if size < BACKLOG_BYTES:
                break
            wait_s = 0.0
        return records

    def close(self) -> None:
        self.heartbeats.close()
        self._follower.close()


def serve(log: Log, stop: threading.Event) -> None:
    """Stands for election with its state kept warm, leads when elected, and starts over if deposed."""
    while not stop.is_set():
        try:
            with closing(log.stand()) as candidacy, closing(Follower(log)) as follower:
                while not stop.is_set():
                    for _ in follower.steps():
                        if stop.is_set():
                            return
                    if leadership := candidacy.elected(IDLE_S):
                        _lead(log, leadership, follower, stop)
        except (Deposed, LogUnavailable) as error:
            logger.warning("standing again: %s", error)
            stop.wait(RETRY_S)


def _lead(log: Log, leadership: Leadership, follower: Follower, stop: threading.Event) -> None:
    scheduler = Scheduler(log, leadership, follower=follower)
    logger.info("leading after cycle %d", scheduler.cursor.cycle)
    snapshot_at = 0
    with closing(scheduler.heartbeats):
        while not stop.is_set():
            deadline = scheduler.deadline
            wait_s = IDLE_S if deadline is None else (deadline - max(wall_clock(), scheduler.state.now)) / 1000
            if not scheduler.run_cycle(max(0.0, min(wait_s, IDLE_S))):
                leadership.check()
            elif snapshot.is_due(scheduler.state, scheduler.events_seen - snapshot_at):
                snapshot.save(log, scheduler.state, scheduler.cursor)
                snapshot_at = scheduler.events_seen
