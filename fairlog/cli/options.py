"""Options that many commands share: `log: LogOption = None, format: FormatOption = Format.TABLE`."""

from enum import StrEnum
from typing import Annotated

import typer


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


LogOption = Annotated[
    str | None,
    typer.Option(
        "--log",
        metavar="LOG",
        help="A folder, or kafka://host:port/prefix. Default: FAIRLOG_LOG, or else your data folder.",
    ),
]
FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False, help="How to print the rows.")]
