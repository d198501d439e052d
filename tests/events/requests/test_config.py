import pytest

from fairlog.events.requests import ConfigFile, Fault
from fairlog.events.settings import Config, PriorityClass, QueueSpec, Settings


def applied(settings=None, **file):
    event = ConfigFile.parse(file).to_event()
    return (settings or Settings.initial()).changed(event.config, event.queues)


def test_every_key_is_stored():
    urgent = {"priority": 9, "preemptible": False, "preempts": False, "min_runtime": "1s"}
    config = {
        "actions": "allocate, preempt",
        "protected_fraction_of_fair_share": 0.5,
        "placement": "spread",
        "max_leases_per_cycle": 3,
        "max_leases_per_queue_per_cycle": 2,
        "floating_resources": {"default": {"licence": 10}},
        "reserve_after": 1,
        "reclaim_backoff": 2,
        "lease_timeout": 3,
        "start_timeout": 4,
        "foreign_hold_timeout": 5,
        "priority_classes": {"urgent": urgent | {"max_fraction_per_queue": {"cpu": 0.25}}},
    }
    queue = {"name": "a", "parent": "top", "priorityFactor": 3, "reclaimable": False, "namespaces": "n"}
    queue |= {"state": "closed", "guarantee": {"cpu": 1, "gpu": 0}, "limit": {"gpu": 0}}
    settings = applied(config=config, queues=[queue, {"name": "top", "weight": 0.1}])
    floating = (("default", (("licence", 10_000),)),)
    assert settings.config == Config(
        ("allocate", "preempt"), (1, 2), "spread", 3, 2, floating, *range(1000, 6000, 1000)
    )
    assert settings.classes["urgent"] == PriorityClass(9, False, False, 1000, (("cpu", (1, 4)),))
    limit = (("nvidia.com/gpu", 0),)
    assert settings.queues["a"] == QueueSpec("a", "top", (1, 3), (("cpu", 1000),), limit, False, ("n",), "closed")
    assert settings.queues["top"].weight == (1, 10)


def test_a_change_touches_only_what_it_names():
    first = applied(config={"priority_classes": {"c": {}}}, queues=[{"name": "a", "weight": 2}, {"name": "b"}])
    queues = [{"name": "a", "state": "closed"}, {"name": "b", "deleted": True}]
    second = applied(first, config={"priority_classes": {"c": {"deleted": True}}}, queues=queues)
    assert second.queues == {"default": QueueSpec("default"), "a": QueueSpec("a", weight=(2, 1), state="closed")}
    assert list(second.classes) == ["default"]


def test_a_parent_may_be_in_the_log_already():
    child = {"name": "a", "parent": "elsewhere", "guarantee": {"cpu": 8}}
    assert ConfigFile.parse({"queues": [child]}).to_event().queues[0]["parent"] == "elsewhere"


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ({"config": {"actions": ["enqueue"]}}, "config.actions: the list must hold allocate"),
        ({"config": {"actions": ["alocate"]}}, "config.actions[0]: unknown action; did you mean allocate?"),
        ({"config": {"priority_classes": {"default": {"deleted": True}}}}, "cannot be deleted"),
        ({"config": {"priority_classes": {"a": {"max_fraction_per_queue": {"cpu": 25}}}}}, "between 0 and 1"),
        ({"queues": [{"name": "a", "weight": 0}]}, "queues[0].weight: must be above zero"),
        ({"queues": [{"name": "a", "weight": 1, "priorityFactor": 1}]}, "not both"),
        ({"queues": [{"name": "a"}, {"name": "a"}]}, "listed twice"),
        ({"queues": [{"name": "a", "parent": "b"}, {"name": "b", "parent": "a"}]}, "cycle"),
        ({"queues": [{"name": "x"}, {"name": "a", "guarantee": {"cpu": 2}, "limit": {"cpu": 1}}]}, "queues[1]: "),
        ({"queues": [{"name": "a", "parent": "b"}, {"name": "b", "deleted": True}]}, "no queue named b"),
    ],
)
def test_what_cannot_work_is_refused(file, message):
    with pytest.raises(Fault) as raised:
        ConfigFile.parse(file)
    assert message in str(raised.value)
