"""`submit --dry-run`: what peers' files become, what a submission still needs, and what the next cycle would do."""

from typing import cast

import typer
import yaml

from fairlog.cli.options import Format
from fairlog.cli.output import print_rows, printable, say
from fairlog.errors import NoLog
from fairlog.events.inputs import JobSubmitted
from fairlog.ingester.client import Client
from fairlog.ingester.formats.conversion import Conversion, without_env_values
from fairlog.ingester.submission import Submission, of_converted
from fairlog.replay.dry_run import Verdict, dry_run, without_a_log

SHOWN = 100  # converted jobs in a table; JSON has them all


def show_dry_run(client: Client, conversion: Conversion, format: Format) -> None:
    checked = of_converted(conversion, client.sender)
    events = cast(list[JobSubmitted], checked.expansion.events)
    try:
        verdicts = _tried(client, checked)
    except NoLog:
        places = ((part.request, place) for part in checked.expansion.parts for place in range(part.start, part.stop))
        verdicts = without_a_log(events, [not conversion.requests[request].is_own for request, _ in places])
    of_settings = list(dict.fromkeys(need for verdict in verdicts for need in verdict.needs))
    rows = []
    for part in checked.expansion.parts:
        document, needs, is_own = conversion.requests[part.request]
        job = None if is_own else without_env_values(document.data)
        of_file = tuple(need.field_and_cause() for need in needs)
        for event, verdict in zip(events[part.start : part.stop], verdicts[part.start : part.stop], strict=True):
            if of_file:
                verdict = Verdict(verdict.name, "rejected", (), (), "", of_file[0], (*of_file, *verdict.needs))
            # An unnamed job is called by its id, which only a real submission settles.
            rows.append((verdict._replace(name="") if event.name == event.job_id else verdict, job))
    for note in checked.notes:
        say(f"note: {note}")
    if format is not Format.TABLE:
        print_rows((*Verdict._fields, "job"), ((*verdict, job) for verdict, job in rows), format)
    elif rows:
        _print_jobs([without_env_values(each.document.data) for each in conversion.requests if not each.is_own])
        print_rows(("name", "verdict", "reason"), ((v.name, v.verdict, v.reason) for v, _ in rows), format)
    for need in (*conversion.needs, *of_settings):
        say(f"needs: {need}")
    if conversion.needs or any(verdict.verdict in ("rejected", "fails") for verdict, _ in rows):
        raise typer.Exit(1)


def _tried(client: Client, checked: Submission) -> list[Verdict]:
    if not (server := getattr(client, "server", None)):
        return dry_run(client.log, checked.expansion.events)
    jobs = [each.data for each in checked.documents]
    return [Verdict(**each) for each in server.post("jobs", "dry-run", body=jobs)["verdicts"]] if jobs else []


def _print_jobs(jobs: list[object]) -> None:
    for job in jobs[:SHOWN]:
        text = yaml.safe_dump(job, sort_keys=False, explicit_start=True, allow_unicode=True, width=120)
        print("\n".join(map(printable, text.split("\n"))))
    if len(jobs) > SHOWN:
        print(f"# and {len(jobs) - SHOWN} more, which --format json shows\n")
