"""Reads history: each cycle with the inputs that it read, checked against the hash chain."""

from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain
from typing import NamedTuple

from fairlog.errors import LogDamaged, LogUnavailable
from fairlog.events.log import Log, Record, Stream
from fairlog.events.records import FIRST_HASH, Batch, Cycle, CycleAssembler, StoredCycle, chain_hash, unpack_batches
from fairlog.events.set_aside import has_request, honour_requests
from fairlog.progress import progress


class Cursor(NamedTuple):
    """A place in history, just after a cycle."""

    cycle: int = 0
    hash: bytes = FIRST_HASH
    events_offset: int = 0
    decisions_offset: int = 0


class Step(NamedTuple):
    cycle: Cycle
    inputs: list[tuple[int, Batch]]  # each with the offset of its record; repeats are still in
    cursor: Cursor  # after this step


def open_records(records: list[Record]) -> list[tuple[int, Batch]]:
    inputs = [(offset, batch) for offset, record in records for batch in unpack_batches(offset, record)]
    return honour_requests(inputs) if has_request(inputs) else inputs


class HistoryReader:
    def __init__(self, log: Log, cursor: Cursor | None = None) -> None:
        self.cursor = cursor or Cursor()
        self._events = log.reader(Stream.EVENTS, self.cursor.events_offset)
        self._decisions = log.reader(Stream.DECISIONS, self.cursor.decisions_offset)
        self._assembler = CycleAssembler()
        self._cycles: Iterator[StoredCycle] = iter(())
        self._unread: deque[Record] = deque()

    def steps(self, wait_s: float = 0.0) -> Iterator[Step]:
        """Every cycle up to the log's end, waiting up to `wait_s` for the first. Call again for later ones."""
        while True:
            for stored in self._cycles:
                wait_s = 0.0
                try:
                    step = self._step(stored)
                except LogUnavailable:
                    self._cycles = chain([stored], self._cycles)  # for the next call
                    raise
                yield step
            if not (records := self._decisions.read(wait_s)):
                return
            self._cycles = self._assembler.feed(records)

    def unread(self, wait_s: float = 0.0) -> list[Record]:
        """Takes the next records of `events` that no cycle so far has read. `steps` cannot be used afterwards."""
        if not self._unread:
            return self._events.read(wait_s)
        records = [*self._unread, *self._events.read()]
        self._unread.clear()
        return records

    def close(self) -> None:
        self._events.close()
        self._decisions.close()

    def _step(self, stored: StoredCycle) -> Step:
        cycle, cursor = stored.cycle, self.cursor
        if cycle.number != cursor.cycle + 1:
            raise LogDamaged(
                f"cycle {cursor.cycle + 1} is missing or out of order: cycle {cycle.number} is in its place"
            )
        while len(self._unread) < cycle.events_end - cursor.events_offset:
            if not (more := self._events.read() or self._events.read(2.0)):
                break
            self._unread.extend(more)
        records = []
        for offset in range(cursor.events_offset, cycle.events_end):
            if not self._unread or self._unread[0][0] != offset:
                raise LogDamaged(f"cycle {cycle.number} read record {offset} of events, which is missing")
            records.append(self._unread.popleft())
        if chain_hash(cursor.hash, [record for _, record in records], stored.body) != stored.hash:
            raise LogDamaged(f"cycle {cycle.number} does not match its hash: it, or an event that it read, was changed")
        self.cursor = Cursor(cycle.number, stored.hash, cycle.events_end, stored.next_offset)
        return Step(cycle, open_records(records), self.cursor)


def all_steps(log: Log, label: str) -> Generator[Step, None, None]:
    """From the first cycle, with progress."""
    with progress(label, log.end(Stream.DECISIONS)) as show, closing(HistoryReader(log)) as reader:
        for step in reader.steps():
            show(step.cursor.decisions_offset)
            yield step
