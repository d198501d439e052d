import json
from contextlib import closing

import pytest

from fairlog import Client
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.specs import unpack_payload
from fairlog.executors.local.launch import launch_for
from fairlog.scheduler.service import Scheduler
from tests.support.logs import inputs

TASKS = [{"name": "worker", "replicas": 2}, {"name": "master"}, {"name": "the-board"}]


@pytest.fixture
def environments(tmp_path):
    """Leases a job to machines of four cores, and gives what the local executor would tell each pod."""
    with EmbeddedLog(tmp_path / "log", create=True) as log, closing(log.stand()) as candidacy:
        scheduler, client = Scheduler(log, candidacy.elected(1)), Client(log, confirm=False)
        client.publish([{"type": "node_reported", "name": name, "resources": {"cpu": 4}} for name in "abc"])

        def environments(ended=(), **keys):
            job_id = client.submit(command="true", **keys)[0].job_id
            payload = unpack_payload(inputs(log)[-1].payload)
            scheduler.run_cycle()
            for lease in ended:
                client.publish({"type": "pod_ended", "job_id": job_id, "lease": lease, "outcome": "succeeded"})
                scheduler.run_cycle()
            pods = sorted(scheduler.state.jobs[job_id].pods.values(), key=lambda pod: (pod.task, pod.index))
            return [launch_for(pod, payload, []).environment for pod in pods]

        yield environments


def column(environments, name):
    return [each.get(name) for each in environments]


def test_any_job_of_several_pods_gets_pytorchs_variables(environments):
    first, second, (alone,) = environments(replicas=2), environments(replicas=2), environments()
    assert (column(first, "RANK"), column(first, "WORLD_SIZE")) == (["0", "1"], ["2", "2"])
    assert column(first, "MASTER_ADDR") == ["127.0.0.1"] * 2
    assert len(set(column(first, "MASTER_PORT"))) == len(set(column(second, "MASTER_PORT"))) == 1
    assert "RANK" not in alone


def test_pods_on_several_machines_meet_at_the_first_ones(environments):
    pods = environments(replicas=2, resources={"cpu": 4}, env={"MASTER_PORT": 1234})
    assert (column(pods, "MASTER_ADDR"), column(pods, "MASTER_PORT")) == ([pods[0]["FAIRLOG_NODE"]] * 2, ["1234"] * 2)


def test_the_master_task_holds_rank_0(environments):
    assert column(environments(tasks=TASKS), "RANK") == ["1", "2", "0", "3"]
    named = environments(tasks=TASKS, frameworks={"pytorch": {"port": 23456}})
    assert (column(named, "RANK"), named[0]["WORLD_SIZE"]) == (["1", "2", "0", None], "3")
    assert named[0]["MASTER_PORT"] == "23456"


def test_a_pod_that_ends_early_changes_no_rank(environments):
    pods = environments(replicas=3, ended=[0])
    assert (column(pods, "FAIRLOG_RANK"), column(pods, "WORLD_SIZE")) == (["1", "2"], ["3", "3"])


def test_tensorflow_pods_on_one_machine_get_ports_of_their_own(environments):
    pods = environments(tasks=TASKS, frameworks={"tensorflow": {"chief": "master", "port": 3000}})
    cluster = {"chief": ["127.0.0.1:3002"], "worker": ["127.0.0.1:3000", "127.0.0.1:3001"]}
    assert json.loads(pods[1]["TF_CONFIG"]) == {"cluster": cluster, "task": {"type": "worker", "index": 1}}
    assert "TF_CONFIG" not in pods[3]


def test_volcano_and_adaptdl(environments):
    pods = environments(name="n", tasks=TASKS, frameworks={"volcano": None, "adaptdl": {"share_path": "/share"}})
    assert column(pods, "VC_TASK_INDEX") == ["0", "1", "0", "0"]
    assert column(pods, "ADAPTDL_REPLICA_RANK") == ["0", "1", "2", "3"]
    wanted = {"VC_WORKER_NUM": "2", "VC_THE_BOARD_HOSTS": "127.0.0.1", "ADAPTDL_JOB_ID": "default/n"}
    assert (wanted | {"ADAPTDL_NUM_NODES": "1", "ADAPTDL_SHARE_PATH": "/share"}).items() < pods[0].items()
