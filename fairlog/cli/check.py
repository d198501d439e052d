"""`fairlog replay check`."""

from itertools import islice
from typing import Annotated

import typer

from fairlog.cli.options import Format, FormatOption, LogOption
from fairlog.cli.output import moment, print_rows, say


def check(
    log: LogOption = None,
    format: FormatOption = Format.TABLE,
    limit: Annotated[int, typer.Option(min=1, max=2**31, metavar="N", help="Stop after this many findings.")] = 1000,
) -> None:
    """Check all of history against the scheduling rules. Exits 1 if one was broken."""
    from fairlog.events.address import open_log
    from fairlog.replay.check import Checker

    checker = Checker()
    with open_log(log) as opened:
        findings = list(islice(checker.check(opened), limit))
    if findings or format is not Format.TABLE:
        jobs = list if format is Format.JSON else " ".join
        rows = [(each.cycle, moment(each.time_ms), each.invariant, jobs(each.jobs), each.message) for each in findings]
        print_rows(["cycle", "time", "invariant", "jobs", "message"], rows, format)
    count = f"{len(findings) or 'no'} finding{'' if len(findings) == 1 else 's'}"
    stopped = "; stopped at --limit" if len(findings) == limit else ""
    say(f"checked to cycle {checker.cluster.cycle} ({checker.cycles_at_rest} at rest): {count}{stopped}")
    raise typer.Exit(1 if findings else 0)
