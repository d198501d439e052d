"""Commands that change queues, jobs or nodes, and print the recorded outcome."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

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
from fairlog.cli.output import print_rows, say
from fairlog.errors import BadInput

if TYPE_CHECKING:
    from fairlog.ingester.client import Client
    from fairlog.ingester.outcomes import Outcome

JobsArgument = Annotated[
    list[str] | None, typer.Argument(metavar="JOB", help="Ids or their beginnings, or jobs' or arrays' names.")
]
NodesArgument = Annotated[list[str], typer.Argument(metavar="NODE", help="As `fairlog nodes` names it.")]
StateFilter = Annotated[
    str | None, typer.Option("--state", metavar="STATE", help="Only jobs that are pending, queued or running.")
]
REJECTIONS_SHOWN = 5
IDS_SHOWN = 3


def client_for(log: str | None) -> "Client":
    from fairlog.ingester.client import Client

    return Client(log, on_note=lambda note: say(f"note: {note}"))


def apply(
    files: Annotated[list[str], typer.Argument(metavar="FILE", help="Queues and configuration. - is stdin.")],
    log: LogOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Create or change queues and configuration, all or none."""
    with client_for(log) as client:
        _report("apply " + " ".join(files), client.apply(*files), format)


def publish(
    files: Annotated[list[str], typer.Argument(metavar="FILE", help="One JSON event a line. - is stdin.")],
    log: LogOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Publish raw events. If one is bad, none is stored."""
    with client_for(log) as client:
        print_outcomes(client.publish(*files), format)


def cancel(
    jobs: JobsArgument = None,
    queue: QueueFilter = None,
    namespace: NamespaceFilter = None,
    job_set: JobSetFilter = None,
    labels: LabelFilter = None,
    state: StateFilter = None,
    log: LogOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Cancel the unfinished jobs that match all that is given."""
    with client_for(log) as client:
        if selector := _selector(client, jobs, labels, queue=queue, namespace=namespace, job_set=job_set, state=state):
            _report(f"cancel {_described(selector)}", client.cancel(**selector), format)
        else:
            _report("cancel", None, format)


def reprioritize(
    priority: Annotated[int, typer.Option("--priority", "-p", help="Higher goes first within its namespace.")],
    jobs: JobsArgument = None,
    queue: QueueFilter = None,
    namespace: NamespaceFilter = None,
    job_set: JobSetFilter = None,
    labels: LabelFilter = None,
    state: StateFilter = None,
    log: LogOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Set the priority of the unfinished jobs that match all that is given."""
    with client_for(log) as client:
        if selector := _selector(client, jobs, labels, queue=queue, namespace=namespace, job_set=job_set, state=state):
            _report(f"reprioritize {_described(selector)}", client.reprioritize(priority=priority, **selector), format)
        else:
            _report("reprioritize", None, format)


def cordon(nodes: NodesArgument, log: LogOption = None, format: FormatOption = Format.TABLE) -> None:
    """Keep new pods off nodes. Their running pods stay."""
    _change_nodes("cordon", nodes, log, format)


def uncordon(nodes: NodesArgument, log: LogOption = None, format: FormatOption = Format.TABLE) -> None:
    """Let cordoned or drained nodes take pods again."""
    _change_nodes("uncordon", nodes, log, format)


def drain(nodes: NodesArgument, log: LogOption = None, format: FormatOption = Format.TABLE) -> None:
    """Cordon nodes, and queue their preemptible pods again. The others run to their end."""
    _change_nodes("drain", nodes, log, format)


def _change_nodes(verb: str, nodes: list[str], log: str | None, format: Format) -> None:
    from fairlog.cli.lookup import check_nodes, origin_of

    with client_for(log) as client:
        check_nodes(origin_of(client), nodes)
        outcomes = [getattr(client, verb)(node) for node in nodes]
    rows = [(f"{verb} {node}", each.status, each.reason) for node, each in zip(nodes, outcomes, strict=True)]
    print_rows(("request", "status", "reason"), rows, format)
    refuse_rejected(outcomes)


def _selector(client: "Client", jobs: list[str] | None, labels: list[str] | None, **keys: str | None) -> dict[str, Any]:
    """Empty if every job named has ended already."""
    from fairlog.cli.lookup import check_selector, origin_of, unfinished_ids

    selector: dict[str, Any] = {key: value for key, value in keys.items() if value is not None}
    if labels:
        selector["labels"] = pairs("--label", labels)
    if not jobs and not selector:
        raise BadInput("name the jobs, or choose them by --queue, --namespace, --job-set, --label or --state")
    if "state" in selector:
        selector["state"] = selector["state"].lower()
    if selector:
        check_selector(origin_of(client), selector)
    if not jobs:
        return selector
    ids = unfinished_ids(origin_of(client), jobs)
    return {"job_ids": ids, **selector} if ids else {}


def _described(selector: dict[str, Any]) -> str:
    keys = {**selector.get("labels", {}), **selector}
    chosen = [f"{key}={value}" for key, value in keys.items() if isinstance(value, str)]
    ids = selector.get("job_ids", ())
    return " ".join([*(ids if len(ids) <= IDS_SHOWN else [f"{len(ids):,} jobs"]), *chosen])


def _report(request: str, outcome: "Outcome | None", format: Format) -> None:
    row = (request, outcome.status, outcome.reason) if outcome else (request, "unneeded", "no unfinished job was named")
    print_rows(("request", "status", "reason"), [row], format)
    refuse_rejected([outcome] if outcome else [])


def print_outcomes(outcomes: Sequence["Outcome"], format: Format) -> None:
    rows = ((each.job_id, each.name, each.status, each.reason) for each in outcomes)
    print_rows(("job_id", "name", "status", "reason"), rows, format)
    refuse_rejected(outcomes)


def refuse_rejected(outcomes: Sequence["Outcome"]) -> None:
    rejected = [each for each in outcomes if not each.ok]
    for each in rejected[:REJECTIONS_SHOWN]:
        say(f"error: {f'job {each.name} was ' if each.name else ''}rejected: {each.reason}")
    if len(rejected) > REJECTIONS_SHOWN:
        say(f"error: {len(rejected) - REJECTIONS_SHOWN} more were rejected")
    if rejected:
        raise typer.Exit(BadInput.exit_code)
