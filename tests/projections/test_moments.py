import pytest

from fairlog.errors import BadInput
from fairlog.projections.moments import parse_moment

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
    ],
)
def test_a_moment_is_read(text, hours):
    assert parse_moment(text, NOW) == hours * HOUR


@pytest.mark.parametrize(
    "text", ["", "ago", "2 ago", "2 months ago", "-2h ago", "03/04/2026", "2026-13-01", "0001-01-01T00:00+05:00", "2h"]
)
def test_anything_else_is_refused_with_examples(text):
    with pytest.raises(BadInput, match="2h ago"):
        parse_moment(text, NOW)
