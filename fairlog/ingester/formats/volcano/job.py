"""Volcano's Job."""

from typing import Literal

from fairlog.events.requests import limits
from fairlog.events.requests.distributed import waiting_fault
from fairlog.events.requests.fields import Line, Name, Word
from fairlog.ingester.formats import objects
from fairlog.ingester.formats.conversion import Conversion, given
from fairlog.ingester.formats.objects import Count, Metadata
from fairlog.ingester.formats.reading import REQUIRED, Keys, Part
from fairlog.ingester.formats.volcano.plugins import frameworks
from fairlog.ingester.formats.volcano.policies import apply_policies
from fairlog.ingester.formats.volcano.tasks import Task, read_task, share_minimum

PREEMPTABLE = "volcano.sh/preemptable"
_NOTES = {
    "schedulerName": objects.OWN_SCHEDULER,
    "ttlSecondsAfterFinished": objects.KEPT_FOR_GOOD,
    "runningEstimate": "has no effect, as in Volcano; --time-limit lets a job use reserved room",
}


def job(root: Part, conversion: Conversion) -> None:
    meta = objects.metadata(root)
    conversion.requests.append(conversion.job(root, job_keys(meta, objects.spec_of(root), conversion)))


def job_keys(meta: Metadata, spec: Part, conversion: Conversion) -> Keys:
    parts = spec.parts("tasks", required=True)
    if len(parts) > limits.ENTRIES:
        raise spec.malformed(f"a job may have at most {limits.ENTRIES} tasks", "tasks")
    listed = [read_task(part, number, conversion) for number, part in enumerate(parts)]
    _check_names(listed)
    if not (tasks := [task for task in listed if task.replicas]):
        raise spec.malformed("no task has any replicas", "tasks")
    _mount_volumes(spec, tasks)
    retries = apply_policies(spec, listed)
    plugins = frameworks(spec.part("plugins"), tasks)
    min_success = spec.take("minSuccess", Count, 0)
    share_minimum(spec, tasks, min_success)
    if waits := {task.name: after for task in tasks if (after := [t.name for t in tasks if t.name in task.after])}:
        plugins.setdefault("volcano", {"hosts": False})["starts_after"] = waits
    keys = {
        **meta.job_keys(),
        **given(queue=spec.take("queue", Word), priority_class=_priority_class(spec, tasks)),
        **_preemptible(meta, tasks),
        **given(max_retries=retries, min_success=min_success, frameworks=plugins),
        "tasks": [task.keys() for task in tasks],
    }
    meta.note_unread("annotations")
    _check_topology(spec)
    spec.finish(_NOTES)
    for task in listed:
        task.finish()
    return keys


def _check_names(tasks: list[Task]) -> None:
    named: dict[str, Task] = {}
    for task in tasks:
        if named.setdefault(task.name, task) is not task:
            raise task.part.malformed("another task has this name", "name")
    if fault := waiting_fault({task.name: task.after for task in tasks}, named):
        raise named[fault[0]].part.malformed(fault[1], "dependsOn")


def _mount_volumes(spec: Part, tasks: list[Task]) -> None:
    names: dict[str, str] = {}
    for volume in spec.parts("volumes"):
        path, claim = volume.take("mountPath", Line, REQUIRED), volume.take("volumeClaimName", Name)
        if not claim:
            volume.raw("volumeClaim")
            volume.refuse("no claim is made for a job; create one, and give its volumeClaimName", "volumeClaim")
        else:
            name = names.setdefault(claim, f"job-volume-{len(names)}")
            for task in tasks:
                objects.mount(task.pod["spec"], {"name": name, "persistentVolumeClaim": {"claimName": claim}}, path)
        volume.finish({"volumeClaim": "has no effect beside volumeClaimName"} if claim else {})


def _priority_class(spec: Part, tasks: list[Task]) -> str:
    own = {task: name for task in tasks if (name := task.pod["spec"].pop("priorityClassName", ""))}
    agreed = next(iter(own.values())) if len(own) == len(tasks) and len(set(own.values())) == 1 else ""
    chosen: str = spec.take("priorityClassName", Name, agreed)
    for task, name in own.items():
        if name != chosen:
            task.pod_part.note("has no effect: all of a job's pods have the job's class", "priorityClassName")
    return chosen


def _preemptible(meta: Metadata, tasks: list[Task]) -> Keys:
    """One pod that may not be evicted protects its whole job."""
    marks = [meta.annotations.pop(PREEMPTABLE, None), meta.labels.get(PREEMPTABLE)]
    marks += (each.get(PREEMPTABLE) for task in tasks for each in task.pod.get("metadata", {}).values())
    if words := {mark.lower() for mark in marks if mark}:
        return {"preemptible": words <= {"true", "t", "1"}}
    return {}


def _check_topology(spec: Part) -> None:
    if not (topology := spec.part("networkTopology")).data:
        return
    if topology.take("mode", Literal["hard", "soft"]) == "soft":
        spec.note("has no effect: there is no tree of network tiers", "networkTopology")
    else:
        spec.refuse("not supported; fairlog's own topology_key keeps a job within one label", "networkTopology")
