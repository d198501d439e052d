"""`set-aside`: lets the scheduler go on without an input that makes it fail."""

import re
from contextlib import closing
from typing import Annotated

import typer

from fairlog.cli.changes import client_for, refuse_rejected
from fairlog.cli.options import Format, FormatOption, LogOption
from fairlog.cli.output import print_rows, say
from fairlog.errors import BadInput


def set_aside(
    position: Annotated[str, typer.Argument(metavar="POSITION", help="As the scheduler named it, such as 1204:3.")],
    reason: Annotated[str, typer.Option("--reason", metavar="TEXT", help="Recorded with the input's outcome.")] = "",
    log: LogOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Have the scheduler reject an input that it cannot get past."""
    from fairlog.events.history import open_records
    from fairlog.events.log import Stream
    from fairlog.events.set_aside import describe, positions
    from fairlog.scheduler.follower import Follower

    if not (match := re.fullmatch(r"(\d{1,15}):(\d{1,9})", position, re.ASCII)):
        raise BadInput("POSITION: expected two numbers, such as 1204:3")
    record, place = int(match[1]), int(match[2])
    with client_for(log) as client:
        is_stored = record < client.log.end(Stream.EVENTS)
        inputs = open_records([(record, client.log.fetch(record))] if is_stored else [])
        rows = [inputs[number][1].events[index] for at, number, index in positions(inputs) if at.place == place]
        if not rows:
            raise BadInput(f"POSITION: the log has no input at {position}")
        with closing(Follower(client.log)) as follower:
            follower.catch_up()
            if record < follower.cursor.events_offset:
                raise BadInput(f"POSITION: a cycle has read the input at {position}, so it is history")
        [outcome] = client.publish({"type": "input_set_aside", "record": record, "place": place, "reason": reason})
    row = (f"set aside {position}", describe(rows[0]), outcome.status, outcome.reason)
    print_rows(("request", "input", "status", "reason"), [row], format)
    if outcome.status == "stored":
        first = "once `fairlog status ingester` shows no lag, " if outcome.ticket.receipt.source else ""
        say(f"{first}start the scheduler")
    refuse_rejected([outcome])
