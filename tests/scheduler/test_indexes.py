"""The packed vectors and the index of room, against plain arithmetic and a plain scan."""

from random import Random

import pytest

from fairlog.events.inputs import NodeReported
from fairlog.events.specs import MAX_AMOUNT, Task
from fairlog.scheduler.apply.cluster import node_removed, node_reported
from fairlog.scheduler.model.vectors import Ask, Lanes
from fairlog.scheduler.state import State

NAMES = ("memory", "cpu", "nvidia.com/gpu", "fpga")


def draw_amounts(draw, choices):
    return {name: amount for name in NAMES if (amount := draw.choice(choices))}


@pytest.mark.parametrize("seed", range(5))
def test_vectors_agree_with_plain_arithmetic(seed):
    draw, lanes = Random(seed), Lanes()
    lanes.signs_of(NAMES)
    for _ in range(300):
        room = draw_amounts(draw, (0, 1, 2, 7, -1, -MAX_AMOUNT, MAX_AMOUNT * 1000))
        asked = draw_amounts(draw, (0, 0, 1, 2, 3, MAX_AMOUNT))
        vector, ask = lanes.pack(room.items()), Ask(lanes, lanes.pack(asked.items()))
        times = min([5, *(max(0, room.get(name, 0) // amount) for name, amount in asked.items())])
        assert lanes.unpack(vector) == room
        assert lanes.unpack(lanes.clamp(vector)) == {name: amount for name, amount in room.items() if amount > 0}
        assert ask.times_in(vector, 5) == times
        assert ask.fits(vector) == (times > 0)


@pytest.mark.parametrize("seed", range(5))
def test_the_index_finds_what_a_scan_finds(seed):
    draw, state = Random(seed), State()
    state.lanes.signs_of(NAMES)
    index = state.pool("default").room
    for _ in range(200):
        for _ in range(draw.choice((1, 1, 1, 5, 150))):
            name = f"n{draw.randrange(200)}"
            if draw.random() < 0.1:
                node_removed(state, (name,), 0)
            else:
                resources = tuple(draw_amounts(draw, range(0, 6000, 1000)).items())
                node_reported(state, NodeReported(name, resources, labels=(("rack", str(draw.randrange(12))),)), 0)
        selector = draw.choice(((), (), (("rack", "3"),)))
        asked = draw_amounts(draw, (0, 0, 1000, 3000, 5000, 6000))
        shape = state.shape(Task(resources=tuple(asked.items()), node_selector=selector))
        scanned = sorted(
            (
                node
                for node in state.nodes.values()
                if shape.fits(node.free) and set(selector) <= set(node.report.labels)
            ),
            key=lambda node: (node.free, node.number),
        )
        index.refresh()
        assert list(index.fitting(shape)) == scanned
        assert list(index.fitting(shape, spread=True)) == scanned[::-1]
        assert index.fullest(shape) is (scanned[0] if scanned else None)
        assert index.has_place(shape) == bool(scanned)
        suited = [node for node in state.nodes.values() if set(selector) <= set(node.report.labels)]
        asked_and_below = (2 << shape.asked.bit_length()) - 1
        rooms = [node.free + node.number & asked_and_below for node in suited]
        assert index.roomiest(shape) == max(rooms, default=None)
        assert index.total == sum(node.free for node in state.nodes.values())


@pytest.mark.parametrize("seed", range(5))
def test_room_that_comes_and_goes_in_a_full_cluster_is_found(seed):
    draw, state = Random(seed), State()
    index = state.pool("default").room

    def report(name, most):
        node_reported(state, NodeReported(name, tuple((each, draw.randrange(most)) for each in NAMES[:2])), 0)

    for number in range(100):
        report(f"n{number}", 4)
    for _ in range(1_000):
        name = f"n{draw.randrange(12)}"
        if draw.random() < 0.1:
            node_removed(state, (name,), 0)
        else:
            report(name, draw.choice((4, 4, 12)))
        shape = state.shape(Task(resources=tuple((each, draw.randrange(1, 8)) for each in NAMES[:2])))
        scanned = sorted((n for n in state.nodes.values() if shape.fits(n.free)), key=lambda n: (n.free, n.number))
        within = set(draw.sample(list(state.nodes.values()), 40))
        index.refresh()
        assert index.fullest(shape) is (scanned[0] if scanned else None)
        assert list(index.fitting(shape, spread=True)) == scanned[::-1]
        assert list(index.fitting(shape, within)) == [node for node in scanned if node in within]


@pytest.mark.parametrize("lanes", [("memory", "cpu"), ("ephemeral-storage", "memory", "cpu"), ("cpu", "fpga")])
def test_no_node_is_ever_above_all_the_ceilings(lanes):
    draw, state = Random(1), State()
    state.lanes.signs_of(lanes)
    index = state.pool("default").room
    for step in range(2_000):
        resources = tuple((name, draw.randrange(1, 9) ** 3) for name in lanes)
        node_reported(state, NodeReported(f"n{draw.randrange(30)}", resources), 0)
        index.refresh()
        if step % 50 == 0:
            index._lower_ceilings()
            assert set(index.ceilings.rooms) <= {node.free for node in state.nodes.values()}
        for node in state.nodes.values():
            assert any(map(Ask(state.lanes, node.free).fits, index.ceilings.rooms))
