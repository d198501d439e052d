import pytest

from fairlog.errors import BadInput
from fairlog.projections.moments import parse_moment, parse_period, parse_zone, to_timestamp

HOUR = 3_600_000
NOW = 100 * HOUR


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("1970-01-02", 24),
        (" 1970-01-02 03:00 ", 27),
        ("1970-01-02t03:00:00.000z", 27),
        ("1970-01-02 03:00 UTC", 27),
        ("1970-01-02T03:00+02:00", 25),
        ("1970-01-02 03:00 -0530", 32.5),
        ("now", 100),
        ("2h ago", 98),
        ("1d 30m AGO", 75.5),
        ("2 hours ago", 98),
        ("1 day ago", 76),
        ("90 min ago", 98.5),
        ("1970-02", 31 * 24),
        ("1970-01-02 03:00 Asia/Tokyo", 18),
        ("03:00", 99),
        ("5:00 utc", 77),
        ("05:00+02:00", 99),
        ("23:00 America/New_York", 100),
        ("today", 96),
        ("Yesterday 03:00", 75),
        ("yesterday America/New_York", 53),
    ],
)
def test_a_moment_is_read(text, hours):
    assert parse_moment(text, NOW) == hours * HOUR


@pytest.mark.parametrize(
    "text",
    [
        "",
        "ago",
        "2 ago",
        "2 months ago",
        "-2h ago",
        "03/04/2026",
        "2026-13-01",
        "25:00",
        "UTC",
        "0001-01-01T00:00+05:00",
        "2h",
    ],
)
def test_anything_else_is_refused_with_examples(text):
    with pytest.raises(BadInput, match="2h ago"):
        parse_moment(text, NOW)


@pytest.mark.parametrize(
    ("text", "zone", "start", "end"),
    [
        ("2024", "UTC", "2024-01-01 00", "2025-01-01 00"),
        ("2023", "UTC", "2023-01-01 00", "2024-01-01 00"),
        ("2026-02", "UTC", "2026-02-01 00", "2026-03-01 00"),
        ("2026-12", "utc", "2026-12-01 00", "2027-01-01 00"),
        ("2026-03", "Europe/Berlin", "2026-02-28 23", "2026-03-31 22"),
        ("2026-10-25", "Europe/Berlin", "2026-10-24 22", "2026-10-25 23"),
        ("Last  month", "UTC", "1969-12-01 00", "1970-01-01 00"),
        ("this month", "Asia/Tokyo", "1969-12-31 15", "1970-01-31 15"),
        ("yesterday", "America/New_York", "1970-01-03 05", "1970-01-04 05"),
    ],
)
def test_a_period_runs_from_midnight_to_midnight_in_its_zone(text, zone, start, end):
    assert [str(to_timestamp(each))[:13] for each in parse_period(text, NOW, parse_zone(zone))] == [start, end]


@pytest.mark.parametrize("text", ["", "March", "2026-13", "2026-02-30", "0000", "9999", "03/2026"])
def test_any_other_period_is_refused(text):
    with pytest.raises(BadInput, match="last month"):
        parse_period(text, NOW)


@pytest.mark.parametrize("name", ["", "Europe", "Mars/Olympus", "../UTC", "zone.tab", "a\0"])
def test_an_unknown_zone_is_refused(name):
    with pytest.raises(BadInput, match="no time zone"):
        parse_zone(name)
