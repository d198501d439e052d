import pytest

from fairlog import History
from fairlog.events.settings import QueueSpec
from fairlog.executors.kubernetes.manifest import pod_for
from fairlog.executors.kubernetes.policy import Refused
from fairlog.replay.scenario import run_scenario


def test_a_fraction_that_selects_the_cluster_by_its_label_is_refused_with_the_cause(tmp_path):
    images = {"fairlog/runs-images": "true"}
    nodes = [{"name": "n", "resources": {"gpu": 1}, "labels": images}]
    steps = [{"submit": {"name": "x", "resources": {"gpu": 0.5}, "node_selector": images}}, {"cycle": "settle"}]
    run_scenario({"about": "A test.", "nodes": nodes, "steps": steps}, tmp_path / "log")
    with History(tmp_path / "log") as history:
        [lease] = history.state().nodes["n"].pods
    with pytest.raises(Refused, match="Kubernetes gives only whole ones"):
        pod_for(lease, {"image": "a"}, QueueSpec("default"), "owner")
