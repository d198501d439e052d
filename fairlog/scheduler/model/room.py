"""Nodes sorted by their room, so that finding a place costs a few bisections."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING

from fairlog.scheduler.model.ceilings import Ceilings
from fairlog.scheduler.model.devices import Use
from fairlog.scheduler.model.nodes import Domain, Node
from fairlog.scheduler.model.vectors import ONE_GPU, Lanes

if TYPE_CHECKING:
    from fairlog.scheduler.model.jobs import Shape

FEW = 8  # if under one node in this many suits a pod, sorting those beats walking the index
STEPS_IN_A_MISS = 100  # a fruitless search costs about as much as this many steps of tightening the ceilings
STEPS_FOR_A_JUMP = 12  # runs of nodes that lack only memory are mostly shorter


class RoomIndex:
    """One measure of room on a pool's nodes. Changes are noted in `stale` and sorted in when next asked."""

    def __init__(
        self,
        lanes: Lanes,
        measure: Callable[[Node], int],
        includes: Callable[[Node], bool],
        uses: Use | None = None,
        shared: Collection[Node] = (),
    ) -> None:
        """`uses` says which shares of the GPUs on the `shared` nodes take room by this measure."""
        self.uses, self._shared = uses, shared
        self.measure = measure
        self.includes = includes
        self.stale: dict[Node, None] = {}
        self.follower: RoomIndex | None = None  # goes stale whenever this one does
        self.changed: dict[Node, None] | None = None  # for the packer, once there is one
        self.total = 0
        self.version = 0  # rises whenever a node may have changed
        self.ceilings = Ceilings(lanes)
        self._steps_owed = 0
        self._lanes = lanes
        self._keys: list[int] = []  # room with negative lanes cut off, plus the node's number
        self._nodes: list[Node] = []
        self.key_of: dict[Node, int] = {}
        self._by_room: tuple[int, object, list[set[Node]]] = (-1, None, [])  # the version, question and answer

    def refresh(self) -> None:
        keys, nodes, key_of, signs = self._keys, self._nodes, self.key_of, self._lanes.signs
        stale, includes, measure = self.stale, self.includes, self.measure
        one_by_one = len(stale) < 64 + len(keys) // 4
        for node in stale:
            old, key = key_of.get(node), None
            if includes(node):
                room = measure(node)
                if room < 0 or room & signs:
                    room = self._lanes.clamp(room)
                key = key_of[node] = room + node.number
            elif old is not None:
                del key_of[node]
            if one_by_one and key != old:
                if old is not None:
                    at = bisect_left(keys, old)
                    del keys[at], nodes[at]
                    self.total -= old - node.number
                if key is not None:
                    keys.insert(at := bisect_left(keys, key), key)
                    nodes.insert(at, node)
                    self.total += room
                    if old is None or (old + signs - key) & signs != signs or node in self.ceilings.followed:
                        self.ceilings.note(node, room)
        if not one_by_one:
            self._sort_afresh()
        if self.follower:
            self.follower.stale |= stale
        if self.changed is not None:
            self.changed |= stale
        stale.clear()
        self.version += 1

    def _sort_afresh(self) -> None:
        key_of = self.key_of
        self._nodes = sorted(key_of, key=key_of.__getitem__)
        self._keys = [key_of[node] for node in self._nodes]
        self.total = sum(self._keys) - sum([node.number for node in key_of])
        self.ceilings.followed.clear()
        self._lower_ceilings()

    def _missed(self) -> None:
        """A search that the ceilings allowed found nothing. They are tightened once that has cost as much."""
        self._steps_owed -= STEPS_IN_A_MISS
        if self._steps_owed <= 0:
            self._lower_ceilings()

    def _lower_ceilings(self) -> None:
        self._steps_owed = self.ceilings.tighten(self._keys, self._nodes, self.total)

    def _next_fit(self, shape: Shape, at: int) -> int:
        """The first place from `at` whose node has room for the pod and suits it; past the end if there is none."""
        keys, probe, asked, amount = self._keys, shape.probe, shape.asked, shape.amount
        at, end = bisect_left(keys, amount, at), len(keys)
        all_but_lowest, jump_at = asked & asked - 1, at + STEPS_FOR_A_JUMP
        while at < end:
            key = keys[at]
            if (lanes := (key + probe) & asked) == asked:
                if self._nodes[at] in shape.constraint.nodes:
                    break
                at += 1
            elif lanes == all_but_lowest and at < jump_at:
                at += 1
            else:
                # Jump past the nodes that equal this one above the highest lane it lacks, and lack that lane too.
                above = (lanes ^ asked).bit_length() + 1
                at = bisect_left(keys, amount + ((key >> above) - (amount >> above) << above), at + 1)
                jump_at = at + STEPS_FOR_A_JUMP
        return at

    def fitting(self, shape: Shape, within: Collection[Node] | None = None, spread: bool = False) -> Iterator[Node]:
        """The nodes on which one such pod fits: the fullest first, or with `spread` the emptiest. Refresh first."""
        allowed, keys, nodes = shape.constraint.nodes, self._keys, self._nodes
        if not self.ceilings.admits(shape):
            followed = self.ceilings.followed
            yield from self._of_few(shape, [node for node in followed if not within or node in within], spread)
        elif within is not None or len(allowed) * FEW < len(keys):
            yield from self._of_few(shape, within or allowed, spread)
        elif spread:
            places = range(len(keys) - 1, bisect_left(keys, shape.amount) - 1, -1)
            yield from (nodes[at] for at in places if shape.fits(keys[at]) and nodes[at] in allowed)
        else:
            at = -1
            while (at := self._next_fit(shape, at + 1)) < len(keys):
                yield nodes[at]

    def _of_few(self, shape: Shape, nodes: Collection[Node], spread: bool = False) -> list[Node]:
        allowed, key_of, probe, asked = shape.constraint.nodes, self.key_of, shape.probe, shape.asked
        found = [
            node for node in nodes if node in key_of and (key_of[node] + probe) & asked == asked and node in allowed
        ]
        return sorted(found, key=key_of.__getitem__, reverse=spread) if len(found) > 1 else found

    def fullest(self, shape: Shape) -> Node | None:
        if not self.ceilings.admits(shape):
            few: Collection[Node] = self.ceilings.followed
        elif len(few := shape.constraint.nodes) * FEW >= len(self._keys):
            if (at := self._next_fit(shape, 0)) < len(self._keys):
                return self._nodes[at]
            self._missed()
            return None
        return found[0] if few and (found := self._of_few(shape, few)) else None

    def has_place(self, shape: Shape) -> bool:
        keys = self._keys
        if keys and (keys[-1] + shape.probe) & shape.asked == shape.asked and self._nodes[-1] in shape.constraint.nodes:
            return True
        return self.fullest(shape) is not None or (shape.fraction > 0 and any(self.joinable(shape)))

    def roomiest(self, shape: Shape) -> int | None:
        """The most room on a node that suits the pod, without the lanes above those that it asks for."""
        allowed, keys, key_of = shape.constraint.nodes, self._keys, self.key_of
        above = shape.asked.bit_length() + 1
        if len(allowed) * FEW < len(keys):
            tops = [key_of[node] for node in allowed if node in key_of]
        else:
            tops, end = [], len(keys)
            while end:  # of the keys that are equal in the higher lanes, the last that suits has most
                end -= 1
                if self._nodes[end] in allowed:
                    tops.append(keys[end])
                    end = bisect_left(keys, keys[end] >> above << above, 0, end)
        return max([key & (1 << above) - 1 for key in tops], default=None)

    def room_in(self, nodes: Collection[Node]) -> int:
        return sum([self.key_of.get(node, 0) for node in nodes])

    def by_room(self, domains: dict[Domain, set[Node]]) -> list[set[Node]]:
        """Those with the least room first."""
        if self._by_room[0] != self.version or self._by_room[1] is not domains:
            order = sorted(domains, key=lambda each: (self.room_in(domains[each]), each[0] or "", each[1]))
            self._by_room = self.version, domains, [domains[each] for each in order]
        return self._by_room[2]

    def joinable(self, shape: Shape) -> Iterator[tuple[Node, int]]:
        """The nodes on which a fraction fits beside others, each with its room as if that were a free GPU."""
        for node in self._shared:
            if self._has_piece(shape, node) and node in self.key_of and node in shape.constraint.nodes:
                room = self.measure(node) + ONE_GPU
                if shape.fits(room):
                    yield node, room

    def pieces_for(self, shape: Shape) -> dict[Node, int]:
        """The widest piece of a shared GPU on each node that suits the pod."""
        nodes = (node for node in self._shared if node in self.key_of and node in shape.constraint.nodes)
        return {node: max(0, node.devices.widest(self.uses)) for node in nodes if node.devices and self.uses}

    def room_for(self, shape: Shape, node: Node) -> int:
        return self.measure(node) + ONE_GPU * self._has_piece(shape, node)

    def _has_piece(self, shape: Shape, node: Node) -> bool:
        return node.devices is not None and self.uses is not None and node.devices.widest(self.uses) >= shape.fraction
