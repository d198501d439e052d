import pytest

from fairlog.errors import BadInput
from tests.support.peer_files import change_of, fields, job_of, jobs_of, manifest, needs_of, notes_of, pod_spec


def batch_job(spec=None, **keys):
    return manifest("batch/v1", "Job", "render", template={"spec": spec or pod_spec()}, **keys)


def test_a_pod():
    spec = pod_spec(priorityClassName="high", activeDeadlineSeconds="90", nodeSelector={"zone": "east"})
    job = job_of(manifest("v1", "Pod", "once", {"namespace": "lab", "labels": {"app": 1}}, **spec))
    assert (job.name, job.spec.namespace, job.labels) == ("once", "lab", (("app", "1"),))
    assert (job.spec.priority_class, job.spec.time_limit_ms, job.spec.max_retries) == ("high", 90_000, 0)
    assert ("zone", "east") in job.spec.tasks[0].node_selector
    assert job.payload["pod"]["metadata"] == {"labels": {"app": "1"}}


def test_one_look_finds_all_that_a_pod_cannot_have():
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone"}]}}
    spread = [{"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}]
    containers = [{"name": "main", "comand": ["x"]}]
    spec = pod_spec(nodeName="n", affinity=apart, topologySpreadConstraints=spread, containers=containers)
    assert sorted(fields(needs_of(manifest("v1", "Pod", **spec)))) == [
        "spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution",
        "spec.containers[0].comand",
        "spec.containers[0].image",
        "spec.nodeName",
        "spec.topologySpreadConstraints[0]",
    ]


def test_a_grace_period_past_the_limit_is_refused_by_name_and_never_cut_short():
    needs = needs_of(manifest("v1", "Pod", **pod_spec(terminationGracePeriodSeconds=86_400)))
    assert list(fields(needs)) == ["spec.terminationGracePeriodSeconds"]


def test_a_job_is_retried_by_replacing_its_pod():
    assert job_of(batch_job()).spec.max_retries == 6
    job = job_of(batch_job(pod_spec(restartPolicy="OnFailure"), backoffLimit=0, activeDeadlineSeconds=5))
    assert (job.name, job.spec.max_retries, job.spec.time_limit_ms) == ("render", 0, 5000)
    assert job.payload["pod"]["spec"]["restartPolicy"] == "Never"


def test_parallelism_alone_is_a_pool_of_workers():
    [task] = job_of(batch_job(parallelism=4)).spec.tasks
    assert (task.min_replicas, task.replicas) == (1, 4)


@pytest.mark.parametrize("mode", ["NonIndexed", "Indexed"])
@pytest.mark.parametrize(("completions", "parallelism"), [(5, 2), (3, None), (3, 3), (2, 9)])
def test_no_more_completions_can_run_at_once_than_parallelism(mode, completions, parallelism):
    jobs = jobs_of(batch_job(completions=completions, parallelism=parallelism, completionMode=mode))
    assert [(job.name, job.job_set) for job in jobs] == [(f"render-{n}", "render") for n in range(completions)]
    lanes = min(parallelism or 1, completions)
    assert [job.depends_on for job in jobs] == [()] * lanes + [(job.job_id,) for job in jobs[:-lanes]]


def test_an_indexed_pod_knows_its_index():
    pod = jobs_of(batch_job(completions=2, completionMode="Indexed"))[1].payload["pod"]
    assert pod["spec"]["containers"][0]["env"] == [{"name": "JOB_COMPLETION_INDEX", "value": "1"}]
    assert pod["metadata"]["annotations"] == {"batch.kubernetes.io/job-completion-index": "1"}
    assert (pod["spec"]["hostname"], pod["metadata"]["labels"]["job-name"]) == ("render-1", "render")


@pytest.mark.parametrize(
    ("key", "value"),
    [("suspend", True), ("parallelism", 0), ("completions", 10_001), ("maxFailedIndexes", 0), ("successPolicy", [1])],
)
def test_what_would_change_what_runs_is_refused_by_name(key, value):
    assert fields(needs_of(batch_job(**{key: value}))) == [f"spec.{key}"]


def test_an_object_read_back_from_a_cluster_sheds_its_copy_of_the_environment():
    last = {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}
    pod = manifest("v1", "Pod", metadata={"uid": "1", "annotations": last}, **pod_spec()) | {"status": {"phase": "x"}}
    listed = {"apiVersion": "v1", "kind": "List", "items": [pod]}
    assert "hunter2" not in repr(job_of(listed))
    assert fields(notes_of(listed))[1:] == ["items[0].metadata.uid", "items[0].status"]


def test_a_job_read_back_from_a_cluster_does_not_hand_its_pods_to_the_original():
    job = batch_job()
    job["spec"]["template"]["metadata"] = {"labels": {"controller-uid": "1", "batch.kubernetes.io/controller-uid": "1"}}
    assert set(job_of(job).payload["pod"]["metadata"]["labels"].values()) == {"render"}


def test_a_misspelt_restart_policy_is_found_before_a_pod_is_made():
    with pytest.raises(BadInput, match="restartPolicy: should be"):
        needs_of(batch_job(pod_spec(restartPolicy="never")))


def test_a_priority_class():
    given = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "calm"}, "value": "9"}
    assert change_of(given).config == {"priority_classes": {"calm": {"priority": 9, "preempts": True}}}
    classes = change_of(given | {"preemptionPolicy": "Never", "globalDefault": True}).config["priority_classes"]
    assert classes["calm"] == classes["default"] == {"priority": 9, "preempts": False}
