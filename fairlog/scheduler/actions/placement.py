"""Finds nodes for pods. It changes nothing, and serves every measure of room: free, soon free, unleased, emptied."""

from collections.abc import Collection, Iterable, Sequence
from heapq import heapify, heappop, heapreplace
from itertools import chain, islice, permutations

from fairlog.scheduler.model.jobs import Shape
from fairlog.scheduler.model.lines import Group
from fairlog.scheduler.model.nodes import Matcher, Node
from fairlog.scheduler.model.room import RoomIndex
from fairlog.scheduler.model.vectors import LANE_MASK, Ask, Lanes, shifts_of

Spots = list[tuple[int, Node]]  # one for each pod: task number, node
Rooms = dict[Node, int]  # nodes whose room is taken to be other than the index says
Tasks = Sequence[tuple[int, int]]  # task number, pods


class Plan:
    """Pods placed so far, and the room that this leaves."""

    __slots__ = ("avoid", "index", "rooms", "spots", "spread", "within")

    def __init__(
        self,
        index: RoomIndex,
        rooms: Rooms,
        within: Collection[Node] | None = None,
        spread: bool = False,
        avoid: tuple[str, ...] = (),
    ) -> None:
        self.index, self.rooms, self.within, self.spread, self.avoid = index, rooms, within, spread, avoid
        self.spots: Spots = []

    def room(self, node: Node) -> int:
        room = self.rooms.get(node)
        return self.index.measure(node) if room is None else room

    def suits(self, node: Node, shape: Shape) -> bool:
        return node in shape.constraint.nodes and node in self.index.key_of and (not self.within or node in self.within)

    def place(self, task: int, shape: Shape, count: int) -> int:
        """Places as many of `count` pods as fit, and returns how many are left."""
        rooms = self.rooms
        nodes: Iterable[Node] = self.index.fitting(shape, self.within, self.spread)
        if rooms:
            changed = [node for node, room in rooms.items() if shape.fits(room) and self.suits(node, shape)]
            changed.sort(key=lambda node: rooms[node] + node.number)
            nodes = chain(changed, (node for node in nodes if node not in rooms))
        if self.avoid:
            nodes = (node for node in nodes if node.name not in self.avoid)
        if self.spread:
            return self._spread(task, shape, count, list(islice(nodes, count + len(rooms))))
        return self.fill(task, shape, count, nodes)

    def fill(self, task: int, shape: Shape, count: int, nodes: Iterable[Node]) -> int:
        for node in nodes:
            room = self.room(node)
            if pods := shape.times_in(room, count):
                self.rooms[node] = room - shape.amount * pods
                self.spots += [(task, node)] * pods
                if not (count := count - pods):
                    break
        return count

    def _spread(self, task: int, shape: Shape, count: int, nodes: list[Node]) -> int:
        emptiest = [(-self.room(node), node.number, node) for node in nodes]
        heapify(emptiest)
        while count and emptiest:
            _, number, node = emptiest[0]
            if self.fill(task, shape, 1, (node,)):
                heappop(emptiest)
            else:
                count -= 1
                heapreplace(emptiest, (-self.rooms[node], number, node))
        return count


def domains(matcher: Matcher, index: RoomIndex, group: Group) -> Sequence[Collection[Node] | None]:
    """The sets of nodes of which the group's pods must stay in one, those with the least room first."""
    if not is_confined(matcher, group):
        return (None,)
    found = matcher.domains(group.template.spec.topology_key)
    if group.domain:
        return [found[group.domain]] if group.domain in found else []
    return index.by_room(found)


def is_confined(matcher: Matcher, group: Group) -> bool:
    if group.template.spec.topology_key:
        return True
    return (group.pods > 1 or group.surplus) and bool(matcher.domains(""))


def task_orders(group: Group) -> Iterable[Tasks]:
    """Packing unlike pods is greedy, so a few orders are tried: the hardest task first, to begin with."""
    if len(group.tasks) == 1:
        return (group.tasks,)
    shapes = group.template.shapes
    largest = sorted(group.tasks, key=lambda each: -shapes[each[0]].amount)
    hardest = sorted(largest, key=lambda each: len(shapes[each[0]].constraint.nodes))
    return permutations(hardest) if len(hardest) <= 3 else (hardest, largest, hardest[::-1])


def find_spots(
    matcher: Matcher,
    index: RoomIndex,
    group: Group,
    rooms: Rooms,
    spread: bool = False,
    avoid: tuple[str, ...] = (),
) -> Spots | None:
    """A node for each pod that the group's first job needs, or None. Spreading and avoiding are only preferences."""
    shapes = group.template.shapes
    if group.shape.fraction:
        rooms = dict(index.joinable(group.shape)) | rooms
    for within in domains(matcher, index, group):
        for tasks in task_orders(group):
            plan = Plan(index, dict(rooms), within, spread, avoid)
            for task, count in tasks:
                if plan.place(task, shapes[task], count):
                    break
            else:
                return plan.spots
    if avoid:
        return find_spots(matcher, index, group, rooms, spread)
    return find_spots(matcher, index, group, rooms) if spread and len(group.tasks) > 1 else None


def may_fit(index: RoomIndex, group: Group) -> bool:
    """Quick, and exact for one pod with no topology."""
    return (group.pods == 1 or group.template.node_need.fits(index.total)) and index.has_place(group.shape)


def fits(matcher: Matcher, index: RoomIndex, group: Group) -> bool:
    if index.stale:
        index.refresh()
    if not may_fit(index, group):
        return False
    return (group.pods == 1 and not is_confined(matcher, group)) or bool(find_spots(matcher, index, group, {}))


def still_fits(matcher: Matcher, index: RoomIndex, group: Group) -> bool:
    """`fits`, remembered for an index that seldom changes."""
    if index.stale:
        index.refresh()
    group.fits = memo = group.fits or {}
    if index not in memo or memo[index][0] != index.version:
        memo[index] = index.version, fits(matcher, index, group)
    return memo[index][1]


def lack(lanes: Lanes, room: int, ask: Ask) -> float:
    """The fractions of what is asked that are missing, added up."""
    short, total = lanes.clamp(ask.amount - room), 0.0
    for shift in shifts_of(ask.asked):
        total += (short >> shift & LANE_MASK) / (ask.amount >> shift & LANE_MASK)
    return total
