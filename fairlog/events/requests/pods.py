"""Kubernetes pod templates: checking one, and what it asks of a node. No message holds any of its values."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

from pydantic import PlainValidator, WithJsonSchema

from fairlog.events.requests import limits, units
from fairlog.events.requests.base import Fault, Request, Unsupported, suggestion
from fairlog.events.requests.fields import PodResources, as_text
from fairlog.events.requests.placement import Placed
from fairlog.events.specs import MAX_AMOUNT, Amounts

GRACE = "terminationGracePeriodSeconds"
GRACE_TOO_LONG = f"at most {limits.GRACE_MS // 1000} seconds, since whoever preempts the job must wait that long"
Manifest = dict[str, Any]  # a Kubernetes object, or a part of one, as JSON has it
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"

_UNSUPPORTED = {
    "nodeName": "fairlog chooses the node; use nodeSelector or affinity",
    "schedulingGates": "fairlog decides when a pod starts; use depends_on",
    "resourceClaims": "claimed devices are not supported; ask for them under resources",
    "ephemeralContainers": "a pod cannot be created with these",
}
_OTHER_BASE = re.compile(r"0o[0-7]{1,20}|0x[0-9a-fA-F]{1,15}")  # which kubectl reads as numbers
_PLACEMENT_KEYS = {"node_selector": "nodeSelector"}


class PodTemplate(NamedTuple):
    manifest: Manifest
    request: Amounts
    placed: Placed


def containers_of(spec: Mapping[str, Any]) -> Iterator[tuple[str, int, Manifest]]:
    """Each container, with the key and the position at which it stands."""
    for key in ("containers", "initContainers", "ephemeralContainers"):
        for number, container in enumerate(spec.get(key) or ()):
            yield key, number, container


def effective_request(spec: Mapping[str, Any]) -> Amounts:
    """The room that a pod takes on its node, counted as the kubelet does."""
    sidecars: Counter[str] = Counter()
    starting: Counter[str] = Counter()
    for container in spec.get("initContainers") or ():
        if container.get("restartPolicy") == "Always":
            sidecars += _request_of(container)
        else:
            starting |= sidecars + _request_of(container)
    total = sum(map(_request_of, spec.get("containers") or ()), sidecars) | starting
    whole = spec.get("resources") or {}
    # Never less than the containers ask: an API server without pod-level resources drops them, and runs the pod.
    total |= Counter({**_read(whole.get("limits")), **total, **_read(whole.get("requests"))})
    total += _read(spec.get("overhead"))
    return tuple(sorted((name, min(amount, MAX_AMOUNT)) for name, amount in total.items()))


def _request_of(container: Mapping[str, Any]) -> Counter[str]:
    """A limit stands for a request that is left out."""
    resources = container.get("resources") or {}
    return _read({**(resources.get("limits") or {}), **(resources.get("requests") or {})})


def _read(quantities: Mapping[str, Any] | None) -> Counter[str]:
    return Counter({name: units.amount(name, value) for name, value in (quantities or {}).items()})


def placement_of(spec: Mapping[str, Any]) -> Placed:
    """Raises Fault."""
    keys = {
        "node_selector": spec.get("nodeSelector"),
        "tolerations": spec.get("tolerations"),
        "affinity": {"nodeAffinity": (spec.get("affinity") or {}).get("nodeAffinity")},
    }
    try:
        return Placed.parse(keys)
    except Fault as fault:
        first, *rest = fault.location
        raise Fault(fault.cause, _PLACEMENT_KEYS.get(str(first), first), *rest) from None


@cache
def _schema(model: Any) -> dict[str, Any]:
    """The type of each key of one of lightkube's models."""
    hints = get_type_hints(model)
    named = zip(model.__struct_encode_fields__, map(hints.get, model.__struct_fields__), strict=True)
    return {key: get_args(hint)[0] if type(None) in get_args(hint) else hint for key, hint in named}


def _typed(value: Any, kind: Any) -> Any:
    """The value as the API server takes it: a quoted 80 or an unquoted true means what its field needs."""
    is_model = hasattr(kind, "__struct_fields__")
    if is_model or dict in (kind, get_origin(kind)):
        if not isinstance(value, dict):
            raise Fault("expected keys and values")
        schema = _schema(kind) if is_model else dict.fromkeys(value, str)
        parts = []
        for key, each in value.items():
            if key not in schema or not isinstance(key, str):
                raise Unsupported(f"unknown key; {suggestion(str(key), map(str, schema))}", str(key))
            if each is not None:
                parts.append((key, _typed_at(key, each, schema[key])))
        return dict(sorted(parts))
    if get_origin(kind) is list:
        if not isinstance(value, list | tuple) or len(value) > limits.LONG_LIST:
            raise Fault(f"expected a list of at most {limits.LONG_LIST}")
        return [_typed_at(number, each, get_args(kind)[0]) for number, each in enumerate(value)]
    text = as_text(value)
    if not isinstance(text, str) or text.encode(errors="replace").decode() != text:
        raise Fault("expected one value, in valid Unicode")
    if kind is bool:
        if text.lower() not in ("true", "false", "yes", "no", "on", "off"):
            raise Fault("expected true or false")
        return text.lower() in ("true", "yes", "on")
    if kind is int or int in get_args(kind):
        digits = text.removeprefix("-")
        if digits.isascii() and digits.isdigit() and len(digits) < 19:
            return int(text, 8 if digits[0] == "0" and max(digits) < "8" else 10)  # as in defaultMode: 0644
        if kind is int and _OTHER_BASE.fullmatch(text):
            return int(text, 0)
        if kind is int:
            raise Fault("expected a whole number")
    return text


def _typed_at(key: str | int, value: Any, kind: Any) -> Any:
    try:
        return _typed(value, kind)
    except Fault as fault:
        if key == "env":  # what looks like a key here may be the rest of an unquoted value
            raise Fault("expected a list of {name, value} or {name, valueFrom}", key, *fault.location[:1]) from None
        raise fault.under(key) from None


class _Quantities(Request):
    requests: PodResources = ()
    limits: PodResources = ()


def _check_quantities(resources: Mapping[str, Any], *location: str | int) -> None:
    try:
        _Quantities.parse(dict(resources))
    except Fault as fault:
        raise fault.under(*location) from None
    for key, quantities in resources.items():
        if "gpu" in quantities:
            raise Fault("a pod calls this nvidia.com/gpu", *location, key, "gpu")


def _check_spec(spec: Manifest) -> None:
    if not spec.get("containers"):
        raise Fault("a pod needs at least one container", "containers")
    for key, cause in _UNSUPPORTED.items():
        if spec.get(key):
            raise Unsupported(cause, key)
    if 1000 * spec.get(GRACE, 0) > limits.GRACE_MS:
        raise Unsupported(GRACE_TOO_LONG, GRACE)
    for key in ("podAffinity", "podAntiAffinity"):
        if spec.get("affinity", {}).get(key, {}).get(REQUIRED):
            raise Unsupported("not supported; topology_key keeps a job's pods together", "affinity", key, REQUIRED)
    for number, constraint in enumerate(spec.get("topologySpreadConstraints", ())):
        if constraint.get("whenUnsatisfiable") != "ScheduleAnyway":
            raise Unsupported("whenUnsatisfiable must be ScheduleAnyway", "topologySpreadConstraints", number)
    for key, number, container in containers_of(spec):
        _check_quantities(container.get("resources", {}), key, number, "resources")
    _check_quantities(spec.get("resources", {}), "resources")
    _check_quantities({"requests": spec.get("overhead", {})}, "overhead")


def pod_template(given: object) -> PodTemplate:
    """Raises Fault."""
    from lightkube.models.core_v1 import PodTemplateSpec

    manifest = _typed(given, PodTemplateSpec)
    metadata = manifest.pop("metadata", {})
    if kept := {key: metadata[key] for key in ("annotations", "labels") if metadata.get(key)}:
        manifest["metadata"] = kept
    spec = manifest.setdefault("spec", {})
    try:
        _check_spec(spec)
        return PodTemplate(manifest, effective_request(spec), placement_of(spec))
    except Fault as fault:
        raise fault.under("spec") from None


Pod = Annotated[
    PodTemplate,
    PlainValidator(pod_template),
    WithJsonSchema({"type": "object", "description": "A Kubernetes PodTemplateSpec.", "required": ["spec"]}),
]
