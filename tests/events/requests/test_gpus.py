import pytest

from fairlog.events.requests import Fault, JobRequest
from fairlog.events.specs import GPU_MODEL

HALF = {"gpu": 0.5}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"resources": HALF, "replicas": 2, "min_replicas": 1}, "^resources.gpu: only a job of one pod"),
        ({"resources": HALF, "tasks": [{"name": "a"}, {"name": "b"}]}, "^resources.gpu: only a job of one pod"),
        ({"tasks": [{"name": "a"}, {"name": "b", "resources": HALF}]}, r"^tasks.1.*gpu: only a job of one pod"),
        ({"resources": HALF, "image": "train"}, "Kubernetes, which gives only whole GPUs"),
        (
            {"pod": {"spec": {"containers": [{"image": "a", "resources": {"limits": {"nvidia.com/gpu": "500m"}}}]}}},
            "whole",
        ),
    ],
)
def test_a_fraction_that_cannot_be_honoured_is_refused(keys, message):
    with pytest.raises(Fault, match=message):
        JobRequest.parse(keys)


def test_models_hold_along_with_each_term_of_an_affinity():
    terms = [{"matchExpressions": [{"key": key, "operator": "Exists"}]} for key in "ab"]
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    tasks = [{"name": "inherits"}, {"name": "own", "gpu_models": "A10"}]
    first, second = (
        JobRequest.parse({"gpu_models": ["T4", "G2", "T4"], "affinity": affinity, "tasks": tasks}).spec().tasks
    )
    assert first.affinity == tuple(((key, "Exists", ()), (GPU_MODEL, "In", ("G2", "T4"))) for key in "ab")
    assert [term[1] for term in second.affinity] == [(GPU_MODEL, "In", ("A10",))] * 2
