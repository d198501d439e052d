"""`watch`: each change in a job's state, as it is decided."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from fairlog.cli.changes import JobsArgument, client_for
from fairlog.cli.cluster import hint_at_unchecked
from fairlog.cli.options import Format, FormatOption, LogOption
from fairlog.cli.output import moment, stream_rows
from fairlog.errors import BadInput, FairlogError

# With their widths in a table.
COLUMNS = {"time": 19, "cycle": 6, "job_id": 17, "name": 20, "state": 9, "exit_code": 9, "reason": 0}


def watch(
    jobs: JobsArgument = None,
    timeout: Annotated[str | None, typer.Option("--timeout", metavar="TIME", help="Stop after this long.")] = None,
    log: LogOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Follow every job from now on, or the jobs named until they end.

    Exits 1 if a job that was named does not succeed in time.
    """
    from fairlog.cli.lookup import find_ids, origin_of
    from fairlog.events.requests.units import duration_ms

    try:
        timeout_s = None if timeout is None else duration_ms(timeout) / 1000
    except ValueError as error:
        raise BadInput(f"--timeout: {error}") from None
    with client_for(log) as client:
        ids = find_ids(origin_of(client), jobs) if jobs else []
        states = dict.fromkeys(ids, "")
        hint_at_unchecked(origin_of(client), only_if_any=True)

        def rows() -> Iterator[tuple[Any, ...]]:
            for update in client.watch(*ids, timeout=timeout_s):
                if ids:
                    states[update.job_id] = update.state
                yield moment(update.time_ms), *(getattr(update, column) for column in list(COLUMNS)[1:])

        try:
            stream_rows(COLUMNS, rows(), format)
        except TimeoutError:
            raise FairlogError(f"not every job had ended after {timeout}") from None
    if any(state != "succeeded" for state in states.values()):
        raise typer.Exit(1)
