"""Against a real API server, under the shipped roles. One file, so that one test process starts the server."""

import json
import signal
from contextlib import ExitStack, closing

import pytest
import yaml

from fairlog.errors import BadInput
from fairlog.events.inputs import NodeReported
from fairlog.events.log import Stream
from fairlog.events.specs import CLUSTER, RUNS_IMAGES
from fairlog.executors.kubernetes import pods as pods_module
from fairlog.executors.kubernetes import status
from fairlog.executors.kubernetes.api import Api, ApiError, path_of
from fairlog.executors.kubernetes.cluster import Cluster
from fairlog.executors.kubernetes.output import KubernetesOutput
from tests.support.command_line import CommandLine
from tests.support.kubernetes import ApiServer
from tests.support.kubernetes_doubles import Proxy
from tests.support.logs import inputs
from tests.support.tools import eventually, free_ports

GPU = "nvidia.com/gpu"


def env_of(pod):
    return {each["name"]: each.get("value", each.get("valueFrom")) for each in pod["spec"]["containers"][0]["env"]}


def name_of(pod):
    return pod["metadata"]["name"]


@pytest.fixture
def ready(world):
    """With one node of four cores, and its executor."""
    world.server.add_node("n1")
    world.start()
    return world


def test_nodes_are_reported_as_they_change(world):
    server, nodes = world.server, world.state.nodes
    taint = {"key": "spot", "value": "yes", "effect": "NoSchedule"}
    server.add_node("n1", {"zone": "a", "fairlog/pool": "gpus"}, {"taints": [taint]}, cpu="3500m", **{GPU: 8})
    world.start(labels=(("site", "x"),))
    report = world.until(lambda: nodes.get("east/n1")).report
    assert dict(report.resources) == {"cpu": 3500, "memory": 16 * 2**30, GPU: 8000}
    assert {("zone", "a"), ("site", "x"), (CLUSTER, "east"), RUNS_IMAGES} < set(report.labels)
    assert (report.pool, report.taints, report.cordoned) == ("gpus", (("spot", "yes", "NoSchedule"),), False)
    for path, change, cordoned in [
        ("n1", {"spec": {"unschedulable": True}}, True),
        ("n1", {"spec": {"unschedulable": None}}, False),
        ("n1/status", {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}, True),
    ]:
        server.patch(f"api/v1/nodes/{path}", change)
        world.until(lambda wanted=cordoned: nodes["east/n1"].report.cordoned == wanted)
    server.call("DELETE", "api/v1/nodes/n1")
    world.until(lambda: not nodes)


def test_a_node_with_too_many_labels_keeps_those_that_jobs_select_by(world):
    wanted = {"nvidia.com/gpu.product": "A100", "node-role.kubernetes.io/worker": "", "zone": "a"}
    world.server.add_node("n1", {f"feature.node.kubernetes.io/f{n}": "true" for n in range(300)} | wanted)
    world.start()
    assert wanted.items() < world.until(lambda: world.state.nodes.get("east/n1")).labels.items()


def test_foreign_pods_are_reported_bound_or_pending(ready):
    server, foreign, theirs = ready.server, ready.state.foreign, ready.server.add_namespace(served=False)
    sidecar = {"name": "side", "image": "a", "restartPolicy": "Always", "resources": {"limits": {"cpu": "500m"}}}
    bound = server.add_pod(theirs, "bound", nodeName="n1", initContainers=[sidecar])
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n1"]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{}, term]}}}
    nowhere = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{}]}}}
    server.add_pod(theirs, "nowhere", affinity=nowhere)
    server.add_pod(theirs, "absurd", cpu="1e9999")
    server.add_pod(theirs, "gated", schedulingGates=[{"name": "later"}])
    server.add_pod(theirs, "pending", affinity=affinity)
    pending = ready.until(lambda: foreign.get(f"east/{theirs}/pending"))
    assert pending.holds_on.name == "east/n1"
    assert pending.report.node_selector == ((CLUSTER, "east"),)
    assert foreign[f"east/{theirs}/bound"].report[1:3] == ((("cpu", 1500),), "east/n1")
    assert len(foreign) == 2
    ready.kubelet.finish(bound)
    ready.kubelet.remove(server.pods(theirs)["pending"])
    ready.until(lambda: not foreign)


def test_an_idle_cluster_writes_nothing_even_across_a_restart(ready):
    theirs = ready.server.add_pod(ready.namespace, "theirs", nodeName="n1")
    job_id, pod = ready.running()
    ready.until(lambda: ready.state.foreign)
    ready.idle()
    before = ready.log.end(Stream.EVENTS), ready.log.end(Stream.DECISIONS)
    beat = {"type": "Ready", "status": "True", "lastHeartbeatTime": "2030-01-01T00:00:00Z"}
    ready.server.patch("api/v1/nodes/n1/status", {"status": {"conditions": [beat]}})
    ready.kubelet.start(theirs)
    ready.idle()
    ready.stop(ready.executors[0])
    beats = ready.log.end(Stream.CONTROL)
    ready.start()
    ready.until(lambda: ready.log.end(Stream.CONTROL) > beats + 2)
    assert (ready.log.end(Stream.EVENTS), ready.log.end(Stream.DECISIONS)) == before
    assert [each["metadata"]["uid"] for each in ready.pods(job_id)] == [pod["metadata"]["uid"]]


def test_a_lease_becomes_a_pod_that_is_cleaned_up_later(world):
    world.server.add_node("n1", spec={"taints": [{"key": "gpu", "effect": "NoExecute"}]}, **{GPU: 2})
    world.client.apply({"config": {"floating_resources": {"default": {"licence": 1}}}})
    executor = world.start()
    job_id, pod = world.running(
        command="echo $(date) $$",
        env={"MODE": "fast", "TOKEN": {"secret": "db", "key": "token"}, "FAIRLOG_RANK": "9"},
        resources={"cpu": 2, "memory": "1Gi", "gpu": 1, "licence": 1},
        tolerations=[{"key": "gpu", "operator": "Exists"}],
        time_limit="1h",
    )
    spec, (container,) = pod["spec"], pod["spec"]["containers"]
    assert (spec["nodeName"], spec["restartPolicy"], spec["activeDeadlineSeconds"]) == ("n1", "Never", 3600)
    assert {"key": "gpu", "operator": "Exists"} in spec["tolerations"]
    assert (container["image"], container["command"]) == ("work:1", ["sh", "-c", "echo $$(date) $$$$"])
    limits = {"memory": "1Gi", GPU: "1"}
    assert container["resources"] == {"requests": {"cpu": "2", **limits}, "limits": limits}
    env = env_of(pod)
    assert (env["MODE"], env["FAIRLOG_RANK"], env["FAIRLOG_JOB_ID"]) == ("fast", "0", job_id)
    assert env["TOKEN"] == {"secretKeyRef": {"name": "db", "key": "token"}}
    assert "NVIDIA_VISIBLE_DEVICES" not in env
    world.kubelet.finish(pod)
    world.reaches(job_id, "succeeded")
    world.idle()
    assert world.pods(job_id) and not world.state.foreign
    world.stop(executor)
    world.start(keep_finished_s=0)
    world.until(lambda: not world.pods(job_id))


def test_a_template_is_kept_but_for_scheduling(world):
    world.server.add_node("n1", {"zone": "a"})
    world.start()
    containers = [{"name": "a", "image": "one", "ports": [{"containerPort": "80"}]}, {"name": "b"}]
    spec = {"containers": containers, "nodeSelector": {"zone": "a"}, "priorityClassName": "system-node-critical"}
    metadata = {"labels": {"app": "x", "fairlog/owner": "me"}, "annotations": {"note": "hi"}}
    _, pod = world.running(pod={"metadata": metadata, "spec": spec}, image="two")
    assert [each["image"] for each in pod["spec"]["containers"]] == ["one", "two"]
    assert (pod["metadata"]["labels"]["app"], pod["metadata"]["annotations"]) == ("x", {"note": "hi"})
    assert pod["spec"]["priority"] == 0
    assert env_of(pod)["NVIDIA_VISIBLE_DEVICES"] == "none"


def test_each_way_to_end_is_reported(world, monkeypatch):
    monkeypatch.setitem(status._CANNOT_START, "ErrImagePull", ("cannot pull the image", 0.5))
    world.server.add_node("n1", cpu=20)
    world.start()
    kubelet, finish = world.kubelet, world.kubelet.finish
    pressure = [{"type": "DisruptionTarget", "status": "True", "reason": "TerminationByKubelet", "message": "memory"}]

    def deleted_then_exits_with_0(pod):
        world.server.call("DELETE", f"api/v1/namespaces/{world.namespace}/pods/{name_of(pod)}")
        finish(pod)

    def finishes_then_is_deleted(pod):
        finish(pod)
        kubelet.remove(pod)

    def cannot_pull(pod):
        kubelet.wait(pod, "ErrImagePull", "no s3cret-value here")
        kubelet.remove(world.being_deleted(pod["metadata"]["labels"]["fairlog/job"]))

    ways = [
        (lambda pod: finish(pod, 3), ("failed", 3, "")),
        (lambda pod: finish(pod, 137, "OOMKilled"), ("failed", 137, "out of memory: container main was killed")),
        (lambda pod: finish(pod, 137, reason="DeadlineExceeded"), ("time_limit", 137, "")),
        (lambda pod: finish(pod, 137, conditions=pressure), ("lost", 137, "evicted: TerminationByKubelet: memory")),
        (lambda pod: finish(pod, 1, reason="Evicted", message="over limit"), ("failed", 1, "evicted: over limit")),
        (lambda pod: finish(pod, 1, reason="OutOfcpu"), ("lost", 1, "OutOfcpu")),
        (kubelet.remove, ("lost", None, status.DELETED)),
        (deleted_then_exits_with_0, ("lost", 0, status.DELETED)),
        (finishes_then_is_deleted, ("succeeded", 0, "")),
        (cannot_pull, ("failed", None, "cannot pull the image: ErrImagePull: no ... here")),
    ]
    jobs = [world.submit(env={"KEY": "s3cret-value"}) for _ in ways]
    for job_id, (happen, _) in zip(jobs, ways, strict=True):
        happen(*world.created(job_id))
    assert [world.ended(job_id) for job_id in jobs] == [end for _, end in ways]


def test_a_preemption_is_a_deletion_with_the_grace_period(ready):
    ready.client.apply({"config": {"priority_classes": {"urgent": {"priority": 9}}}})
    victim, pod = ready.running(resources={"cpu": 4}, grace_period="45s")
    urgent = ready.submit(priority_class="urgent")
    assert ready.being_deleted(victim)["metadata"]["deletionGracePeriodSeconds"] == 45
    ready.idle()
    assert not ready.pods(urgent) and not ready.ends(victim)
    ready.kubelet.finish(pod, 143)
    ready.created(urgent)
    assert ready.ends(victim) == [("stopped", 143, "")]


def test_no_grace_period_is_no_deletion_by_force(ready):
    job_id, _ = ready.running(grace_period=0)
    ready.client.cancel(job_id)
    ready.until(lambda: all("deletionTimestamp" in pod["metadata"] for pod in ready.pods(job_id)))
    assert ready.pods(job_id) and not ready.ends(job_id)


def test_what_admission_adds_to_a_pod_takes_room_while_it_runs(ready):
    defaults = {"limits": [{"type": "Container", "defaultRequest": {"memory": "10Gi"}}]}
    ready.server.post(
        f"api/v1/namespaces/{ready.namespace}/limitranges", {"metadata": {"name": "defaults"}, "spec": defaults}
    )
    _, pod = ready.running(resources={"cpu": 1})
    (excess,) = ready.until(lambda: ready.state.foreign).values()
    assert excess.report[1:3] == ((("memory", 10 * 2**30),), "east/n1")
    large = ready.submit(resources={"memory": "8Gi"})
    ready.idle(0.1)
    assert ready.state.job_state(large) == "queued"
    ready.kubelet.finish(pod)
    ready.created(large)
    assert not ready.state.foreign


def test_a_pod_waits_for_a_quota_that_is_not_yet_counted_or_is_used_up(ready):
    quotas, hard = f"api/v1/namespaces/{ready.namespace}/resourcequotas", {"hard": {"pods": "1"}}
    ready.server.post(quotas, {"metadata": {"name": "few"}, "spec": hard})
    ready.server.patch(f"{quotas}/few/status", {"status": hard})
    job_id = ready.submit()
    for used in ("1", "0"):
        ready.idle(0.5)
        assert not ready.pods(job_id) and not ready.ends(job_id)
        ready.server.patch(f"{quotas}/few/status", {"status": {"used": {"pods": used}}})
    ready.created(job_id)


def test_a_pod_on_a_dead_node_is_given_up_and_its_room_stays_taken(ready, monkeypatch):
    monkeypatch.setattr(pods_module, "OVERDUE_S", 0)
    job_id, pod = ready.running(grace_period="1s")
    ready.client.cancel(job_id)
    ready.until(lambda: ready.state.foreign)
    assert ready.ends(job_id) == [("stopped", None, "")]
    ready.kubelet.remove(pod)
    ready.until(lambda: not ready.state.foreign)


def test_a_node_gets_no_more_pods_than_it_allows(world):
    world.server.add_node("n1", pods=2)
    world.start()
    world.client.submit(image="a", namespace=world.namespace, resources={}, count=3)
    world.until(lambda: world.state.nodes and world.state.nodes["east/n1"].report.taints)
    late = world.submit(resources={})
    world.idle()
    first, _ = world.until(lambda: len(pods := world.server.pods(world.namespace)) >= 2 and pods).values()
    assert not world.state.jobs[late].pods
    world.kubelet.finish(first)
    world.until(lambda: len(world.server.pods(world.namespace)) == 3)


def test_what_the_queue_or_the_cluster_refuses_fails_with_the_cause(ready):
    ready.client.apply({"queues": [{"name": "trusted", "allow": {"privileged": True}}]})
    privileged = {"spec": {"containers": [{"image": "a", "securityContext": {"privileged": True}}]}}
    invalid = {"spec": {"containers": [{"name": "s3cret_value", "image": "a"}]}}
    for keys, cause in [
        ({"pod": privileged}, "containers[0].securityContext.privileged is refused: queue default lacks allow"),
        ({"namespace": "kube-system"}, "does not serve namespace kube-system"),
        ({"env": {"A": {"from_file": "token"}}}, "env.A: from_file and from_env need the local executor"),
        ({"ingress": [{"ports": [80]}]}, "has no --ingress-domain"),
        ({"pod": invalid, "env": {"A": "s3cret_value"}}, 'spec.containers[0].name: Invalid value: "..."'),
    ]:
        outcome, _, message = ready.ended(ready.submit(**keys))
        assert outcome == "failed" and cause in message
    assert not ready.server.call("GET", "api/v1/pods")["items"]
    ready.running(pod=privileged, queue="trusted")


def test_the_shipped_roles_allow_no_more_than_is_needed(world):
    mine, other = f"api/v1/namespaces/{world.namespace}", "api/v1/namespaces/fairlog"
    calls = [("GET", f"{mine}/secrets"), ("POST", f"{other}/pods"), ("DELETE", f"{other}/pods/a")]
    calls += [("GET", f"{other}/pods/a/log"), ("DELETE", "api/v1/nodes/a"), ("PUT", f"{mine}/pods/a")]
    with world.server.client(world.server.token) as client:
        assert {client.request(method, path).status_code for method, path in calls} == {403}


def api_with(server, folder, user, cluster=None):
    config = yaml.safe_load(server.kubeconfig.read_text())
    config["users"][0]["user"] = user
    config["clusters"][0]["cluster"] |= cluster or {}
    (folder / "config").write_text(yaml.safe_dump(config))
    return closing(Api(Cluster("east", str(folder / "config"))))


def plugin(folder, script, version="v1"):
    (folder / "plugin").write_text(f"#!/bin/sh\ncd {folder}\n{script}\n")
    (folder / "plugin").chmod(0o700)
    return {"exec": {"apiVersion": f"client.authentication.k8s.io/{version}", "command": "./plugin", "env": None}}


@pytest.mark.parametrize("way", ["tokenFile", "v1", "v1beta1"])
def test_a_token_that_has_expired_is_fetched_again(server, tmp_path, way):
    answer = """printf '{"status": {"token": "%s"}}' $(cat token)"""
    script = f"""echo "$KUBERNETES_EXEC_INFO" | grep -q '/{way}"' && {answer}"""
    user = {way: "token"} if way == "tokenFile" else plugin(tmp_path, script, way)
    (tmp_path / "token").write_text("expired")
    with api_with(server, tmp_path, user) as api:
        with pytest.raises(ApiError, match="Unauthorized"):
            api.get(path_of("nodes"))
        (tmp_path / "token").write_text(server.token)
        assert api.get(path_of("nodes"))["kind"] == "NodeList"
        (tmp_path / "token").unlink()
        assert api.get(path_of("nodes"))["kind"] == "NodeList"


@pytest.mark.parametrize(
    ("script", "cause"),
    [("echo sign in >&2; exit 1", "failed: sign in"), ("echo s3cret", "no token"), ("echo {}", "no token")],
)
def test_a_plugin_that_gives_no_token_is_a_failed_call(server, tmp_path, script, cause):
    with api_with(server, tmp_path, plugin(tmp_path, script)) as api, pytest.raises(ApiError, match=cause):
        api.get(path_of("nodes"))


def test_the_server_is_reached_as_the_kubeconfig_says(server, tmp_path):
    user, by_name = {"token": server.token}, {"server": server.url.replace("127.0.0.1", "localhost")}
    with api_with(server, tmp_path, user, by_name | {"tls-server-name": "127.0.0.1"}) as api:
        assert api.get(path_of("nodes"))["kind"] == "NodeList"
    no_proxy = {"proxy-url": f"http://127.0.0.1:{free_ports(1)[0]}"}
    for cluster, cause in ((by_name, "Hostname mismatch"), (no_proxy, "refused")):
        with api_with(server, tmp_path, user, cluster) as api, pytest.raises(ApiError, match=cause):
            api.get(path_of("nodes"))


def test_a_distributed_job_gets_host_names_services_and_ingress_until_it_ends(world):
    world.server.add_node("n1")
    executor = world.start(ingress_domain="jobs.test")
    services = f"api/v1/namespaces/{world.namespace}/services"
    ingresses = f"apis/networking.k8s.io/v1/namespaces/{world.namespace}/ingresses"
    world.server.post(services, {"metadata": {"name": "theirs"}, "spec": {"ports": [{"port": 1}]}})
    job_id = world.submit(
        tasks=[{"name": "ps"}, {"name": "worker", "replicas": 2}],
        frameworks=["tensorflow", "volcano"],
        services=[{"name": "board", "type": "NodePort", "ports": [6006]}],
        ingress=[{"ports": [6006], "tls_secret": "cert"}],
    )
    pods = world.created(job_id, 3)
    hosts = [f"{pod['spec']['hostname']}.{pod['spec']['subdomain']}" for pod in pods]
    assert hosts == [f"{name}.{job_id}" for name in ("ps-0", "worker-0", "worker-1")]
    env, addresses = env_of(pods[2]), [f"{host}:2222" for host in hosts]
    cluster = {"ps": addresses[:1], "worker": addresses[1:]}
    assert json.loads(env["TF_CONFIG"]) == {"cluster": cluster, "task": {"type": "worker", "index": 1}}
    assert (env["MASTER_ADDR"], env["RANK"], env["VC_WORKER_HOSTS"]) == (hosts[0], "2", ",".join(hosts[1:]))
    assert "\n".join(hosts[1:]) in pods[0]["metadata"]["annotations"].values()
    made = {name: each["spec"] for name, each in world.server.items(services).items()}
    assert (made[job_id]["clusterIP"], made["board"]["type"]) == ("None", "NodePort")
    assert made[job_id]["selector"].items() < pods[0]["metadata"]["labels"].items()
    (ingress,) = world.server.items(ingresses).values()
    assert ingress["spec"]["tls"] == [{"hosts": [f"{job_id}-6006.jobs.test"], "secretName": "cert"}]
    assert "already exists" in world.ended(world.submit(services=[{"name": "theirs", "ports": [1]}]))[2]
    for pod in pods:
        world.kubelet.finish(pod)
    world.until(lambda: list(world.server.items(services)) == ["theirs"] and not world.server.items(ingresses))

    # What an executor leaves behind, the next one deletes.
    job_id, _ = world.running(frameworks="pytorch")
    world.stop(executor)
    world.client.publish({"type": "pod_ended", "job_id": job_id, "lease": 0, "outcome": "succeeded"})
    world.reaches(job_id, "succeeded")
    assert job_id in world.server.items(services)
    world.start()
    world.until(lambda: list(world.server.items(services)) == ["theirs"])


def test_a_restart_reconciles_and_deletes_nothing_that_is_not_ours(ready):
    server = ready.server
    server.add_node("n2", spec={"unschedulable": True})
    leaving = server.add_pod(ready.namespace, "leaving", cpu="0", nodeName="n1")
    (kept, kept_pod), (done, done_pod), (gone, gone_pod), (cancelled, _) = (ready.running() for _ in range(4))
    ready.stop(ready.executors[0])
    labels = kept_pod["metadata"]["labels"] | {"fairlog/job": "jother"}
    server.add_pod(ready.namespace, "copy", "0", labels, nodeName="n1")
    server.add_pod(ready.namespace, "jother-0", "0", labels | {"fairlog/owner": "another-log"}, nodeName="n1")
    ready.kubelet.finish(done_pod)
    ready.kubelet.remove(gone_pod)
    ready.kubelet.remove(leaving)
    server.call("DELETE", "api/v1/nodes/n2")
    ready.client.cancel(cancelled)
    ready.start()
    ready.being_deleted(cancelled)
    assert (ready.ended(done), ready.ended(gone)) == (("succeeded", 0, ""), ("lost", None, status.DELETED))
    assert list(map(name_of, ready.created(gone))) == [f"{gone}-1"]
    assert list(ready.state.nodes) == ["east/n1"]
    assert {name.rpartition("/")[2] for name in ready.state.foreign} == {"copy", "jother-0"}
    alive = {name for name, pod in server.pods(ready.namespace).items() if "deletionTimestamp" not in pod["metadata"]}
    assert alive == {f"{kept}-0", f"{done}-0", f"{gone}-1", "copy", "jother-0"}
    assert not ready.ends(kept)


def test_two_executors_of_one_cluster_do_no_harm(ready):
    behind = ready.start()
    ready.idle()
    ready.executors.remove(behind)
    job_id, pod = ready.running()
    behind._link.follow = lambda _: True  # it has read all that its copy of the log has shown it
    for _ in range(20):
        behind.tick()
    ready.idle()
    assert "deletionTimestamp" not in ready.pods(job_id)[0]["metadata"]
    del behind._link.follow
    ready.executors.append(behind)
    ready.kubelet.finish(pod)
    ready.created(other := ready.submit())
    ready.reaches(job_id, "succeeded")
    ready.idle()
    assert list(ready.state.jobs[other].pods) == [0] and not ready.ends(other)


def test_throttling_lost_answers_and_an_expired_watch(world):
    world.server.add_node("n1")
    proxy = world.stack.enter_context(Proxy(world.server))
    world.start(kubeconfig=proxy.kubeconfig)
    proxy.creations = ["throttle", "throttle", "swallow"]
    job_id, pod = world.running()
    assert not proxy.creations and not world.ends(job_id)

    proxy.blind, proxy.creations = True, ["swallow"]
    (unseen,) = world.created(second := world.submit())
    world.kubelet.remove(pod)
    world.kubelet.finish(unseen)
    world.idle(0.6)
    assert not world.ends(job_id) and not world.ends(second)
    proxy.blind, proxy.expired = False, 1
    world.server.add_pod(world.namespace, "theirs")
    assert (world.ended(job_id), world.ended(second)) == (("lost", None, status.DELETED), ("succeeded", 0, ""))
    assert list(map(name_of, world.pods(second))) == [f"{second}-0"]


def test_a_pending_foreign_pod_gets_bound_despite_our_backlog(world):
    server = world.server
    for name in ("n1", "n2"):
        server.add_node(name)
    world.stack.enter_context(server.scheduler())
    world.start()
    world.client.submit(image="a", namespace=world.namespace, count=200)
    world.until(lambda: len(server.pods(world.namespace)) == 8)
    theirs = server.add_namespace(served=False)
    server.add_pod(theirs, "large", cpu="3")
    world.until(lambda: world.state.foreign)
    world.until(lambda: server.pods(theirs)["large"]["status"].get("conditions"))  # found unschedulable

    def ours():
        return [pod for pod in server.pods(world.namespace).values() if pod["status"]["phase"] == "Pending"]

    # One at a time, so that without a hold our backlog would take each core as it comes free.
    for pod in ours():
        world.kubelet.finish(pod)
        world.reaches(pod["metadata"]["labels"]["fairlog/job"], "succeeded")
        world.idle(0.1)
    node = world.until(lambda: server.pods(theirs)["large"]["spec"].get("nodeName"))
    world.until(lambda: not world.state.foreign_pending and len(ours()) == 5)
    assert [pod["spec"]["nodeName"] for pod in ours()].count(node) == 1


def test_two_clusters_share_a_log_and_one_takes_over_from_the_other(world, tmp_path):
    east, west = world.server, world.stack.enter_context(ApiServer(tmp_path / "west"))
    west.add_namespace(world.namespace)
    west.add_node("n1")
    world.start("west", west.kubeconfig)
    job_id = world.submit(replicas=3)
    world.created(job_id, 3, west)
    east.add_node("n1")
    clash = world.start("west")
    with pytest.raises(BadInput, match="another cluster in this log is named west"):
        world.idle(30)
    world.stop(clash)
    world.start("east")
    world.until(lambda: set(world.state.nodes) == {"east/n1", "west/n1"})
    spanning = world.submit(replicas=5)
    world.idle()
    assert not world.state.jobs[spanning].pods
    world.client.cancel(spanning)

    west.kill()

    def expired():
        world.skew_ms += 20_000
        world.idle(0.05)
        return "kubernetes-west" in world.state.executors and world.pods(job_id)

    world.client.apply({"config": {"lease_timeout": "3m", "start_timeout": "100d"}})
    world.until(expired)
    world.created(job_id, 3)
    assert world.state.executors["kubernetes-west"].status == "expired"

    west.start()
    world.until(lambda: "kubernetes-west" not in world.state.executors)
    assert ["deletionTimestamp" in pod["metadata"] for pod in world.pods(job_id, west)] == [True] * 3
    assert len([event for event in inputs(world.log) if isinstance(event, NodeReported)]) == 2


def test_output_is_read_once_and_in_order(world):
    world.server.add_node("n1", status=world.stack.enter_context(world.kubelet.serving_output()))
    world.start()
    _, pod = world.running()
    output = KubernetesOutput(world.log, world.cluster)
    assert output.read("jnothing-0", 0) is None
    offset = 0
    for lines in ([b"same\n", b"same\n"], [b"same\n"], [b"\xff\r50%\r"], [b"75%\r"], [b"100%\n", b"end"]):
        for line in lines:
            world.kubelet.write(pod, line)
        chunk = eventually(lambda at=offset: (chunk := output.read(name_of(pod), at)).data and chunk)
        assert chunk == (offset, b"".join(lines), False)
        offset += len(chunk.data)
    world.kubelet.finish(pod)
    assert eventually(lambda: (chunk := output.read(name_of(pod), offset)).ended and chunk).data == b""


def test_the_commands_run_a_job_and_show_its_output(world, tmp_path):
    server = world.server
    with ExitStack() as stack:
        server.add_node("n1", status=stack.enter_context(world.kubelet.serving_output()))
        fairlog = stack.enter_context(CommandLine(world.log.address, tmp_path))
        words = ["run", "executor", "--kubernetes", "--kubeconfig", str(server.kubeconfig), "--namespace"]
        assert "services is forbidden" in fairlog(*words, "fairlog", code=2).stderr
        executor = fairlog.start(*words, world.namespace)
        job_id, pod = world.running(name="hello")
        assert list(world.state.nodes) == ["test/n1"]
        world.kubelet.write(pod, b"hello from a pod\n")
        world.kubelet.finish(pod)
        world.reaches(job_id, "succeeded")
        assert fairlog("logs", "hello").stdout == "hello from a pod\n"
        executor.send_signal(signal.SIGTERM)
        assert executor.wait(30) == 0 and "Traceback" not in executor.said()
