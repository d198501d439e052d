"""`fairlog replay bisect`."""

from typing import TYPE_CHECKING, Annotated

import typer

from fairlog.cli.debugging import (
    AtOption,
    CycleOption,
    FromOption,
    ToOption,
    is_span,
    open_history,
    print_difference,
    print_lines,
    print_record,
    print_table,
)
from fairlog.cli.options import Format, FormatOption, LogOption
from fairlog.cli.output import cell
from fairlog.progress import progress

if TYPE_CHECKING:
    from fairlog.replay.bisect import Bisection


def bisect(
    condition: Annotated[
        str | None,
        typer.Argument(metavar="CONDITION", help="A SQL expression, or a SELECT that holds once it gives a row."),
    ] = None,
    start: FromOption = None,
    end: ToOption = None,
    cycle: CycleOption = None,
    at: AtOption = None,
    probes: Annotated[
        int | None,
        typer.Option(metavar="N", help="Try this many moments first, to catch a condition that comes and goes."),
    ] = None,
    log: LogOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Find the first cycle at which a SQL condition holds. Exits 1 if it never does.

    With no condition, find the first that today's code decides otherwise than the record. Exits 1 if there is one.
    """
    with open_history(log) as history, progress("Searching") as show:
        last = end if is_span(cycle, at, start, end) else history.locate(cycle, at).cycle
        found = history.bisect(condition, start, last, probes=probes, on_progress=show)
    if format is not Format.TABLE:
        print_record({**found._asdict(), "difference": [each._asdict() for each in found.difference]}, format)
    elif condition is None:
        _print_departure(found)
    else:
        _print_condition(found)
    raise typer.Exit(int((found.cycle is None) != (condition is None)))


def _print_departure(found: "Bisection") -> None:
    if found.cycle is None:
        print_lines(
            [f"Today's code decides cycles {found.first_cycle} to {found.last_cycle} just as the record has them."]
        )
        return
    print_lines([f"Cycle {found.cycle} ({cell(found.time)} UTC) is the first to differ: {found.problem}."])
    print_difference(found.difference)
    print(f"\n`fairlog replay show --cycle {found.cycle}` shows that moment.")


def _print_condition(found: "Bisection") -> None:
    if found.cycle is None:
        tried = "every one" if found.exhaustive else "each that was tried"
        print_lines([f"The condition is false at {tried} of cycles {found.first_cycle} to {found.last_cycle}."])
    elif found.cycle == found.first_cycle:
        print_lines(
            [f"The condition already holds at cycle {found.cycle} ({cell(found.time)} UTC), the first searched."]
        )
    else:
        print_lines([f"The condition becomes true at cycle {found.cycle} ({cell(found.time)} UTC)."])
    if any(list(row.values()) != [True] for row in found.rows):
        print_table("The query then gives", found.rows)
    if not found.exhaustive:
        print("\nIf it can come and go, it may have held between the cycles tried: narrow the span, or raise --probes.")
    if found.cycle:
        print(f"\n`fairlog replay show --cycle {found.cycle}` shows that moment.")
