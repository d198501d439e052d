"""Prints rows and messages. Users' text stays text: a terminal or a spreadsheet never runs it."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from io import TextIOWrapper
from itertools import chain
from typing import Any, TextIO, cast

from fairlog.cli.options import Format
from fairlog.progress import progress
from fairlog.rows import Rows, as_text, write_csv, write_json
from fairlog.rows import plain as plain
from fairlog.rows import printable as printable
from fairlog.rows import rows_of as rows_of


def say(message: str) -> None:
    """Tells the person at the terminal, on standard error, so that standard output holds results alone."""
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


def moment(time_ms: int) -> datetime:
    return datetime.fromtimestamp(time_ms / 1000, UTC)


def print_rows(columns: Sequence[str], rows: Rows, format: Format, file: TextIO | None = None) -> None:
    """A time without a zone is taken as UTC."""
    file = file or sys.stdout
    is_unseen = file.seekable() and not file.isatty()  # a pipe may lead to the terminal
    with progress("Writing") if is_unseen else nullcontext():
        _WRITERS[format](columns, rows, file)


def stream_rows(widths: Mapping[str, int], rows: Rows, format: Format) -> None:
    """Prints each row as it comes, so a table's columns have their widths beforehand."""
    cast(TextIOWrapper, sys.stdout).reconfigure(line_buffering=True)
    if format is not Format.TABLE:
        _WRITERS[format](list(widths), rows, sys.stdout)
        return
    for row in chain([list(widths)], rows):
        print("  ".join(cell(value).ljust(width) for value, width in zip(row, widths.values(), strict=True)).rstrip())


def print_arrow(table: Any, format: Format, file: TextIO | None = None) -> None:
    print_rows(table.column_names, rows_of(table), format, file)


def cell(value: Any) -> str:
    """The value as a table shows it."""
    if isinstance(value, str):
        return printable(value)
    if type(value) is int:
        return str(value)
    if isinstance(value, datetime):
        return str(plain(value))[:19].replace("T", " ")
    if isinstance(value, timedelta):
        seconds = round(value.total_seconds())
        return "-" * (seconds < 0) + str(timedelta(seconds=abs(seconds)))
    if isinstance(value, float):
        return f"{value:.3f}".rstrip("0").rstrip(".") if 0.1 <= abs(value) < 1e15 else f"{value:.3g}"
    return printable(as_text(plain(value)))


def _write_table(columns: Sequence[str], rows: Rows, file: TextIO) -> None:
    """Plain aligned columns, never cut short, so that an id can be copied and a line can be searched."""
    rows = list(rows)
    padded = []
    for place, name in enumerate(columns):
        values = [row[place] for row in rows]
        first = next((value for value in values if value is not None), None)
        numeric = isinstance(first, int | float | Decimal) and not isinstance(first, bool)
        texts = [printable(name), *map(cell, values)]
        widths = list(map(_width, texts))
        widest = max(widths)
        pad = str.rjust if numeric else str.ljust
        padded.append([pad(text, widest + len(text) - width) for text, width in zip(texts, widths, strict=True)])
    lines = ("  ".join(cells).rstrip() + "\n" for cells in zip(*padded, strict=True))
    header = next(lines, "")
    file.write(f"\x1b[1m{header[:-1]}\x1b[0m\n" if file.isatty() else header)
    file.writelines(lines)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


_WRITERS = {Format.TABLE: _write_table, Format.CSV: write_csv, Format.JSON: write_json}
