"""Volcano's Queue, and its scheduler's configuration."""

from typing import Annotated, Literal

from pydantic import Field

from fairlog.events.requests import Fault, QueueRequest
from fairlog.events.requests.base import suggestion
from fairlog.events.requests.fields import NOT_BOOL, Int32, Line, Text, Word, as_text
from fairlog.events.settings import MAX_QUEUE_DEPTH
from fairlog.ingester.files import parse_documents
from fairlog.ingester.formats import objects
from fairlog.ingester.formats.conversion import Conversion
from fairlog.ingester.formats.reading import REQUIRED, Keys, Part

ROOT = "root"
HIERARCHY, WEIGHTS = "volcano.sh/hierarchy", "volcano.sh/hierarchy-weights"
CONFIG_KEY = "volcano-scheduler.conf"  # in the ConfigMap that holds the configuration
ACTIONS = {
    **{name: name for name in ("enqueue", "allocate", "preempt", "reclaim", "backfill")},
    "gangpreempt": "preempt",
    "gangreclaim": "reclaim",
    "shuffle": "",
}
Weight = Annotated[int, Field(ge=0, le=65_535), NOT_BOOL]

_QUEUE_NOTES = {"dequeueStrategy": "has no effect, as in Volcano", "type": objects.NO_EFFECT}
_QUEUE_REFUSALS = {
    "affinity": "not supported; give the jobs a nodeSelector",
    "extendClusters": "not supported: a queue spans every cluster",
}
_CONFIG_NOTES = {
    "tiers": "has no effect: gangs, priorities, fair shares and placement are built in",
    **dict.fromkeys(("configurations", "metrics"), objects.NO_EFFECT),
}


def queue(root: Part, conversion: Conversion) -> None:
    """The file describes the whole queue, so what it leaves out goes back to Volcano's default."""
    meta = objects.metadata(root, needs_name=True)
    state = root.part("status").take("state", Literal["Open", "Closing", "Closed", "Unknown"])
    spec = objects.spec_of(root, required=False)
    if meta.name == ROOT:
        root.note("the root queue is left out: queues with no parent share the cluster", "metadata", "name")
        return
    parent, guarantee = spec.take("parent", Word, ROOT), spec.part("guarantee")
    promised = _amounts(guarantee, "resource")
    if promised:
        spec.note("it is lent while idle and taken back on demand, where Volcano keeps it free", "guarantee")
    if spec.take("priority", Int32):
        spec.note("has no effect: queues are served by their share, and priority classes go first", "priority")
    keys = {
        "name": meta.name,
        "parent": "" if parent == ROOT else parent,
        "weight": spec.take("weight", Weight) or 1,
        "guarantee": promised | _amounts(spec, "deserved"),
        "limit": _amounts(spec, "capability"),
        "reclaimable": spec.take("reclaimable", bool, True),
        **({"state": "open" if state == "Open" else "closed"} if state else {}),
    }
    *ancestors, placed = _hierarchy(meta) or [{}]
    meta.note_unread("labels", "annotations")
    guarantee.finish()
    spec.finish(_QUEUE_NOTES, _QUEUE_REFUSALS)
    conversion.change(root, queues=[*ancestors, keys | placed | {"name": meta.name}])


def _amounts(part: Part, key: str) -> Keys:
    amounts = part.part(key).data
    try:
        QueueRequest.parse({"name": ROOT, "limit": amounts})
    except Fault as fault:
        raise part.malformed(fault.cause, key, *fault.location[1:]) from None
    if "pods" in amounts:
        part.refuse("not supported: a queue counts what its pods ask for, not their number", key, "pods")
    return {name: as_text(amounts[name]) for name in sorted(amounts)}


def _hierarchy(meta: objects.Metadata) -> list[Keys]:
    """The queues on the path root/a/b, from the top down. The one above b is named root-a."""
    path, weights = (meta.annotations.pop(key, "").split("/") for key in (HIERARCHY, WEIGHTS))
    if path == weights == [""]:
        return []
    place = meta.part.holding({}, "annotations")
    if len(path) != len(weights) or len(path) > MAX_QUEUE_DEPTH or not all(path):
        raise place.malformed("expected one weight for each name, as in root/a/b and 1/2/8", WEIGHTS)
    names = ["", *("-".join(path[: depth + 1]) for depth in range(1, len(path)))]
    queues = [
        {"name": name, "parent": parent, "weight": weight}
        for parent, name, weight in zip(names, names[1:], weights[1:], strict=False)
    ]
    for each in queues:
        try:
            QueueRequest.parse(each)
        except Fault as fault:
            raise place.malformed(fault.cause, WEIGHTS if fault.location == ("weight",) else HIERARCHY) from None
    return queues


def configuration(root: Part, conversion: Conversion) -> None:
    names = [name.strip() for name in root.take("actions", Line, REQUIRED).split(",")]
    for name in names:
        if name not in ACTIONS:
            raise root.malformed(f"unknown action; {suggestion(name, ACTIONS)}", "actions")
    if "allocate" not in names:
        raise root.malformed("the list must hold allocate, or no job could start", "actions")
    if "shuffle" in names:
        root.note("shuffle has no effect: running pods are never moved", "actions")
    if "backfill" in names:
        root.note("backfill also reserves room here, for a job that has been blocked for long", "actions")
    actions = list(dict.fromkeys(filter(None, map(ACTIONS.get, names))))
    if not {"preempt", "reclaim"} & set(actions):
        root.note("with neither preempt nor reclaim, nothing is ever evicted", "actions")
    root.finish(_CONFIG_NOTES)
    conversion.change(root, config={"actions": actions})


def config_map(root: Part, conversion: Conversion) -> None:
    data = root.part("data")
    place = f"{root.document.place}, in {CONFIG_KEY}"
    for document in parse_documents(place, data.take(CONFIG_KEY, Text, REQUIRED)):
        configuration(Part(document.data, document, conversion), conversion)
    data.finish()
