"""Armada's job and queue files. As in Armada, their own keys match in any case."""

import math
from itertools import groupby
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from fairlog.events.requests import limits
from fairlog.events.requests.distributed import Ports
from fairlog.events.requests.fields import NOT_BOOL, Line, Name, Word
from fairlog.events.requests.pods import Manifest, containers_of
from fairlog.events.specs import CPU, DEFAULT, MEMORY
from fairlog.ingester.formats import objects
from fairlog.ingester.formats.conversion import Conversion, Converted, given
from fairlog.ingester.formats.reading import REQUIRED, Keys, Part, Remark

GANG_ID, CARDINALITY, UNIFORMITY, PRICE_BAND = (
    f"armadaproject.io/{name}" for name in ("gangId", "gangCardinality", "gangNodeUniformityLabel", "priceBand")
)
SHIPPED_CLASSES = {"armada-default": False, "armada-preemptible": True}  # whether each is preemptible
LAST_PRIORITY = 2**31

Priority = Annotated[float, Field(allow_inf_nan=False), NOT_BOOL]
Factor = Annotated[float, Field(ge=1, le=1e9), NOT_BOOL]
Cardinality = Annotated[int, Field(ge=1, le=limits.PODS), NOT_BOOL]

_DEFAULT_RESOURCES = {CPU: "1", MEMORY: "1Gi"}
_FILE_NOTES = dict.fromkeys(("numBatches", "batchSize", "interval"), "has no effect: only Armada's test suite reads it")
_JOB_NOTES = {
    "externalJobUri": "is not stored; use a label",
    "scheduler": objects.OWN_SCHEDULER,
    "requiredNodeLabels": "has no effect, as in Armada; use the pod's nodeSelector",
}
_QUEUE_NOTES = {
    **dict.fromkeys(
        ("permissions", "userOwners", "groupOwners"), "NOT ENFORCED: whoever may write to the log may use any queue"
    ),
    "resourceLimits": "has no effect, as in Armada; a queue's cap is its `limit`",
    "labels": "is not stored",
}
_QUEUE_REFUSALS = {
    "resourceLimitsByPriorityClassName": "not supported; use the queue's limit or a class's max_fraction_per_queue",
    "retryPolicies": "not supported; give jobs --max-retries",
}
_SHARED_BY_A_GANG = {
    "namespace": ("namespace",),
    "priority_class": ("podSpec", "priorityClassName"),
    "preemptible": ("podSpec", "priorityClassName"),
    "topology_key": ("annotations", UNIFORMITY),
}


class Member(NamedTuple):
    """One of Armada's jobs, which is one pod."""

    part: Part
    keys: Keys
    gang: str
    cardinality: int
    needs: list[Remark]


def jobs(roots: list[Part], conversion: Conversion) -> dict[Part, list[Converted]]:
    """By file. A gang may span files, and stands where its first member does."""
    gangs: dict[object, tuple[Part, list[Member]]] = {}
    for root in roots:
        shared = given(queue=root.take("queue", Word), job_set=root.take("jobSetId", Name))
        parts = root.parts("jobs", required=True)
        root.finish(_FILE_NOTES)
        of_file = conversion.recent_needs
        for part in parts:
            conversion.recent_needs = list(of_file)
            member = _member(part, shared, conversion)
            key = (shared.get("queue"), member.gang) if member.cardinality > 1 else part
            gangs.setdefault(key, (root, []))[1].append(member)
        conversion.recent_needs = []
    converted: dict[Part, list[Converted]] = {root: [] for root in roots}
    for root, members in gangs.values():
        conversion.recent_needs = [need for member in members for need in member.needs]
        converted[root].append(conversion.job(root, _gang(members) if members[0].cardinality > 1 else members[0].keys))
    return converted


def _member(part: Part, shared: Keys, conversion: Conversion) -> Member:
    labels, annotations = part.take("labels", objects.LabelsMap, {}), part.take("annotations", objects.Annotations, {})
    marks = part.holding(annotations, "annotations")
    gang = marks.take(GANG_ID, Name, "")
    cardinality = marks.take(CARDINALITY, Cardinality, REQUIRED if gang else 1)
    if cardinality > 1 and not gang:
        raise marks.malformed("a gang needs this key", GANG_ID)
    if marks.raw(PRICE_BAND):
        marks.note("has no effect: there are no market pools", PRICE_BAND)
    pod = _pod(part, dict(sorted(labels.items())), dict(sorted(annotations.items())), conversion)
    name = pod["spec"].pop("priorityClassName", "") or "armada-default"
    name = conversion.options.get("priority_class", name)
    keys = {
        **shared,
        **given(
            namespace=part.take("namespace", Word, DEFAULT),
            client_id=part.take("clientId", Name),
            labels=pod.get("metadata", {}).get("labels"),
            priority=_priority(part),
            topology_key=cardinality > 1 and marks.take(UNIFORMITY, Line),
            time_limit=pod["spec"].get("activeDeadlineSeconds"),
            services=[_service(each) for each in part.parts("services")],
            ingress=[_ingress(each) for each in part.parts("ingress")],
        ),
        **({"preemptible": SHIPPED_CLASSES[name]} if name in SHIPPED_CLASSES else {"priority_class": name}),
        "frameworks": {"armada": given(gang_id=cardinality > 1 and gang)},
        "pod": pod,
    }
    part.finish(_JOB_NOTES)
    return Member(part, keys, gang, cardinality, conversion.recent_needs)


def _priority(part: Part) -> int:
    """Armada runs the lower number first, and fairlog the higher."""
    priority: int = max(0, math.floor(part.take("priority", Priority, 0) + 0.5))
    if priority > LAST_PRIORITY:
        part.note(f"any above {LAST_PRIORITY} counts as that", "priority")
    return -min(priority, LAST_PRIORITY)


def _pod(part: Part, labels: dict[str, str], annotations: dict[str, str], conversion: Conversion) -> Manifest:
    specs = part.parts("podSpecs") + ([] if part.raw("podSpec") is None else [part.part("podSpec")])
    if len(specs) != 1:
        raise part.malformed("a job has exactly one pod, under podSpec or podSpecs", "podSpec")
    pod = objects.pod_of(specs[0], labels, annotations, conversion)
    if pod["spec"].get("terminationGracePeriodSeconds") == 0:
        pod["spec"]["terminationGracePeriodSeconds"] = 1  # as Armada does; with 0, a pod outlives its deletion
    for container in pod["spec"]["containers"]:
        objects.ask_at_least(container, _DEFAULT_RESOURCES, "limits", "requests")
    for key, number, container in containers_of(pod["spec"]):
        for place, variable in enumerate(container.get("env", ())):
            if "labels['armada_" in variable.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath", ""):
                cause = "Armada's own labels are not set; use $(ARMADA_JOB_ID) or $(ARMADA_QUEUE)"
                specs[0].refuse(cause, key, number, "env", place, "valueFrom")
    return pod


def _service(part: Part) -> Keys:
    kind = part.take("type", Literal["NodePort", "Headless", 0, 1], "NodePort")
    keys = given(name=part.take("name", Name), ports=list(part.take("ports", Ports, REQUIRED)))
    part.finish()
    return keys | ({"headless": True} if kind in ("Headless", 1) else {"type": "NodePort"})


def _ingress(part: Part) -> Keys:
    secret = part.take("certName", Name)
    if (has_tls := part.take("tlsEnabled", bool)) and not secret:
        part.refuse("there is no default certificate; name the Secret that holds one", "certName")
    if secret and not has_tls:
        part.note("has no effect without tlsEnabled", "certName")
    if part.take("useClusterIP", bool) is False:
        part.note("has no effect: the Service behind an Ingress always has a cluster address", "useClusterIP")
    part.take("type", Literal["Ingress", 0])
    keys = given(
        ports=list(part.take("ports", Ports, REQUIRED)),
        annotations=part.take("annotations", objects.Annotations),
        tls_secret=has_tls and secret,
    )
    part.finish()
    return keys


def _gang(members: list[Member]) -> Keys:
    """One job, with a task for each run of like members."""
    first = members[0]
    for member in members:
        _check_member(member, first)
    if len(members) != first.cardinality:
        cause = f"gang {first.gang} needs exactly {first.cardinality} jobs in one submission, and has {len(members)}"
        first.part.refuse(cause, "annotations", CARDINALITY)
    like = groupby(members, lambda member: [member.keys.get(key) for key in ("pod", "services", "ingress")])
    runs = [list(run) for _, run in like]
    if len(runs) > limits.ENTRIES:
        first.part.refuse(f"a gang may hold at most {limits.ENTRIES} runs of like jobs", "annotations", GANG_ID)
    tasks, exposed = [], dict[str, list[Keys]](services=[], ingress=[])
    for number, run in enumerate(runs[: limits.ENTRIES]):
        tasks.append({"name": f"member-{number}", "replicas": len(run), "pod": run[0].keys["pod"]})
        for key, found in exposed.items():
            found += ({**each, "task": tasks[-1]["name"]} for each in run[0].keys.get(key, ()))
            if len(run) > 1 and key in run[0].keys:
                run[0].part.note("like members of a gang share these, where Armada gives each its own", key)
    deadlines = [member.keys.get("time_limit", 0) for member in members]
    own = given(
        client_id=next(filter(None, (member.keys.get("client_id") for member in members)), None),
        priority=min(member.keys.get("priority", 0) for member in members),  # it goes when its last member would
        time_limit=all(deadlines) and max(deadlines),
        **exposed,
        tasks=tasks,
    )
    replaced = ("client_id", "priority", "time_limit", "pod", *exposed)
    return {"name": first.gang} | {key: value for key, value in first.keys.items() if key not in replaced} | own


def _check_member(member: Member, first: Member) -> None:
    if member.cardinality != first.cardinality:
        raise member.part.malformed("the jobs of one gang must agree on this", "annotations", CARDINALITY)
    for key, path in _SHARED_BY_A_GANG.items():
        if member.keys.get(key) != first.keys.get(key):
            member.part.refuse("a gang is one job here, so its members must agree on this", *path)
    for key, written in (("client_id", "clientId"), ("job_set", "jobSetId"), ("labels", "labels")):
        if member.keys.get(key) not in (None, first.keys.get(key)):
            member.part.note("a gang is one job here, which is found by its first member's", written)


def expectations(root: Part, conversion: Conversion) -> None:
    root.note("this document is left out: only Armada's test suite reads it", "expectedEvents")


def queue(root: Part, conversion: Conversion) -> None:
    keys = {
        "name": root.take("name", Word, REQUIRED),
        "priorityFactor": root.take("priorityFactor", Factor, 1.0),
        "state": "cordoned" if root.take("cordoned", bool) else "open",
    }
    root.finish(_QUEUE_NOTES, _QUEUE_REFUSALS)
    conversion.change(root, queues=[keys])
