"""Turns a lease and its job's payload into a pod."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

from fairlog.events.inputs import lease_id
from fairlog.events.requests.pods import Manifest, containers_of, effective_request
from fairlog.events.settings import QueueSpec
from fairlog.events.specs import CPU, GPU, as_quantity
from fairlog.executors.environment import Member, Peers, is_distributed, process_of, volcano_word
from fairlog.executors.kubernetes import policy
from fairlog.executors.kubernetes.cluster import CYCLE, DNS_LABEL, JOB, LEASE, OWNER, PREFIX, as_dns_label, own_name
from fairlog.executors.kubernetes.policy import VISIBLE_GPUS, Refused
from fairlog.scheduler.model.jobs import Job, Pod

TASK = f"{PREFIX}task"  # its number, by which a Service selects
MAX_DEADLINE_S = 2**31 - 1
# The lease has settled these. The kubelet would check some again, against labels that only the log has.
_SCHEDULING_KEYS = (
    *("affinity", "nodeSelector", "preemptionPolicy", "priority", "priorityClassName", "schedulerName"),
    "topologySpreadConstraints",
)


def metadata_for(job: Job, name: str, owner: str) -> Manifest:
    return {"name": name, "namespace": job.template.spec.namespace, "labels": {OWNER: owner, JOB: job.id}}


def pod_for(lease: Pod, payload: Mapping[str, Any], queue: QueueSpec, owner: str) -> Manifest:
    """Changes `payload`, which must be a fresh copy. Raises Refused."""
    job, process = lease.job, process_of(lease, payload)
    if lease.device is not None:
        raise Refused("it asks for a fraction of a GPU, and Kubernetes gives only whole ones; ask for 1")
    template = process.get("pod") or {"spec": {"containers": [{"name": "main"}]}}
    spec = template["spec"]
    _add_process(spec, process)
    policy.check(queue, template, payload.get("ingress", ()))
    _add_resources(spec, lease)
    _add_lease(spec, lease)
    peers = Peers(lease, payload, partial(host_of, job))
    _add_variables(spec, peers, hide_gpus="privileged" not in queue.allow)
    if is_distributed(job, payload):
        spec["hostname"], spec["subdomain"] = _hostname(job, (lease.task, lease.index)), job.id
    metadata = metadata_for(job, lease_id(job.id, lease.lease), owner)
    metadata["labels"] |= {
        LEASE: str(lease.lease),
        CYCLE: str(lease.cycle),
        TASK: str(lease.task),
        f"{PREFIX}name": as_dns_label(job.name),
        f"{PREFIX}queue": as_dns_label(queue.name),
    }
    for key, given in template.get("metadata", {}).items():
        kept = {name: value for name, value in given.items() if not name.startswith(PREFIX)}
        if "armada" in payload.get("frameworks", ()):
            kept = {name: _with_job_id(value, job) for name, value in kept.items()}
        metadata[key] = kept | metadata.get(key, {})
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
    _add_host_files(pod, peers.volcano_hosts())
    return pod


def _with_job_id(text: str, job: Job) -> str:
    """Armada's {JobId}, which doubled braces escape."""
    return "JobId".join(part.replace("{JobId}", job.id) for part in text.split("{{JobId}}"))


def _hostname(job: Job, member: Member) -> str:
    task, index = member
    name = job.template.spec.tasks[task].name or "pod"
    return f"{name}-{index}" if DNS_LABEL.fullmatch(name) and len(name) < 56 else f"{task}task-{index}"


def host_of(job: Job, member: Member) -> str:
    return f"{_hostname(job, member)}.{job.id}"


def _literal(text: str) -> str:
    """The kubelet expands $(NAME) and $$, which a job's own keys do not mean."""
    return text.replace("$", "$$") if "$(" in text or "$$" in text else text


def _variable(name: str, value: str | Mapping[str, str]) -> Manifest:
    if isinstance(value, str):
        return {"name": name, "value": _literal(value)}
    if "secret" not in value:
        raise Refused(f"env.{name}: from_file and from_env need the local executor; use {{secret: NAME, key: KEY}}")
    return {"name": name, "valueFrom": {"secretKeyRef": {"name": value["secret"], "key": value["key"]}}}


def _unset(container: Manifest, variables: Mapping[str, Any]) -> list[Manifest]:
    own = {each.get("name") for each in container.get("env", ())}
    return [_variable(name, value) for name, value in variables.items() if name not in own]


def _add_process(spec: Manifest, process: Mapping[str, Any]) -> None:
    first = spec["containers"][0]
    if "command" in process:
        first["command"] = list(map(_literal, process["command"]))
        first.pop("args", None)
    if "workdir" in process:
        first["workingDir"] = process["workdir"]
    for key, number, container in containers_of(spec):
        container["name"] = container.get("name") or f"{key.lower()}-{number}"
        container["image"] = container.get("image") or process.get("image", "")
        container["env"] = [*_unset(container, process["env"]), *container.get("env", ())]


def _add_resources(spec: Manifest, lease: Pod) -> None:
    """The first container gets what only the job asks for. A floating resource is not the node's to give."""
    asked, offered = dict(effective_request(spec)), dict(lease.node.report.resources)
    first = spec["containers"][0]
    for name, amount in lease.job.template.spec.tasks[lease.task].resources:
        if name in offered and name not in asked:
            for key in ("requests",) if name == CPU else ("requests", "limits"):
                first.setdefault("resources", {}).setdefault(key, {})[name] = as_quantity(name, amount)
    for _, _, container in containers_of(spec):
        for name, quantity in container.get("resources", {}).get("requests", {}).items():
            if "/" in name:  # Kubernetes takes no request for a device without its limit
                container["resources"].setdefault("limits", {}).setdefault(name, quantity)


def _add_lease(spec: Manifest, lease: Pod) -> None:
    job_spec = lease.job.template.spec
    for key in _SCHEDULING_KEYS:
        spec.pop(key, None)
    spec["nodeName"] = own_name(lease.node.name)
    spec.setdefault("restartPolicy", "Never")
    # With 0 the API server drops the pod at once, while its containers still take their room.
    spec["terminationGracePeriodSeconds"] = max(1, math.ceil(job_spec.grace_ms / 1000))
    if job_spec.time_limit_ms:
        limit_s = math.ceil(job_spec.time_limit_ms / 1000)
        spec["activeDeadlineSeconds"] = min(limit_s, spec.get("activeDeadlineSeconds", MAX_DEADLINE_S))
    keys, tolerations = ("key", "operator", "value", "effect"), spec.setdefault("tolerations", [])
    own = {tuple(each.get(key, "Equal" if key == "operator" else "") for key in keys) for each in tolerations}
    tolerations += (
        dict(zip(keys, each, strict=True)) for each in job_spec.tasks[lease.task].tolerations if each not in own
    )


def _add_variables(spec: Manifest, peers: Peers, *, hide_gpus: bool) -> None:
    """Ours come first, so that the container's own may refer to them."""
    facts, frameworks = peers.facts(), peers.framework_variables()
    for _, _, container in containers_of(spec):
        container["env"] = [each for each in container["env"] if each.get("name") not in facts]
        variables = facts | frameworks
        if hide_gpus and GPU not in dict(effective_request({"containers": [container]})):
            variables[VISIBLE_GPUS] = "none"  # a CUDA image would otherwise see all the node's
        container["env"][:0] = _unset(container, variables)


def _add_host_files(pod: Manifest, hosts: Mapping[str, list[str]]) -> None:
    """Volcano's /etc/volcano/TASK.host, served from the pod's own annotations."""
    items = []
    for number, (task, names) in enumerate(hosts.items()):
        key = f"{PREFIX}hosts-{number}"
        pod["metadata"].setdefault("annotations", {})[key] = "\n".join(names)
        items.append(
            {"path": f"{volcano_word(task)}.host", "fieldRef": {"fieldPath": f"metadata.annotations['{key}']"}}
        )
    if items:
        pod["spec"].setdefault("volumes", []).append({"name": "fairlog-hosts", "downwardAPI": {"items": items}})
        for _, _, container in containers_of(pod["spec"]):
            container.setdefault("volumeMounts", []).append({"name": "fairlog-hosts", "mountPath": "/etc/volcano"})
