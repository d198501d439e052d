"""Decisions as a scenario writes them, and the comparison of the expected ones with the actual."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from fairlog.events import decisions
from fairlog.events.catalog import EVENT_TYPES, Row, typed
from fairlog.events.requests import Fault, Name, Request, Resources, Text
from fairlog.events.requests.base import suggestion
from fairlog.events.requests.fields import Natural
from fairlog.replay.scenario.spelling import START_MS, Moment, Rename, amounts, given, moment, one_line

DECIMALS = 6  # of shares
MAX_DIFFERENCES = 20
_LAYOUTS = {each.name: each.layout for each in EVENT_TYPES.values() if each.layout.__module__ == decisions.__name__}
_UNWRITTEN = ("tag", "source", "origin", "resource")  # the shortfall names its resource
_NAME_IN = {"job_id": "job", "claimant_id": "job", "pool": "pool", "node": "node", "name": "foreign-pod"}
_SUBJECT_OF = {"room": "pool", "no_node": "pool", "floating": "pool", "reservation": "job"}  # else a queue

Rule = Literal["room", "no_node", "limit", "class_limit", "floating", "reservation", "queue_cordoned", "rate_cap"]
Count = Annotated[int, Field(ge=0)]
Share = Annotated[float, AfterValidator(lambda share: round(share, DECIMALS))]


def node_alone(value: object) -> object:
    return value if isinstance(value, dict) else {"node": value}


class Spot(Request):
    node: Name
    task: Natural = 0


class _Pod(Spot):
    lease: Natural = 0
    index: Natural = 0


class _Decision(Request):
    """The keys of all types."""

    type: str
    job_id: Text = ""
    claimant_id: Text = ""
    name: Text = ""
    node: Text = ""
    nodes: tuple[Text, ...] = ()
    pool: Text = ""
    pools: tuple[Text, ...] = ()
    pods: tuple[Annotated[_Pod, BeforeValidator(node_alone)], ...] = ()
    device: Natural = 0
    kinds: tuple[int, ...] = ()  # their weights
    submissions: Natural = 0
    lease: Natural = 0
    leases: tuple[Natural, ...] = ()
    state: Text = ""
    outcome: Text = ""
    reason: Text = ""
    rule: Text = ""
    shortfall: Resources = ()
    subject: Text = ""
    victim_side: Text = ""
    claimant_side: Text = ""
    victim_value: Share = 0.0
    claimant_value: Share = 0.0
    fair_share: Share = 0.0
    old_replicas: Natural = 0
    replicas: Natural = 0
    old_speedup: Share = 0.0
    speedup: Share = 0.0
    restart_factor: Share = 0.0
    work_left_s: Count = 0
    jobs: Natural = 0
    budget: Count = 0
    whole: bool = False
    reclaimed: bool = False
    lapsed: bool = False
    until: Moment | None = None
    start: Moment | None = None
    free_since: Moment | None = None


class Decision(NamedTuple):
    meaning: tuple[object, ...]  # the same however it is spelled
    spelled: dict[str, Any]


def _read(data: object) -> Decision:
    if not isinstance(data, dict):
        raise Fault("expected a decision: keys and values, with a type")
    if (layout := _LAYOUTS.get(name := str(data.get("type", "")))) is None:
        raise Fault(f"unknown type; {suggestion(name, _LAYOUTS)}", "type")
    known = _keys(layout)
    for key in map(str, data):
        if key != "type" and key not in known:
            raise Fault(f"unknown key; {suggestion(key, known)}", key)
    values = vars(_Decision.parse(data)).copy()
    values["pods"] = tuple(tuple(vars(pod).values()) for pod in values["pods"])
    return Decision(tuple(values.values()), data)


ExpectedDecision = Annotated[Decision, PlainValidator(_read)]


def _keys(layout: Any) -> dict[str, str]:
    """The field behind each key. A refusal's reason is prose, so it is not one."""
    unwritten = (*_UNWRITTEN, "reason") if layout is decisions.RequestRefused else _UNWRITTEN
    return {field.removesuffix("_ms"): field for field in layout._fields if field not in unwritten}


def written(row: Row, rename: Rename, start_ms: int) -> dict[str, Any]:
    event = typed(row)
    keys = {key: _value(event, field, rename, start_ms) for key, field in _keys(type(event)).items()}
    shown = {key: value for key, value in keys.items() if value or key in ("pools", "lease")}
    return {"type": EVENT_TYPES[row[-1]].name, **shown}


def written_spots(spots: decisions.Spots, rename: Rename) -> list[object]:
    return [{"node": rename("node", node), "task": task} if task else rename("node", node) for task, node in spots]


def _value(event: Any, field: str, rename: Rename, start_ms: int) -> object:
    value = getattr(event, field)
    if field in _NAME_IN:
        return rename(_NAME_IN[field], value)
    if field.endswith("_ms"):
        return moment(value, start_ms)
    match field:
        case "pools" | "nodes":
            return [rename(field[:-1], name) for name in value]
        case "pods" if isinstance(event, decisions.JobLeased):
            return [{"node": rename("node", d), "lease": a, **given(task=b, index=c)} for a, b, c, d in value]
        case "pods":
            return written_spots(value, rename)
        case "kinds":
            return sorted((weight for _, weight in value), reverse=True)
        case "leases":
            return list(value)
        case "shortfall":
            return event.resource and amounts(((event.resource, value),), rename)
        case "subject":
            return rename(_SUBJECT_OF.get(event.rule, "queue"), value)
        case "victim_side" | "claimant_side" if event.rule in ("class", "surplus"):
            return rename("priority", value)
        case "victim_side" | "claimant_side":
            queue, slash, namespace = value.partition("/")
            return rename("queue", queue) + slash + rename("namespace", namespace)
        case "reason" if value.startswith("dependency "):
            name, _, outcome = value.removeprefix("dependency ").replace(" is unknown", " unknown").rpartition(" ")
            return f"dependency {rename('job', name)} {outcome.replace('unknown', 'is unknown')}"
    return round(value, DECIMALS) if isinstance(value, float) else value


def differences(expected: Sequence[Decision], rows: Sequence[Row], rename: Rename) -> Iterator[tuple[str, str, str]]:
    """Subject, expected and actual. One decision more or less does not put all that follow out of step."""
    actual = [_read(written(row, rename, START_MS)) for row in rows]
    meanings = [each.meaning for each in expected], [each.meaning for each in actual]
    if meanings[0] == meanings[1]:
        return
    pairs = [
        (min(place, end), wanted, found)
        for change, start, end, first, last in SequenceMatcher(None, *meanings).get_opcodes()
        if change != "equal"
        for place, (wanted, found) in enumerate(zip_longest(expected[start:end], actual[first:last]), start)
    ]
    for place, wanted, found in pairs[:MAX_DIFFERENCES]:
        yield f"decisions[{place}]", _shown(wanted), _shown(found)
    if len(pairs) > MAX_DIFFERENCES:
        yield "decisions", "no more differences", f"{len(pairs) - MAX_DIFFERENCES} more"


def _shown(decision: Decision | None) -> str:
    return one_line(decision.spelled) if decision else "nothing"
