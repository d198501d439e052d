"""Puts jobs of chosen sizes on numbered nodes. No node gets two jobs that each span several, as they share its link."""

from collections.abc import Sequence
from typing import NamedTuple

from fairlog.scheduler.model.vectors import Ask

Place = tuple[tuple[int, int], ...]  # node and replicas, sorted
MOST_ON_A_NODE = 1 << 20


class Fit(dict[int, int]):
    """How many pods of one shape fit a room, remembered."""

    def __init__(self, pod: Ask) -> None:
        self.pod = pod

    def __missing__(self, room: int) -> int:
        self[room] = pods = self.pod.times_in(room, MOST_ON_A_NODE)
        return pods


class Option(NamedTuple):
    cost: float
    replicas: int
    spans: bool = False  # several nodes
    stays: bool = False  # exactly where it is


class Bidder(NamedTuple):
    options: list[Option]
    current: Place
    units: int  # of the budget, for each replica
    fit: Fit
    nodes: Sequence[int]  # that suit it


Choice = tuple[Bidder, Option]


class Floor:
    """The room left on each node, and the nodes that carry a spanning job, each with whether it was just put there."""

    __slots__ = ("rooms", "spanned")

    def __init__(self, rooms: list[int], spanned: dict[int, bool]) -> None:
        self.rooms, self.spanned = rooms, spanned

    def copy(self) -> "Floor":
        return Floor(self.rooms[:], dict(self.spanned))

    def put(self, bidder: Bidder, option: Option, on_scraps: bool = False) -> Place | None:
        """Takes the room, if there is any."""
        place: Place | None
        if option.stays:
            place = bidder.current if self._is_free(bidder) else None
        elif option.spans:
            place = self._several_nodes(bidder, option.replicas, on_scraps)
        else:
            place = self._one_node(bidder, option.replicas) if option.replicas else ()
        for node, replicas in place or ():
            self.rooms[node] -= replicas * bidder.fit.pod.amount
            if option.spans:
                self.spanned[node] = not option.stays
        return place

    def _is_free(self, bidder: Bidder) -> bool:
        spans = len(bidder.current) > 1
        for node, replicas in bidder.current:
            if bidder.fit[self.rooms[node]] < replicas or (spans and self.spanned.get(node)):
                return False
        return True

    def _one_node(self, bidder: Bidder, replicas: int) -> Place | None:
        """The fullest that will do, of those that no spanning job could use anyway if possible."""
        fit, rooms, spanned = bidder.fit, self.rooms, self.spanned
        found = [(node not in spanned, pods, node) for node in bidder.nodes if (pods := fit[rooms[node]]) >= replicas]
        return ((min(found)[2], replicas),) if found else None

    def _several_nodes(self, bidder: Bidder, replicas: int, on_scraps: bool) -> Place | None:
        """As few as will do, or with `on_scraps` the fullest first."""
        fit, rooms, spanned = bidder.fit, self.rooms, self.spanned
        free = sorted([(pods, node) for node in bidder.nodes if node not in spanned and (pods := fit[rooms[node]])])
        place: list[tuple[int, int]] = []
        while free:
            if place and free[-1][0] >= replicas:
                place.append((next(node for pods, node in free if pods >= replicas), replicas))
                return tuple(sorted(place))
            pods, node = free.pop(0 if on_scraps else -1)
            place.append((node, pods := min(pods, replicas - 1)))
            replicas -= pods
        return None


def pack(empty: Floor, choices: Sequence[Choice]) -> tuple[Floor, list[Place]] | None:
    """Jobs that stay go first. Packing the others is greedy, so a few orders are tried, the most compact first."""
    base, places, moving = empty.copy(), [bidder.current for bidder, _ in choices], []
    for number, (bidder, option) in enumerate(choices):
        if not option.stays:
            moving.append((option.spans, option.replicas * bidder.fit.pod.amount, -number))
        elif base.put(bidder, option) is None:
            return None
    moving.sort(reverse=True)
    spanning, alone = [-each[2] for each in moving if each[0]], [-each[2] for each in moving if not each[0]]
    tries = [(spanning + alone, False)]
    if spanning and alone:
        tries += [(alone + spanning, False), (spanning + alone, True)]
    for order, on_scraps in tries:
        floor = base.copy()
        for number in order:
            if (place := floor.put(*choices[number], on_scraps)) is None:
                break
            places[number] = place
        else:
            return floor, places
    return None
