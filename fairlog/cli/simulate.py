"""`fairlog simulate`."""

import shlex
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairlog.cli.options import Format, FormatOption, pairs
from fairlog.cli.output import print_rows, printable
from fairlog.errors import BadInput
from fairlog.progress import progress
from fairlog.replay.limits import MAX_NODES

if TYPE_CHECKING:
    from fairlog.events.inputs import NodeReported
    from fairlog.events.specs import Amounts
    from fairlog.replay.simulation.summary import Summary
    from fairlog.replay.traces.model import Trace

TENANTS_SHOWN = 15


def simulate(
    file: Annotated[
        str,
        typer.Argument(metavar="TRACE", help="A CSV, SWF, sacct, Philly, Alibaba, Pollux or Armada file; may be .gz."),
    ],
    nodes: Annotated[
        int | None,
        typer.Option(
            "--nodes", metavar="N", min=1, max=MAX_NODES, help="How many like nodes. Default: from the trace."
        ),
    ] = None,
    node_resources: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=AMOUNT,...", help="Of each node, as in cpu=32,gpu=8. Default: from the trace."),
    ] = None,
    node_file: Annotated[
        str | None, typer.Option(metavar="FILE", help="`nodes:` as in a scenario, or Armada's or Alibaba's nodes.")
    ] = None,
    config: Annotated[
        str | None, typer.Option(metavar="FILE", help="Queues and configuration, as for `fairlog apply`.")
    ] = None,
    columns: Annotated[
        str | None, typer.Option(metavar="NAME,...", help="The columns of a file with no header.")
    ] = None,
    time_format: Annotated[
        str | None, typer.Option(metavar="FORMAT", help="For times that are not ISO 8601, as in '%d/%m/%Y %H:%M'.")
    ] = None,
    skip_unreadable: Annotated[
        bool, typer.Option("--skip-unreadable", help="Count rows that cannot be read, instead of stopping at one.")
    ] = False,
    lose_work: Annotated[
        bool, typer.Option("--lose-work", help="An evicted job starts again from nothing, instead of resuming.")
    ] = False,
    applications: Annotated[
        str | None, typer.Option(metavar="FILE", help="A Pollux workload's applications.json. Default: found near it.")
    ] = None,
    report_progress: Annotated[
        bool, typer.Option("--report-progress", help="A Pollux workload's jobs also report how far they have come.")
    ] = False,
    log: Annotated[
        str | None, typer.Option("--log", metavar="FOLDER", help="A new folder for the log. Default: a temporary one.")
    ] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Run a trace through the scheduler in virtual time, into a new log."""
    from fairlog.replay.simulation import trace_run
    from fairlog.replay.simulation.folders import fresh_folder, new_folder
    from fairlog.replay.simulation.nodes import like_nodes, read_node_file
    from fairlog.replay.traces.reader import read_trace

    if node_file and (nodes or node_resources):
        raise BadInput("--node-file: give this, or --nodes and --node-resources, not both")
    resources = _resources(node_resources) if node_resources else None
    folder = new_folder(log) if log else None
    names = [name.strip() for name in columns.replace("|", ",").split(",")] if columns else None
    with progress("Reading the trace"):
        trace = read_trace(
            file, names, skip_unreadable=skip_unreadable, applications=applications, time_format=time_format
        )
    if report_progress:
        trace.report_progress()
    cluster = read_node_file(node_file, trace.notes) if node_file else like_nodes(trace, nodes, resources)
    settings = trace_run.settings_for(trace, config)
    folder = folder or fresh_folder()
    with progress("Simulating", len(trace.jobs)) as show:
        summary = trace_run.simulate(trace, cluster, settings, folder, evicted_work_is_lost=lose_work, on_progress=show)
    if format is Format.TABLE:
        _print_summary(trace, cluster, summary, folder)
    else:
        record = _record(trace, cluster, summary, folder)
        print_rows(list(record), [list(record.values())], format)


def _resources(given: list[str]) -> "Amounts":
    from fairlog.events.requests import Fault, NodeRequest

    try:
        node = NodeRequest.parse({"name": "node", "resources": pairs("--node-resources", given, commas=True)})
    except Fault as fault:
        raise BadInput(f"--node-{str(fault).replace('resources.', 'resources: ', 1)}") from None
    if not node.resources:
        raise BadInput("--node-resources: a node must offer something")
    return node.resources


def _record(trace: "Trace", nodes: list["NodeReported"], summary: "Summary", folder: Path) -> dict[str, Any]:
    from fairlog.replay.simulation.summary import Waits

    return {
        "trace": trace.file,
        "format": trace.format,
        "log": str(folder),
        "nodes": len(nodes),
        "jobs": len(trace.jobs),
        **summary.outcomes,
        "cycles": summary.cycles,
        "preemptions": summary.preemptions,
        "span_s": summary.span_s,
        **{key: getattr(summary.waits, key, None) for key in Waits._fields[1:]},
        "use": [use._asdict() for use in summary.use],
        "fairness": summary.fairness and summary.fairness._asdict(),
        "tenants": [{"name": name, **waits._asdict()} for name, waits in summary.tenants.items()],
        "skipped": dict(trace.skipped.most_common()),
        "unreadable": trace.unreadable,
        "adjusted": dict(trace.adjusted.most_common()),
        "notes": trace.notes,
    }


def _span(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))


def _amount(resource: str, amount: int) -> str:
    from fairlog.events.specs import in_user_units, is_in_bytes

    return (
        f"{amount / 2**30:.6g}Gi" if is_in_bytes(resource) and amount >= 2**20 else str(in_user_units(resource, amount))
    )


def _lines(trace: "Trace", nodes: list["NodeReported"], summary: "Summary") -> Iterator[tuple[str, str]]:
    yield "Trace", f"{trace.file} ({trace.format})"
    yield "Jobs", f"{len(trace.jobs):,}"
    for reason, rows in trace.skipped.most_common():
        yield "Rows skipped", f"{rows:,}: {reason}"
    yield from (("Unreadable", place) for place in trace.unreadable)
    for change, jobs in trace.adjusted.most_common():
        yield "Jobs changed", f"{jobs:,}: {change}"
    yield from (("Note", note) for note in trace.notes)
    for shape, count in Counter(node.resources for node in nodes).most_common(TENANTS_SHOWN):
        yield "Nodes", f"{count:,} of " + ",".join(f"{key}={_amount(key, amount)}" for key, amount in shape)
    yield "Outcome", ", ".join(f"{jobs:,} {outcome}" for outcome, jobs in summary.outcomes.items() if jobs)
    if example := summary.examples.get("rejected"):
        yield "Rejected", f"the first is {example}"
    if example := summary.examples.get("stuck"):
        yield "Stuck", f"these can never run here; `fairlog explain` says why, as for {example}"
    yield (
        "Simulated",
        f"{_span(summary.span_s)} in {summary.cycles:,} cycles, with {summary.preemptions:,} pods preempted",
    )
    if waits := summary.waits:
        yield "Wait", f"mean {_span(waits.mean_wait_s)}, worst {_span(waits.worst_wait_s)}"
        yield "Slowdown", f"mean {waits.mean_slowdown:,.2f}, worst {waits.worst_slowdown:,.2f}"
    for use in summary.use:
        yield "Use", f"{use.resource}: mean {use.mean_percent:.1f}%, peak {use.peak_percent:.1f}%"
    if (fair := summary.fairness) and len(summary.tenants) > 1:
        slowdowns = f"mean {fair.mean_slowdown:,.2f}, worst {fair.worst_slowdown:,.2f} ({fair.worst_tenant})"
        yield (
            "Fairness",
            f"slowdown of {len(summary.tenants):,} {fair.between}: {slowdowns}, Jain's index {fair.jain_index:.2f}",
        )
    elif fair:
        yield "Fairness", "one tenant, so nothing to compare"


def _print_summary(trace: "Trace", nodes: list["NodeReported"], summary: "Summary", folder: Path) -> None:
    for label, text in _lines(trace, nodes, summary):
        print(f"{label:<13} {printable(text)}")
    if summary.fairness and len(summary.tenants) > 1:
        worst = sorted(summary.tenants.items(), key=lambda tenant: -tenant[1].mean_slowdown)[:TENANTS_SHOWN]
        rows = [
            (
                name,
                w.jobs,
                _span(w.mean_wait_s),
                _span(w.worst_wait_s),
                round(w.mean_slowdown, 2),
                round(w.worst_slowdown, 2),
            )
            for name, w in worst
        ]
        print()
        tenant = summary.fairness.between.removesuffix("s")
        print_rows([tenant, "jobs", "mean_wait", "worst_wait", "mean_slowdown", "worst_slowdown"], rows, Format.TABLE)
        if others := len(summary.tenants) - len(worst):
            print(f"and {others:,} more with less slowdown, which --format json lists")
    print(f"\nThe log is in {printable(str(folder))}. To query it:")
    print(f"  fairlog sql 'SELECT * FROM jobs LIMIT 10' --log {printable(shlex.quote(str(folder)))}")
