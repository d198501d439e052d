from datetime import timedelta

import pytest

from fairlog.events.requests import units
from fairlog.events.specs import MAX_AMOUNT


@pytest.mark.parametrize(
    ("resource", "written", "stored"),
    [
        ("cpu", 2, 2000),
        ("cpu", "500m", 500),
        ("cpu", 0.1, 100),
        ("cpu", 1.001, 1001),
        ("cpu", "1n", 1),
        ("cpu", "1e3", 1_000_000),
        ("cpu", "010", 10_000),
        ("cpu", "1E", MAX_AMOUNT),
        ("cpu", "1e999", MAX_AMOUNT),
        pytest.param("cpu", 10**5000, MAX_AMOUNT, id="huge"),
        ("memory", "1E", 10**18),
        ("memory", "1E3", 1000),
        ("memory", "1.5Gi", 3 * 2**29),
        ("memory", "4G", 4 * 10**9),
        ("memory", 2**62 + 1, 2**62 + 1),
        ("hugepages-2Mi", "2Mi", 2**21),
    ],
)
def test_quantities_are_exact(resource, written, stored):
    assert units.amount(resource, written) == stored


@pytest.mark.parametrize("written", [-1, "", "4GB", "4gi", "1K", "1,5", True, None, [1], float("nan"), "1e99999", "٣"])
def test_bad_quantities(written):
    with pytest.raises(ValueError, match=r"negative|expected a quantity"):
        units.amount("memory", written)


@pytest.mark.parametrize(
    ("written", "seconds"),
    [
        ("90s", 90),
        ("1h30m", 5400),
        ("1h 30m", 5400),
        ("2d", 172_800),
        (90, 90),
        ("1.5m", 90),
        ("250ms", 0.25),
        ("1:30:00", 5400),
        (timedelta(minutes=2), 120),
        (0, 0),
    ],
)
def test_durations(written, seconds):
    assert units.duration_ms(written) == seconds * 1000


@pytest.mark.parametrize("written", ["1:30", "1h30", "-5s", "5 minutes", "101000d", True, "", "1" * 60 + "x"])
def test_bad_durations(written):
    with pytest.raises(ValueError, match=r"duration|hours or minutes|100 years"):
        units.duration_ms(written)


def test_ratios():
    assert [units.ratio(each) for each in (0.1, "1/3", 2, "0.50", 0)] == [(1, 10), (1, 3), (2, 1), (1, 2), (0, 1)]
    for bad in (-1, "1/0", "1e99", "1e-99", float("inf"), True):
        with pytest.raises(ValueError, match=r"number|between"):
            units.ratio(bad)
