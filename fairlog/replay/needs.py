"""What a job still needs of the log's settings: a queue, a priority class, or a privilege for its pods."""

from collections.abc import Iterator

from fairlog.events.inputs import JobSubmitted
from fairlog.events.settings import QueueSpec, Settings
from fairlog.events.specs import RUNS_IMAGES, JobSpec, unpack_payload
from fairlog.executors.kubernetes import policy


def needs_of(job: JobSubmitted, spec: JobSpec, settings: Settings) -> tuple[str, ...]:
    needs = []
    if spec.queue not in settings.queues:
        needs.append(f"there is no queue named {spec.queue}; create it with `fairlog apply`, or give --queue")
    if spec.priority_class not in settings.classes:
        needs.append(f"there is no priority class named {spec.priority_class}; create it with `fairlog apply`")
    if any(RUNS_IMAGES in task.node_selector for task in spec.tasks):
        needs += _privileges(job, settings.queues.get(spec.queue, QueueSpec(spec.queue)))
    return tuple(dict.fromkeys(needs))


def _privileges(job: JobSubmitted, queue: QueueSpec) -> Iterator[str]:
    payload = unpack_payload(job.payload)
    for process in (payload, *payload.get("tasks", {}).values()):
        try:
            policy.check(queue, process.get("pod", {"spec": {}}), payload.get("ingress", ()))
        except policy.Refused as refusal:
            yield str(refusal)
