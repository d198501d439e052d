"""Quantities, durations and ratios, read exactly. Each function raises ValueError with the cause."""

import math
import re
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

from fairlog.events.requests import limits
from fairlog.events.settings import Ratio
from fairlog.events.specs import MAX_AMOUNT, is_in_bytes

_DIGITS = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
_NUMBER = rf"\+?{_DIGITS}(?:[eE][-+]?[0-9]{{1,3}})?"
_SUFFIXES: dict[str, Fraction | int] = {
    **{suffix: Fraction(1000) ** power for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)},
    **{f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", 1)},
}
_UNIT_MS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000, "w": 604_800_000}
_DURATION_PART = rf"({_DIGITS}) ?(ms|[smhdw]) ?"
_RATIO_BOUND = 10**9


def _spelled(value: object) -> str:
    """A number or short text as text. Anything else is empty, which no format accepts."""
    if isinstance(value, int) and abs(value) >= 10**60:
        return "1e60" if value > 0 else "-1e60"
    text = str(value).strip() if isinstance(value, str | int | float | Decimal | Fraction) else ""
    return text if len(text) <= 64 else ""


def amount(resource: str, value: object) -> int:
    """A Kubernetes quantity in bytes or thousandths, rounded up as Kubernetes does."""
    return _amount(resource, _spelled(value))


@lru_cache(maxsize=4096)
def _amount(resource: str, text: str) -> int:
    if text.startswith("-"):
        raise ValueError("must not be negative")
    match = re.fullmatch(rf"({_NUMBER})([a-zA-Z]*)", text)
    if not match or match[2] not in _SUFFIXES:
        example = "512Mi, 4Gi or 4G" if is_in_bytes(resource) else "2, 0.5 or 500m"
        raise ValueError(f"expected a quantity such as {example}")
    exact = Fraction(match[1]) * _SUFFIXES[match[2]]
    return min(math.ceil(exact if is_in_bytes(resource) else exact * 1000), MAX_AMOUNT)


def duration_ms(value: object) -> int:
    """90s, 1h30m, 2d, 1:30:00, or a number of seconds."""
    return _duration_ms(_spelled(value.total_seconds() if isinstance(value, timedelta) else value))


@lru_cache(maxsize=4096)
def _duration_ms(text: str) -> int:
    if re.fullmatch(_NUMBER, text):
        parts = [(text, "s")]
    elif clock := re.fullmatch(r"([0-9]+):([0-5][0-9]):([0-5][0-9])", text):
        parts = list(zip(clock.groups(), "hms", strict=True))
    elif re.fullmatch(rf"(?>{_DURATION_PART})+", text):
        parts = re.findall(_DURATION_PART, text)
    elif re.fullmatch(r"[0-9]+:[0-9]+", text):
        raise ValueError("this could mean hours or minutes; write it like 1h30m or 1m30s")
    else:
        raise ValueError("expected a duration such as 90s, 15m, 1h30m or 2d")
    total = math.ceil(sum(Fraction(number) * _UNIT_MS[unit] for number, unit in parts))
    if total > limits.DURATION_MS:
        raise ValueError("must be at most 100 years")
    return total


def ratio(value: object) -> Ratio:
    """2, 0.25 or 1/3 in lowest terms. Exact up to nine decimal places."""
    text = _spelled(value)
    if not re.fullmatch(rf"{_NUMBER}|[0-9]+/[1-9][0-9]*", text):
        raise ValueError("expected a number that is not negative, such as 2, 0.25 or 1/3")
    exact = Fraction(text)
    if exact and not Fraction(1, _RATIO_BOUND) <= exact <= _RATIO_BOUND:
        raise ValueError("must be between 1e-9 and 1e9")
    return exact.limit_denominator(_RATIO_BOUND).as_integer_ratio()
