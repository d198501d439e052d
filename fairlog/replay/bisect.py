"""`replay bisect`: the first cycle at which a SQL condition holds, or at which today's code departs from the record."""

from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from fairlog.errors import BadInput, LogDamaged
from fairlog.projections.query import Session
from fairlog.replay.rerun import Line
from fairlog.replay.timeline import Bound, Timeline
from fairlog.replay.verify import Progress, verify
from fairlog.replay.words import as_datetime

PROBES = 16  # moments, evenly spread, at which a condition is tried before a stretch is halved
ROWS_SHOWN = 10


class Bisection(NamedTuple):
    cycle: int | None  # None if there is none
    time: datetime | None
    first_cycle: int
    last_cycle: int
    exhaustive: bool  # False if cycles before it were skipped, where a condition could have come and gone
    rows: list[dict[str, object]]  # the first few that the query gives at that cycle
    problem: str = ""
    difference: tuple[Line, ...] = ()


def first_true(
    timeline: Timeline,
    condition: str,
    start: Bound | None = None,
    end: Bound | None = None,
    probes: int = PROBES,
    on_progress: Progress = lambda _: None,
) -> Bisection:
    """The condition is an expression, or a SELECT that holds if it gives one true value or else any row."""
    if probes < 1:
        raise BadInput("--probes: expected at least 1")
    first, last = (moment.cycle for moment in timeline.span(start, end))
    with Session(timeline.log) as session:
        ask = _asker(session, condition)
        steps = min(probes, last - first)
        marks = [first - 1, first, *(first + (last - first) * step // steps for step in range(1, steps + 1))]
        for number in range(1, len(marks)):
            on_progress(number / len(marks))
            low, high = marks[number - 1 : number + 1]
            if rows := ask(high):
                break
        else:
            return Bisection(None, None, first, last, steps == last - first, [])
        while high - low > 1:
            if found := ask(middle := (low + high) // 2):
                high, rows = middle, found
            else:
                low = middle
    time = as_datetime(timeline.cycle(high).time_ms)
    return Bisection(high, time, first, last, steps == last - first or high == first, rows)


def _asker(session: Session, condition: str) -> Callable[[int], list[dict[str, object]]]:
    """Gives no rows where the condition is false."""
    import pyarrow

    words = condition.strip().rstrip(";").rstrip()
    code = "\n".join(line for line in words.splitlines() if not line.lstrip().startswith("--")).lstrip()
    if not code:
        raise BadInput("CONDITION: expected SQL, such as \"SELECT * FROM preemptions WHERE victim_queue = 'a'\"")
    query = words if code.split(maxsplit=1)[0].upper() in ("SELECT", "FROM", "WITH") else f"SELECT ({words}\n) AS holds"

    @cache
    def is_a_total() -> bool:
        """A total gives a row of zeros and NULLs even before the first cycle."""
        rows = _rows(session.run(query, until_cycle=0))
        return len(rows) == 1 and not any(rows[0].values())

    def ask(cycle: int) -> list[dict[str, object]]:
        table = session.run(query, until_cycle=cycle)
        if table.num_columns == 1 and pyarrow.types.is_boolean(table.schema[0].type):
            table = table.filter(table.column(0))
        elif query is not words or (table.num_rows == 1 and is_a_total()):
            raise BadInput("CONDITION: this gives a value at every cycle; compare it, as in `SELECT count(*) > 0 ...`")
        return _rows(table)

    return ask


def _rows(table: Any) -> list[dict[str, object]]:
    try:
        return list(table.slice(0, ROWS_SHOWN).to_pylist())
    except (OverflowError, ValueError) as error:
        raise BadInput(f"CONDITION: it gives a value that cannot be shown; cast it to VARCHAR ({error})") from None


def first_departure(
    timeline: Timeline, start: Bound | None = None, end: Bound | None = None, on_progress: Progress = lambda _: None
) -> Bisection:
    """Each cycle is decided from the recorded state before it, whatever its policy version, so none can be skipped."""
    first, last = (moment.cycle for moment in timeline.span(start, end))
    result = verify(timeline.log, first, last, any_policy=True, on_progress=on_progress)
    if result.bad_cycle is None:
        return Bisection(None, None, first, last, True, [])
    if result.is_damage:
        raise LogDamaged(f"the log is damaged at cycle {result.bad_cycle}: {result.problem}")
    time = as_datetime(timeline.cycle(result.bad_cycle).time_ms)
    return Bisection(result.bad_cycle, time, first, last, True, [], result.problem, result.difference)
