"""What Kubernetes-style objects share: their metadata and their pod templates."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from fairlog.events.requests import limits
from fairlog.events.requests.base import Fault, Location, Unsupported
from fairlog.events.requests.fields import NOT_BOOL, LabelKey, Line, Name, Text, Word
from fairlog.events.requests.pods import Manifest, containers_of, pod_template
from fairlog.ingester.formats.conversion import Conversion, given
from fairlog.ingester.formats.reading import Keys, Part

LabelsMap = Annotated[dict[LabelKey, Line], Field(max_length=limits.ENTRIES)]
Annotations = Annotated[dict[LabelKey, Text], Field(max_length=limits.ENTRIES)]
Count = Annotated[int, Field(ge=0, le=limits.PODS), NOT_BOOL]
NO_EFFECT = "has no effect here"
KEPT_FOR_GOOD = "has no effect: history is kept for good, and the executor removes finished pods"
OWN_SCHEDULER = "has no effect: fairlog schedules the job"

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"  # a copy of the object, environment and all
_BOOKKEEPING = dict.fromkeys(
    (
        *("uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "selfLink"),
        *("deletionGracePeriodSeconds", "managedFields", "ownerReferences", "finalizers"),
    ),
    "an API server's own record, which is left out",
)
_POD_NOTES = {
    "schedulerName": OWN_SCHEDULER,
    "priority": "has no effect: the priority class decides",
    "preemptionPolicy": "has no effect: the priority class decides",
}
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_REFUSALS_IN_A_POD = 20


class Metadata(NamedTuple):
    name: str
    namespace: str
    labels: dict[str, str]
    annotations: dict[str, str]
    part: Part

    def job_keys(self) -> Keys:
        return given(name=self.name, namespace=self.namespace, labels=self.labels)

    def note_unread(self, *keys: str) -> None:
        """For those of labels and annotations from which the converter has taken what it can use."""
        for key in keys:
            for name in getattr(self, key):
                self.part.note(NO_EFFECT, key, name)


def metadata(root: Part, needs_name: bool = False) -> Metadata:
    part = root.part("metadata")
    stem = part.take("generateName", Name, "").rstrip("-")
    name = part.take("name", Word, stem)
    if needs_name and not name:
        raise part.malformed("this key is required", "name")
    labels, annotations = part.take("labels", LabelsMap, {}), part.take("annotations", Annotations, {})
    if annotations.pop(_LAST_APPLIED, None):
        part.note("kubectl's own record, which is left out", "annotations", _LAST_APPLIED)
    found = Metadata(name, part.take("namespace", Word, ""), _sorted(labels), _sorted(annotations), part)
    part.finish(_BOOKKEEPING)
    return found


def _sorted(names: dict[str, str]) -> dict[str, str]:
    return dict(sorted(names.items()))


def spec_of(root: Part, required: bool = True) -> Part:
    """Call it after `metadata`, since it accounts for the object's other keys."""
    spec = root.part("spec", required)
    root.finish({"status": "an API server's own record, which is left out"})
    return spec


def template_of(parent: Part, conversion: Conversion) -> tuple[Manifest, Part]:
    """The pod under `template`, and the place of its spec."""
    template = parent.part("template", required=True)
    meta = metadata(template)
    for key in ("name", "generateName", "namespace"):
        if meta.part.raw(key):
            meta.part.note("has no effect: fairlog names the pods, in the job's namespace", key)
    spec = template.part("spec", required=True)
    template.finish()
    return pod_of(spec, meta.labels, meta.annotations, conversion), spec


def pod_of(spec: Part, labels: dict[str, str], annotations: dict[str, str], conversion: Conversion) -> Manifest:
    """A job's `pod`. It is a copy, which the converter may change."""
    spec.take("restartPolicy", Literal["Always", "OnFailure", "Never"])
    checked = _checked(spec)
    for key, cause in _POD_NOTES.items():
        if checked.pop(key, None) is not None:
            spec.note(cause, key)
    for kind, affinity in checked.get("affinity", {}).items():
        if affinity.get(_PREFERRED):
            spec.note("has no effect: only required affinity counts", "affinity", kind, _PREFERRED)
    if checked.get("topologySpreadConstraints"):
        spec.note("has no effect: config.placement decides how pods are spread", "topologySpreadConstraints")
    for key, number, container in containers_of(checked):
        if not container.get("image") and not conversion.options.get("image"):
            spec.refuse("the container needs an image; give it with --image", key, number, "image")
    return {**given(metadata=given(labels=labels, annotations=annotations)), "spec": checked}


def _checked(spec: Part) -> Manifest:
    """Takes out each key that cannot be honoured, so that one look finds them all."""
    data = dict(spec.data)
    if data.pop("priorityClass", None) is not None:  # a slip that Volcano's own examples have spread
        spec.note("has no effect, as in Kubernetes; did you mean priorityClassName?", "priorityClass")
    for _ in range(_REFUSALS_IN_A_POD):
        try:
            checked: Manifest = pod_template({"spec": data}).manifest["spec"]
            return checked
        except Unsupported as fault:
            spec.refuse(fault.cause, *fault.location[1:])
            data = _without(data, fault.location[1:])
        except Fault as fault:
            raise spec.malformed(fault.cause, *fault.location[1:]) from None
    raise spec.malformed(f"at least {_REFUSALS_IN_A_POD} keys are unknown; is this a pod's spec?")


def _without(value: Any, location: Location) -> Any:
    """A copy, since anchors make several places share one value."""
    first, rest = location[0], location[1:]
    copy: Any = {str(key): each for key, each in value.items()} if isinstance(value, dict) else list(value)
    if rest:
        copy[first] = _without(copy[first], rest)
    else:
        del copy[first]
    return copy


def run_once(pod: Manifest, spec: Part) -> None:
    """Kubernetes would restart the containers of a pod that says nothing for ever."""
    if "restartPolicy" not in pod["spec"]:
        spec.note("left out, so it is Never here; in Kubernetes it would be Always", "restartPolicy")


def ask_at_least(container: Manifest, defaults: dict[str, str], *keys: str) -> None:
    """Sets the resources that the container does not name, under each of `keys`."""
    resources = container.setdefault("resources", {})
    named = {*resources.get("requests", ()), *resources.get("limits", ())}
    if missing := {name: amount for name, amount in defaults.items() if name not in named}:
        resources |= {key: resources.get(key, {}) | missing for key in keys}


def mount(spec: Manifest, volume: Manifest, path: str) -> None:
    """In each container that has nothing at that path."""
    free = [c for c in spec["containers"] if all(each.get("mountPath") != path for each in c.get("volumeMounts", ()))]
    for container in free:
        container.setdefault("volumeMounts", []).append({"name": volume["name"], "mountPath": path})
    if free and volume not in spec.setdefault("volumes", []):
        spec["volumes"].append(volume)


def with_variable(container: Manifest, name: str, value: str) -> Manifest:
    """It comes first, so that the container's own can refer to it. One of that name is kept."""
    own = container.get("env", [])
    if any(each.get("name") == name for each in own):
        return container
    return {**container, "env": [{"name": name, "value": value}, *own]}
