"""`fairlog explain`."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from fairlog.cli.debugging import AtOption, CycleOption, open_history, print_lines, print_record
from fairlog.cli.options import Format, FormatOption, LogOption
from fairlog.cli.output import print_rows, rows_of, say
from fairlog.errors import BadInput

if TYPE_CHECKING:
    from fairlog.replay.history import History

# The jobs of the latest array of that name, those first about which there is most to ask.
ARRAY = """
    SELECT job_id, name, state FROM jobs WHERE job_number IN (
        SELECT job FROM stored.submissions WHERE array_name = $word
        QUALIFY rank() OVER (ORDER BY cycle DESC, time DESC) = 1
    )
    ORDER BY list_position(['queued', 'pending', 'failed', 'rejected', 'running'], state), abs(job_number)
"""


def explain(
    job: Annotated[str, typer.Argument(metavar="JOB", help="An id or its beginning, or a job's or an array's name.")],
    cycle: CycleOption = None,
    at: AtOption = None,
    versus: Annotated[str | None, typer.Option(metavar="JOB", help="Also say why one of the two went first.")] = None,
    log: LogOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Say why a job waits, ran where it did, or was preempted."""
    with open_history(log) as history:
        try:
            told = history.explain(job, cycle, at, versus=versus)
        except BadInput:
            if not (member := _one_of_array(history, job, cycle, at)):
                raise
            told = history.explain(member, cycle, at, versus=versus)
    if format is Format.TABLE:
        print_lines(told.lines())
    elif format is Format.JSON:
        print_record(vars(told), format)
    else:
        sections = {"Summary": [told.summary], **told.sections}
        print_rows(("section", "text"), ((key, line) for key, lines in sections.items() for line in lines), format)


def _one_of_array(history: "History", word: str, cycle: int | None, at: str | None) -> str | None:
    if not word.isprintable() or not (jobs := list(rows_of(history.sql(ARRAY, {"word": word}, cycle=cycle, at=at)))):
        return None
    states = ", ".join(f"{count:,} {state}" for state, count in Counter(state for *_, state in jobs).items())
    say(f"{word} is an array, with {states}; this is {jobs[0][1]}")
    return str(jobs[0][0])
