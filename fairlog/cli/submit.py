"""`submit`: jobs from files, or one from options and a command."""

import os
import shutil
import sys
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from fairlog.cli.changes import client_for, print_outcomes, refuse_rejected
from fairlog.cli.options import Format, FormatOption, LogOption, pairs
from fairlog.cli.output import print_rows, say
from fairlog.errors import BadInput, NoLog

if TYPE_CHECKING:
    from fairlog.events.requests import JobRequest
    from fairlog.ingester.client import Client
    from fairlog.ingester.submission import Submission


def _option(*flags: str, metavar: str, help: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=help)


def submit(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="FILE | -- COMMAND", help="YAML or JSON job files; - is stdin.")
    ] = None,
    name: Annotated[str | None, _option("--name", metavar="NAME", help="Default: the job's id.")] = None,
    queue: Annotated[str | None, _option("--queue", "-q", metavar="NAME", help="Default: default.")] = None,
    namespace: Annotated[str | None, _option("--namespace", metavar="NAME", help="Shares its queue fairly.")] = None,
    cpu: Annotated[str | None, _option("--cpu", "--cpus", metavar="N", help="Cores for each pod.")] = None,
    memory: Annotated[str | None, _option("--memory", metavar="SIZE", help="For each pod, as in 4Gi.")] = None,
    gpu: Annotated[str | None, _option("--gpu", "--gpus", metavar="N", help="GPUs for each pod.")] = None,
    resources: Annotated[
        list[str] | None, _option("--resources", metavar="NAME=AMOUNT,...", help="For each pod. With none, one CPU.")
    ] = None,
    count: Annotated[int | None, _option("--count", "--array", metavar="N", help="An array of N jobs.")] = None,
    replicas: Annotated[int | None, _option("--replicas", metavar="N", help="Pods in each job.")] = None,
    min_replicas: Annotated[int | None, _option("--min-replicas", metavar="N", help="Default: all.")] = None,
    priority: Annotated[int | None, _option("--priority", "-p", metavar="N", help="Higher goes first.")] = None,
    priority_class: Annotated[str | None, _option("--priority-class", metavar="NAME", help="Default: default.")] = None,
    preemptible: Annotated[
        bool | None, typer.Option("--preemptible/--no-preemptible", help="Default: as its class says.")
    ] = None,
    time_limit: Annotated[str | None, _option("--time-limit", metavar="TIME", help="As in 90s or 2h.")] = None,
    grace_period: Annotated[str | None, _option("--grace-period", metavar="TIME", help="Default: 30s.")] = None,
    max_retries: Annotated[int | None, _option("--max-retries", metavar="N", help="Default: 0.")] = None,
    depends_on: Annotated[
        list[str] | None, _option("--depends-on", metavar="JOB", help="Must succeed first: an id, client id or name.")
    ] = None,
    client_id: Annotated[str | None, _option("--client-id", metavar="ID", help="Makes a repeat harmless.")] = None,
    job_set: Annotated[str | None, _option("--job-set", metavar="NAME", help="To list or cancel together.")] = None,
    labels: Annotated[list[str] | None, _option("--label", metavar="KEY=VALUE", help="A label of the job.")] = None,
    node_selector: Annotated[
        list[str] | None, _option("--node-selector", metavar="KEY=VALUE", help="A label that its nodes must have.")
    ] = None,
    env: Annotated[
        list[str] | None, _option("--env", "-e", metavar="NAME=VALUE", help="Stored in the log for good: no secrets.")
    ] = None,
    workdir: Annotated[
        Path | None, _option("--workdir", metavar="FOLDER", help="Default for a COMMAND: the current folder.")
    ] = None,
    image: Annotated[str | None, _option("--image", metavar="IMAGE", help="For containers that name none.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Show the output until the end. Exit 1 on failure.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would happen, and write nothing.")] = False,
    log: LogOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Submit jobs from files, or one command.

    Files are fairlog's own, or those of Armada, Volcano, AdaptDL or Kubernetes.
    An option replaces that key in every job.
    """
    from fairlog.ingester.files import Document
    from fairlog.ingester.submission import convert_jobs, of_jobs

    files, command = _split(words or [])
    if wait and dry_run:
        raise BadInput("--wait and --dry-run cannot be used together")
    amounts = {"cpu": cpu, "memory": memory, "gpu": gpu}
    asked = pairs("--resources", resources, commas=True) | {key: n for key, n in amounts.items() if n is not None}
    variables = pairs("--env", env)
    if command and not image:  # so that it means what it would in the caller's shell, with its virtual environment
        workdir = workdir or Path()
        variables.setdefault("PATH", os.pathsep.join(os.get_exec_path()))
    keys = {
        "name": name,
        "queue": queue,
        "namespace": namespace,
        "resources": asked or None,
        "count": count,
        "replicas": replicas,
        "min_replicas": min_replicas,
        "priority": priority,
        "priority_class": priority_class,
        "preemptible": preemptible,
        "time_limit": time_limit,
        "grace_period": grace_period,
        "max_retries": max_retries,
        "depends_on": depends_on or None,
        "client_id": client_id,
        "job_set": job_set,
        "labels": pairs("--label", labels) or None,
        "node_selector": pairs("--node-selector", node_selector) or None,
        "env": variables or None,
        "workdir": workdir and str(workdir.absolute()),
        "image": image,
    }
    with client_for(log) as client:
        source = files or Document({"command": command}, "the command line")
        if depends_on and command:
            keys["depends_on"] = _dependencies(client, depends_on)
        if dry_run:
            from fairlog.cli.dry_run import show_dry_run

            show_dry_run(client, convert_jobs(source, keys), format)
        elif wait:
            _wait(client, of_jobs(source, client.sender, keys), format)
        else:
            print_outcomes(client.send(of_jobs(source, client.sender, keys)), format)


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    """The files and the command. The parser drops the `--` between them."""
    command = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    files = words[: len(words) - len(command)]
    if files and command:
        raise BadInput("give job files or `-- COMMAND`, not both")
    if not words:
        raise BadInput("name a job file (- for standard input), or give a command after `--`")
    if files and shutil.which(files[0]) and not Path(files[0]).exists():
        raise BadInput(f"{files[0]}: no such job file; a command goes after `--`")
    if script := next((file for file in files if file.endswith((".py", ".sh"))), None):
        raise BadInput(f"{script}: a job file is YAML or JSON; a command that runs this script goes after `--`")
    return files, command


def _dependencies(client: "Client", words: list[str]) -> list[str]:
    from fairlog.cli.lookup import dependencies, origin_of
    from fairlog.ingester.expand import is_job_id

    if all(map(is_job_id, words)) or not all(word.isprintable() for word in words):
        return words
    try:
        return dependencies(origin_of(client), words)
    except NoLog:
        return words


def _wait(client: "Client", checked: "Submission", format: Format) -> None:
    from fairlog.cli.job_output import JobNames, JobOutput
    from fairlog.cli.lookup import news_of, origin_of, pasts_of
    from fairlog.cli.waits import Waits

    outcomes = client.send(checked)
    requests = cast("list[JobRequest]", checked.requests)
    tasks = [[task.name for task in each.tasks] or [""] for each in requests for _ in range(each.count or 1)]
    try:
        if unchecked := next((each for each in outcomes if each.status == "stored"), None):
            say(f"{unchecked.reason}; waiting")
            outcomes = client.outcomes(outcomes)
        refuse_rejected(outcomes)
        say(f"job {outcomes[0].job_id}: {outcomes[0].status}" if len(outcomes) == 1 else f"{len(outcomes)} jobs")
        names = {each.job_id: JobNames(each.name, own) for each, own in zip(outcomes, tasks, strict=True)}
        origin = origin_of(client)
        earlier = pasts_of(origin, [each.job_id for each in outcomes if each.status == "duplicate"])
        names |= {job_id: past.job for job_id, past in earlier.items()}
        ended = {job_id: past.end for job_id, past in earlier.items() if past.end}
        sources = [source for past in earlier.values() for attempt in past.attempts for source in attempt]
        offset = min(each.ticket.decisions_offset for each in outcomes)
        # Standard output holds either the jobs' output or the rows.
        view = JobOutput(names, sys.stdout if format is Format.TABLE else sys.stderr)
        meanwhile = Waits(origin, view).tell_if_due
        news = news_of(origin, names, sources, names.keys() - ended, offset, meanwhile=meanwhile)
        view.show(chain(news, ended.values()))
    except KeyboardInterrupt:
        say(f"nothing was cancelled; `fairlog cancel {outcomes[0].job_id if len(outcomes) == 1 else 'JOB'}` does that")
        raise
    if format is not Format.TABLE:
        ends = ((each, view.ends[each.job_id]) for each in outcomes)
        rows = ((each.job_id, each.name, each.status, end.state, end.reason) for each, end in ends)
        print_rows(("job_id", "name", "status", "state", "reason"), rows, format)
    if any(end.state != "succeeded" for end in view.ends.values()):
        raise typer.Exit(1)
