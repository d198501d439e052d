import pytest

from fairlog import BadInput
from fairlog.server import replays
from tests.replay.debugger.recorded import streams_of

PROTECT = {"config": {"protected_fraction_of_fair_share": 1.1}}


def fates(result):
    return {each.name: each.after for each in result.differences}


def test_one_cycle_names_each_job_whose_fate_differs(night):
    before = streams_of(night.log)
    result = night.whatif(PROTECT, cycle=3)
    assert result.changes == ["protected_fraction_of_fair_share: 1 -> 1.1"]
    assert fates(result) == {
        "pretrain": "keeps running",
        "smoke-test": "waits for room in pool default, short by 1 GPU",
    }
    assert streams_of(night.log) == before


@pytest.mark.parametrize(
    ("change", "job", "after"),
    [
        ({"add_nodes": 1}, "smoke-test", "placed on whatif-0"),
        ({"config": {"nodes": [{"name": "new", "resources": {"gpu": 1}}]}}, "smoke-test", "placed on new"),
        ({"config": {"nodes": [{"name": "gpu-0", "resources": {"gpu": 9}}]}}, "smoke-test", "placed on gpu-0"),
        ({"config": {"nodes": [{"name": "gpu-1", "cordoned": True}]}}, "finetune", "preempted for smoke-test"),
        ({"remove_nodes": ["gpu-0"]}, "finetune", "its node was lost"),
        ({"config": {"nodes": [{"name": "gpu", "count": 2, "removed": True}]}}, "smoke-test", "for a node"),
        ({"config": {"queues": [{"name": "product", "state": "closed"}]}}, "smoke-test", "rejected"),
    ],
)
def test_nodes_and_queues_can_change(night, change, job, after):
    assert after in fates(night.whatif(cycle=3, **change))[job]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("actions: enqueue, allocate\ntiers: [{plugins: []}]", "tiers: has no effect"),
        ("scheduling: {protectedFractionOfFairShare: 1.1, maxRetries: 3}", "keys ignored: maxRetries"),
        ("queues: [{name: product}]\n---\nconfig: {actions: [enqueue, allocate]}", "actions"),
    ],
)
def test_any_file_that_apply_takes_can_be_tried(night, tmp_path, text, note):
    (file := tmp_path / "change.yaml").write_text(text)
    result = night.whatif(file, cycle=3)
    assert fates(result)["pretrain"] == "keeps running"
    assert note in result.changes[-1]
    assert replays.whatif(night, text, 3, None, 9, {})["total"] == len(result.differences)


def test_keys_left_out_keep_their_values_and_a_recorded_change_does_not_undo_it(play):
    history = play("""
config: {placement: spread}
queues: [{name: q, weight: 2, limit: {cpu: 1}}]
nodes: [{name: small, resources: {cpu: 4}}, {name: large, resources: {cpu: 8}}]
steps: [{submit: {name: x, queue: q, resources: {cpu: 2}}}, {cycle: 1}]
""")
    result = history.whatif({"queues": [{"name": "q", "limit": {"cpu": 2}}]}, cycle=1)
    assert result.changes == ["queue q limit: cpu=1 -> cpu=2"]
    assert fates(result) == {"x": "placed on large"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"config": {"config": {"placment": "spread"}}}, "placement"),
        ({"config": {"queues": [{"name": "q", "parent": "nowhere"}]}}, "no queue named nowhere"),
        ({"config": {"queues": [{"name": "research", "deleted": True}]}}, "it has jobs"),
        ({"config": {"nodes": [{"name": "gpu-7", "cordoned": True}]}}, "there were gpu-0 and gpu-1"),
        ({"remove_nodes": ["gpu-7"]}, "there were gpu-0 and gpu-1"),
        ({"add_nodes": -1}, "from 0 to"),
        ({"add_nodes": 10**9}, "from 0 to"),
    ],
)
def test_a_change_that_cannot_work_says_why(night, change, message):
    for call in (lambda: night.whatif(cycle=3, **change), lambda: night.estimate(start=3, **change)):
        with pytest.raises(BadInput, match=message):
            call()


def test_a_span_gives_figures_that_can_be_worked_out_by_hand(night):
    result = night.estimate(PROTECT, start="2025-01-01 02:00")
    product, research, total = result.queues
    # From 02:00 to 05:00. finetune has 2 h left. pretrain loses 3 h on 8 GPUs, and waits from 03:00 to 04:00.
    assert research.before == research.recorded
    assert (research.before.gpu_hours, research.before.worst_wait_s) == (16 + 8 + 8, 3600)
    assert (research.before.preemptions, research.before.lost_gpu_hours) == (1, 24)
    assert (research.after.gpu_hours, research.after.worst_wait_s, research.after.preemptions) == (16 + 24, 0, 0)
    assert (product.before.gpu_hours, product.after.gpu_hours, product.after.mean_wait_s) == (2, 1, 3600)
    assert (total.queue, total.after.gpu_hours) == ("", 41)
    assert [(each.name, each.wait_after_s - each.wait_before_s) for each in result.movers] == [
        ("pretrain", -3600),
        ("smoke-test", 3600),
    ]


def test_a_span_uses_observed_run_times_and_keeps_cancels_and_node_changes(play):
    history = play("""
nodes: [{name: n, resources: {cpu: 1}}]
steps:
  - submit: {name: a}
  - submit: {name: b}
  - submit: {name: c}
  - cycle: settle
  - advance: 1h
  - finish: {job: a}
  - cycle: settle
  - advance: 1h
  - cancel: {job: b}
  - cycle: settle
  - advance: 1h
  - node: {name: n, removed: true}
  - cycle: settle
  - advance: 1h
  - submit: {name: d}
  - cycle: settle
""")
    [queue, _] = history.estimate(start=1, add_nodes=2).queues
    assert queue.before == queue.recorded
    assert (queue.before.cpu_hours, queue.before.worst_wait_s) == (3, 3 * 3600)
    assert (queue.after.cpu_hours, queue.after.finished) == (1 + 2 + 4, 1)


RECONFIGURED = """
queues: [{name: a, guarantee: {cpu: 4}}]
nodes: [{name: n, resources: {cpu: 4}}]
steps:
  - submit: {name: x, queue: a, count: 4, duration: 1h}
  - cycle: 1
  - advance: 1h
  - queue: {name: a, guarantee: {cpu: 1}, weight: 3}
  - queue: {name: late}
  - cycle: 1
"""


def test_a_span_names_a_change_that_the_record_made_only_later(play):
    history = play(RECONFIGURED)
    change = {"queues": [{"name": "a", "weight": 3}, {"name": "late"}]}
    assert history.estimate(change).changes == ["queue a weight: 1 -> 3"]
    assert history.estimate(change, start=2).changes == []


@pytest.mark.parametrize("queue", [{"name": "a", "limit": {"cpu": 2}}, {"name": "new", "parent": "late"}])
def test_a_span_refuses_a_change_that_cannot_work_in_a_part_of_it(play, queue):
    history = play(RECONFIGURED)
    with pytest.raises(BadInput, match=r"would refuse this before cycle 2: queue .*--from 2"):
        history.estimate({"queues": [queue]})
    assert history.estimate({"queues": [queue]}, start=2).changes
