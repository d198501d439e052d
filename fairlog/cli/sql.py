"""`fairlog sql` and `fairlog audit`."""

from __future__ import annotations

import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairlog.cli.cluster import hint_at_unchecked
from fairlog.cli.options import Format, FormatOption, LogOption, open_origin, pairs
from fairlog.cli.output import print_arrow, print_rows, printable, say
from fairlog.errors import BadInput

if TYPE_CHECKING:
    from fairlog.events.log import Log
    from fairlog.projections.query import Limits

SUFFIXES = (".csv", ".json", ".parquet")

OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Save the rows to a .csv, .json or .parquet file.")
]
TimeoutOption = Annotated[str, typer.Option(metavar="DURATION", help="Stop the query after this long.")]
MemoryOption = Annotated[str, typer.Option(metavar="SIZE", help="Stop the query if it needs more memory.")]
ParameterOption = Annotated[
    list[str] | None, typer.Option("--param", metavar="KEY=VALUE", help="The value of $KEY in the query.")
]


def sql(
    query: Annotated[str | None, typer.Argument(metavar="QUERY", help="One SELECT, or - for standard input.")] = None,
    schema: Annotated[bool, typer.Option("--schema", help="Describe every view and column instead.")] = False,
    parameters: ParameterOption = None,
    output: OutputOption = None,
    timeout: TimeoutOption = "30s",
    memory: MemoryOption = "1Gi",
    log: LogOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Query history with one SELECT, in DuckDB's SQL."""
    from fairlog.events.log import Log
    from fairlog.projections.query import run_sql

    if schema == (query is not None):
        raise BadInput('give either a query, such as "SELECT * FROM jobs", or --schema')
    _check_output(output)
    if query is None:
        _describe(log, format, output)
        return
    limits, values = _limits(timeout, memory, log), pairs("--param", parameters)
    if query == "-":
        query = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape")
    with open_origin(log) as opened:
        table = run_sql(opened, query, values, limits=limits) if isinstance(opened, Log) else opened.sql(query, values)
        _deliver(table, format, output)
        hint_at_unchecked(opened, only_if_any=True)


def audit(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="The audit to run. Default: list them.")] = None,
    since: Annotated[
        str | None,
        typer.Option("--since", "--from", metavar="TIME", help='The period\'s start: a date, a time or "2h ago".'),
    ] = None,
    until: Annotated[
        str | None, typer.Option("--until", "--to", metavar="TIME", help="The period's end, which is not part of it.")
    ] = None,
    period: Annotated[
        str | None, typer.Option("--period", metavar="PERIOD", help='A year, month or day: 2026-03, "last month".')
    ] = None,
    zone: Annotated[
        str | None,
        typer.Option("--zone", metavar="ZONE", help="Where days and months begin, as in Europe/Berlin. Default: UTC."),
    ] = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="The moment in question. Default: now.")] = None,
    queue: Annotated[
        str | None, typer.Option("--queue", "-q", metavar="NAME", help="Only this queue and those below it.")
    ] = None,
    job: Annotated[str | None, typer.Option("--job", metavar="JOB", help="A job's id or name.")] = None,
    node: Annotated[str | None, typer.Option(metavar="NAME", help="Only this node.")] = None,
    parameters: ParameterOption = None,
    show_sql: Annotated[bool, typer.Option("--show-sql", help="Print the query instead, for `fairlog sql`.")] = False,
    output: OutputOption = None,
    timeout: TimeoutOption = "30s",
    memory: MemoryOption = "1Gi",
    log: LogOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Answer a common question about history, or list the questions."""
    from fairlog.events.log import Log
    from fairlog.projections import audits
    from fairlog.projections.query import Session

    flags = {
        "since": since,
        "until": until,
        "period": period,
        "zone": zone,
        "at": at,
        "queue": queue,
        "job": job,
        "node": node,
    }
    given = pairs("--param", parameters) | {key: value for key, value in flags.items() if value is not None}
    _check_output(output)
    if name is None:
        if given or show_sql or output:
            raise BadInput("name the audit; `fairlog audit` lists them")
        listed = [
            (each.name, each.question, " ".join(each.parameters)) for each in map(audits.find_audit, audits.NAMES)
        ]
        print_rows(["name", "question", "parameters"], listed, format)
        return
    audits.checked_audit(name, given)
    if show_sql and output:
        raise BadInput("--output saves rows, and --show-sql gives none; redirect it to a file instead")
    if show_sql:
        with _open_if_there(log) as found, Session(found) if found else nullcontext() as session:
            print("\n".join(map(printable, audits.audit_sql(session, name, **given).splitlines())))
        return
    limits = _limits(timeout, memory, log)
    with open_origin(log) as opened:
        if isinstance(opened, Log):
            _deliver(audits.run_audit(opened, name, limits=limits, **given), format, output)
            hint_at_unchecked(opened, only_if_any=True)
        else:
            _deliver(opened.table("audits", name, **given), format, output)


def _open_if_there(address: str | None) -> AbstractContextManager[Log | None]:
    """For what can be shown before there is a log. One that was named must exist."""
    from fairlog.events.address import is_server, open_log

    try:
        return nullcontext() if is_server(address) else open_log(address)
    except BadInput:
        if address:
            raise
        return nullcontext()


def _describe(address: str | None, format: Format, output: Path | None) -> None:
    import pyarrow

    from fairlog.projections.columns import columns
    from fairlog.projections.projector import catch_up, database_path
    from fairlog.projections.schema import views

    described, header, where = columns(), ["column", "type", "description"], ""
    with _open_if_there(address) as log:
        if log:
            catch_up(log)
            where = f"DuckDB file, for any client to open read-only: {database_path(log)}"
    if format is Format.TABLE and not output:
        for view in views():
            print(f"{view.name}: {view.description}")
            print_rows(header, described[view.name], format)
            print()
        print(printable(where))
    else:
        rows = [(view, *column) for view, each in described.items() for column in each]
        _deliver(pyarrow.table(list(zip(*rows, strict=True)), names=["view", *header]), format, output)
        if where:
            say(where)


def _limits(timeout: str, memory: str, address: str | None) -> Limits:
    from fairlog.events.address import is_server
    from fairlog.events.requests.units import amount, duration_ms
    from fairlog.projections.query import Limits

    flag = "--timeout"
    try:
        if not 0 < (timeout_ms := duration_ms(timeout)) <= 86_400_000:
            raise ValueError("must be from 1ms to 24h")
        flag = "--memory"
        if not 2**25 <= (memory_bytes := amount("memory", memory)) <= 2**44:
            raise ValueError("must be from 32Mi to 16Ti")
    except ValueError as error:
        raise BadInput(f"{flag}: {error}") from None
    limits = Limits(timeout_ms / 1000, memory_bytes)
    if limits != Limits() and is_server(address):
        raise BadInput("--timeout and --memory: a server sets its own limits; name the log itself to change them")
    return limits


def _check_output(output: Path | None) -> None:
    if output and output.suffix.lower() not in SUFFIXES:
        raise BadInput(f"--output: the file's name must end in one of {', '.join(SUFFIXES)}")


def _deliver(table: Any, format: Format, output: Path | None) -> None:
    import pyarrow

    try:
        if output:
            _save(table, output)
        else:
            print_arrow(table, format)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise BadInput(f"cannot write {output or 'the rows'}: {error.strerror}") from None
    except (OverflowError, ValueError, pyarrow.ArrowException) as error:
        raise BadInput(f"the result holds a value that cannot be written; cast it to VARCHAR ({error})") from None


def _save(table: Any, output: Path) -> None:
    """A file that was there stays whole unless the new one is."""
    draft, kind = output.with_name(f".{output.name}.draft"), output.suffix.lower()[1:]
    try:
        if kind == "parquet":
            from pyarrow.parquet import write_table

            with draft.open("wb") as binary:
                write_table(table.rename_columns(_distinct(table.column_names)), binary)
        else:
            with draft.open("w", encoding="utf-8", newline="") as text:
                print_arrow(table, Format(kind), text)
        draft.replace(output)
    finally:
        draft.unlink(missing_ok=True)
    say(f"saved {table.num_rows:,} row{'' if table.num_rows == 1 else 's'} to {output}")


def _distinct(columns: list[str]) -> list[str]:
    """As in JSON. SQL allows two columns of one name, and Parquet's readers do not."""
    names: list[str] = []
    for name in columns:
        while name in names:
            name += "_"
        names.append(name)
    return names
