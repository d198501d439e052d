"""`replay verify`: checks every hash, and decides each cycle again."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

from fairlog.errors import LogDamaged, LogUnavailable
from fairlog.events.history import Cursor, HistoryReader, Step
from fairlog.events.log import Log, Stream
from fairlog.events.records import CycleAssembler
from fairlog.replay.narration import names_in
from fairlog.replay.rerun import Line, difference, same
from fairlog.replay.timeline import Bound, Timeline, as_number
from fairlog.scheduler.apply import apply_decisions, apply_inputs
from fairlog.scheduler.decide import POLICY_VERSION, decide
from fairlog.scheduler.state import State

Progress = Callable[[float], None]  # the part that is done, from 0 to 1


class Verification(NamedTuple):
    ok: bool
    first_cycle: int
    last_cycle: int  # the last that is sound
    rerun: int  # cycles that were decided again, with the same result
    not_rerun: int  # cycles of another policy version, of which only the hash was checked
    hash: str  # of the last sound cycle, which covers all history up to it
    bad_cycle: int | None = None
    problem: str = ""
    is_damage: bool = False  # the stored bytes are wrong, and not just what today's code makes of them
    difference: tuple[Line, ...] = ()

    def __bool__(self) -> bool:
        return self.ok


def verify(
    log: Log,
    start: Bound | None = None,
    end: Bound | None = None,
    *,
    any_policy: bool = False,
    on_progress: Progress = lambda _: None,
) -> Verification:
    """Without `start` it trusts no snapshot. With `any_policy` it also decides the cycles of other versions again."""
    timeline, first, last = Timeline(log), 1, None
    try:
        if start is not None or end is not None:
            first, last = (moment.cycle for moment in timeline.span(start, end))
        state, sound = timeline.after(first - 1) if first > 1 else (State(), Cursor())
    except LogDamaged:  # the span cannot be reached, and only reading from the beginning finds the first bad cycle
        first, last, state, sound = 1, last or as_number(end), State(), Cursor()
    log_end, rerun, not_rerun = log.end(Stream.DECISIONS), 0, 0

    is_deciding = False

    def result(problem: str = "", lines: Sequence[Line] = ()) -> Verification:
        counts = first, sound.cycle, rerun, not_rerun, sound.hash.hex()
        if not problem:
            return Verification(True, *counts)
        return Verification(False, *counts, sound.cycle + 1, problem, not is_deciding, tuple(lines))

    try:
        for step in _steps(log, sound, last, log_end):
            cycle = step.cycle
            apply_inputs(state, step)
            if not same(sorted(state.read_marks.items()), cycle.marks):
                return result("its marks are not those of the events that it read")
            if cycle.policy_version != POLICY_VERSION and not any_policy:
                apply_decisions(state, cycle.decisions)
                not_rerun += 1
            else:
                is_deciding = True
                if not same(rows := decide(state), cycle.decisions):
                    name = names_in(timeline.deciding(cycle.number)[0])
                    return result("deciding it again gives another result", difference(cycle.decisions, rows, name))
                is_deciding, rerun = False, rerun + 1
            sound = step.cursor
            on_progress((sound.cycle - first + 1) / (last - first + 1) if last else sound.decisions_offset / log_end)
    except LogDamaged as error:
        return result(str(error))
    except LogUnavailable:
        raise
    except Exception as error:  # changed bytes can take any shape, and a faulty scheduler can raise anything
        return result(f"it cannot be replayed ({type(error).__name__}: {error})")
    return result()


def _steps(log: Log, cursor: Cursor, last: int | None, log_end: int) -> Iterator[Step]:
    """Up to the cycle `last`, or else to where a live log ended when this began."""
    with closing(HistoryReader(log, cursor)) as reader:
        for step in reader.steps():
            yield step
            if step.cycle.number == last or step.cursor.decisions_offset >= log_end:
                return
    # A cycle is stored whole or not at all, so records that make none are damage, unless it has only just come.
    with closing(log.reader(Stream.DECISIONS, reader.cursor.decisions_offset)) as rest:
        assembler, left_over = CycleAssembler(), False
        for records in iter(rest.read, []):
            if any(assembler.feed(records)):
                return
            left_over = True
    if left_over:
        raise LogDamaged(f"cycle {reader.cursor.cycle + 1} has lost a record")
