"""`jobs`: a list from the SQL view of the same name."""

import json
import sys
from typing import Annotated, Any

import typer

from fairlog.cli.changes import JobsArgument
from fairlog.cli.cluster import hint_at_unchecked, size
from fairlog.cli.options import (
    Format,
    FormatOption,
    JobSetFilter,
    LabelFilter,
    LogOption,
    NamespaceFilter,
    QueueFilter,
    pairs,
)
from fairlog.cli.output import cell, print_rows, rows_of, say
from fairlog.errors import BadInput
from fairlog.events.address import open_log
from fairlog.events.specs import is_in_bytes

STATES = ("pending", "queued", "running", "succeeded", "failed", "cancelled", "rejected")
ON_A_TERMINAL = 100
BRIEF = ("job_id", "name", "queue", "state", "priority", "cpu", "gpu", "submitted_at")
FULL = (
    *BRIEF,
    *("started_at", "finished_at", "namespace", "user", "job_set", "priority_class", "memory", "min_pods", "max_pods"),
    *("attempts", "exit_code"),
)
CONDITIONS = {
    "words": "(list_contains($words, name) OR list_bool_or([starts_with(job_id, word) FOR word IN $words]))",
    "queue": "(queue = $queue OR queue IN (SELECT queue FROM queues WHERE list_contains(path, $queue)))",
    "namespace": "namespace = $namespace",
    "job_set": "job_set = $job_set",
    "labels": "json_contains(labels, $labels::JSON)",
    "states": "list_contains($states, state)",
    "user": "user = $user",
}
WAITS = {
    "room": "no room{short}",
    "no_node": "no node could hold it{short}",
    "limit": "the limit of queue {subject}{short}",
    "class_limit": "its class's limit in queue {subject}{short}",
    "floating": "the floating resources of pool {subject}{short}",
    "reservation": "the room is reserved for job {subject}",
    "queue_cordoned": "queue {subject} is cordoned",
    "rate_cap": "the cap on leases in a cycle",
    "dependency": "a job that it depends on has not ended",
    "victims_stopping": "the pods that it preempted are stopping",
    "pods_stopping": "its own pods are stopping",
}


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
            SELECT {", ".join(columns)}, reason, wait_rule, wait_resource, wait_shortfall, wait_subject,
                cycle, job_number
            FROM jobs WHERE {" AND ".join(CONDITIONS[key] for key in given) or "true"}
            {"" if limit is None else f"ORDER BY finished_at IS NULL DESC, cycle DESC, job_number DESC LIMIT {limit}"}
        ) ORDER BY cycle, abs(job_number)
    """
    with open_log(log) as opened:
        found = run_sql(opened, sql, given)
        rows = ((*row[:-5], _reason(*row[-5:])) for row in rows_of(found))
        print_rows((*columns, "reason"), rows, format)
        if limit and found.num_rows == limit:
            say(f"only {limit} are shown; --limit sets how many")
        hint_at_unchecked(opened)


def _reason(recorded: str | None, rule: str | None, resource: str | None, shortfall: Any, subject: str | None) -> str:
    if not rule:
        return recorded or ""
    amount = resource and shortfall and (size(int(shortfall)) if is_in_bytes(resource) else cell(shortfall))
    why = WAITS.get(rule, rule).format(subject=subject, short=f" ({amount} {resource} short)" if amount else "")
    return f"preempted; {why}" if recorded == "preempted" else why
