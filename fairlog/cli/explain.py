"""`fairlog explain`."""

from typing import Annotated

import typer

from fairlog.cli.debugging import AtOption, CycleOption, open_history, print_lines, print_record
from fairlog.cli.options import Format, FormatOption, LogOption
from fairlog.cli.output import print_rows


def explain(
    job: Annotated[str, typer.Argument(metavar="JOB", help="An id, a name, or the beginning of an id.")],
    cycle: CycleOption = None,
    at: AtOption = None,
    versus: Annotated[str | None, typer.Option(metavar="JOB", help="Also say why one of the two went first.")] = None,
    log: LogOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Say why a job waits, ran where it did, or was preempted."""
    with open_history(log) as history:
        told = history.explain(job, cycle, at, versus=versus)
    if format is Format.TABLE:
        print_lines(told.lines())
    elif format is Format.JSON:
        print_record(vars(told), format)
    else:
        sections = {"Summary": [told.summary], **told.sections}
        print_rows(("section", "text"), ((key, line) for key, lines in sections.items() for line in lines), format)
