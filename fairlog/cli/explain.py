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

# The caller's unfinished jobs of that name, or else those that the caller sent last.
OWN = """
    SELECT job_id, finished_at IS NULL FROM jobs WHERE name = $word AND "user" = $caller
    QUALIFY finished_at IS NULL
        OR (bool_and(finished_at IS NOT NULL) OVER () AND submitted_at = max(submitted_at) OVER ())
"""
# The jobs of the latest array of that name, the caller's if any. Those first about which there is most to ask.
ARRAY = """
    SELECT job_id, name, state FROM jobs WHERE job_number IN (
        SELECT job FROM stored.submissions WHERE array_name = $word
        QUALIFY rank() OVER (ORDER BY sender = $caller DESC, cycle DESC, time DESC) = 1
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
            meant, rival = _meant(history, job, cycle, at), versus and _meant(history, versus, cycle, at)
            if (meant, rival) == (job, versus):
                raise
            told = history.explain(meant, cycle, at, versus=rival)
    if format is Format.TABLE:
        print_lines(told.lines())
    elif format is Format.JSON:
        print_record(vars(told), format)
    else:
        sections = {"Summary": [told.summary], **told.sections}
        print_rows(("section", "text"), ((key, line) for key, lines in sections.items() for line in lines), format)


def _meant(history: "History", word: str, cycle: int | None, at: str | None) -> str:
    """The id of the job that the caller means by a reused name or by an array's, or else the word itself."""
    from fairlog.cli.lookup import caller_of
    from fairlog.cli.namesakes import grouped, unread

    if not word.isprintable():
        return word
    given = {"word": word, "caller": caller_of(getattr(history, "server", None) or history.log)}
    if len(own := list(rows_of(history.sql(OWN, given, cycle=cycle, at=at)))) == 1:
        [(job_id, is_unfinished)] = own
        say(f"taking {word} for your {'unfinished' if is_unfinished else 'latest'} job of that name, {job_id}")
        return str(job_id)
    if not (jobs := list(rows_of(history.sql(ARRAY, given, cycle=cycle, at=at)))):
        is_local_present = (cycle, at) == (None, None) and not hasattr(history, "server")
        stored = grouped(word, unread(history.log, word)) if is_local_present else []
        return stored[0].job_ids[0] if stored and stored[0].is_array else word
    states = ", ".join(f"{count:,} {state}" for state, count in Counter(state for *_, state in jobs).items())
    say(f"{word} is an array, with {states}; this is {jobs[0][1]}")
    return str(jobs[0][0])
