"""`fairlog replay show`."""

from typing import TYPE_CHECKING, Annotated, Any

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

if TYPE_CHECKING:
    from fairlog.replay.show import Comparison, Scene

ROWS = 20
HEADINGS = {
    "queues": "Queues",
    "nodes": "Nodes",
    "holds": "Holds and reservations",
    "waiting": "Waiting, in the order of service",
    "inputs": "What this cycle read",
    "steps": "What it decided",
}


def show(
    cycle: CycleOption = None,
    at: AtOption = None,
    start: FromOption = None,
    end: ToOption = None,
    limit: Annotated[
        int | None,
        typer.Option(min=1, max=2**31, metavar="N", help=f"Rows of each list. Default: {ROWS} in a table, else all."),
    ] = None,
    log: LogOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Show the cluster after a cycle, and that cycle step by step.

    With --from and --to, show what changed between the two moments.
    """
    limit = limit or (ROWS if format is Format.TABLE else None)
    with open_history(log) as history:
        if is_span(cycle, at, start, end):
            _print_comparison(history.compare(start, end), limit, format)
        else:
            _print_scene(history.show(cycle, at, limit=limit), format)


def _print_scene(scene: "Scene", format: Format) -> None:
    note_other_cycles(scene.cycle, scene.other_cycles)
    if format is Format.JSON:
        print_record(scene._asdict(), format)
    elif format is Format.CSV:
        print_rows(("step", "type", "job_id", "job", "text"), (list(row.values()) for row in scene.steps), format)
    else:
        print_lines([f"The cluster after cycle {scene.cycle}, at {cell(scene.time)} UTC"])
        one_pool = len({row["pool"] for row in (*scene.queues, *scene.nodes)}) <= 1
        hidden = {"job_id", "type", "rule", *["pool"] * one_pool}
        for key, heading in HEADINGS.items():
            rows = [{k: _shown(k, value) for k, value in row.items() if k not in hidden} for row in getattr(scene, key)]
            print_table(heading, rows, scene.totals[key])
        if not scene.totals["steps"]:
            print("\nIt decided nothing.")
        if not scene.matches_record:
            print(f"\nToday's code decides otherwise; `fairlog replay bisect --from {scene.cycle}` shows how.")


def _shown(key: str, value: Any) -> Any:
    from fairlog.events.specs import is_in_bytes
    from fairlog.replay.words import listing, percent, quantity

    if isinstance(value, dict):
        sizes = {name: quantity(name, each) if is_in_bytes(name) else each for name, each in sorted(value.items())}
        return ",".join(f"{name.replace('nvidia.com/gpu', 'gpu')}={size}" for name, size in sizes.items())
    return listing(value, 3) if isinstance(value, list) else percent(value) if key.endswith("share") else value


def _print_comparison(found: "Comparison", limit: int | None, format: Format) -> None:
    if format is Format.JSON:
        print_record(found._asdict(), format)
    elif format is Format.CSV:
        print_rows(("kind", "name", "before", "after"), (list(row.values()) for row in found.changes), format)
    else:
        print_lines(
            [
                f"From cycle {found.first_cycle} to {found.last_cycle} ({cell(found.start)} to {cell(found.end)} UTC)",
                f"Jobs submitted in between: {found.submitted:,}."
                if found.changes or found.submitted
                else "Nothing differs.",
            ]
        )
        for kind in dict.fromkeys(row["kind"] for row in found.changes):
            rows = [
                {kind: row["name"], "before": row["before"] or "-", "after": row["after"] or "-"}
                for row in found.changes
                if row["kind"] == kind
            ]
            print_table(f"{kind.capitalize()}s", rows[:limit], len(rows))
