"""`logs`: what a job has written."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from fairlog.cli.options import LogOption, open_origin
from fairlog.cli.output import say
from fairlog.errors import BadInput
from fairlog.events.log import Log, Stream

if TYPE_CHECKING:
    from fairlog.executors.tail import Source


def logs(
    job: Annotated[str, typer.Argument(metavar="JOB", help="An id, the unique beginning of one, or a name.")],
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until the job ends.")] = False,
    pod: Annotated[
        str | None, typer.Option("--pod", metavar="POD", help="Only this pod: NUMBER, TASK-NUMBER, or all of a TASK.")
    ] = None,
    attempt: Annotated[
        int | None, typer.Option("--attempt", min=1, metavar="N", help="Counted from 1. Default: the latest.")
    ] = None,
    log: LogOption = None,
) -> None:
    """Show what a job has written to standard output and error."""
    from fairlog.cli.job_output import JobOutput
    from fairlog.cli.lookup import latest_id, news_of, pasts_of

    with open_origin(log) as opened:
        offset = opened.end(Stream.DECISIONS) if isinstance(opened, Log) else 0
        job_id = latest_id(opened, job)
        past = pasts_of(opened, [job_id])[job_id]

        def wanted(source: "Source") -> bool:
            return pod in (None, str(source.place), past.job.tasks[source.task], past.job.pod_name(source))

        if attempt and attempt > len(past.attempts):
            raise BadInput(f"--attempt: job {past.job.name} has had {len(past.attempts)}")
        sources = past.attempts[(attempt or 0) - 1] if past.attempts else []
        if sources and not any(map(wanted, sources)):
            names = ", ".join(list(dict.fromkeys(map(past.job.pod_name, sources)))[:20])
            raise BadInput(f"--pod: job {past.job.name} has no pod {pod}; it has {names}")
        following = follow and not past.end and attempt in (None, len(past.attempts))
        if not sources and not following:
            say(f"job {past.job.name} {'never ran' if past.end else 'has not run yet; --follow waits for it'}")
        jobs = {job_id: past.job}
        view = JobOutput(jobs, sys.stdout)
        view.show(news_of(opened, jobs, filter(wanted, sources), [job_id] if following else [], offset, wanted))
    if view.missing:
        raise typer.Exit(1)
