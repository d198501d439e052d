"""`fairlog replay whatif`."""

from typing import TYPE_CHECKING, Annotated

import typer

from fairlog.cli.debugging import (
    AtOption,
    CycleOption,
    FromOption,
    ToOption,
    is_span,
    note_other_cycles,
    open_history,
    print_lines,
    print_record,
    print_table,
)
from fairlog.cli.options import Format, FormatOption, LogOption
from fairlog.cli.output import cell, print_rows
from fairlog.errors import BadInput
from fairlog.progress import progress

if TYPE_CHECKING:
    from fairlog.replay.whatif.cycle import CycleWhatIf
    from fairlog.replay.whatif.span import QueueEstimate, SpanWhatIf

JOBS_SHOWN = 40


def whatif(
    config: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="`config:`, `queues:` and `nodes:`. Keys left out keep their recorded values."
        ),
    ] = None,
    add_nodes: Annotated[int, typer.Option(metavar="N", help="Add this many nodes, like the commonest.")] = 0,
    like: Annotated[str | None, typer.Option(metavar="NODE", help="The node that --add-nodes copies.")] = None,
    remove_node: Annotated[list[str] | None, typer.Option(metavar="NODE", help="Take this node away.")] = None,
    cycle: CycleOption = None,
    at: AtOption = None,
    start: FromOption = None,
    end: ToOption = None,
    lose_work: Annotated[
        bool, typer.Option("--lose-work", help="Over a span, an evicted job starts again from nothing.")
    ] = False,
    log: LogOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Decide one cycle again, exactly, under other settings or with other nodes.

    With --from or --to, estimate the effect on a span by simulating it. The log is never changed.
    """
    nodes = {"add_nodes": add_nodes, "like": like, "remove_nodes": remove_node or ()}
    with open_history(log) as history:
        if is_span(cycle, at, start, end):
            with progress("Simulating") as show:
                estimate = history.estimate(config, start, end, lose_work=lose_work, on_progress=show, **nodes)
            _print_span(estimate, format)
        elif lose_work:
            raise BadInput("--lose-work: it applies to a span; give --from or --to")
        else:
            _print_cycle(history.whatif(config, cycle, at, **nodes), format)


def _changes(changes: list[str]) -> list[str]:
    return [f"  {each}" for each in changes or ["nothing changed: all is as it was recorded"]]


def _print_cycle(result: "CycleWhatIf", format: Format) -> None:
    from fairlog.replay.whatif.cycle import Difference
    from fairlog.replay.words import count

    note_other_cycles(result.cycle, result.other_cycles)
    differences = result.differences
    if format is Format.JSON:
        print_record({**result._asdict(), "differences": [each._asdict() for each in differences]}, format)
    elif format is Format.CSV:
        print_rows(Difference._fields, differences, format)
    else:
        print_lines([f"Cycle {result.cycle} ({cell(result.time)} UTC) again, exactly, with", *_changes(result.changes)])
        if not result.matches_record:
            print("\nToday's code decides this cycle otherwise than the record, so `before` is today's code too.")
        rows = [
            {"job": each.name, "queue": each.queue, "before": each.before, "after": each.after} for each in differences
        ]
        print_table(f"The fate of {count(len(rows), 'job')} differs", rows[:JOBS_SHOWN], len(rows))
        if not differences:
            print("\nNo difference: every decision is the same." if result.identical else "\nNo job's fate differs.")
            if result.changes:
                print("That is for this one cycle. `fairlog explain JOB` names the cycles that decided a job's fate.")


def _print_span(result: "SpanWhatIf", format: Format) -> None:
    from fairlog.replay.whatif.tally import Figures
    from fairlog.replay.words import span

    runs = ("recorded", "before", "after")
    if format is Format.JSON:
        queues = [
            {"queue": each.queue or None, **{run: getattr(each, run)._asdict() for run in runs}}
            for each in result.queues
        ]
        print_record(
            {**result._asdict(), "queues": queues, "movers": [each._asdict() for each in result.movers]}, format
        )
        return
    if format is Format.CSV:
        rows = ((each.queue, run, *getattr(each, run)) for each in result.queues for run in runs)
        print_rows(("queue", "run", *Figures._fields), rows, format)
        return
    period = f"cycles {result.first_cycle} to {result.last_cycle} ({cell(result.start)} to {cell(result.end)} UTC)"
    print_lines([f"An estimate for {period}, simulated without and with", *_changes(result.changes)])
    total = result.queues[-1]
    table = [_row(each, total) for each in result.queues]
    print_table("By queue, before -> after", table if len(table) > 2 else table[:1])
    movers = [
        {"job": each.name, "queue": each.queue, "wait before": span(round(each.wait_before_s * 1000))}
        | {"wait after": span(round(each.wait_after_s * 1000))}
        for each in result.movers
    ]
    print_table("The jobs whose wait changes most", movers)
    if all(each.before == each.after for each in result.queues) and not movers:
        print("\nNo difference.")
    recorded = _row(total._replace(before=total.recorded, after=total.recorded), total)
    figures = ", ".join(f"{key} {value}" for key, value in list(recorded.items())[2:] if value)
    print_lines(
        ["", "How far to trust it", *(f"  {note}" for note in result.notes), f"  The record itself has: {figures}."]
    )


def _row(estimate: "QueueEstimate", total: "QueueEstimate") -> dict[str, str]:
    from fairlog.replay.words import span

    def pair(key: str) -> str:
        values = [getattr(figures, key) for figures in (estimate.before, estimate.after)]
        if key.endswith("hours") and not getattr(total.before, key) + getattr(total.after, key):
            return ""
        texts = [span(round(each * 1000)) if key.endswith("_s") else f"{round(each, 1):,.12g}" for each in values]
        return " -> ".join(dict.fromkeys(texts))

    columns = {
        "jobs": "jobs",
        "started": "started",
        "mean wait": "mean_wait_s",
        "worst wait": "worst_wait_s",
        "GPU-hours": "gpu_hours",
        "CPU-hours": "cpu_hours",
        "preemptions": "preemptions",
        "lost GPU-hours": "lost_gpu_hours",
    }
    return {"queue": estimate.queue or "(all)", **{heading: pair(key) for heading, key in columns.items()}}
