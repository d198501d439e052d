"""Options that many commands share: `log: LogOption = None, format: FormatOption = Format.TABLE`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from fairlog.errors import BadInput

if TYPE_CHECKING:
    from fairlog.events.log import Log
    from fairlog.ingester.http import Server


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


LogOption = Annotated[
    str | None,
    typer.Option(
        "--log",
        metavar="LOG",
        help="A folder, kafka://host:port/prefix or https://host:port. Default: FAIRLOG_LOG, or else your data folder.",
    ),
]
FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False, help="How to print the rows.")]

QueueFilter = Annotated[
    str | None, typer.Option("--queue", "-q", metavar="NAME", help="Only jobs in this queue or below it.")
]
NamespaceFilter = Annotated[
    str | None, typer.Option("--namespace", metavar="NAME", help="Only jobs in this namespace.")
]
JobSetFilter = Annotated[str | None, typer.Option("--job-set", metavar="NAME", help="Only jobs in this job set.")]
LabelFilter = Annotated[
    list[str] | None, typer.Option("--label", metavar="KEY=VALUE", help="Only jobs with this label.")
]


def open_origin(address: str | None) -> "Log | Server":
    """What `--log` names, for a command that also works through a server."""
    from fairlog.events.address import is_server, open_log, resolve

    if not is_server(address):
        return open_log(address)
    from fairlog.ingester.http import Server

    return Server(resolve(address))


def pairs(flag: str, given: list[str] | None, *, commas: bool = False) -> dict[str, str]:
    """The values of a repeatable KEY=VALUE option. With `commas`, one value may hold several."""
    items = [item.strip() for each in given or () for item in each.split(",")] if commas else given or ()
    parts = [item.partition("=") for item in items]
    if not all(key and equals for key, equals, _ in parts):
        raise BadInput(f"{flag}: expected KEY=VALUE")
    return {key: value for key, _, value in parts}
