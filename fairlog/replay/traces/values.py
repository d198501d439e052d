"""Reads single values of a trace's rows. Each function raises ValueError with the cause."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import TypeVar

from fairlog.events.requests import limits
from fairlog.events.requests.base import shown

T = TypeVar("T")
LAST_MOMENT_MS = 7_258_118_400_000  # the year 2200
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_PLAIN_NUMBER = re.compile(r"[0-9]{1,15}(\.[0-9]*)?")
_SIGNED_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?([eE]\+?[0-9]{1,2})?")
THOUSANDS_POINT = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")
_YEAR_LAST = re.compile(r"\w{1,9}[-/. ]+\w{1,9}[-/., ]+[0-9]{2}")


def cell(row: Mapping[str, str], column: str, read: Callable[[str], T], default: T | None = None) -> T:
    """One value, with its column in any fault. Without a default it must not be blank."""
    if not (text := row.get(column, "")):
        if default is None:
            raise ValueError(f"{column}: a value is required")
        return default
    try:
        return read(text)
    except ValueError as error:
        raise ValueError(f"{column}: {error}, not '{shown(text)}'") from None


def moment_ms(text: str, time_format: str | None = None) -> int:
    """Seconds, or a time in ISO 8601 or in `time_format`. It is in UTC unless it has a zone."""
    try:
        if time_format:
            found = _ms(datetime.strptime(text, time_format))
        elif _PLAIN_NUMBER.fullmatch(text):
            found = round(float(text) * 1000)
        else:
            found = _ms(datetime.fromisoformat(text.removesuffix(" UTC").replace("/", "-")))
    except (ValueError, re.error):
        if time_format:
            raise ValueError(f"expected a time like --time-format {shown(time_format)}") from None
        hint = " (for another order, give --time-format, as in '%d/%m/%Y %H:%M')" * bool(_YEAR_LAST.match(text))
        raise ValueError(f"expected seconds or a time such as 2024-01-31 15:04:05{hint}") from None
    if not 0 <= found < LAST_MOMENT_MS:
        raise ValueError("expected a time from 1970 to 2199, or seconds")
    return found


def _ms(when: datetime) -> int:
    return round((when if when.tzinfo else when.replace(tzinfo=UTC)).timestamp() * 1000)


def whole(text: str) -> int:
    """A spreadsheet may write 12000 as 1.2E+04."""
    if THOUSANDS_POINT.fullmatch(text):
        raise ValueError("a point may mark thousands; expected a whole number without one")
    number = float(text) if _SIGNED_NUMBER.fullmatch(text) else 0.5
    if not number.is_integer() or abs(number) >= 1e9:
        raise ValueError("expected a whole number of up to nine digits")
    return int(number)


def name(text: str) -> str:
    if len(text) > limits.NAME_CHARS or _CONTROL.search(text):
        raise ValueError(f"expected up to {limits.NAME_CHARS} characters, and no control character")
    return text


@lru_cache(maxsize=4096)
def word(text: str) -> str:
    """A queue or namespace, which holds no space or slash."""
    return re.sub("[ /]", "_", name(text.strip()))
