"""The keys of job and configuration files, from the models that check them."""

from fractions import Fraction
from typing import Literal, get_args, get_origin

from fairlog.events.requests import config, distributed, jobs, placement
from fairlog.events.settings import Config, PriorityClass, QueueSpec
from fairlog.events.specs import JobSpec
from tools.reference.markdown import code, listed, table

# Where the manual says more of a job's key.
SEE = {
    "env": "jobs.md#secrets",
    "pod": "jobs.md#pods",
    "resources": "jobs.md#units",
    "count": "jobs.md#arrays",
    "tasks": "jobs.md#tasks",
    "depends_on": "jobs.md#dependencies",
    "affinity": "jobs.md#placement",
    "frameworks": "kubernetes.md#distributed-jobs",
    "gpu_models": "gpus.md#models",
    "speedup": "elastic.md",
}


def job_page():
    yield "# Job reference"
    yield "[Job and configuration files](../jobs.md) has examples, units and limits."
    yield "## A job"
    yield keys_of(jobs.JobRequest, defaults={"grace_period_ms": JobSpec._field_defaults["grace_ms"]}, see=SEE)
    yield "## An entry of tasks"
    yield keys_of(jobs.TaskRequest, without=jobs.Pods)
    yield f"It also takes these, [in place of or beside the job's](../jobs.md#tasks): {listed(jobs.Pods.model_fields)}."
    yield "## An entry of tolerations"
    yield keys_of(placement.TolerationRequest)
    yield "## An entry of services"
    yield keys_of(distributed.ServiceRequest)
    yield "## An entry of ingress"
    yield keys_of(distributed.IngressRequest)
    yield "## frameworks"
    for name, field in distributed.FrameworksRequest.model_fields.items():
        yield f"### {name}"
        yield field.description
        yield keys_of(get_args(field.annotation)[0])


def configuration_page():
    yield "# Configuration reference"
    yield "What [`fairlog apply`](../jobs.md#queues-and-configuration) takes. A default holds until its key is set."
    yield keys_of(config.ConfigFile)
    yield "## config"
    yield keys_of(config.ConfigRequest, defaults=Config._field_defaults)
    yield "## An entry of priority_classes"
    yield keys_of(config.PriorityClassRequest, defaults=PriorityClass._field_defaults)
    yield "## An entry of queues"
    yield keys_of(config.QueueRequest, defaults=QueueSpec._field_defaults)
    yield "## A queue's allow"
    yield "[Kubernetes](../kubernetes.md#what-a-job-may-have) lists all that each key permits."
    yield keys_of(config.AllowRequest)


def keys_of(model, *, without=None, defaults=None, see=None):
    """`defaults` are in their stored form, for keys that the model leaves unset."""
    rows = []
    for name, field in sorted(model.model_fields.items(), key=lambda each: (not each[1].is_required(), each[0])):
        if without and name in without.model_fields:
            continue
        key, meaning = field.alias or name, field.description
        if not meaning:
            raise ValueError(f"{model.__name__}.{name} needs a description")
        if len(choices := _choices(field.annotation)) > 1:
            meaning += f" One of {listed(choices)}."
        if see and key in see:
            meaning += f" [More](../{see[key]})."
        rows.append((code(key), _default(name, field, defaults or {}), meaning))
    return table(("Key", "Default", "Meaning"), rows) if rows else ""


def _choices(annotation):
    if get_origin(annotation) is Literal:
        return list(dict.fromkeys(filter(None, map(str, get_args(annotation)))))
    return [choice for part in get_args(annotation) for choice in _choices(part)]


def _default(name, field, stored):
    if field.is_required():
        return "required"
    if (ms := stored.get(f"{name}_ms")) is not None:
        return code(f"{ms // 60_000}m" if ms and not ms % 60_000 else f"{ms / 1000:g}s")
    match stored.get(name, field.get_default(call_default_factory=True)):
        case bool(flag):
            return code(str(flag).lower())
        case int(above), int(below):
            return code(str(Fraction(above, below)))
        case [*words]:
            return listed(words)
        case int(value) | str(value):
            return code(str(value))
        case _:
            return ""
