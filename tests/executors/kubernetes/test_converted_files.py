"""The peers' files, as pods on a real API server."""

import json

from fairlog.executors.kubernetes.manifest import TASK
from tests.support.peer_files import FILES, volcano_job, volcano_task


def submit(world, source, **keys):
    world.client.on_note = lambda _: None
    return world.client.submit(source, namespace=world.namespace, **keys)[0].job_id


def variables(pod):
    return {each["name"]: each.get("value") for each in pod["spec"]["containers"][0]["env"]}


def test_an_armada_gang_lands_in_one_rack(world, server):
    for name, rack in (("a", "small"), ("b", "large"), ("c", "large")):
        server.add_node(name, {"rack": rack}, cpu=3)
    world.start()
    job_id = submit(world, FILES / "armada-gang.yaml", queue="default")
    pods = world.created(job_id, 3)
    assert {pod["spec"]["nodeName"] for pod in pods} == {"b", "c"}
    containers = [pod["spec"]["containers"][0] for pod in pods]
    assert [(each["name"], each["resources"]["requests"]) for each in containers] == [
        ("lead", {"cpu": "1", "memory": "2Gi"}),
        *[("follow", {"cpu": "1500m", "memory": "1Gi"})] * 2,
    ]
    for pod in pods:
        assert {name: value for name, value in variables(pod).items() if name.startswith("ARMADA_")} == {
            "ARMADA_JOB_ID": job_id,
            "ARMADA_QUEUE": "default",
            "ARMADA_JOB_SET_ID": "nightly",
            "ARMADA_GANG_ID": "solver",
            "ARMADA_GANG_CARDINALITY": "3",
            "ARMADA_GANG_NODE_UNIFORMITY_LABEL_NAME": "rack",
            "ARMADA_GANG_NODE_UNIFORMITY_LABEL_VALUE": "large",
        }
    assert pods[0]["metadata"]["labels"]["run"] == f"of-{job_id}"
    selector = server.items(f"api/v1/namespaces/{world.namespace}/services")[f"{job_id}-service-0"]["spec"]["selector"]
    assert [selector.items() <= pod["metadata"]["labels"].items() for pod in pods] == [True, False, False]


def test_a_volcano_tensorflow_job_ends_with_its_workers(world, server):
    server.add_node("a")
    world.start()
    job_id = submit(world, FILES / "volcano-tensorflow.yaml")
    ps, *workers = pods = world.created(job_id, 3)
    hosts = [f"{pod['spec']['hostname']}.{pod['spec']['subdomain']}" for pod in pods]
    assert json.loads(variables(workers[1])["TF_CONFIG"]) == {
        "cluster": {"ps": [f"{hosts[0]}:5000"], "worker": [f"{host}:5000" for host in hosts[1:]]},
        "task": {"type": "worker", "index": 1},
    }
    assert [variables(pod)["VK_TASK_INDEX"] for pod in pods] == ["0", "0", "1"]
    assert "$(cat /etc/volcano/ps.host)" in ps["spec"]["containers"][0]["command"][2]
    assert [item["path"] for item in ps["spec"]["volumes"][0]["downwardAPI"]["items"]] == ["ps.host", "worker.host"]
    world.kubelet.start(ps)
    for pod in workers:
        world.kubelet.finish(pod)
    world.reaches(job_id, "succeeded")
    assert world.being_deleted(job_id)["metadata"]["name"] == ps["metadata"]["name"]


def test_a_volcano_task_is_created_once_those_that_it_depends_on_run(world, server):
    server.add_node("a")
    world.start()
    job_id = submit(world, volcano_job(volcano_task("lead", dependsOn={"name": ["crew"]}), volcano_task("crew", 2)))
    crew = world.created(job_id, 2)
    world.kubelet.start(crew[0])
    world.idle()
    assert [pod["metadata"]["labels"][TASK] for pod in world.pods(job_id)] == ["1", "1"]
    world.kubelet.start(crew[1])
    assert world.created(job_id, 3)[0]["spec"]["hostname"] == "lead-0"


def test_an_adaptdl_job_gets_its_image_and_ranks(world, server):
    for name in "ab":
        server.add_node(name, **{"nvidia.com/gpu": 1})
    world.start()
    pods = world.created(submit(world, FILES / "adaptdl.yaml", image="birds:3"), 2)
    for rank, pod in enumerate(pods):
        main, told = pod["spec"]["containers"][0], variables(pod)
        assert (main["image"], main["command"]) == ("birds:3", ["python", "birds.py"])
        assert main["resources"]["requests"] == {"cpu": "1", "memory": "1Gi", "nvidia.com/gpu": "1"}
        assert {"name": "adaptdl-shm", "mountPath": "/dev/shm"} in main["volumeMounts"]
        assert [told[f"ADAPTDL_{name}"] for name in ("REPLICA_RANK", "NUM_REPLICAS", "NUM_NODES")] == [str(rank), *"22"]
