"""`fairlog scenario`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairlog.cli.options import Format, FormatOption
from fairlog.cli.output import print_rows, printable, say
from fairlog.errors import BadInput


def scenario(
    files: Annotated[list[str], typer.Argument(metavar="FILE", help="Scenario files, in YAML or JSON.")],
    log: Annotated[
        str | None,
        typer.Option(
            "--log", metavar="FOLDER", help="Keep the log in this new folder; of several files, one below it for each."
        ),
    ] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Run scenario files in virtual time, and check what they expect."""
    from fairlog.replay.scenario import run_scenario
    from fairlog.replay.simulation.folders import folders_for

    rows: list[tuple[str, bool, list[dict[str, Any]], list[str]]] = []
    exit_code = 0
    for file, folder in zip(files, folders_for(log, [Path(file).stem for file in files]), strict=True):
        try:
            result = run_scenario(file, folder)
        except BadInput as error:
            say(f"error: {error}")
            rows.append((file, False, [], [str(error)]))
            exit_code = 2
            continue
        failures = list(map(str, result.failures))
        rows.append((file, result.passed, [step._asdict() for step in result.cycle_steps], failures))
        exit_code = max(exit_code, int(not result.passed))
        if format is Format.TABLE:
            print(printable(f"{'ok  ' if result.passed else 'FAIL'}  {file}"), flush=True)
            for failure in failures:
                print(printable(f"      {failure}"))
    if format is Format.TABLE:
        print(f"{sum(row[1] for row in rows)} of {len(rows)} passed")
    else:
        print_rows(["file", "passed", "cycle_steps", "failures"], rows, format)
    raise typer.Exit(exit_code)
