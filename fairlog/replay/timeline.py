"""Finds the cycle that a number or a time names, and the state around it, without reading all history."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import datetime
from functools import cached_property
from itertools import takewhile
from numbers import Integral
from typing import NamedTuple

from fairlog.collector import rare_collections
from fairlog.errors import BadInput, LogDamaged
from fairlog.events.catalog import tag_of
from fairlog.events.decisions import JobLeased, JobPreempted
from fairlog.events.history import Cursor, HistoryReader, Step
from fairlog.events.log import Log, Record, Stream
from fairlog.events.records import Cycle, CycleAssembler, StoredCycle
from fairlog.projections.states import followed
from fairlog.replay.words import when
from fairlog.scheduler.apply import apply_inputs
from fairlog.scheduler.clock import wall_clock
from fairlog.scheduler.state import State

Time = str | datetime  # a date, a time or "2h ago"; in UTC unless it has a zone
Bound = int | Time  # a cycle's number, also as text, or a time


class Moment(NamedTuple):
    cycle: int  # the last one by then
    time_ms: int  # never before that cycle's


class Timeline:
    """The log as it was when first asked. Make a new one to see later cycles."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self._window: list[Record] = []  # the last read of `decisions`

    @cached_property
    def _end(self) -> int:
        return self.log.end(Stream.DECISIONS)

    @cached_property
    def last(self) -> Cycle | None:
        back = 1
        while True:
            back *= 4
            found = [each for each in self._cycles_from(max(0, self._end - back)) if each.next_offset <= self._end]
            if found or back >= self._end:
                return found[-1].cycle if found else None

    @cached_property
    def now_ms(self) -> int:
        """A simulated log's clock stopped at its last cycle."""
        last_ms = self.last.time_ms if self.last else 0
        return last_ms if self.log.simulated else max(last_ms, wall_clock())

    def locate(self, cycle: int | None = None, at: Time | None = None) -> Moment:
        """With neither, the present."""
        if cycle is not None and at is not None:
            raise BadInput("give --cycle or --at, not both")
        if not self.last:
            raise BadInput("the log has no cycles yet; `fairlog up` starts a scheduler")
        if cycle is not None:
            if not isinstance(cycle, Integral):
                raise BadInput("cycle: expected a whole number; a time is given as `at`")
            if not 1 <= cycle <= self.last.number:
                raise BadInput(f"there is no cycle {cycle}; {self._extent()}")
            return Moment(cycle, self.cycle(cycle).time_ms)
        time_ms = self.now_ms if at is None else min(self.now_ms, self._time_ms(at))
        found = self.last if time_ms >= self.last.time_ms else self._last_where(lambda each: each.time_ms <= time_ms)
        if not found:
            raise BadInput(f"{when(time_ms)} UTC is before the first cycle; {self._extent()}")
        return Moment(found.number, time_ms)

    def choose(self, cycle: int | None = None, at: Time | None = None) -> tuple[int, list[int]]:
        """For a look at one cycle's decisions: that cycle, and the others that have its time.

        Times are shown to the second, so a whole second means any cycle in it: the first that preempts, or else
        the first that leases, or else the one that `locate` gives.
        """
        located = self.locate(cycle, at)
        if at is None:
            return located.cycle, []
        start_ms = located.time_ms
        end_ms = start_ms + (1 if start_ms % 1000 else 1000)
        _, offset = self._bisect(lambda each: each.time_ms < start_ms)
        cycles = takewhile(lambda each: each.time_ms < end_ms, (each.cycle for each in self._cycles_from(offset)))
        tags = {each.number: {row[-1] for row in each.decisions} for each in cycles}
        telling = (number for kind in (JobPreempted, JobLeased) for number in tags if tag_of(kind) in tags[number])
        chosen = next(telling, located.cycle)
        return chosen, [number for number in tags if number != chosen]

    def locate_bound(self, bound: Bound | None) -> Moment:
        number = as_number(bound)
        return self.locate(cycle=number) if number is not None or isinstance(bound, int) else self.locate(at=bound)

    def span(self, start: Bound | None, end: Bound | None) -> tuple[Moment, Moment]:
        """The first and the last cycle between the two, which both count. By default, all of history."""
        last = self.locate_bound(end)
        if start is None or isinstance(start, int) or as_number(start) is not None:
            first = self.locate_bound(1 if start is None else start)
        else:
            time_ms = self._time_ms(start)
            before = self._last_where(lambda each: each.time_ms < time_ms)
            first = Moment(before.number + 1, time_ms) if before else self.locate(1)
        if first.cycle > last.cycle:
            raise BadInput(f"no cycle lies between --from and --to; {self._extent()}")
        return first, last

    def cycle(self, number: int) -> Cycle:
        found = self._last_where(lambda each: each.number <= number)
        if not found or found.number != number:
            raise LogDamaged(f"cycle {number} is missing or out of order")
        return found

    def after(self, cycle: int) -> tuple[State, Cursor]:
        with followed(self.log, cycle) as follower:
            if follower.cursor.cycle != cycle:
                raise LogDamaged(f"cycle {follower.cursor.cycle + 1} is missing")
            return follower.state, follower.cursor

    def before(self, cycle: int) -> tuple[State, Step]:
        """The state that the cycle found, and the cycle with its inputs."""
        state, cursor = self.after(cycle - 1)
        with closing(HistoryReader(self.log, cursor)) as reader:
            return state, next(reader.steps())

    def deciding(self, cycle: int) -> tuple[State, Step]:
        """As `before`, with the inputs applied: ready for `decide`."""
        state, step = self.before(cycle)
        apply_inputs(state, step)
        return state, step

    def _time_ms(self, time: Time) -> int:
        from fairlog.projections.moments import parse_moment, to_ms

        return to_ms(time) if isinstance(time, datetime) else parse_moment(str(time), self.now_ms)

    def _extent(self) -> str:
        assert self.last
        first, last = when(self.cycle(1).time_ms), when(self.last.time_ms)
        return f"the log has cycles 1 to {self.last.number}, from {first} to {last} UTC"

    @rare_collections()
    def _last_where(self, holds: Callable[[Cycle], bool]) -> Cycle | None:
        return self._bisect(holds)[0]

    def _bisect(self, holds: Callable[[Cycle], bool]) -> tuple[Cycle | None, int]:
        """The condition holds up to some cycle and never after. That cycle, and the offset that follows it."""
        low, high, found = 0, self._end, None
        while low < high:
            middle = (low + high) // 2
            if high - low <= len(self._window):
                self._records_from(low)  # one more read serves all the steps that are left
            stored = next(self._cycles_from(middle), None)
            if stored and stored.next_offset <= self._end and holds(stored.cycle):
                low, found = stored.next_offset, stored.cycle
            else:
                high = middle
        return found, low

    def _cycles_from(self, offset: int) -> Iterator[StoredCycle]:
        assembler = CycleAssembler()
        while offset < self._end and (records := self._records_from(offset)):
            yield from assembler.feed(records)
            offset = records[-1][0] + 1

    def _records_from(self, offset: int) -> list[Record]:
        if not self._window or not self._window[0][0] <= offset <= self._window[-1][0]:
            self._window = self.log.sample(Stream.DECISIONS, offset)
        return self._window[bisect_left(self._window, (offset,)) :]


def as_number(bound: Bound | None) -> int | None:
    if isinstance(bound, str):
        return int(bound) if bound.strip().removeprefix("-").isdecimal() and len(bound) < 40 else None
    return bound if isinstance(bound, int) else None
