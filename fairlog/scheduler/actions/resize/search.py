"""One option for each job, at the least cost in all that fits a budget and the nodes.

A knapsack over the budget alone gives the answer whenever its choice can be packed. When it cannot, the knapsack's
table still bounds what any partial choice can come to, and steers a beam search that packs as it goes.
"""

from heapq import heapify, heappop, heapreplace
from math import gcd, inf
from typing import NamedTuple

from fairlog.scheduler.actions.resize.packing import Bidder, Choice, Floor, Option, Place, pack

MAX_COLUMNS = 512  # a larger budget is counted in coarser steps
BEAM_STATES = 2048  # over all jobs
BEAM_NODES = 64  # on more, the beam is narrower in proportion
REPACKING = 1_000_000  # jobs times nodes, in one beam; after that it packs afresh only to save a job's last option
TRIES_FOR_A_PLACE = 4  # in the beam
TOLERANCE = 1e-9


class Knapsack:
    """The least cost of the jobs from each one on, for each budget beyond their smallest options."""

    def __init__(self, bidders: list[Bidder], budget: int) -> None:
        least = [min([option.replicas for option in bidder.options]) for bidder in bidders]
        self._extras = [
            [(option.replicas - fewest) * bidder.units for option in bidder.options]
            for bidder, fewest in zip(bidders, least, strict=True)
        ]
        self.bidders = bidders
        spare = budget - sum([bidder.units * fewest for bidder, fewest in zip(bidders, least, strict=True)])
        self.spare = min(spare, sum(map(max, self._extras)))
        step = gcd(*[bidder.units for bidder in bidders])
        self._step = step * max(1, -(-self.spare // (step * MAX_COLUMNS)))
        columns = max(0, self.spare) // self._step + 1
        self._rows = rows = [[0.0] * columns]
        for bidder, extras in zip(reversed(bidders), reversed(self._extras), strict=True):
            after, row, cheapest = rows[-1], [inf] * columns, inf
            for extra, cost in sorted(zip(extras, [option.cost for option in bidder.options], strict=True)):
                if cost < cheapest and (at := extra // self._step) < columns:
                    cheapest = cost
                    row[at:] = [a if a < (c := b + cost) else c for a, b in zip(row[at:], after, strict=False)]
            rows.append(row)
        rows.reverse()

    def ranked(self, number: int, spare: int) -> list[tuple[float, int, Option]]:
        """That job's options: the least that it and the later jobs would cost, and the budget left. The best last."""
        after, step = self._rows[number + 1], self._step
        options = zip(self._extras[number], self.bidders[number].options, strict=True)
        found = [(o.cost + after[(spare - extra) // step], spare - extra, o) for extra, o in options if extra <= spare]
        return sorted(found, key=lambda each: (-each[0], each[2].stays, each[1], not each[2].spans))

    def price(self) -> float:
        """What the last units of the budget were worth, each."""
        last = self._rows[0][-3:]
        return (last[0] - last[-1]) / (len(last) * self._step)

    def best(self) -> list[Choice]:
        choices, spare = [], self.spare
        for number, bidder in enumerate(self.bidders):
            _, spare, option = self.ranked(number, spare)[-1]
            choices.append((bidder, option))
        return choices


class Partial(NamedTuple):
    cost: float
    spare: int
    choices: list[Choice]
    floor: Floor
    places: list[Place]


def search(bidders: list[Bidder], budget: int, empty: Floor) -> list[Place] | None:
    """A place for each bidder, or None if no way to fit them all was found."""
    knapsack = Knapsack(bidders, budget)
    if knapsack.spare < 0:
        return None
    if packed := pack(empty, choices := knapsack.best()):
        return packed[1]
    # The beam branches late, where it soon learns what cannot be packed: jobs that plainly stay go first.
    price = knapsack.price()
    order = sorted(range(len(bidders)), key=lambda at: (not choices[at][1].stays, -_regret(bidders[at], price)))
    knapsack = Knapsack([bidders[at] for at in order], budget)
    greedy = _beam(knapsack, empty, 1, inf)
    to_beat = greedy.cost - abs(greedy.cost) * TOLERANCE if greedy else inf
    width = BEAM_STATES * BEAM_NODES // (len(bidders) * max(BEAM_NODES, len(empty.rooms)))
    if not (found := (_beam(knapsack, empty, width, to_beat) if width > 1 else None) or greedy):
        return None
    _, places = pack(empty, found.choices) or (found.floor, found.places)
    return [place for _, place in sorted(zip(order, places, strict=True))]


def _regret(bidder: Bidder, price: float) -> float:
    """How much worse its second-best option is, with the budget at this price."""
    costs = sorted([option.cost + price * option.replicas * bidder.units for option in bidder.options])
    return costs[1] - costs[0] if len(costs) > 1 else inf


def _beam(knapsack: Knapsack, empty: Floor, width: int, to_beat: float) -> Partial | None:
    beam, effort = [Partial(0.0, knapsack.spare, [], empty, [])], REPACKING
    for number, bidder in enumerate(knapsack.bidders):
        by_spare = {spare: knapsack.ranked(number, spare) for spare in {partial.spare for partial in beam}}
        heads = [(partial.cost + by_spare[partial.spare][-1][0], at, 1) for at, partial in enumerate(beam)]
        heapify(heads)
        grown: dict[tuple[int, ...], Partial] = {}  # the cheapest of those that leave like room
        tries = width * TRIES_FOR_A_PLACE + len(bidder.options)
        while heads and heads[0][0] < to_beat and len(grown) < width and (tries := tries - 1) >= 0:
            _, at, rank = heads[0]
            partial, ranked = beam[at], by_spare[beam[at].spare]
            _, spare, option = ranked[-rank]
            if rank < len(ranked):
                heapreplace(heads, (partial.cost + ranked[-rank - 1][0], at, rank + 1))
            else:
                heappop(heads)
            choices, floor = [*partial.choices, (bidder, option)], partial.floor.copy()
            packed = None if (place := floor.put(bidder, option)) is None else (floor, [*partial.places, place])
            if not packed and (effort > 0 or rank == len(ranked)):
                effort -= len(choices) * len(empty.rooms)
                packed = pack(empty, choices)
            if packed:
                left = (spare, len(packed[0].spanned), *sorted(packed[0].rooms))
                grown.setdefault(left, Partial(partial.cost + option.cost, spare, choices, *packed))
        if not (beam := list(grown.values())):
            return None
    return beam[0]
