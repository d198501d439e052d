import pytest

from fairlog.events.requests import Fault
from fairlog.events.requests.pods import GRACE, effective_request
from fairlog.events.requests.raw import parse_event
from fairlog.events.specs import RUNS_IMAGES

SECRET = "hunter2"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
IN_ZONE = {
    "nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [{"key": "z", "operator": "Exists"}]}]}}
}


def cores(count, **keys):
    return {"image": "a", "resources": {"requests": {"cpu": count}}, **keys}


def sidecar(count):
    return cores(count, restartPolicy="Always")


def job(spec=(), **keys):
    return parse_event({"type": "job_submitted", "pod": {"spec": {"containers": [cores(2)], **dict(spec)}}, **keys})


@pytest.mark.parametrize(
    ("spec", "cpu"),
    [
        ({"containers": [cores(1), cores(2)]}, 3000),
        ({"containers": [{"resources": {"limits": {"cpu": 2}}}]}, 2000),
        ({"containers": [{"resources": {"limits": {"cpu": 2}, "requests": {"cpu": 0}}}]}, 0),
        ({"containers": [cores(1)], "initContainers": [cores(3), cores(2)]}, 3000),
        ({"containers": [cores(2)], "initContainers": [sidecar(1)]}, 3000),
        ({"containers": [cores(1)], "initContainers": [sidecar(1), cores(3)]}, 4000),
        ({"containers": [cores(1)], "initContainers": [cores(3), sidecar(1)]}, 3000),
        ({"containers": [cores(1)], "overhead": {"cpu": "250m"}}, 1250),
        ({"containers": [cores(1)], "resources": {"requests": {"cpu": 4}}, "overhead": {"cpu": 1}}, 5000),
        ({"containers": [cores(1)], "resources": {"limits": {"cpu": 4}}}, 1000),
        ({"containers": [cores(3)], "resources": {"requests": {"cpu": 1}}}, 3000),
        ({"containers": [cores(1)], "initContainers": [cores(3)], "resources": {"requests": {"cpu": 0}}}, 3000),
        ({"containers": [{}], "resources": {"limits": {"cpu": 4}}}, 4000),
    ],
)
def test_effective_request(spec, cpu):
    assert effective_request(spec) == ((("cpu", cpu),) if cpu else ())


def test_a_pod_gives_its_job_resources_placement_and_grace():
    pod = {"nodeSelector": {"a": 1}, "tolerations": [{"operator": "Exists"}], "affinity": IN_ZONE}
    spec = job(pod | {"terminationGracePeriodSeconds": 5}, node_selector={"b": "2"}).spec()
    (task,) = spec.tasks
    assert (task.resources, task.node_selector) == ((("cpu", 2000),), (("a", "1"), ("b", "2"), RUNS_IMAGES))
    assert (task.tolerations, task.affinity) == ((("", "Exists", "", ""),), ((("z", "Exists", ()),),))
    assert spec.grace_ms == 5000


def test_no_job_holds_its_room_for_over_an_hour_once_it_is_told_to_stop():
    assert job(grace_period="1h").spec().grace_ms == job({GRACE: 3600}).spec().grace_ms == 3_600_000
    long = {"spec": {"containers": [cores(1)], GRACE: 3601}}
    for keys in ({"grace_period": "61m"}, {"pod": long}, {"tasks": [{"name": "a", "pod": long}]}):
        with pytest.raises(Fault, match=f"(grace_period|{GRACE}): at most 3600 seconds"):
            job(**keys)


def test_a_tasks_pod_replaces_its_jobs():
    tasks = [{"name": "a"}, {"name": "b", "pod": {"spec": {"containers": [cores(3)]}}}]
    assert [task.resources for task in job(tasks=tasks).spec().tasks] == [(("cpu", 2000),), (("cpu", 3000),)]


def test_quoting_changes_nothing():
    def stored(port, yes, mode):
        container = cores(port, ports=[{"containerPort": port}], tty=yes, env=[{"name": "A", "value": yes}])
        return job({"containers": [container], "volumes": [{"name": "v", "secret": {"defaultMode": mode}}]}).to_event(
            "j"
        )

    for mode in ("420", "0644", "0o644", "0x1A4"):
        assert stored("80", "true", mode) == stored(80, True, 420)


@pytest.mark.parametrize(
    ("spec", "keys", "place"),
    [
        ({"nodeName": "n"}, {}, "pod.spec.nodeName"),
        ({"hostnetwork": True}, {}, "pod.spec.hostnetwork: unknown key"),
        ({"ephemeralContainers": [{"name": "a"}]}, {}, "pod.spec.ephemeralContainers"),
        ({"affinity": {"podAntiAffinity": {REQUIRED: [{}]}}}, {}, "pod.spec.affinity.podAntiAffinity"),
        ({"affinity": IN_ZONE}, {"affinity": IN_ZONE}, "affinity: the pod has"),
        ({"containers": []}, {}, "pod.spec.containers"),
        ({"containers": [{}]}, {}, "pod.spec.containers[0].image"),
        ({"containers": [cores("lots")]}, {}, "pod.spec.containers[0].resources.requests.cpu"),
        ({}, {"resources": {"cpu": 1}}, "resources.cpu"),
        ({}, {"tasks": [{"name": "a", "resources": {}}]}, "tasks[0].resources.cpu"),
        *(
            ({"containers": [cores(1, env=env)]}, {}, "pod.spec.containers[0].env")
            for env in (
                {"A": SECRET},
                [f"A={SECRET}"],
                [{"name": "A", "value": "a", SECRET: None}],
                [{"name": "A", "value": [SECRET]}],
            )
        ),
    ],
)
def test_a_fault_names_its_place_and_no_value(spec, keys, place):
    with pytest.raises(Fault) as fault:
        job(spec, **keys)
    assert str(fault.value).startswith(place) and SECRET not in str(fault.value)
