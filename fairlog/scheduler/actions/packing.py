"""Where jobs share GPUs, a pod goes where it takes least from what the jobs seen so far could still use.

A node's worth to one kind of pod is the GPU room on it that such a pod could take, plus what such pods could fill
together before CPU, memory or devices run out. Its worth is the sum over the mix. All of it is in integers.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fairlog.events.specs import CPU, GPU, MEMORY, WHOLE_GPU
from fairlog.scheduler.model.devices import Use
from fairlog.scheduler.model.jobs import Shape
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.model.pools import Pool
from fairlog.scheduler.model.vectors import LANE_MASK, ONE_GPU
from fairlog.scheduler.state import State

Ints = NDArray[np.int64]
MAX_GPUS = 1024  # on a node; with weights of 32 bits, no sum passes 63
MAX_AMOUNT = 2**62
PLENTY = MAX_GPUS * WHOLE_GPU
SHAPES_REMEMBERED = 512
NO_PLACE = np.iinfo(np.int64).max
NEW_DEVICE = -1


class Packer:
    """A cache for one pool, mix and set of nodes. It works out a pod's cost again only on nodes that have changed."""

    def __init__(self, state: State, pool: Pool) -> None:
        self.made_for = (state.mix, state.epoch)
        self._pool, self._shifts = pool, [state.lanes.shifts[name] for name in (CPU, MEMORY, GPU)]
        self._nodes = sorted(pool.room.key_of, key=lambda node: node.number)
        self._rows = {node: row for row, node in enumerate(self._nodes)}
        shapes = [state.shape(task) for task, _ in state.mix]
        cpu, memory, gpus = np.array([self._amounts(shape.amount) for shape in shapes], np.int64).T
        self._cpu, self._memory = np.maximum(cpu, 1), np.maximum(memory, 1)
        self._no_cpu, self._no_memory = (cpu == 0) * PLENTY, (memory == 0) * PLENTY  # pods, on a node that has none
        self._gpus = np.maximum(gpus, 1)  # devices for each pod
        self._size = np.array([shape.fraction or WHOLE_GPU for shape in shapes], np.int64)  # on each of them
        self._sizes, self._size_number = np.unique(self._size, return_inverse=True)
        self._weights = np.array([weight for _, weight in state.mix], np.int64)
        self._suits = np.array([self._suitable(shape) for shape in shapes]).T

        count = len(self._nodes)
        self._room = np.zeros((count, 3), np.int64)  # CPU, memory, whole GPUs
        self._pieces = np.zeros((count, 1), np.int64)  # of shared devices, the largest first
        self._worth = np.zeros(count, np.int64)
        self._changed_at = np.zeros(count, np.int64)
        self._clock = 0
        self._costs: dict[tuple[object, ...], tuple[int, NDArray[np.bool_], Ints, Ints]] = {}
        pool.room.changed = dict.fromkeys(self._nodes)

    def _amounts(self, vector: int) -> tuple[int, int, int]:
        cpu, memory, gpu = (min(vector >> shift & LANE_MASK, MAX_AMOUNT) for shift in self._shifts)
        return cpu, memory, min(gpu // WHOLE_GPU, MAX_GPUS)

    def _suitable(self, shape: Shape) -> NDArray[np.bool_]:
        allowed = shape.constraint.nodes
        return np.array([node in allowed for node in self._nodes], np.bool_)

    def best(self, shape: Shape) -> tuple[Node, int] | None:
        """The node, and for a fraction the device. Refresh the pool's room first."""
        self._catch_up()
        costs, pieces = self._costs_of(shape)
        left = self._room[:, 2] * WHOLE_GPU + self._pieces.sum(1)
        while len(costs) and (least := costs.min()) != NO_PLACE:
            row = int(np.where(costs == least, left, NO_PLACE).argmin())
            node, piece = self._nodes[row], int(pieces[row])
            if shape.fits(node.free + ONE_GPU * (piece != NEW_DEVICE)):
                if not node.devices or not shape.fraction:
                    return node, 0
                found = [device for device, each in node.devices.pieces(Use.ANY).items() if each == piece]
                return node, min(found, default=node.devices.unused())
            costs = costs.copy()  # it lacks some other resource
            costs[row] = NO_PLACE
        return None

    def _catch_up(self) -> None:
        index = self._pool.room
        rows = [self._rows[node] for node in index.changed or () if node in self._rows]
        index.changed = {}
        for row in rows:
            node = self._nodes[row]
            pieces = sorted(node.devices.pieces(Use.ANY).values(), reverse=True) if node.devices else []
            if len(pieces) >= self._pieces.shape[1]:  # a spare column takes the rest of a newly shared device
                self._pieces = np.pad(self._pieces, ((0, 0), (0, len(pieces) + 1 - self._pieces.shape[1])))
            self._room[row] = self._amounts(index.key_of[node])
            self._pieces[row] = 0
            self._pieces[row, : len(pieces)] = np.maximum(pieces, 0)
        if rows:
            self._clock += 1
            self._changed_at[rows] = self._clock
            self._worth[rows] = self._worth_of(rows, self._room[rows], self._pieces[rows])

    def _worth_of(self, rows: Sequence[int] | Ints, room: Ints, pieces: Ints) -> Ints:
        cpu, memory, whole = room[:, 0:1], room[:, 1:2], room[:, 2:3]
        times = pieces[:, :, None] // self._sizes
        in_pieces = (pieces[:, :, None] * (times > 0)).sum(1)[:, self._size_number]
        by_devices = whole * (WHOLE_GPU // self._size) // self._gpus + times.sum(1)[:, self._size_number]
        by_others = np.minimum(cpu // self._cpu + self._no_cpu, memory // self._memory + self._no_memory)
        pods = np.minimum(by_devices, by_others) * self._suits[rows]
        worth: Ints = ((whole * WHOLE_GPU + in_pieces) * (pods > 0) + pods * self._size * self._gpus) @ self._weights
        return worth

    def _costs_of(self, shape: Shape) -> tuple[Ints, Ints]:
        """For each node, the worth that the pod would take, and the size of the piece that it would join."""
        key = (shape.amount, shape.fraction, shape.constraint)
        if key not in self._costs and len(self._costs) >= SHAPES_REMEMBERED:
            del self._costs[next(iter(self._costs))]
        count = len(self._nodes)
        known_at, suits, costs, joins = self._costs.pop(key, None) or (
            (-1, self._suitable(shape), np.full(count, NO_PLACE), np.full(count, NEW_DEVICE))
        )
        self._costs[key] = self._clock, suits, costs, joins
        rows = np.flatnonzero(suits & (self._changed_at > known_at))
        costs[rows], joins[rows] = NO_PLACE, NEW_DEVICE
        ask = np.array(self._amounts(shape.amount), np.int64)
        rows = rows[(self._room[rows, :2] >= ask[:2]).all(1)]

        opening = rows[self._room[rows, 2] >= ask[2]]
        pieces = self._pieces[opening]
        if shape.fraction:
            pieces[:, -1] = WHOLE_GPU - shape.fraction
        costs[opening] = self._worth[opening] - self._worth_of(opening, self._room[opening] - ask, pieces)
        if shape.fraction:
            at, column = np.nonzero(self._pieces[rows] >= shape.fraction)
            joining, pieces, ask[2] = rows[at], self._pieces[rows[at]], 0
            sizes = self._pieces[joining, column]
            pieces[np.arange(len(at)), column] -= shape.fraction
            found = self._worth[joining] - self._worth_of(joining, self._room[joining] - ask, pieces)
            np.minimum.at(costs, joining, found)
            cheapest = found == costs[joining]
            joins[joining[cheapest]] = WHOLE_GPU
            np.minimum.at(joins, joining[cheapest], sizes[cheapest])
        return costs, joins
