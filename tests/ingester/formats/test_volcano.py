from itertools import product

import pytest

from fairlog.errors import BadInput
from tests.support.peer_files import (
    FILES,
    change_of,
    fields,
    job_of,
    jobs_of,
    manifest,
    needs_of,
    notes_of,
    pod_spec,
    volcano_job,
)
from tests.support.peer_files import volcano_task as task

FLOW = "flow.volcano.sh/v1alpha1"
COMPLETES = [{"event": "TaskCompleted", "action": "CompleteJob"}]


def minimums(*tasks, **keys):
    return [each.min_replicas for each in job_of(volcano_job(*tasks, **keys)).spec.tasks]


def queue(name, metadata=None, **spec):
    return manifest("scheduling.volcano.sh/v1beta1", "Queue", name, metadata, **spec)


def test_a_tensorflow_job_loses_nothing():
    job = job_of(FILES / "volcano-tensorflow.yaml")
    assert [(t.name, t.min_replicas, t.completes_job) for t in job.spec.tasks] == [
        ("ps", 1, False),
        ("worker", 2, True),
    ]
    assert job.payload["frameworks"]["volcano"] == {"hosts": True}
    assert job.payload["frameworks"]["tensorflow"]["port"] == 5000
    assert notes_of(FILES / "volcano-tensorflow.yaml") == []


def test_the_tasks_minimums_add_up_to_the_jobs():
    for first, second, own, wanted in product((1, 3), (1, 4), (None, 0, 1), range(1, 8)):
        if wanted <= first + second:
            found = minimums(task("a", first, minAvailable=own), task("b", second), minAvailable=wanted)
            assert sum(found) == wanted
            assert own is None or wanted < own + second or found[1] == second


def test_a_small_minimum_gives_each_task_a_pod_first():
    assert minimums(task("worker", 9), task("master"), minAvailable=3) == [2, 1]
    assert minimums(task("a", 4, minAvailable=2), task("b", 2)) == [2, 2]


def test_the_minimum_holds_the_pods_that_the_job_cannot_do_without():
    assert minimums(task("ps"), task("worker", 4, policies=COMPLETES), minAvailable=2) == [1, 4]
    assert minimums(task("lead", dependsOn={"name": ["worker"]}), task("worker", 5), minAvailable=2) == [1, 5]
    spec = job_of(volcano_job(task("a", 5), minAvailable=1, minSuccess=3)).spec
    assert (spec.tasks[0].min_replicas, spec.min_success) == (3, 3)


@pytest.mark.parametrize(
    ("policies", "max_retry", "retries"),
    [
        ([], 5, 0),
        ([{"event": "PodEvicted", "action": "RestartJob"}], 5, 0),
        ([{"event": "PodFailed", "action": "RestartJob"}], None, 2),
        ([{"events": ["PodEvicted", "PodFailed"], "action": "RestartTask"}], 5, 4),
        ([{"event": "*", "action": "RestartJob"}], 0, 2),
        ([{"event": "PodFailed", "action": "TerminateJob"}, {"exitCode": 3, "action": "AbortJob"}], 5, 0),
    ],
)
def test_max_retry_counts_runs_where_a_policy_restarts_on_failure(policies, max_retry, retries):
    assert job_of(volcano_job(policies=policies, maxRetry=max_retry)).spec.max_retries == retries


def test_a_jobs_completion_policy_is_every_tasks():
    assert all(t.completes_job for t in job_of(volcano_job(task("a"), task("b"), policies=COMPLETES)).spec.tasks)


def test_plugins_and_their_flags():
    def frameworks(**plugins):
        return job_of(volcano_job(task("boss"), task("worker"), plugins=plugins)).payload["frameworks"]

    assert frameworks(env=None) == {"volcano": {"hosts": False}}
    assert frameworks(pytorch=["--master", "boss", "--wait-master-enabled"]) == {
        "pytorch": {"master": "boss", "worker": "worker", "port": 23456},
        "volcano": {"hosts": True, "starts_after": {"worker": ["boss"]}},
    }


def test_claims_classes_and_protection():
    protected = {"metadata": {"labels": {"volcano.sh/preemptable": "false"}}, "spec": pod_spec(priorityClassName="hi")}
    job = job_of(volcano_job(task("a", template=protected), volumes=[{"mountPath": "/in", "volumeClaimName": "data"}]))
    assert (job.spec.priority_class, job.spec.preemptible) == ("hi", False)
    spec = job.payload["tasks"]["a"]["pod"]["spec"]
    assert spec["volumes"] == [{"name": "job-volume-0", "persistentVolumeClaim": {"claimName": "data"}}]
    assert spec["containers"][0]["volumeMounts"] == [{"name": "job-volume-0", "mountPath": "/in"}]


@pytest.mark.parametrize(
    ("job", "field"),
    [
        (volcano_job(plugins={"ssh": []}), "spec.plugins.ssh"),
        (volcano_job(plugins={"svc": ["--loud"]}), "spec.plugins.svc.loud"),
        (volcano_job(policies=[{"event": "PodEvicted", "action": "AbortJob"}]), "spec.policies[0].action"),
        (volcano_job(policies=[{"event": "PodFailed", "action": "CompleteJob"}]), "spec.policies[0].action"),
        (volcano_job(policies=[{"exitCode": 3, "action": "RestartJob"}]), "spec.policies[0].exitCode"),
        (volcano_job(volumes=[{"mountPath": "/a", "volumeClaim": {"accessModes": []}}]), "spec.volumes[0].volumeClaim"),
        (volcano_job(networkTopology={"highestTierAllowed": 1}), "spec.networkTopology"),
        (volcano_job(task("a", partitionPolicy={"partitionSize": 1})), "spec.tasks[0].partitionPolicy"),
        (volcano_job(task("a", topologyPolicy="restricted")), "spec.tasks[0].topologyPolicy"),
    ],
)
def test_what_would_change_what_runs_is_refused_by_name(job, field):
    assert fields(needs_of(job)) == [field]


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (volcano_job(task("a", 2), minAvailable=3), "spec.minAvailable: 3 is above"),
        (volcano_job(task("a", 2, minAvailable=3)), r"tasks\[0\].minAvailable"),
        (volcano_job(minSuccess=2), "spec.minSuccess"),
        (volcano_job(task("a"), task("a")), "another task has this name"),
        (volcano_job(task("a", dependsOn={"name": ["b"]})), "no task named b"),
        (volcano_job(task("a", dependsOn={"name": ["b"]}), task("b", dependsOn={"name": ["a"]})), "cycle"),
        (volcano_job(policies=[{"action": "RestartJob"}]), "either events"),
    ],
)
def test_malformed_jobs(job, message):
    with pytest.raises(BadInput, match=message):
        needs_of(job)


def test_a_flow_takes_its_templates_from_any_file_in_any_order():
    patch = {"jobSpec": {"queue": "fast", "tasks": [{"name": "main", "replicas": 3}]}}
    steps = [{"name": "fit", "dependsOn": {"targets": ["load"]}, "patch": patch}, {"name": "load"}]
    flow = manifest(FLOW, "JobFlow", "etl", {"namespace": "lab"}, flows=steps)
    load, fit, spare = (manifest(FLOW, "JobTemplate", name, tasks=[task("main")]) for name in ("load", "fit", "spare"))
    first, second = jobs_of(load, flow, fit, spare)
    assert [(job.name, job.job_set, job.spec.namespace) for job in (first, second)] == [
        ("etl-load", "etl", "lab"),
        ("etl-fit", "etl", "lab"),
    ]
    assert (second.depends_on, second.spec.queue, second.spec.tasks[0].replicas) == ((first.job_id,), "fast", 3)
    assert "spare" in notes_of(load, flow, fit, spare)[0]
    assert fields(needs_of(flow, load)) == ["[0].spec.flows[0].name"]
    assert "together with their JobFlow" in needs_of(load)[0]

    first, second = jobs_of(flow, load, fit, name="again", client_id="once", depends_on=["earlier"], queue="q")
    assert (first.name, first.client_id, second.depends_on) == ("again-load", "once-load", ("earlier", "once-load"))


@pytest.mark.parametrize(
    "spec", [{"capability": {"pods": 9}}, {"deserved": {"pods": 9}}, {"guarantee": {"resource": {"pods": 9}}}]
)
def test_a_queues_number_of_pods_is_refused_by_name(spec):
    with pytest.raises(BadInput, match=r"\.pods: not supported"):
        change_of(queue("team", **spec))


def test_a_queue():
    spec = {"weight": 3, "parent": "org", "capability": {"cpu": 8}, "deserved": {"cpu": 4}, "reclaimable": False}
    _, team = change_of(queue("org"), queue("team", guarantee={"resource": {"cpu": 1, "memory": 5}}, **spec)).queues
    assert team == {
        "name": "team",
        "parent": "org",
        "weight": (3, 1),
        "guarantee": (("cpu", 4000), ("memory", 5)),
        "limit": (("cpu", 8000),),
        "reclaimable": False,
    }


def test_hierarchy_annotations_make_the_parents():
    def placed(name, path, weights):
        return queue(name, {"annotations": {"volcano.sh/hierarchy": path, "volcano.sh/hierarchy-weights": weights}})

    change = change_of(placed("live", "root/web/live", "1/3/7"), placed("try", "root/web/try", "1/3/2"))
    assert [(each["name"], each["parent"], each["weight"][0]) for each in change.queues] == [
        ("root-web", "", 3),
        ("live", "root-web", 7),
        ("try", "root-web", 2),
    ]
    with pytest.raises(BadInput, match="hierarchy-weights"):
        change_of(placed("live", "root/web/live", "1/3"))


def test_the_schedulers_actions_alone_or_in_their_config_map():
    assert change_of({"actions": "allocate, gangreclaim, shuffle"}).config == {"actions": ("allocate", "reclaim")}
    held = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"volcano-scheduler.conf": "actions: allocate,preempt"}}
    assert change_of(held).config == {"actions": ("allocate", "preempt")}
    with pytest.raises(BadInput, match="actions: the list must hold allocate"):
        change_of({"actions": "enqueue"})
