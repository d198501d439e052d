"""Rows as JSON and CSV, for the command line and the server. A spreadsheet never runs users' text."""

import csv
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from types import SimpleNamespace
from typing import Any, TextIO

Rows = Iterable[Sequence[Any]]

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")


def printable(text: str) -> str:
    """With control characters, line breaks included, spelt out."""
    return text if text.isprintable() else _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def rows_of(table: Any) -> Iterator[tuple[Any, ...]]:
    """Of a `pyarrow.Table`."""
    for batch in table.to_batches(max_chunksize=10_000):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def plain(value: Any) -> Any:
    """The value in JSON's own types. Times become ISO 8601 in UTC, and spans become seconds."""
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, datetime):
        utc = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return utc.isoformat("T", "microseconds" if utc.microsecond % 1000 else "milliseconds") + "Z"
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


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, (list, dict, bool)) else str(value)


def write_json(columns: Sequence[str], rows: Rows, file: TextIO) -> None:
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


def write_csv(columns: Sequence[str], rows: Rows, file: TextIO) -> None:
    to_terminal = file.isatty()

    def field(value: Any) -> str:
        if not isinstance(value, str):
            return str(value) if type(value) is int else as_text(plain(value))
        text = "'" + value if _FORMULA.match(value) else value
        return printable(text) if to_terminal else text

    # Lines end in LF. Telling that to the writer would make it leave a CR inside a field unquoted.
    writer = csv.writer(SimpleNamespace(write=lambda line: file.write(line[:-2] + "\n")))
    writer.writerow(map(field, columns))
    writer.writerows(map(field, row) for row in rows)
