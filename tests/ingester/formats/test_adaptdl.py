import pytest

from fairlog.errors import BadInput
from tests.support.peer_files import FILES, fields, job_of, manifest, needs_of, notes_of, pod_spec


def adaptdl_job(spec=None, **keys):
    return manifest("adaptdl.petuum.com/v1", "AdaptDLJob", template={"spec": spec or pod_spec()}, **keys)


def test_the_image_comes_from_the_caller():
    assert fields(needs_of(FILES / "adaptdl.yaml")) == ["spec.template.spec.containers[0].image"]
    job = job_of(FILES / "adaptdl.yaml", image="birds:3")
    assert (job.name, job.payload["image"], job.spec.preemptible) == ("birds", "birds:3", False)
    assert dict(job.spec.tasks[0].resources) == {"cpu": 1000, "memory": 2**30, "nvidia.com/gpu": 1000}
    assert "image" not in job_of(adaptdl_job(), image="new:1").payload["pod"]["spec"]["containers"][0]


@pytest.mark.parametrize(
    ("keys", "sizes"),
    [
        ({}, (1, 1, ())),
        ({"minReplicas": 2}, (2, 2, ())),
        ({"minReplicas": 0, "maxReplicas": 3}, (1, 3, (1000, 2000, 3000))),
        ({"minReplicas": 2, "maxReplicas": 3, "preemptible": False}, (2, 2, ())),
    ],
)
def test_sizes(keys, sizes):
    spec = job_of(adaptdl_job(**keys)).spec
    assert (spec.tasks[0].min_replicas, spec.tasks[0].replicas, spec.speedup) == sizes


def test_a_maximum_below_the_minimum_is_malformed():
    with pytest.raises(BadInput, match=r"spec\.maxReplicas"):
        needs_of(adaptdl_job(minReplicas=3, maxReplicas=2))


def test_checkpoints_go_where_a_volume_is_mounted():
    assert "spec.template.spec.volumes" in fields(notes_of(adaptdl_job()))
    container = {"name": "main", "image": "x", "volumeMounts": [{"name": "v", "mountPath": "/adaptdl/checkpoint"}]}
    given = adaptdl_job(pod_spec(containers=[container]), maxReplicas=1)
    assert job_of(given).payload["frameworks"]["adaptdl"]["checkpoint_path"] == "/adaptdl/checkpoint"
    assert notes_of(given) == []
