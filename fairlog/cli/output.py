"""Prints rows and messages. Users' text stays text: a terminal or a spreadsheet never runs it."""

import csv
import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from io import TextIOWrapper
from itertools import chain
from types import SimpleNamespace
from typing import Any, TextIO, cast

from fairlog.cli.options import Format

Rows = Iterable[Sequence[Any]]

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")


def printable(text: str) -> str:
    """With control characters, line breaks included, spelt out."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def say(message: str) -> None:
    """Tells the person at the terminal, on standard error, so that standard output holds results alone."""
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


@contextmanager
def progress_bar(label: str, total: int) -> Iterator[Callable[[int], None]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True), transient=True
    ) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.update(task, completed=done)


def moment(time_ms: int) -> datetime:
    return datetime.fromtimestamp(time_ms / 1000, UTC)


def print_rows(columns: Sequence[str], rows: Rows, format: Format, file: TextIO | None = None) -> None:
    """A time without a zone is taken as UTC."""
    write = {Format.TABLE: _write_table, Format.CSV: _write_csv, Format.JSON: _write_json}[format]
    write(columns, rows, file or sys.stdout)


def stream_rows(widths: Mapping[str, int], rows: Rows, format: Format) -> None:
    """Prints each row as it comes, so a table's columns have their widths beforehand."""
    cast(TextIOWrapper, sys.stdout).reconfigure(line_buffering=True)
    if format is not Format.TABLE:
        print_rows(list(widths), rows, format)
        return
    for row in chain([list(widths)], rows):
        print("  ".join(cell(value).ljust(width) for value, width in zip(row, widths.values(), strict=True)).rstrip())


def print_arrow(table: Any, format: Format, file: TextIO | None = None) -> None:
    print_rows(table.column_names, rows_of(table), format, file)


def rows_of(table: Any) -> Iterator[tuple[Any, ...]]:
    """Of a `pyarrow.Table`."""
    for batch in table.to_batches(max_chunksize=10_000):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def plain(value: Any) -> Any:
    """The value in JSON's own types. Times become ISO 8601 in UTC, and spans become seconds."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, datetime):
        utc = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return utc.isoformat(timespec="microseconds" if utc.microsecond % 1000 else "milliseconds") + "Z"
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return value.hex() if isinstance(value, bytes) else str(value)


def cell(value: Any) -> str:
    """The value as a table shows it."""
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, datetime):
        return str(plain(value))[:19].replace("T", " ")
    if isinstance(value, timedelta):
        return str(timedelta(seconds=round(value.total_seconds())))
    if isinstance(value, float):
        return f"{value:.3f}".rstrip("0").rstrip(".") if 0.1 <= abs(value) < 1e15 else f"{value:.3g}"
    return printable(_text(plain(value)))


def _text(value: Any) -> str:
    if value is None:
        return ""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict | bool) else str(value)


def _write_json(columns: Sequence[str], rows: Rows, file: TextIO) -> None:
    keys: list[str] = []
    for key in columns:
        while key in keys:  # SQL allows two columns of one name
            key += "_"
        keys.append(key)
    separator = "\n"
    file.write("[")
    try:
        for row in rows:
            file.write(separator + json.dumps(dict(zip(keys, map(plain, row), strict=True))))
            separator = ",\n"
    except (KeyboardInterrupt, TimeoutError):  # the two ways in which a stream of rows ends
        file.write("\n]\n")
        raise
    file.write("]\n" if separator == "\n" else "\n]\n")


def _write_csv(columns: Sequence[str], rows: Rows, file: TextIO) -> None:
    to_terminal = file.isatty()

    def field(value: Any) -> str:
        if not isinstance(value, str):
            return _text(plain(value))
        text = "'" + value if _FORMULA.match(value) else value
        return printable(text) if to_terminal else text

    # Lines end in LF. Telling that to the writer would make it leave a CR inside a field unquoted.
    writer = csv.writer(SimpleNamespace(write=lambda line: file.write(line[:-2] + "\n")))
    writer.writerow(map(field, columns))
    writer.writerows(map(field, row) for row in rows)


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
