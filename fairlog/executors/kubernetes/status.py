"""What the executor keeps of a pod, and what its status means for its lease."""

import json
from datetime import datetime
from typing import NamedTuple

from fairlog.events.inputs import lease_id
from fairlog.events.requests.pods import Manifest, containers_of
from fairlog.executors.environment import OWN_PREFIX
from fairlog.executors.kubernetes.cluster import CYCLE, JOB, LEASE, OWNER, Cluster
from fairlog.executors.kubernetes.reports import Report, foreign_report
from fairlog.executors.link import End, Key

DELETED = "its pod was deleted by someone else"
PATIENCE_S = 120.0  # with a failure to start that may pass by itself
SHORTEST_SECRET = 4
_CANNOT_START = {  # by the reason for which a container waits: the words, and how long the pod gets
    "ErrImagePull": ("cannot pull the image", PATIENCE_S),
    "ImagePullBackOff": ("cannot pull the image", PATIENCE_S),
    "ErrImageNeverPull": ("cannot pull the image", 0.0),
    "InvalidImageName": ("cannot pull the image", 0.0),
    "CreateContainerConfigError": ("cannot start", PATIENCE_S),
    "CreateContainerError": ("cannot start", PATIENCE_S),
}


class Progress(NamedTuple):
    """Of a pod that is ours. Times are seconds since 1970."""

    key: Key
    cycle: int
    started: bool
    end: End | None  # once it has finished
    stuck: tuple[float, End] | None  # how long to bear with it, and its end after that
    ended_at: float
    gone_by: float | None  # once it is being deleted
    disruption: str


class PodView(NamedTuple):
    namespace: str
    name: str
    uid: str
    node: str
    report: Report | None  # should it count as foreign; None if it needs no room
    own: Progress | None


def view_of(pod: Manifest, cluster: Cluster, owner: str) -> PodView:
    metadata, status = pod["metadata"], pod.get("status", {})
    finished = status.get("phase") in ("Succeeded", "Failed")
    report = None if finished else foreign_report(pod, cluster)
    own = _progress(pod, finished) if metadata["namespace"] in cluster.namespaces and is_ours(pod, owner) else None
    return PodView(
        metadata["namespace"], metadata["name"], metadata["uid"], pod["spec"].get("nodeName", ""), report, own
    )


def is_ours(pod: Manifest, owner: str) -> bool:
    """A copy that someone made of our pod has its labels, but not its name."""
    labels = pod["metadata"].get("labels", {})
    if labels.get(OWNER) != owner or not all(labels.get(key, "").isdecimal() for key in (LEASE, CYCLE)):
        return False
    return bool(pod["metadata"]["name"] == lease_id(labels.get(JOB, ""), int(labels[LEASE])))


def without_values(message: str, pod: Manifest) -> str:
    """A message from the cluster, less any environment value that it quotes."""
    variables = [each for _, _, container in containers_of(pod["spec"]) for each in container.get("env", ())]
    values = {each.get("value", "") for each in variables if not each.get("name", "").startswith(OWN_PREFIX)}
    values |= {json.dumps(value, ensure_ascii=only)[1:-1] for value in values for only in (True, False)}
    for value in sorted(values, key=len, reverse=True):
        if len(value) >= SHORTEST_SECRET:
            message = message.replace(value, "...")
    return message


def _seconds(stamp: str | None) -> float:
    return datetime.fromisoformat(stamp).timestamp() if stamp else 0.0


def _progress(pod: Manifest, finished: bool) -> Progress:
    metadata, status = pod["metadata"], pod.get("status", {})
    containers = [*status.get("containerStatuses", ()), *status.get("initContainerStatuses", ())]
    states = [(each["name"], each.get("state", {})) for each in containers]
    exits = [(name, state["terminated"]) for name, state in states if "terminated" in state]
    started = status.get("phase") in ("Running", "Succeeded") or bool(exits) or any("running" in s for _, s in states)
    created_at = _seconds(metadata["creationTimestamp"])
    disruptions = [
        without_values(_words("evicted", each.get("reason"), each.get("message")), pod)
        for each in status.get("conditions", ())
        if (each["type"], each["status"]) == ("DisruptionTarget", "True")
    ]
    disruption = disruptions[0] if disruptions else ""
    return Progress(
        (metadata["labels"][JOB], int(metadata["labels"][LEASE])),
        int(metadata["labels"][CYCLE]),
        started,
        _end(pod, exits, disruption) if finished else None,
        None if finished else _stuck(pod, states),
        max([created_at, *(_seconds(each.get("finishedAt")) for _, each in exits)]),
        _seconds(metadata.get("deletionTimestamp")) or None,
        disruption,
    )


def _words(*parts: str | None) -> str:
    return ": ".join(filter(None, parts))


def _stuck(pod: Manifest, states: list[tuple[str, Manifest]]) -> tuple[float, End] | None:
    for _, state in states:
        if (reason := state.get("waiting", {}).get("reason")) in _CANNOT_START:
            words, patience_s = _CANNOT_START[reason]
            detail = without_values(state["waiting"].get("message", ""), pod)
            return patience_s, End("failed", None, _words(words, reason, detail))
    return None


def _end(pod: Manifest, exits: list[tuple[str, Manifest]], disruption: str) -> End:
    """A container's own last words are its output, so they stay out of the log."""
    status = pod["status"]
    reason, message = status.get("reason", ""), without_values(status.get("message", ""), pod)
    name, exit = next(((name, each) for name, each in exits if each.get("exitCode")), ("", {}))
    code = 0 if status["phase"] == "Succeeded" else exit.get("exitCode")
    if reason == "DeadlineExceeded":
        return End("time_limit", code)
    if disruption:
        return End("lost", code, disruption)
    if reason == "Evicted":  # for going over its own storage limit, or else for the node's sake
        return End("failed" if "limit" in message else "lost", code, _words("evicted", message))
    if code == 0:
        return End("succeeded", 0)
    if reason or exit.get("reason") == "ContainerStatusUnknown":  # the node refused the pod, or shut down
        return End("lost", code, _words(reason or "the node lost track of it", message))
    if exit.get("reason") == "OOMKilled":
        return End("failed", code, f"out of memory: container {name} was killed")
    if exit.get("reason") in ("StartError", "ContainerCannotRun"):
        return End("failed", code, _words(f"cannot start container {name}", exit["reason"]))
    return End("failed", code)
