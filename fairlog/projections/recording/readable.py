"""Stored values as people read them: named fields, and cores, bytes and devices."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, get_type_hints

from orjson import Fragment, dumps

from fairlog.events import decisions, inputs
from fairlog.events.catalog import EVENT_TYPES, Row
from fairlog.events.specs import CPU, GPU, MAX_AMOUNT, MEMORY, Amounts, JobSpec, Labels, Selector, in_user_units

Columns = tuple[Any, ...]
Fields = dict[str, Any]


def to_json(value: object) -> str:
    return dumps(value).decode()  # as bytes, each result would keep a buffer of 4 kB


@lru_cache(maxsize=1024)
def labels_json(labels: Labels) -> str:
    return to_json(dict(labels))


def in_units(amounts: Amounts) -> dict[str, int | float]:
    return {name: in_user_units(name, min(amount, MAX_AMOUNT)) for name, amount in amounts}


def amount_columns(amounts: Mapping[str, int]) -> tuple[float, int, float]:
    return amounts.get(CPU, 0) / 1000, min(amounts.get(MEMORY, 0), MAX_AMOUNT), amounts.get(GPU, 0) / 1000


def _ratio(ratio: tuple[int, int]) -> int | float:
    return ratio[0] / ratio[1] if ratio[0] % ratio[1] else ratio[0] // ratio[1]


def named(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A field's name says how to show it, in whichever event or setting it stands."""
    return {name: _BY_NAME[name](value) if name in _BY_NAME else value for name, value in fields.items()}


def _given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return named({name: value for name, value in fields.items() if value not in ("", (), None)})


_BY_NAME: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(["resources", "guarantee", "limit"], in_units),
    **dict.fromkeys(["labels", "node_selector"], dict),
    **dict.fromkeys(["weight", "protected_fraction_of_fair_share"], _ratio),
    "selector": lambda selector: _given(Selector._make(selector)._asdict()),
    "tasks": lambda tasks: [_given(task._asdict()) for task in tasks],
    "config": named,
    "queues": lambda queues: list(map(named, queues)),
    "priority_classes": lambda classes: {name: each and named(each) for name, each in classes.items()},
    "max_fraction_per_queue": lambda fractions: {name: _ratio(each) for name, each in fractions},
    "floating_resources": lambda pools: {name: in_units(amounts) for name, amounts in pools},
}


@dataclass(frozen=True, slots=True)  # whose fields are quicker to read than a named tuple's
class Kind:
    """What like jobs have in common, ready to go into rows."""

    key: int
    detail: Fragment
    job: Columns  # the end of a row of `submissions`
    pods: tuple[Columns, ...]  # the end of a row of `pod_leases`, by task
    group: Columns  # part of a row of `wait_reasons`


@lru_cache(maxsize=16_384)
def kind_of(packed: bytes) -> Kind:
    spec = JobSpec.unpack(packed)
    key = int.from_bytes(hashlib.blake2b(packed, digest_size=8).digest(), signed=True)
    minimum: Counter[str] = Counter()
    for task in spec.tasks:
        for name, amount in task.resources:
            minimum[name] += amount * task.min_replicas
    place, amounts = (spec.queue, spec.namespace), amount_columns(minimum)
    sizes = sum(task.min_replicas for task in spec.tasks), sum(task.replicas for task in spec.tasks)
    resources = to_json(in_units(tuple(minimum.items())))
    return Kind(
        key,
        Fragment(to_json(_given(spec._asdict()))),
        (key, *place, spec.priority_class, *sizes, spec.time_limit_ms / 1000 or None, resources, *amounts),
        tuple(
            (*place, task.name or None, to_json(in_units(task.resources)), *amount_columns(dict(task.resources)))
            for task in spec.tasks
        ),
        (key, *place, *amounts),
    )


def _submitted(values: Row) -> str:
    """The payload is left out, because it holds the environment."""
    name, packed, _, priority, client_id, depends_on, job_set, labels, _ = values
    detail = {"name": name, "priority": priority, "spec": kind_of(packed).detail}
    if client_id or depends_on or job_set or labels:
        detail |= _given({"client_id": client_id, "depends_on": depends_on, "job_set": job_set, "labels": labels})
    return to_json(detail)


def _leased(fields: Fields) -> Fields:
    return {"pods": [{"lease": a, "task": b, "index": c, "node": d} for a, b, c, d in fields["pods"]]}


def _spots(fields: Fields) -> Fields:
    return fields | {"pods": [{"task": task, "node": node} for task, node in fields["pods"]]}


def _waiting(fields: Fields) -> Fields:
    return fields | {"shortfall": in_user_units(fields["resource"], fields["shortfall"])}


_SPECIAL: dict[object, Callable[[Fields], Fields]] = {
    inputs.PodsAdopted: _spots,
    decisions.JobLeased: _leased,
    decisions.JobsWaiting: _waiting,
    decisions.RoomHeld: _spots,
    decisions.RoomReserved: _spots,
}


def _describer(layout: Any, start: int) -> Callable[[Row], str]:
    if layout is inputs.JobSubmitted:
        return _submitted
    names = layout._fields[start:-1]
    show = _SPECIAL.get(layout, named if _BY_NAME.keys() & names else dict)

    def describe(values: Row) -> str:
        return to_json(show(dict(zip(names, values))))  # noqa: B905 (the keyword would double its cost)

    # Most jobs start and end in the same few words. Floats are left out, because a cache takes 1.0 for 1.
    repeats = start and float not in get_type_hints(layout).values()
    return lru_cache(maxsize=512)(describe) if repeats else describe


@dataclass(frozen=True, slots=True)
class EventKind:
    name: str
    version: int
    job_at: int | None  # which field names its job
    detail_at: int  # the first field of its detail; a job's id before it has a column of its own
    describe: Callable[[Row], str]  # those fields as JSON


def _event_kind(name: str, version: int, layout: Any) -> EventKind:
    job_at = layout._fields.index("job_id") if "job_id" in layout._fields else None
    detail_at = 1 if job_at == 0 else 0
    return EventKind(name, version, job_at, detail_at, _describer(layout, detail_at))


EVENT_KINDS = {tag: _event_kind(*each) for tag, each in EVENT_TYPES.items()}
