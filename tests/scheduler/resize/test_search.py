"""The search against trying everything, on problems small enough for that."""

import random
from collections import Counter
from itertools import product

import pytest

from fairlog.events.specs import GPU
from fairlog.scheduler.actions.resize import search as module
from fairlog.scheduler.actions.resize.options import options_for
from fairlog.scheduler.actions.resize.packing import Bidder, Fit, Floor
from fairlog.scheduler.model.vectors import Ask, Lanes

LANES = Lanes()
FIT = Fit(Ask(LANES, LANES.pack(((GPU, 1000),))))
NODES = (2, 3, 2)
PLACES = [tuple((node, n) for node, n in enumerate(counts) if n) for counts in product(*(range(n + 1) for n in NODES))][
    1:
]


def size(place):
    return sum(n for _, n in place)


def is_valid(places, budget):
    used = sum((Counter(dict(place)) for place in places), Counter())
    spanning = Counter(node for place in places if len(place) > 1 for node, _ in place)
    return used.total() <= budget and all(used[node] <= n and spanning[node] <= 1 for node, n in enumerate(NODES))


LAYOUTS = [places for places in product(PLACES, repeat=3) if is_valid(places, sum(NODES))]


@pytest.mark.parametrize("columns", [512, 2])
def test_its_answer_is_valid_and_nearly_always_the_best(columns, monkeypatch):
    """Packing is greedy, so a few are missed. With a budget counted in coarse steps, it need only be valid."""
    monkeypatch.setattr(module, "MAX_COLUMNS", columns)
    missed = []
    for seed in range(150):
        draw = random.Random(seed)
        current, budget = draw.choice(LAYOUTS), draw.randint(3, 7)
        curves = [[[n * draw.uniform(0.5, 1) for n in range(8)] for _ in range(2)] for _ in current]

        def cost(speed, stays):
            return -speed * (1 if stays else 0.8)

        def total(places, curves=curves, current=current):
            jobs = zip(curves, places, current, strict=True)
            return sum(cost(curve[len(place) > 1][size(place)], place == old) for curve, place, old in jobs)

        options = [options_for(curve, range(1, 8), old, cost) for curve, old in zip(curves, current, strict=True)]
        bidders = [Bidder(each, old, 1, FIT, range(3)) for each, old in zip(options, current, strict=True)]
        found = module.search(bidders, budget, Floor([n * FIT.pod.amount for n in NODES], {}))
        assert is_valid(found, budget), seed
        assert all(found), seed
        if columns > sum(NODES):
            best = min(total(places) for places in LAYOUTS if sum(map(size, places)) <= budget)
            missed += [seed] * (total(found) != pytest.approx(best))
    assert len(missed) <= 3, missed
