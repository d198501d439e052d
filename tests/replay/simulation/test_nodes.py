import pytest

from fairlog.errors import BadInput
from fairlog.events.inputs import NodeReported
from fairlog.events.specs import CPU, GPU, MEMORY, JobSpec, Task
from fairlog.replay.simulation.nodes import Fitter, like_nodes
from fairlog.replay.traces.model import Trace, TraceJob


def amounts(cpu=0, memory=0, gpu=0):
    return tuple(pair for pair in ((CPU, cpu * 1000), (MEMORY, memory), (GPU, gpu * 1000)) if pair[1])


def spec(**wants):
    return JobSpec((Task(resources=amounts(**wants)),))


@pytest.mark.parametrize(
    ("wants", "pods", "each"),
    [
        ({"gpu": 8}, 1, {"gpu": 8}),
        ({"gpu": 12}, 2, {"gpu": 6}),
        ({"gpu": 128}, 16, {"gpu": 8}),
        ({"gpu": 21}, 3, {"gpu": 7}),
        ({"gpu": 22}, 11, {"gpu": 2}),
        ({"cpu": 90}, 3, {"cpu": 30}),
        ({"cpu": 96, "gpu": 4}, 4, {"cpu": 24, "gpu": 1}),
        ({"cpu": 96, "gpu": 1}, 1, {"cpu": 96, "gpu": 1}),
        ({"cpu": 1, "memory": 500}, 1, {"cpu": 1}),
    ],
)
def test_a_wide_job_becomes_the_fewest_equal_pods_that_fit(wants, pods, each):
    fitted, changes = Fitter([NodeReported("n", amounts(cpu=32, gpu=8))], split=True).fit(spec(**wants))
    assert fitted.tasks == (Task("", pods, pods, amounts(**each)),)
    assert bool(changes) == (wants != each)


@pytest.mark.parametrize(
    ("count", "given", "expected_count", "expected"),
    [
        (None, None, 1, amounts(cpu=100)),
        (3, None, 3, amounts(cpu=34)),
        (None, amounts(cpu=16, gpu=1), 7, amounts(cpu=16, gpu=1)),
        (2, amounts(cpu=16), 2, amounts(cpu=16)),
    ],
)
def test_flags_that_are_left_out_come_from_the_recorded_machine(count, given, expected_count, expected):
    nodes = like_nodes(Trace("file", machine=amounts(cpu=100)), count, given)
    assert [node.resources for node in nodes] == [expected] * expected_count


def test_without_a_recorded_machine_the_nodes_carry_the_load():
    jobs = [TraceJob("a", 0, 1000, spec(cpu=cpu)) for cpu in (4, 4, 4, 2)]
    assert [node.resources for node in like_nodes(Trace("file", jobs=jobs), None, None)] == [amounts(cpu=4)] * 5


def test_nodes_far_too_small_for_the_trace_are_refused():
    with pytest.raises(BadInput, match="--node-resources"):
        like_nodes(Trace("file", machine=amounts(memory=2**40)), None, amounts(memory=64))
