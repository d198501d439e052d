"""`fairlog replay export`."""

import json
import sys
from typing import Annotated

import typer

from fairlog.cli.debugging import AtOption, CycleOption, open_history
from fairlog.cli.options import Format, LogOption
from fairlog.cli.output import say
from fairlog.errors import BadInput


def export(
    cycle: CycleOption = None,
    at: AtOption = None,
    job: Annotated[
        str | None, typer.Option("--job", metavar="JOB", help="Shrink it to what decides this job's fate.")
    ] = None,
    mask: Annotated[bool, typer.Option("--mask/--no-mask", help="Replace every name.")] = True,
    log: LogOption = None,
    format: Annotated[str, typer.Option(metavar="yaml|json", help="Either is a scenario file.")] = "yaml",
) -> None:
    """Print one cycle as a scenario that expects all its decisions. It never holds a command or an environment."""
    from fairlog.ingester.files import parse_documents
    from fairlog.replay.scenario import run_scenario

    if format.lower() not in ("yaml", Format.JSON):
        raise BadInput("--format: expected yaml or json")
    with open_history(log) as history:
        text = history.export(cycle, at, job=job, masked=mask)
    [document] = parse_documents("the export", text)
    sys.stdout.write(json.dumps([document.data]) + "\n" if format.lower() == Format.JSON else text)
    sys.stdout.flush()
    try:
        failures = list(map(str, run_scenario(document).failures))
    except BadInput as error:
        failures = [str(error)]
    if failures:
        say(f"warning: this case expects what was recorded, and fails with today's code: {failures[0]}")
