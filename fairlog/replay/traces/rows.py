"""Rows of separated values, as programs and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice

from fairlog.errors import BadInput

Row = tuple[int, list[str]]  # a line's number, and its cells
LINES_ABOVE_A_HEADER = 30
_HEADER_CHARS = 10_000
_TOTALS = {"Total", "Totals", "TOTAL", "Grand Total"}


def column_name(written: str) -> str:
    """A resource's own name, which has a slash, is kept as it is."""
    return written if "/" in written else re.sub(r"[ -]", "_", written.lower())


def delimiter_of(text: str) -> str:
    return max(",;\t|", key=text[:_HEADER_CHARS].lstrip(" \n").partition("\n")[0].count)


def from_header(text: str, is_header: Callable[[set[str]], bool]) -> tuple[str, set[str]] | None:
    """The text with a title or comments above its header blanked, so that lines keep their numbers, and its columns."""
    for number, line in enumerate(islice(re.finditer(r"^.*$", text, re.MULTILINE), LINES_ABOVE_A_HEADER + 1)):
        start = line[0][:_HEADER_CHARS]
        delimiter = delimiter_of(start)
        names = {column_name(cell.strip().strip('"')) for cell in start.split(delimiter)}
        is_comment = start.startswith("# ") or (start.startswith(";") and delimiter != ";")
        if is_header(names) and not is_comment:
            return "\n" * number + text[line.start() :], names
    return None


def read_rows(text: str, file: str) -> Iterator[Row]:
    """Each row that is not blank."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter_of(text), skipinitialspace=True, strict=True)
    line, last = 1, None
    try:
        for row in reader:
            if any(cells := list(map(str.strip, row))):
                if last:
                    yield last
                last = line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise BadInput(f"{file}, line {line}: {error}; check its quotes") from None
    if not last:
        raise BadInput(f"{file}: the file is empty")
    if next(filter(None, last[1])) in _TOTALS:
        raise BadInput(f"{file}, line {last[0]}: this looks like a row of totals; remove it")
    yield last
