"""`jobs`: a list from the SQL view of the same name."""

import json
import sys
from typing import Annotated

import typer

from fairlog.cli.changes import JobsArgument
from fairlog.cli.cluster import hint_at_unchecked
from fairlog.cli.options import (
    Format,
    FormatOption,
    JobSetFilter,
    LabelFilter,
    LogOption,
    NamespaceFilter,
    QueueFilter,
    open_origin,
    pairs,
)
from fairlog.cli.output import print_rows, rows_of, say
from fairlog.errors import BadInput
from fairlog.events.log import Log
from fairlog.projections.listing import STATES, WHY_COLUMNS, where, why

ON_A_TERMINAL = 100
BRIEF = ("job_id", "name", "queue", "state", "priority", "cpu", "gpu", "submitted_at")
FULL = (
    *BRIEF,
    *("started_at", "finished_at", "namespace", "user", "job_set", "priority_class", "memory", "min_pods", "max_pods"),
    *("attempts", "exit_code"),
)


def jobs(
    words: JobsArgument = None,
    queue: QueueFilter = None,
    namespace: NamespaceFilter = None,
    job_set: JobSetFilter = None,
    labels: LabelFilter = None,
    state: Annotated[
        list[str] | None, typer.Option("--state", metavar="STATE,...", help=f"Only these: {', '.join(STATES)}.")
    ] = None,
    user: Annotated[str | None, typer.Option("--user", metavar="NAME", help="Only jobs that this user sent.")] = None,
    limit: Annotated[
        int | None,
        typer.Option(
            "--limit",
            min=0,
            max=2**31,
            metavar="N",
            help=f"At most N: unfinished jobs first, then the latest. Default: all, or {ON_A_TERMINAL} on a terminal.",
        ),
    ] = None,
    log: LogOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """List jobs, oldest first, with why each waits or ended."""
    from fairlog.projections.query import run_sql

    states = [each.strip().lower() for listed in state or () for each in listed.split(",")]
    if not set(states) <= set(STATES):
        raise BadInput(f"--state: expected one of {', '.join(STATES)}")
    if limit is None and format is Format.TABLE and sys.stdout.isatty():
        limit = ON_A_TERMINAL
    filters = {
        "words": words or None,
        "queue": queue,
        "namespace": namespace,
        "job_set": job_set,
        "labels": json.dumps(pairs("--label", labels)) if labels else None,
        "states": states or None,
        "user": user,
    }
    given = {key: value for key, value in filters.items() if value is not None}
    columns = BRIEF if format is Format.TABLE else FULL
    sql = f"""
        SELECT * EXCLUDE (cycle, job_number) FROM (
            SELECT {", ".join(columns + WHY_COLUMNS)}, cycle, job_number
            FROM jobs WHERE {where(given)}
            {"" if limit is None else f"ORDER BY finished_at IS NULL DESC, cycle DESC, job_number DESC LIMIT {limit}"}
        ) ORDER BY cycle, abs(job_number)
    """
    with open_origin(log) as opened:
        found = run_sql(opened, sql, given) if isinstance(opened, Log) else opened.sql(sql, given)
        rows = ((*row[:-5], why(*row[-5:])) for row in rows_of(found))
        print_rows((*columns, "reason"), rows, format)
        if limit and found.num_rows == limit:
            say(f"only {limit} are shown; --limit sets how many")
        hint_at_unchecked(opened)
