"""A Volcano job's tasks, and each one's part of the gang's minimum."""

from dataclasses import dataclass
from typing import Literal

from fairlog.events.requests import limits
from fairlog.events.requests.fields import Names, Word
from fairlog.events.requests.pods import Manifest
from fairlog.ingester.formats import objects
from fairlog.ingester.formats.conversion import Conversion, given
from fairlog.ingester.formats.objects import Count
from fairlog.ingester.formats.reading import Keys, Part

Numa = Literal["none", "best-effort", "restricted", "single-numa-node"]


@dataclass(eq=False)
class Task:
    part: Part
    name: str
    replicas: int
    minimum: int
    after: list[str]  # the tasks whose pods must run before its own start
    pod: Manifest
    pod_part: Part
    completes_job: bool = False

    def keys(self) -> Keys:
        least = {} if self.minimum == self.replicas else {"min_replicas": self.minimum}
        own = given(completes_job=self.completes_job, pod=self.pod)
        return {"name": self.name, "replicas": self.replicas, **least, **own}

    def finish(self) -> None:
        self.part.finish(
            {"maxRetry": "has no effect: restarts of containers in place are not counted"},
            {"partitionPolicy": "not supported: a task cannot be split among network domains"},
        )


def read_task(part: Part, number: int, conversion: Conversion) -> Task:
    replicas = part.take("replicas", Count, 0)
    if not replicas:
        part.note("0 or left out, so the task has no pods", "replicas")
    if (minimum := part.take("minAvailable", Count, replicas)) > replicas:
        raise part.malformed(f"{minimum} is above the task's replicas, {replicas}", "minAvailable")
    pod, pod_part = objects.template_of(part, conversion)
    objects.run_once(pod, pod_part)
    if (numa := part.take("topologyPolicy", Numa, "none")) == "best-effort":
        part.note("has no effect: NUMA nodes are not known", "topologyPolicy")
    elif numa != "none":
        part.refuse("not supported: NUMA nodes are not known", "topologyPolicy")
    waits = part.part("dependsOn")
    after = list(waits.take("name", Names, ()))
    if waits.take("iteration", Literal["any", "all"]) == "any" and len(after) > 1:
        waits.note("the task waits for all that it names, since they start in one gang", "iteration")
    waits.finish()
    return Task(part, part.take("name", Word, f"default{number}"), replicas, minimum, after, pod, pod_part)


def share_minimum(spec: Part, tasks: list[Task], min_success: int) -> None:
    """Volcano counts a gang's pods whatever their task, where fairlog needs a minimum for each task."""
    total = sum(task.replicas for task in tasks)
    if total > limits.PODS:
        raise spec.malformed(f"a job may have at most {limits.PODS} pods", "tasks")
    wanted = spec.take("minAvailable", Count, 0) or sum(task.minimum for task in tasks)
    for key, size in (("minAvailable", wanted), ("minSuccess", min_success)):
        if size > total:
            raise spec.malformed(f"{size} is above the total of the tasks' replicas, {total}", key)
    awaited = {name for task in tasks for name in task.after}
    # The pods that others wait for, or whose end is the job's, cannot be left to spare room.
    floors = [task.replicas if task.completes_job else task.minimum if task.name in awaited else 0 for task in tasks]
    if wanted < sum(task.minimum for task in tasks):
        for task in tasks:
            task.minimum = task.minimum if "minAvailable" in task.part.data else 1
        for task in reversed(tasks):
            task.minimum -= min(task.minimum, max(0, sum(each.minimum for each in tasks) - wanted))
    for task, floor in zip(tasks, floors, strict=True):
        task.minimum = max(task.minimum, floor)
    for task in tasks:
        missing = max(wanted, min_success, 1) - sum(each.minimum for each in tasks)
        task.minimum = min(task.replicas, task.minimum + max(0, missing))
    if (least := sum(task.minimum for task in tasks)) > wanted:
        spec.note(f"raised to {least}, to hold the pods that complete the job or that others wait for", "minAvailable")
    if least < total:
        spec.note("pods above it start as room allows, but only until one of the job's pods has ended", "minAvailable")
