"""Shapes meant to defeat the indexes, each at two sizes. Four times the size should cost about four times the time."""

from random import Random

from benchmarks.harness import apart, duration, heading, row
from benchmarks.workloads import GPU, SETTLE
from fairlog.replay.scenario import run_scenario


def _submit(name, resources, **keys):
    return {"submit": {"name": name, "resources": resources, **keys}}


def _queues(count):
    return [{"name": f"q{number}"} for number in range(count)]


def _nodes(count, **resources):
    return [{"name": "n", "count": count, "resources": resources}]


def _labelled_nodes(count, rack, resources):
    return [
        {"name": f"n{i}", "labels": {"host": f"h{i}", "rack": f"r{i // rack}"}, "resources": resources}
        for i in range(count)
    ]


def _two_waves(queues, jobs):
    """Half of the queues fill the cluster, and the others reclaim their part."""
    waves = ([_submit(f"j{q}", {"cpu": 1}, queue=q, count=jobs) for q in queues[half::2]] for half in (0, 1))
    return [step for wave in waves for step in (*wave, SETTLE)], f"j{queues[0]}"


def every_job_different(size, draw):
    """80,000 jobs, each with its own shape"""
    pods = ({"cpu": f"{draw.randint(500, 8000)}m", "memory": draw.randint(2**30, 2**36)} for _ in range(20_000 * size))
    steps = [_submit(f"j{i}", pod, queue=f"q{i % 10}") for i, pod in enumerate(pods)]
    return _queues(10), _nodes(200 * size, cpu=32, memory="256Gi"), [*steps, SETTLE], "j0"


def many_queues(size, draw):
    """5,000 queues"""
    queues = _queues(1_250 * size)
    return queues, _nodes(250 * size, cpu=32), *_two_waves([queue["name"] for queue in queues], 20)


def deep_tree(size, draw):
    """A tree five deep, with 243 leaves"""
    queues, level = [], [""]
    for _ in range(5):
        level = [f"{parent}q{child}" for parent in level for child in range(3)]
        queues += [{"name": name, **({"parent": name[:-2]} if name[:-2] else {})} for name in level]
    return queues, _nodes(200 * size, cpu=32), *_two_waves(level, 60 * size)


def own_labels(size, draw):
    """4,000 nodes with their own labels, and jobs that want or refuse a host or a rack"""
    count = 1_000 * size

    def wish(number):
        if number % 30 == 2:
            term = {"matchExpressions": [{"key": "host", "operator": "NotIn", "values": [f"h{draw.randrange(count)}"]}]}
            required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
            return {"affinity": {"nodeAffinity": required}}
        selectors = ({"host": f"h{draw.randrange(count)}"}, {"rack": f"r{draw.randrange(count // 40)}"}, {})
        return {"node_selector": selectors[number % 3]}

    steps = [_submit(f"j{i}", {"cpu": 1}, count=3, **wish(i)) for i in range(4 * count)]
    return [], _labelled_nodes(count, 40, {"cpu": 8}), [*steps, SETTLE], "j0"


def gangs_that_never_fit(size, draw):
    """4,000 gangs that never fit"""
    count = 250 * size
    steps = [_submit(f"p{i}", {GPU: 1}, preemptible=False, running_on=f"n{i}") for i in range(count)]
    steps += [_submit("small", {GPU: 1}, count=3 * count), SETTLE]
    for i in range(4 * count):
        size_and_place = (
            {"replicas": draw.randint(2, 250)} if i % 2 else {"replicas": draw.randint(2, 10), "topology_key": "rack"}
        )
        steps.append(_submit(f"g{i}", {"cpu": draw.randint(1, 60), GPU: 8}, queue=f"q{i % 10}", **size_and_place))
    return _queues(10), _labelled_nodes(count, 10, {"cpu": 64, GPU: 8}), [*steps, SETTLE], "small"


def one_event_a_cycle(size, draw):
    """100,000 cycles of one submission each"""
    steps = (_submit(f"j{i}", {"cpu": draw.randint(1, 8)}, queue=f"q{i % 10}") for i in range(25_000 * size))
    return _queues(10), _nodes(1_000, cpu=32), [each for step in steps for each in (step, {"cycle": 1})], "j0"


SHAPES = (every_job_different, many_queues, deep_tree, own_labels, gangs_that_never_fit, one_event_a_cycle)


def _run(shape, size, seed):
    queues, nodes, steps, running = shape(size, Random(seed))
    steps += [SETTLE, {"finish": {"job": running, "count": 1}}, {"cycle": 1}]
    result = run_scenario({"about": "A benchmark.", "queues": queues, "nodes": nodes, "steps": steps})
    assert result.passed, result.failures
    *before, last = result.cycle_steps
    return sum(step.cpu_s for step in before), last.cpu_s


def report(seed):
    heading("Awkward shapes", "Shape, at full size", "A quarter", "Full size", "Growth", "Then one job ends")
    for shape in SHAPES:
        (small, _), (large, cycle) = (apart(_run, shape, size, seed) for size in (1, 4))
        row(shape.__doc__, duration(small), duration(large), f"{large / small:.1f}", duration(cycle))
