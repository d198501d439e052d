import pytest

from fairlog.scheduler.actions.fair_share import divide
from tests.replay.check.written import amounts, configured, job, node


def fair_shares(cluster, queues, jobs):
    cluster.cycle(configured(*queues), node(cpu=12, gpu=12), *jobs)
    pool = cluster.state.pools["default"]
    divide(cluster.state, pool)
    return {name: account.fair for name, account in pool.queues.items()}


def wants(queue, count, cpu=1, gpu=0):
    return [job(f"{queue}-{cpu}-{gpu}-{number}", cpu, gpu, queue=queue) for number in range(count)]


def test_what_one_queue_leaves_goes_to_the_others_by_weight(cluster):
    queues = [{"name": "a", "weight": (3, 1)}, {"name": "b"}, {"name": "c", "weight": (4, 1)}]
    found = fair_shares(cluster, queues, [*wants("a", 20), *wants("b", 20), *wants("c", 4)])
    assert found == pytest.approx({"a": 6 / 12, "b": 2 / 12, "c": 6 / 12})  # c keeps its part by weight


def test_a_queue_grows_on_after_a_resource_that_it_does_not_need_runs_out(cluster):
    queues = [{"name": name} for name in "abc"]
    found = fair_shares(cluster, queues, [*wants("a", 20), *wants("b", 20, gpu=1), *wants("c", 20, cpu=0, gpu=1)])
    assert found == pytest.approx({"a": 0.5, "b": 0.5, "c": 0.5})
    cluster.cycle(configured({"name": "d"}), *wants("d", 20))
    divide(cluster.state, pool := cluster.state.pools["default"])
    assert pool.queues["c"].fair == pytest.approx(2 / 3)


def test_children_divide_their_parents_share_or_its_limit(cluster):
    tree = [{"name": "free"}, {"name": "capped", "limit": amounts(4)}]
    tree += [{"name": f"{parent}{n}", "parent": parent} for parent in ("free", "capped") for n in (1, 2)]
    found = fair_shares(cluster, tree, [each for queue in tree[2:] for each in wants(queue["name"], 20)])
    assert [found[name] for name in ("free", "free1", "capped1")] == pytest.approx([8 / 12, 4 / 12, 2 / 12])
