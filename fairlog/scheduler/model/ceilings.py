"""Upper bounds on the nodes' room, which dismiss most pods that fit nowhere without a search."""

from bisect import bisect_left

from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.model.vectors import LANE_BITS, TIE_BITS, Ask, Lanes

NODES_FOLLOWED = 6


class Ceilings:
    """Every node's room is at most one of `rooms`. They may be too high, never too low.

    Room that has just been freed is usually taken again at once. So the last few nodes to rise are followed exactly,
    and leave no bound behind when they fall.
    """

    __slots__ = ("_lanes", "_others", "followed", "rooms")

    def __init__(self, lanes: Lanes) -> None:
        self._lanes = lanes
        self.rooms: list[int] = []  # replaced, never changed
        self.followed: dict[Node, int] = {}
        self._others: list[int] = []  # bounds on the nodes that are not followed

    def note(self, node: Node, room: int) -> None:
        """Needed when the room has risen in any resource, and for any change to a node that is followed."""
        followed = self.followed
        was_followed = followed.pop(node, None) is not None
        if not self._covers(room):
            followed[node] = room
            if len(followed) > NODES_FOLLOWED and not self._covers(oldest := followed.pop(next(iter(followed)))):
                signs = self._lanes.signs
                self._others = [oldest, *(each for each in self._others if (oldest + signs - each) & signs != signs)]
        elif not was_followed:
            return
        self.rooms = [*followed.values(), *self._others]

    def tighten(self, keys: list[int], nodes: list[Node], total: int) -> int:
        """From an index's sorted keys and their nodes, and the sum of their rooms. Gives the steps that it took."""
        # Of the keys that are equal above the lowest lane in use, the last has the most in every lane.
        lowest_lane = max(0, (total & -total).bit_length() - 1 - TIE_BITS) // LANE_BITS
        above = TIE_BITS + (lowest_lane + 1) * LANE_BITS
        self._others, end, steps = [], len(keys), 0
        while end:
            end, steps = end - 1, steps + 1
            if nodes[end] not in self.followed:
                room = keys[end] >> TIE_BITS << TIE_BITS
                if not self._covers(room):
                    self._others.insert(0, room)
                end = bisect_left(keys, room >> above << above, 0, end)
        self.rooms = [*self.followed.values(), *self._others]
        return steps

    def admits(self, ask: Ask) -> bool:
        """Whether any node that is not followed could have the room."""
        probe, asked = ask.probe, ask.asked
        for ceiling in self._others:  # noqa: SIM110 (a generator would double the cost)
            if (ceiling + probe) & asked == asked:
                return True
        return False

    def _covers(self, room: int) -> bool:
        signs = self._lanes.signs
        probe = signs - room
        for ceiling in self._others:  # noqa: SIM110 (a generator would double the cost)
            if (ceiling + probe) & signs == signs:
                return True
        return False
