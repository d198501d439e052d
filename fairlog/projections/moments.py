"""Reads the moments and periods that people type."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

from fairlog.errors import BadInput
from fairlog.events.requests.units import duration_ms

EPOCH = datetime(1970, 1, 1)
DAY = timedelta(days=1)
EXAMPLES = (
    '2026-03-01, "2026-03-01 14:30" (UTC), 2026-03-01T14:30+01:00, "14:30 Europe/Berlin", "yesterday 03:00", '
    '"2h ago" or now'
)
_SPELT_UNIT = re.compile(r"(sec(ond)?|min(ute)?|hour|day|week)s?")
_NAMED_ZONE = re.compile(r"(.*) ([A-Za-z]+/[-+/\w]+)")
_RECENT = re.compile(r"(?:(TODAY|YESTERDAY) *)?([0-9]{1,2}:[0-9]{2}.*)?")


def parse_zone(name: str) -> tzinfo:
    try:
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise BadInput(f"there is no time zone {name[:60]!r}; write it like Europe/Berlin or UTC") from None


def parse_moment(text: str, now_ms: int, zone: tzinfo = UTC) -> int:
    """Milliseconds since 1970. `zone` is for a time that names none."""
    words = text.strip()
    if named := _NAMED_ZONE.fullmatch(words):
        words, zone = named[1].strip(), parse_zone(named[2])
    elif words.upper().endswith("UTC"):
        words, zone = words[:-3].strip(), UTC
    try:
        if words.lower() == "now":
            return now_ms
        if span := re.fullmatch(r"(.*[a-z]) +ago", words.lower()):
            return now_ms - duration_ms(_SPELT_UNIT.sub(lambda unit: unit[0][0], span[1]))
        if words and (recent := _RECENT.fullmatch(words.upper())):
            return _recent(recent[1], recent[2] or "00:00", now_ms, zone)
        first_day = "-01" if re.fullmatch(r"[0-9]{4}-[0-9]{2}", words) else ""
        return to_ms(datetime.fromisoformat(words.upper() + first_day), zone)
    except (ValueError, OverflowError):
        raise BadInput(f"cannot read the time {text[:60]!r}; write it like {EXAMPLES}") from None


def _recent(day: str | None, clock: str, now_ms: int, zone: tzinfo) -> int:
    """With no day, the last time that the clock showed this."""
    shown = time.fromisoformat(re.sub(r"^(?=.:)", "0", clock))
    today = datetime.combine(_today(now_ms, shown.tzinfo or zone), shown)
    is_yesterday = day == "YESTERDAY" if day else to_ms(today, zone) > now_ms
    return to_ms(today - DAY if is_yesterday else today, zone)


def parse_period(text: str, now_ms: int, zone: tzinfo = UTC) -> tuple[int, int]:
    """The start of a year, a month or a day, and that of the next."""
    words, today = " ".join(text.lower().split()), _today(now_ms, zone)
    named = {
        "today": f"{today}",
        "yesterday": f"{today - DAY}",
        "this month": f"{today:%Y-%m}",
        "last month": f"{today.replace(day=1) - DAY:%Y-%m}",
    }
    try:
        if not (found := re.fullmatch(r"([0-9]{4})(?:-([0-9]{2})(?:-([0-9]{2}))?)?", named.get(words, words))):
            raise ValueError
        start = datetime(int(found[1]), int(found[2] or 1), int(found[3] or 1))
        end = start + DAY if found[3] else (start + DAY * (31 if found[2] else 366)).replace(day=1)
        return to_ms(start, zone), to_ms(end, zone)
    except (ValueError, OverflowError):
        examples = '2026, 2026-03, 2026-03-01, "last month", "this month", yesterday or today'
        raise BadInput(f"cannot read the period {text[:60]!r}; write it like {examples}") from None


def _today(now_ms: int, zone: tzinfo) -> date:
    return to_timestamp(now_ms).replace(tzinfo=UTC).astimezone(zone).date()


def to_ms(moment: datetime, zone: tzinfo = UTC) -> int:
    utc = moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC).replace(tzinfo=None)
    return (utc - EPOCH) // timedelta(milliseconds=1)


def to_timestamp(time_ms: int) -> datetime:
    """As SQL has it: in UTC, without a zone."""
    return EPOCH + timedelta(milliseconds=time_ms)
