"""`status` and `copy`."""

from collections.abc import Callable
from enum import StrEnum
from typing import Annotated

import typer

from fairlog.cli.options import Format, FormatOption, LogOption
from fairlog.cli.output import print_rows
from fairlog.errors import BadInput, LogDamaged
from fairlog.events.log import Log
from fairlog.progress import progress


class Part(StrEnum):
    INGESTER = "ingester"
    SCHEDULER = "scheduler"
    PROJECTOR = "projector"
    EXECUTOR = "executor"
    TOPICS = "topics"


def status(
    part: Annotated[Part | None, typer.Argument(help="Check only this part.")] = None,
    create: Annotated[
        bool, typer.Option("--create", help="Create what is missing of the log, and show its topics.")
    ] = False,
    log: LogOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Show the leader, each service's lag and the topics. Exits 1 if something is wrong."""
    from fairlog.events.address import open_log, resolve
    from fairlog.projections.status import Report, Status, topic_reports

    parts = [part] if part else [Part.TOPICS] if create else list(Part)
    try:
        with open_log(log, create=create) as opened:
            checks = Status(opened, expects_projector=part is Part.PROJECTOR)
            reports = [report for each in parts for report in checks.of(each)]
    except LogDamaged:
        if not resolve(log).startswith("kafka://"):
            raise
        from fairlog.events.kafka.cluster import Cluster

        reports = list(topic_reports(Cluster(resolve(log))))
    print_rows(Report._fields, reports, format)
    raise typer.Exit(1 if any(report.problem for report in reports) else 0)


def copy(
    source: Annotated[str, typer.Argument(metavar="FROM", help="A folder, or kafka://host:port/prefix.")],
    target: Annotated[str, typer.Argument(metavar="TO", help="A new log, or an earlier copy of FROM.")],
    format: FormatOption = Format.TABLE,
) -> None:
    """Copy a log's history, with its hashes intact. Run it again to resume, or to add what is new."""
    from fairlog.events.address import open_log
    from fairlog.events.copy import Copied, copy_log, open_target, work_in

    if not source or not target:  # which would name the default log
        raise BadInput("FROM and TO must each name a log")
    with (
        _opened("FROM", lambda: open_log(source)) as old,
        _opened("TO", lambda: open_target(target, old)) as new,
        progress("Copying", work_in(old)) as show,
    ):
        copied = copy_log(old, new, show)
    print_rows(Copied._fields, [copied], format)


def _opened(argument: str, open_it: Callable[[], Log]) -> Log:
    try:
        return open_it()
    except BadInput as error:
        raise BadInput(f"{argument}: {str(error).removeprefix('--log: ')}") from None
