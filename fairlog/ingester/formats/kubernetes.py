"""Kubernetes' own kinds: Pod, batch/v1 Job and PriorityClass."""

from typing import Literal

from fairlog.events.requests import limits
from fairlog.events.requests.fields import Int32, Natural
from fairlog.events.requests.pods import Manifest
from fairlog.events.specs import DEFAULT
from fairlog.ingester.formats import objects
from fairlog.ingester.formats.conversion import Conversion, given
from fairlog.ingester.formats.objects import Count
from fairlog.ingester.formats.reading import REQUIRED, Keys, Part

BACKOFF_LIMIT = 6
LISTED_COMPLETIONS = 10_000  # where each has to be a request of its own
INDEX = "batch.kubernetes.io/job-completion-index"
LABEL_CHARS = 63

_JOB_NOTES = {
    "ttlSecondsAfterFinished": objects.KEPT_FOR_GOOD,
    "podReplacementPolicy": "has no effect: a pod is replaced once it has ended",
    **dict.fromkeys(("selector", "manualSelector", "managedBy"), "has no effect: fairlog keeps track of the pods"),
}
_JOB_REFUSALS = {
    "podFailurePolicy": "not supported: every failure uses up a retry",
    "successPolicy": "not supported: every completion has to run",
    "maxFailedIndexes": "not supported: one index's failure does not stop the others",
}


def pod(root: Part, conversion: Conversion) -> None:
    meta = objects.metadata(root)
    spec = objects.spec_of(root)
    template = objects.pod_of(spec, meta.labels, meta.annotations, conversion)
    objects.run_once(template, spec)
    keys = meta.job_keys() | given(
        priority_class=template["spec"].pop("priorityClassName", ""),
        time_limit=template["spec"].get("activeDeadlineSeconds"),
        pod=template,
    )
    conversion.requests.append(conversion.job(root, keys))


def job(root: Part, conversion: Conversion) -> None:
    """Its pods need not run together, so each completion is a job of its own."""
    meta = objects.metadata(root, needs_name=True)
    meta.note_unread("annotations")
    spec = objects.spec_of(root)
    template, pod_spec = objects.template_of(spec, conversion)
    if template["spec"].get("restartPolicy") == "Always":
        raise pod_spec.malformed("a Job's pods restart OnFailure or Never", "restartPolicy")
    if template["spec"].get("restartPolicy") == "OnFailure":
        template["spec"]["restartPolicy"] = "Never"  # restarts in place could not be counted
        pod_spec.note("a failed pod is replaced, not restarted in place", "restartPolicy")
    for label in ("batch.kubernetes.io/controller-uid", "controller-uid"):
        if template.get("metadata", {}).get("labels", {}).pop(label, None):
            cause = "left out, or the Job that this was read from would adopt the pods"
            spec.note(cause, "template", "metadata", "labels", label)
    if len(meta.name) <= LABEL_CHARS:
        template = _marked(template, "labels", dict.fromkeys(("batch.kubernetes.io/job-name", "job-name"), meta.name))
    is_indexed = spec.take("completionMode", Literal["NonIndexed", "Indexed"]) == "Indexed"
    completions, parallelism = _sizes(spec, is_indexed)
    keys = meta.job_keys() | given(
        priority_class=template["spec"].pop("priorityClassName", ""),
        max_retries=_retries(spec, completions),
        time_limit=spec.take("activeDeadlineSeconds", Natural),
    )
    if "time_limit" in keys and ("max_retries" in keys or (completions or 1) > parallelism):
        spec.note("bounds each attempt of each completion, not the Job as a whole", "activeDeadlineSeconds")
    if spec.take("suspend", bool):
        spec.refuse("not supported; submit the Job when it should run, or cordon its queue", "suspend")
    spec.finish(_JOB_NOTES, _JOB_REFUSALS)
    if completions is None:
        keys |= {"replicas": parallelism, "min_replicas": 1} if parallelism > 1 else {}
        conversion.requests.append(conversion.job(root, keys | {"pod": template}))
    elif not is_indexed and completions <= parallelism:
        keys |= {"job_set": meta.name, "count": completions} if completions > 1 else {}
        conversion.requests.append(conversion.job(root, keys | {"pod": template}))
    else:
        if completions > LISTED_COMPLETIONS:
            spec.refuse(f"at most {LISTED_COMPLETIONS} if Indexed or above parallelism", "completions")
            completions = 1
        for index in range(completions):
            own = {"job_set": meta.name, "pod": _indexed(template, meta.name, index) if is_indexed else template}
            after = [f"-{index - parallelism}"] if index >= parallelism else []
            conversion.requests.append(conversion.job(root, keys | own, f"-{index}", after))


def _sizes(spec: Part, is_indexed: bool) -> tuple[int | None, int]:
    completions, parallelism = spec.take("completions", Count), spec.take("parallelism", Count)
    for key, size in (("completions", completions), ("parallelism", parallelism)):
        if size == 0:
            spec.refuse("0 would run nothing", key)
    if is_indexed and completions is None and parallelism is not None:
        raise spec.malformed("an Indexed Job needs this key", "completions")
    if completions is None and not is_indexed:
        if (parallelism or 1) > 1:
            spec.note("the pods are one job: a failure restarts them all, and none starts once one ends", "parallelism")
        return None, parallelism or 1
    return completions or 1, parallelism or 1


def _retries(spec: Part, completions: int | None) -> int:
    whole, each = spec.take("backoffLimit", Natural), spec.take("backoffLimitPerIndex", Natural)
    if whole is not None and each is not None:
        spec.note("has no effect beside backoffLimitPerIndex", "backoffLimit")
    elif each is None and (completions or 1) > 1:
        spec.note("counts each completion's failures, not those of the Job as a whole", "backoffLimit")
    retries: int = next(limit for limit in (each, whole, BACKOFF_LIMIT) if limit is not None)
    return min(retries, limits.RETRIES)


def _marked(template: Manifest, key: str, marks: Keys) -> Manifest:
    metadata = template.get("metadata", {})
    return {"metadata": {**metadata, key: metadata.get(key, {}) | marks}, "spec": template["spec"]}


def _indexed(template: Manifest, name: str, index: int) -> Manifest:
    for key in ("labels", "annotations"):
        template = _marked(template, key, {INDEX: str(index)})
    spec = dict(template["spec"])
    for key in spec.keys() & {"containers", "initContainers"}:
        spec[key] = [objects.with_variable(each, "JOB_COMPLETION_INDEX", str(index)) for each in spec[key]]
    if len(hostname := f"{name}-{index}") <= LABEL_CHARS and "." not in name:
        spec["hostname"] = hostname
    return {**template, "spec": spec}


def priority_class(root: Part, conversion: Conversion) -> None:
    meta = objects.metadata(root, needs_name=True)
    meta.note_unread("labels", "annotations")
    keys = {
        "priority": root.take("value", Int32, REQUIRED),
        "preempts": root.take("preemptionPolicy", Literal["PreemptLowerPriority", "Never"]) != "Never",
    }
    names = [meta.name, DEFAULT] if root.take("globalDefault", bool) else [meta.name]
    root.finish({"description": "is not stored"})
    conversion.change(root, config={"priority_classes": dict.fromkeys(names, keys)})
