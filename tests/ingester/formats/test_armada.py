import pytest

from fairlog.errors import BadInput
from fairlog.ingester.submission import of_config
from tests.support.peer_files import FILES, change_of, fields, job_of, jobs_of, needs_of, notes_of, pod_spec

GANG_ID, SIZE = "armadaproject.io/gangId", "armadaproject.io/gangCardinality"
QUEUE = {"apiVersion": "armadaproject.io/v1beta1", "kind": "Queue", "name": "physics"}


def file(*jobs, queue="physics"):
    return {"queue": queue, "jobSetId": "set", "jobs": [{"podSpec": pod_spec(), **job} for job in jobs]}


def member(gang="g", size=2, **keys):
    return {"annotations": {GANG_ID: gang, SIZE: str(size)}, **keys}


def test_a_gang_is_one_job_with_a_task_for_each_run_of_like_members():
    job = job_of(FILES / "armada-gang.yaml")
    assert (job.name, job.client_id, job.job_set, job.priority) == ("solver", "solver-1", "nightly", -5)
    assert (job.spec.queue, job.spec.namespace, job.spec.topology_key) == ("physics", "lab", "rack")
    assert [(task.replicas, task.min_replicas, dict(task.resources)) for task in job.spec.tasks] == [
        (1, 1, {"cpu": 1000, "memory": 2**31}),
        (2, 2, {"cpu": 1500, "memory": 2**30}),
    ]
    assert job.spec.grace_ms == 1000
    assert [(each["task"], each["headless"]) for each in job.payload["services"]] == [("member-0", True)]


def test_a_gang_may_span_files_but_not_queues():
    jobs = jobs_of(file(member(), {"clientId": "alone"}), file(member()))
    assert [(job.client_id, job.spec.tasks[0].replicas) for job in jobs] == [("", 2), ("alone", 1)]
    assert "needs exactly 2 jobs" in needs_of(file(member()), file(member(), queue="other"))[0]


def test_a_cardinality_of_one_is_no_gang():
    assert len(jobs_of(file(member(size=1), member(size=1)))) == 2


def test_the_lower_priority_runs_first():
    given = [-3, 0, 1, "2.5", 2**32 - 1]
    assert [job.priority for job in jobs_of(file(*({"priority": each} for each in given)))] == [0, 0, -1, -3, -(2**31)]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (None, ("default", False)),
        ("armada-default", ("default", False)),
        ("armada-preemptible", ("default", True)),
        ("urgent", ("urgent", None)),
    ],
)
def test_the_shipped_classes_need_no_setting_up(name, expected):
    given = file({"podSpec": pod_spec(priorityClassName=name)})
    spec, chosen = job_of(given).spec, job_of(given, priority_class="cheap").spec
    assert (spec.priority_class, spec.preemptible) == expected
    assert (chosen.priority_class, chosen.preemptible) == ("cheap", None)


def test_keys_match_in_any_case_and_a_list_of_one_pod_will_do():
    job = job_of({"Queue": "q", "jobSetID": "s", "jobs": [{"clientID": 7, "PodSpecs": [pod_spec()]}]})
    assert (job.spec.queue, job.job_set, job.client_id) == ("q", "s", "7")


def test_services_ingress_and_deadline():
    ingress = {"ports": [80], "tlsEnabled": True, "certName": "cert", "annotations": {"class": "edge"}}
    given = {"services": [{"ports": ["80"]}], "ingress": [ingress], "podSpec": pod_spec(activeDeadlineSeconds=60)}
    job = job_of(file(given))
    assert [(each["type"], each["ports"]) for each in job.payload["services"]] == [("NodePort", [80])]
    assert job.payload["ingress"] == [
        {"ports": [80], "annotations": {"class": "edge"}, "tls_secret": "cert", "task": ""}
    ]
    assert job.spec.time_limit_ms == 60_000


@pytest.mark.parametrize(
    ("jobs", "field"),
    [
        ([member(), member(namespace="other")], "jobs[1].namespace"),
        ([member(), member(), member()], f"jobs[0].annotations.{SIZE}"),
        ([{"ingress": [{"ports": [80], "tlsEnabled": True}]}], "jobs[0].ingress[0].certName"),
        ([{"priorty": 1}], "jobs[0].priorty"),
    ],
)
def test_what_would_change_what_runs_is_refused_by_name(jobs, field):
    assert fields(needs_of(file(*jobs))) == [field]


@pytest.mark.parametrize(
    ("jobs", "message"),
    [
        ([], "jobs: expected a list of at least one"),
        ([{"podSpecs": [pod_spec()]}], "exactly one pod"),
        ([{"annotations": {GANG_ID: "g"}}], f"{SIZE}: this key is required"),
        ([member(), member(size=3)], "must agree"),
        ([{"priority": "high"}], "priority"),
    ],
)
def test_malformed_jobs(jobs, message):
    with pytest.raises(BadInput, match=message):
        needs_of(file(*jobs))


def test_a_key_with_no_effect_is_noted_once():
    assert fields(notes_of(file(*[{"externalJobUri": "x"}] * 3))) == ["jobs[0].externalJobUri"]


def test_a_queue():
    given = QUEUE | {"priorityFactor": 2.5, "cordoned": True, "permissions": [{"verbs": ["submit"]}]}
    assert change_of(given).queues == ({"name": "physics", "weight": (2, 5), "state": "cordoned"},)
    assert "permissions: NOT ENFORCED" in of_config(given, "me").notes[0]
    with pytest.raises(BadInput, match="retryPolicies: not supported"):
        change_of(QUEUE | {"retryPolicies": ["often"]})


@pytest.mark.parametrize("nested", [False, True])
def test_a_scheduling_config_gives_classes_and_the_protected_fraction(nested):
    given = {
        "priorityClasses": {
            "armada-default": {"priority": 1000, "maximumResourceFractionPerQueue": {"cpu": 0.5}},
            "armada-preemptible": {"priority": 900, "preemptible": True},
        },
        "defaultPriorityClassName": "armada-default",
        "protectedFractionOfFairShare": 0,
        "indexedResources": [],
    }
    given = {"cyclePeriod": "1s", "scheduling": given} if nested else given
    config = change_of(given).config
    usual = {"priority": 1000, "preemptible": False, "max_fraction_per_queue": (("cpu", (1, 2)),)}
    low = {"priority": 900, "preemptible": True}
    assert config["priority_classes"] == {"armada-default": usual, "armada-preemptible": low, "default": usual}
    assert config["protected_fraction_of_fair_share"] == (0, 1)
    notes = " ".join(of_config(given, "me").notes)
    assert "ignored: indexedResources" in notes
    assert "--priority-class armada-preemptible" in notes
    assert "--priority-class armada-default" not in notes
    assert ("ignored: cyclePeriod" in notes) == nested
