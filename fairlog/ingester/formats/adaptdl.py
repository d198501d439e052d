"""AdaptDLJob."""

from typing import Annotated

from pydantic import Field

from fairlog.events.requests import limits
from fairlog.events.requests.fields import NOT_BOOL
from fairlog.events.requests.pods import Manifest
from fairlog.events.specs import CPU, GPU, MEMORY
from fairlog.ingester.formats import objects
from fairlog.ingester.formats.conversion import Conversion, given
from fairlog.ingester.formats.reading import Keys, Part

Replicas = Annotated[int, Field(ge=0, le=limits.LONG_LIST), NOT_BOOL]
PATHS = {"checkpoint_path": "/adaptdl/checkpoint", "share_path": "/adaptdl/share"}
_DEFAULT_REQUESTS = {CPU: "1", MEMORY: "1Gi"}
_SHARED_MEMORY = {"name": "adaptdl-shm", "emptyDir": {"medium": "Memory"}}


def job(root: Part, conversion: Conversion) -> None:
    meta = objects.metadata(root)
    meta.note_unread("annotations")
    spec = objects.spec_of(root)
    template, pod_spec = objects.template_of(spec, conversion)
    _as_adaptdl_would(template["spec"], bool(conversion.options.get("image")))
    preemptible = spec.take("preemptible", bool, True)
    keys = {
        **meta.job_keys(),
        **given(priority_class=template["spec"].pop("priorityClassName", "")),
        **({} if preemptible else {"preemptible": False}),
        **_sizes(spec, preemptible),
        "frameworks": {"adaptdl": _paths(template["spec"], pod_spec)},
        "pod": template,
    }
    spec.finish()
    conversion.requests.append(conversion.job(root, keys))


def _as_adaptdl_would(spec: Manifest, has_image: bool) -> None:
    """What its command line, its chart and its controller add to a pod."""
    if has_image:
        spec["containers"][0].pop("image", None)
    spec["restartPolicy"] = "Never"
    objects.ask_at_least(spec["containers"][0], _DEFAULT_REQUESTS, "requests")
    objects.mount(spec, dict(_SHARED_MEMORY), "/dev/shm")
    for number, container in enumerate(spec["containers"]):
        if container.get("resources", {}).get("limits", {}).get(GPU, "0") == "0":
            spec["containers"][number] = objects.with_variable(container, "NVIDIA_VISIBLE_DEVICES", "none")


def _sizes(spec: Part, preemptible: bool) -> Keys:
    least, most = spec.take("minReplicas", Replicas, 0) or 1, spec.take("maxReplicas", Replicas)
    if most is not None and most < least:
        raise spec.malformed(f"must be at least 1, and at least minReplicas; here that is {least}", "maxReplicas")
    if most is None and preemptible:
        spec.note("left out, so the job keeps its least size", "maxReplicas")
    elif most and most > least and not preemptible:
        spec.note("has no effect: a job that is not preemptible keeps its least size", "maxReplicas")
    elif most and most > least:
        # Until a job has been measured, AdaptDL too takes its speed to grow in step with its size.
        return {"replicas": most, "min_replicas": least, "speedup": list(range(1, most + 1))}
    return {"replicas": least}


def _paths(spec: Manifest, place: Part) -> Keys:
    main = spec["containers"][0]
    mounted = {each.get("mountPath") for each in main.get("volumeMounts", ())}
    paths = {key: path for key, path in PATHS.items() if mounted & {path, "/adaptdl"}}
    variables = {each.get("name") for each in main.get("env", ())}
    if "checkpoint_path" not in paths and "ADAPTDL_CHECKPOINT_PATH" not in variables:
        place.note(f"none is made for checkpoints; mount a shared one at {PATHS['checkpoint_path']}", "volumes")
    return paths
