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
    job: Annotated[str, typer.Argument(metavar="JOB", help="An id or its beginning, or a job's or an array's name.")],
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
    from fairlog.cli.lookup import latest, news_of, pasts_of
    from fairlog.cli.waits import Waits

    with open_origin(log) as opened:
        offset = opened.end(Stream.DECISIONS) if isinstance(opened, Log) else 0
        ids = latest(opened, job).job_ids
        pasts = pasts_of(opened, ids)
        jobs = {job_id: pasts[job_id].job for job_id in ids}
        name = jobs[ids[0]].name if len(ids) == 1 else job

        def wanted(source: "Source") -> bool:
            names = jobs[source.job_id]
            return pod in (None, str(source.place), names.tasks[source.task], names.pod_name(source))

        if attempt and attempt > (most := max(len(past.attempts) for past in pasts.values())):
            raise BadInput(f"--attempt: job {name} has had {most}")
        tried = (pasts[job_id].attempts for job_id in ids if len(pasts[job_id].attempts) >= (attempt or 1))
        sources = [source for attempts in tried for source in attempts[(attempt or 0) - 1]]
        if sources and not any(map(wanted, sources)):
            names = ", ".join(list(dict.fromkeys(jobs[each.job_id].pod_name(each) for each in sources))[:20])
            raise BadInput(f"--pod: job {name} has no pod {pod}; it has {names}")
        unfinished = [job_id for job_id in ids if not pasts[job_id].end]
        following = [each for each in unfinished if follow and attempt in (None, len(pasts[each].attempts))]
        if not sources and not following:
            say(f"job {name} {'has not run yet; --follow waits for it' if unfinished else 'never ran'}")
        view = JobOutput(jobs, sys.stdout)
        view.waiting.intersection_update(following)
        meanwhile = Waits(opened, view).tell_if_due
        view.show(news_of(opened, jobs, filter(wanted, sources), following, offset, wanted, meanwhile))
    if view.missing:
        raise typer.Exit(1)
