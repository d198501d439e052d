"""`fairlog replay verify`."""

from contextlib import suppress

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
)
from fairlog.cli.options import Format, FormatOption, LogOption
from fairlog.errors import LogDamaged
from fairlog.progress import progress


def verify(
    start: FromOption = None,
    end: ToOption = None,
    cycle: CycleOption = None,
    at: AtOption = None,
    log: LogOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Check every hash and decide every cycle again. Exits 1 at the first bad cycle.

    By default it reads all history and trusts no snapshot.
    """
    from fairlog.replay.words import count

    with open_history(log) as history, progress("Verifying") as show:
        if not is_span(cycle, at, start, end) and (cycle, at) != (None, None):
            start = end = None if cycle is None else str(cycle)
            with suppress(LogDamaged):  # which `verify` finds and names
                start = end = str(history.locate(cycle, at).cycle)
        result = history.verify(start, end, on_progress=show)
    sound = result.rerun + result.not_rerun
    if format is not Format.TABLE:
        print_record({**result._asdict(), "difference": [each._asdict() for each in result.difference]}, format)
    elif not result.ok:
        print_lines(
            [f"FAILED at cycle {result.bad_cycle}: {result.problem}.", f"{count(sound, 'cycle')} before it passed."]
        )
        print_difference(result.difference)
    elif not sound:
        print_lines(["The log has no cycles yet, so there is nothing to verify."])
    else:
        skipped = f", and {result.not_rerun:,} of another policy version were not re-run" * bool(result.not_rerun)
        print_lines(
            [
                f"Verified cycles {result.first_cycle} to {result.last_cycle}: every hash holds, "
                f"{count(result.rerun, 'cycle')} gave the same decisions again{skipped}.",
                f"Hash of cycle {result.last_cycle}: {result.hash}",
            ]
        )
    raise typer.Exit(0 if result.ok else 1)
