"""Nodes and other people's pods, as the raw events that report them."""

from collections import Counter
from typing import Any, NamedTuple

from fairlog.events.requests import Fault, limits
from fairlog.events.requests.pods import REQUIRED, Manifest, effective_request, placement_of
from fairlog.events.requests.units import amount
from fairlog.events.specs import CLUSTER, NODE_NAME, RUNS_IMAGES, Amounts, as_quantity
from fairlog.executors.kubernetes.cluster import Cluster

Report = dict[str, Any]  # the keys of a raw event
POOL = "fairlog/pool"  # a label that a cluster's operator may give a node
CLUSTER_UID = "fairlog/cluster-uid"
FULL = {"key": "fairlog/too-many-pods", "effect": "NoSchedule"}


class NodeView(NamedTuple):
    name: str
    max_pods: int | None
    report: Report


def executor_name(cluster: Cluster) -> str:
    """The same at each start, so that a restart has nothing to report."""
    return f"kubernetes-{cluster.name}"


def node_view(node: Manifest, cluster: Cluster, cluster_uid: str) -> NodeView:
    name, spec, status = node["metadata"]["name"], node.get("spec", {}), node.get("status", {})
    resources = dict(status.get("allocatable", {}))
    max_pods = resources.pop("pods", None)
    own = {**dict(cluster.labels), **dict([RUNS_IMAGES]), CLUSTER: cluster.name, CLUSTER_UID: cluster_uid}
    labels = _at_most(limits.ENTRIES - len(own), node["metadata"].get("labels", {})) | own
    ready = any((each["type"], each["status"]) == ("Ready", "True") for each in status.get("conditions", ()))
    report = {
        "name": cluster.named(name),
        "executor": executor_name(cluster),
        "pool": labels.get(POOL) or cluster.pool,
        "resources": resources,
        "labels": labels,
        "taints": [{key: each.get(key) for key in ("key", "value", "effect")} for each in spec.get("taints", ())],
        "cordoned": spec.get("unschedulable", False) or not ready,
    }
    return NodeView(name, None if max_pods is None else amount("pods", max_pods) // 1000, report)


def _at_most(count: int, labels: dict[str, str]) -> dict[str, str]:
    """Feature discovery can give a node hundreds under one prefix, so the commonest prefix gives way."""
    if len(labels) <= count:
        return labels
    sizes = Counter(key.partition("/")[0] for key in labels)
    return {key: labels[key] for key in sorted(labels, key=lambda key: (sizes[key.partition("/")[0]], key))[:count]}


def beyond(report: Report | None, leased: Amounts) -> Report | None:
    """What a pod of ours takes over its lease, as a foreign pod. Admission adds defaults, overhead and sidecars."""
    if not report:
        return None
    taken = Counter({name: amount(name, quantity) for name, quantity in report["resources"].items()})
    excess = {name: as_quantity(name, each) for name, each in (taken - Counter(dict(leased))).items()}
    return report | {"resources": excess} if excess else None


def foreign_report(pod: Manifest, cluster: Cluster) -> Report | None:
    """None for a pod that no scheduler may bind: it is gated, or is being deleted."""
    metadata, spec = pod["metadata"], pod["spec"]
    try:
        resources = {name: as_quantity(name, each) for name, each in effective_request(spec)}
    except ValueError:  # a quantity such as 1e9999, which no node takes
        return None
    report: Report = {"name": cluster.named(f"{metadata['namespace']}/{metadata['name']}"), "resources": resources}
    if node := spec.get("nodeName"):
        return report | {"node": cluster.named(node)}
    if spec.get("schedulingGates") or metadata.get("deletionTimestamp"):
        return None
    report["node_selector"] = {**spec.get("nodeSelector", {}), CLUSTER: cluster.name}
    report["tolerations"] = spec.get("tolerations")
    if required := spec.get("affinity", {}).get("nodeAffinity", {}).get(REQUIRED):
        terms = [
            {**term, "matchFields": [_by_name_in_log(each, cluster) for each in term.get("matchFields", ())]}
            for term in required["nodeSelectorTerms"]
            if any(term.values())  # an empty one matches no node
        ]
        report["affinity"] = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}
    try:
        placement_of({**spec, "affinity": report.get("affinity")})
    except Fault:
        return None
    return report


def _by_name_in_log(field: Manifest, cluster: Cluster) -> Manifest:
    return {"key": NODE_NAME, "operator": field["operator"], "values": list(map(cluster.named, field["values"]))}
