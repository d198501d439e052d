"""Reads the moments that people type: a date, a time with or without a zone, or a span before now."""

import re
from datetime import UTC, datetime, timedelta

from fairlog.errors import BadInput
from fairlog.events.requests.units import duration_ms

EPOCH = datetime(1970, 1, 1)
EXAMPLES = '2026-03-01, "2026-03-01 14:30" (UTC), 2026-03-01T14:30+01:00, "2h ago" or now'
_SPELT_UNIT = re.compile(r"(sec(ond)?|min(ute)?|hour|day|week)s?")


def parse_moment(text: str, now_ms: int) -> int:
    """Milliseconds since 1970. A time without a zone is in UTC, like every time that fairlog prints."""
    words = text.strip().lower()
    try:
        if words == "now":
            return now_ms
        if span := re.fullmatch(r"(.*[a-z]) +ago", words):
            return now_ms - duration_ms(_SPELT_UNIT.sub(lambda unit: unit[0][0], span[1]))
        return to_ms(datetime.fromisoformat(words.upper().removesuffix("UTC").strip()))
    except (ValueError, OverflowError):
        raise BadInput(f"cannot read the time {text[:60]!r}; write it like {EXAMPLES}") from None


def to_ms(moment: datetime) -> int:
    utc = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    return (utc - EPOCH) // timedelta(milliseconds=1)


def to_timestamp(time_ms: int) -> datetime:
    """As SQL has it: in UTC, without a zone."""
    return EPOCH + timedelta(milliseconds=time_ms)
