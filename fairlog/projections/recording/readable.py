"""Stored values as people read them: named fields, and cores, bytes and devices."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from orjson import Fragment, dumps

from fairlog.events import decisions, inputs
from fairlog.events.catalog import EVENT_TYPES, Row, tag_of
from fairlog.events.specs import CPU, GPU, MAX_AMOUNT, MEMORY, Amounts, JobSpec, Selector, in_user_units

Columns = tuple[Any, ...]


def to_json(value: object) -> str:
    return dumps(value).decode()  # as bytes, each result would keep a buffer of 4 kB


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


class Kind(NamedTuple):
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


def _submitted(row: Row) -> dict[str, Any]:
    """The payload is left out, because it holds the environment."""
    _, name, packed, _, priority, client_id, depends_on, job_set, labels, _ = row
    detail = {"name": name, "priority": priority, "spec": kind_of(packed).detail}
    if client_id or depends_on or job_set or labels:
        detail |= _given({"client_id": client_id, "depends_on": depends_on, "job_set": job_set, "labels": labels})
    return detail


def _leased(row: Row) -> dict[str, Any]:
    return {"pods": [{"lease": a, "task": b, "index": c, "node": d} for a, b, c, d in row[1]]}


def _spots(row: Row) -> dict[str, Any]:
    detail = dict(zip(EVENT_TYPES[row[-1]].layout._fields[1:-1], row[1:], strict=False))
    return detail | {"pods": [{"task": task, "node": node} for task, node in detail["pods"]]}


def _waiting(row: Row) -> dict[str, Any]:
    _, rule, resource, shortfall, subject, _ = row
    return {"rule": rule, "resource": resource, "shortfall": in_user_units(resource, shortfall), "subject": subject}


_SPECIAL: dict[object, Callable[[Row], dict[str, Any]]] = {
    inputs.JobSubmitted: _submitted,
    inputs.PodsAdopted: _spots,
    decisions.JobLeased: _leased,
    decisions.JobsWaiting: _waiting,
    decisions.RoomHeld: _spots,
    decisions.RoomReserved: _spots,
}


def _detail_of(layout: Any) -> Callable[[Row], dict[str, Any]]:
    start = int(layout._fields[0] == "job_id")  # which has a column of its own
    fields = layout._fields[start:-1]
    if layout in _SPECIAL:
        return _SPECIAL[layout]
    if _BY_NAME.keys() & fields:
        return lambda row: named(dict(zip(fields, row[start:], strict=False)))
    return lambda row: dict(zip(fields, row[start:]))  # noqa: B905 (the keyword would double its cost)


class EventKind(NamedTuple):
    name: str
    version: int
    job_at: int | None  # which field names its job
    detail: Callable[[Row], dict[str, Any]]


EVENT_KINDS = {
    tag_of(layout): EventKind(
        name, version, layout._fields.index("job_id") if "job_id" in layout._fields else None, _detail_of(layout)
    )
    for name, version, layout in EVENT_TYPES.values()
}
