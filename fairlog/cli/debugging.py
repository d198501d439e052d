"""What the debugger's commands share: the options that name a moment, and ways to print."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairlog.cli.options import Format
from fairlog.cli.output import print_rows, printable, say
from fairlog.errors import BadInput

if TYPE_CHECKING:
    from fairlog.replay.history import History
    from fairlog.replay.rerun import Line

CycleOption = Annotated[int | None, typer.Option("--cycle", metavar="N", help="As of this cycle. Default: the last.")]
AtOption = Annotated[
    str | None,
    typer.Option(
        "--at", metavar="TIME", help='As of a date, a time such as 03:00 (UTC unless it has a zone), or "2h ago".'
    ),
]
FromOption = Annotated[str | None, typer.Option("--from", metavar="N|TIME", help="From this cycle or time.")]
ToOption = Annotated[str | None, typer.Option("--to", metavar="N|TIME", help="Up to this cycle or time.")]
WIDEST = 120
DIFFERENCES_SHOWN = 20


def open_history(log: str | None) -> "History":
    from fairlog.replay.history import History

    return History(log)


def is_span(cycle: int | None, at: str | None, start: str | None, end: str | None) -> bool:
    if (start, end) != (None, None) and (cycle, at) != (None, None):
        raise BadInput("give one moment (--cycle or --at) or a span (--from, --to), not both")
    return (start, end) != (None, None)


def note_other_cycles(cycle: int, others: Sequence[int]) -> None:
    if others:
        sharing = f"cycle{'s' * (len(others) > 1)} {', '.join(map(str, others))}"
        say(f"note: this is cycle {cycle}; that time also fits {sharing}, which --cycle shows")


def print_lines(lines: Iterable[str]) -> None:
    """On a terminal, long lines are folded under their own indent and headings are bold."""
    if not sys.stdout.isatty():
        sys.stdout.writelines(printable(line) + "\n" for line in lines)
        return
    width, is_heading = max(40, min(WIDEST, shutil.get_terminal_size().columns)), True
    for line in map(printable, lines):
        indent = " " * (len(line) - len(line.lstrip()) + 2) if line.startswith(" ") else ""
        folded = textwrap.fill(line, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
        print(f"\x1b[1m{folded}\x1b[0m" if is_heading else folded)
        is_heading = not line


def print_record(record: Mapping[str, Any], format: Format) -> None:
    print_rows(list(record), [list(record.values())], format)


def print_table(heading: str, rows: Sequence[Mapping[str, Any]], total: int | None = None) -> None:
    """Nothing if there are no rows. Columns that are empty throughout are left out."""
    if not rows:
        return
    print()
    print_lines([heading])
    columns = [key for key in rows[0] if any(row[key] not in ("", None) for row in rows)]
    print_rows(columns, ([row[key] for key in columns] for row in rows), Format.TABLE)
    if total and total > len(rows):
        print(f"and {total - len(rows):,} more; --format json lists them")


def print_difference(lines: Sequence["Line"]) -> None:
    rows = [{"only in": each.only_in, "step": each.step, "job": each.job, "decision": each.text} for each in lines]
    print_table("The decisions that differ", rows[:DIFFERENCES_SHOWN], len(rows))
