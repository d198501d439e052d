import pytest

from fairlog.events.requests import Fault
from fairlog.events.requests.goodput import MAX_REPLICAS, Hints

TIMING = {"alpha_c": 0.121, "beta_c": 0.00568, "alpha_n": 0.0236, "beta_n": 0.00634, "alpha_r": 0.0118}
HINTS = {
    "initBatchSize": 128,
    "maxBatchSize": 1280,
    "localBszBounds": [64, 256],
    "globalBatchSize": 128,
    "maxProfiledReplicas": 4,
    "gradientAccumulation": False,
    "gradParams": {"norm": 0.00136, "var": 0.000502},
    "perfParams": TIMING | {"beta_r": 0.00317, "gamma": 1.14},
}


def test_the_curves_are_those_that_adaptdl_computes():
    one_node, several = Hints.parse(HINTS).curves()
    assert one_node[:4] + several[4:] == pytest.approx([1000, 1730, 1890, 1980, 1980, 2010, 2020, 2030], abs=6)


@pytest.mark.parametrize(
    ("change", "length"),
    [
        ({"maxProfiledReplicas": 0}, 1),
        ({"maxProfiledReplicas": 3}, 6),
        ({"maxProfiledReplicas": 100}, 20),
        ({"maxProfiledReplicas": 10**9, "maxBatchSize": 10**9, "perfParams": None}, MAX_REPLICAS),
        ({"maxBatchSize": None, "localBszBounds": None, "gradParams": None}, 8),
        ({"gradientAccumulation": True, "gradParams": {"norm": 0, "var": 0}}, 8),
        ({"perfParams": dict.fromkeys(HINTS["perfParams"], 0) | {"gamma": 10}}, 8),
    ],
)
def test_a_curve_ends_at_the_growth_cap(change, length):
    speedup = Hints.parse(HINTS | change).curves().speedup
    assert (len(speedup), speedup[0]) == (length, 1000)


@pytest.mark.parametrize(
    "change", [{"initBatchSize": 0}, {"maxBatchSize": 1}, {"perfParams": TIMING}, {"gradParams": {"norm": "nan"}}]
)
def test_bad_hints_name_their_key(change):
    with pytest.raises(Fault, match=next(iter(change))):
        Hints.parse(HINTS | change).curves()
