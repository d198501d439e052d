import pytest

from fairlog.events.requests import Fault, JobRequest
from fairlog.events.specs import GPU, RUNS_IMAGES, JobSpec, Task, unpack_payload


def spec(**keys):
    return JobSpec.unpack(JobRequest.parse(keys).to_event("j").spec)


def affinity(*terms):
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": list(terms)}}}


def expression(operator, *values):
    return {"matchExpressions": [{"key": "zone", "operator": operator, "values": list(values)}]}


def test_defaults_and_nulls():
    assert spec() == spec(queue=None, labels=None) == JobSpec((Task(resources=(("cpu", 1000),)),))
    assert spec(resources={}).tasks[0].resources == ()


def test_equal_requests_are_equal_bytes():
    one = {"resources": {"gpu": 1, "cpu": "2000m", "memory": 0}, "node_selector": {"b": True, "a": 1}}
    other = {"resources": {"cpu": 2, GPU: "1"}, "node_selector": {"a": "1", "b": "true"}, "name": "other"}
    assert JobRequest.parse(one).to_event("a").spec == JobRequest.parse(other).to_event("b").spec


def test_every_scheduling_key_is_stored():
    keys = {"queue": "q", "namespace": "n", "priority_class": "c", "preemptible": "no", "topology_key": "rack"}
    keys |= {"time_limit": "1m", "max_retries": "2", "grace_period": 0, "speedup": [1, 1.9], "replicas": 2}
    task = Task("", 2, 1, (("cpu", 1000),))
    assert spec(**keys, min_replicas=1) == JobSpec((task,), "q", "n", "c", False, "rack", 60_000, 2, 0, (1000, 1900))


def test_tasks_inherit_from_their_job():
    plain, own = spec(
        resources={"cpu": 4},
        node_selector={"a": "job", "b": "job"},
        tolerations=[{"key": "x", "operator": "Exists"}],
        affinity=affinity(expression("In", "b", "a")),
        tasks=[
            {"name": "plain", "replicas": 3},
            {"name": "own", "min_replicas": 0, "resources": {}, "image": "i", "node_selector": {"b": "task"}}
            | {"tolerations": [{"key": "y", "value": 1}], "affinity": affinity(expression("Gt", 2))},
        ],
    ).tasks
    tolerated = (("x", "Exists", "", ""),)
    zones = ((("zone", "In", ("a", "b")),),)
    assert plain == Task("plain", 3, 3, (("cpu", 4000),), (("a", "job"), ("b", "job")), tolerated, zones)
    selector = (("a", "job"), ("b", "task"), RUNS_IMAGES)
    assert own == Task("own", 1, 0, (), selector, (*tolerated, ("y", "Equal", "1", "")), ((("zone", "Gt", ("2",)),),))


def test_payload():
    env = {"PORT": 80, "DEBUG": True, "TOKEN": {"from_file": "t"}}
    job = {"command": "a | b", "env": env, "duration": "2s", "tasks": [{"name": "t", "command": ["sleep", 1]}]}
    assert unpack_payload(JobRequest.parse(job).to_event("j").payload) == {
        "command": ["sh", "-c", "a | b"],
        "env": {"PORT": "80", "DEBUG": "true", "TOKEN": {"from_file": "t"}},
        "duration_ms": 2000,
        "tasks": {"t": {"command": ["sleep", "1"]}},
    }


def test_an_array_numbers_its_jobs():
    request = JobRequest.parse({"name": "a", "client_id": "c", "count": 2, "job_set": "s", "env": {"A": "b"}})
    ids = iter("xyz")
    found = [(e.job_id, e.name, e.client_id, e.job_set, unpack_payload(e.payload)) for e in request.to_events(ids)]
    assert found == [
        ("x", "a-0", "c[0]", "s", {"env": {"A": "b", "FAIRLOG_ARRAY_INDEX": "0"}}),
        ("y", "a-1", "c[1]", "s", {"env": {"A": "b", "FAIRLOG_ARRAY_INDEX": "1"}}),
    ]
    assert list(ids) == ["z"]


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ({"resouces": {}}, "resouces: unknown key; did you mean resources?"),
        ({"cpu": 1}, "cpu: unknown key; amounts go under resources"),
        ({"tasks": [{"name": "a", "replica": 1}]}, "tasks[0].replica: unknown key; did you mean replicas?"),
        ({"resources": {"gpu": 1.5}}, "resources.gpu: a fraction of a GPU is part of one device"),
        ({"resources": {"gpu": 1, GPU: 1}}, "resources.gpu: this is another name"),
        ({"resources": {"CPU": 1}}, "did you mean cpu?"),
        ({"resources": {"memory": "512m"}}, "did you mean Mi?"),
        ({"replicas": True}, "replicas: expected a whole number"),
        ({"replicas": 100_001}, "replicas: should be less than or equal to 100000"),
        ({"replicas": 2, "min_replicas": 3}, "min_replicas: 3 is above replicas"),
        ({"min_replicas": 0}, "at least one pod"),
        ({"tasks": [{"name": "a", "min_replicas": 0}]}, "at least one pod"),
        ({"tasks": [{"name": "a"}, {"name": "a"}]}, "tasks[1].name: another task"),
        ({"tasks": [{"name": "a"}], "replicas": 2}, "replicas: a job with tasks"),
        ({"tasks": [{"name": n, "replicas": 60_000} for n in "ab"]}, "at most 100000 pods"),
        ({"priority": 2**31}, "priority: should be less than"),
        ({"count": 0}, "count: should be greater"),
        ({"time_limit": 0}, "time_limit: must be above zero"),
        ({"queue": "a/b"}, "queue: must not hold"),
        ({"name": "a\x1b[2J"}, "name: must not hold control"),
        ({"name": "\ud800"}, "name: the text is not valid Unicode"),
        ({"command": []}, "command: must not be empty"),
        ({"command": ["a\0"]}, "command[0]: must not hold control"),
        ({"tolerations": [{"value": "x"}]}, "tolerations[0].key"),
        ({"affinity": affinity({})}, "matches no node"),
        ({"affinity": affinity(expression("Gt", "x"))}, "Gt takes one whole number"),
        ({"affinity": affinity(expression("In"))}, "In takes at least one"),
    ],
)
def test_bad_jobs(job, message):
    with pytest.raises(Fault) as raised:
        JobRequest.parse(job)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    "job",
    [
        {"env": "A=hunter2"},
        {"env": ["A=hunter2"]},
        {"env": {"A=hunter2": "x"}},
        {"env": {"A": "x", "hunter2": None}},
        {"env": {"A": "hunter2\0"}},
        {"env": {"A": "hunter2\ud800"}},
        {"env": {"A": {"hunter2": "hunter2"}}},
        {"env": {"A": {"from_file": ["hunter2"]}}},
        {"A=hunter2": 1},
    ],
)
def test_no_message_shows_an_environment_value(job):
    with pytest.raises(Fault) as raised:
        JobRequest.parse(job)
    assert "hunter2" not in str(raised.value)
