"""Raw events: what producers, operators and executors publish. docs/events.md is the contract."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from fairlog.events import inputs
from fairlog.events.catalog import Row
from fairlog.events.log import Stream
from fairlog.events.requests.base import Fault, Request, suggestion
from fairlog.events.requests.config import ConfigFile
from fairlog.events.requests.fields import Int32, LabelKey, LabelMap, Name, NameOrEmpty, Names, Natural, Word, as_text
from fairlog.events.requests.goodput import Hints
from fairlog.events.requests.jobs import JobRequest, Pods, Speedup
from fairlog.events.requests.nodes import ForeignPodRequest, NodeRequest
from fairlog.events.requests.pods import containers_of
from fairlog.events.specs import Selector

VERSION = 1
MESSAGE_CHARS = 1_000


class RawEvent(Request):
    stream: ClassVar[Stream] = Stream.CONTROL

    type: str = Field(description="Which event it is.")
    version: Literal[1, "1"] = Field(1, description="Of the event's layout.")
    sender: NameOrEmpty = Field("", description="Who sent it. On Kafka this is only the producer's claim.")


class SingleEvent(RawEvent):
    """Any but a submission, which may stand for many jobs and needs their ids."""

    @abstractmethod
    def to_event(self) -> Row: ...


class RawJobSubmitted(JobRequest, RawEvent):
    """One job, or with `count` an array of them."""

    stream: ClassVar[Stream] = Stream.INBOX

    @model_validator(mode="after")
    def _check_runnable(self) -> Self:
        parts: tuple[Pods, ...] = self.tasks or (self,)
        for number, task in enumerate(parts):
            if (pod := task.pod or self.pod) and not (task.image or self.image):
                owner = ("tasks", number) if self.tasks and task.pod else ()
                for key, place, container in containers_of(pod.manifest["spec"]):
                    if not container.get("image"):
                        raise Fault("a container needs an image", *owner, "pod", "spec", key, place, "image")
        if not (self.command or self.image or self.pod):
            if not self.tasks:
                raise Fault("a job needs a command or an image", "command")
            for number, task in enumerate(self.tasks):
                if not (task.command or task.image or task.pod):
                    raise Fault("a task needs a command or an image, or its job does", "tasks", number, "command")
        return self


class _Selection(SingleEvent):
    stream: ClassVar[Stream] = Stream.INBOX

    # An empty one is refused, since dropping it would select more jobs than were meant.
    job_id: Name | None = Field(None, description="A whole id.")
    job_ids: Names | None = Field(None, description="Any of these, or `job_id`.")
    client_id: LabelKey | None = Field(None, description="The job that was given this client id.")
    queue: Word | None = Field(None, description="This queue and those below it.")
    namespace: Word | None = Field(None, description="This namespace.")
    job_set: Name | None = Field(None, description="This job set.")
    labels: LabelMap = Field((), description="Jobs that have all of these.")
    state: Literal["pending", "queued", "running"] | None = Field(None, description="Jobs in this state.")

    @model_validator(mode="after")
    def _check_selector(self) -> Self:
        if self.job_ids == ():
            raise Fault("must not be empty", "job_ids")
        if not any(self.selector()):
            raise Fault("name the jobs by job_id, job_ids, client_id, queue, namespace, job_set, labels or state")
        return self

    def selector(self) -> Selector:
        return Selector(
            tuple(dict.fromkeys(filter(None, (self.job_id, *(self.job_ids or ()))))),
            self.client_id or "",
            self.queue or "",
            self.namespace or "",
            self.job_set or "",
            self.labels,
            self.state or "",
        )


class RawJobCancelled(_Selection):
    """Cancels the unfinished jobs that match every key given."""

    def to_event(self) -> Row:
        return inputs.JobsCancelled(self.selector())


class RawJobReprioritized(_Selection):
    """Sets the priority of the unfinished jobs that match every key given."""

    priority: Int32 = Field(description="Higher goes first.")

    def to_event(self) -> Row:
        return inputs.JobsReprioritized(self.selector(), self.priority)


class RawConfigured(ConfigFile, SingleEvent):
    """Changes settings and queues, all or none."""


class RawNodeReported(NodeRequest, SingleEvent):
    """A node as it now is. It replaces the node's last report."""


class RawNodeCordoned(SingleEvent):
    """An operator's cordon, or its end."""

    name: Name = Field(description="The node.")
    cordoned: bool = Field(True, description="`false` lifts the cordon.")
    drain: bool = Field(False, description="Also requeue its preemptible pods.")

    @model_validator(mode="after")
    def _check_drain(self) -> Self:
        if self.drain and not self.cordoned:
            raise Fault("a node is cordoned while it drains", "drain")
        return self

    def to_event(self) -> Row:
        return inputs.NodeCordoned(self.name, self.cordoned, self.drain)


class RawNodeRemoved(SingleEvent):
    """A node is gone, and its leases end."""

    name: Name = Field(description="The node.")

    def to_event(self) -> Row:
        return inputs.NodeRemoved(self.name)


class RawForeignPodReported(ForeignPodRequest, SingleEvent):
    """An unfinished pod that this log did not lease."""


class RawForeignPodGone(SingleEvent):
    """A foreign pod has ended."""

    name: LabelKey = Field(description="As it was reported.")

    def to_event(self) -> Row:
        return inputs.ForeignPodGone(self.name)


class RawPodStarted(SingleEvent):
    """A leased pod runs."""

    job_id: Name = Field(description="Its job.")
    lease: Natural = Field(description="The lease's number in that job, from 0.")

    def to_event(self) -> Row:
        return inputs.PodStarted(self.job_id, self.lease)


def _storable(given: object) -> object:
    """Losing a pod's end would strand its room, so its message is mended and not refused."""
    text = as_text(given)
    if not isinstance(text, str):
        return text
    return text[:MESSAGE_CHARS].encode(errors="replace").decode().replace("\0", "?")


class RawPodEnded(SingleEvent):
    """A leased pod is gone, and its room is free."""

    job_id: Name = Field(description="Its job.")
    lease: Natural = Field(description="The lease's number in that job, from 0.")
    outcome: Literal["succeeded", "failed", "time_limit", "stopped", "lost"] = Field(
        description="`stopped` is as told, and `lost` is through no fault of the job."
    )
    exit_code: Int32 | None = Field(None, description="Its command's, if known.")
    message: Annotated[str, BeforeValidator(_storable)] = Field(
        "", description="Why, in words. Cut to 1,000 characters."
    )

    def to_event(self) -> Row:
        return inputs.PodEnded(self.job_id, self.lease, self.outcome, self.exit_code, self.message)


class RawInputSetAside(SingleEvent):
    """Has the scheduler reject an input that no cycle has read yet."""

    record: Annotated[int, Field(ge=0, lt=2**63, strict=True)] = Field(
        description="The offset in `events` of the input's record."
    )
    place: Natural = Field(description="The input's place in that record.")
    reason: Annotated[str, BeforeValidator(_storable)] = Field("", description="Shown with the rejection.")

    def to_event(self) -> Row:
        return inputs.InputSetAside(self.record, self.place, self.reason)


class RawCurveReported(SingleEvent):
    """An elastic job's speedup curves, or AdaptDL's hints; or the fraction of its epochs that it has done; or both."""

    job_id: Name = Field(description="The elastic job.")
    speedup: Speedup = Field((), description="Its relative speed at 1, 2, 3... replicas on one node.")
    speedup_multi_node: Speedup = Field(
        (), description="The same on several nodes. The two curves are replaced together."
    )
    hints_: Hints | None = Field(
        None, alias="hints", description="In place of curves, the JSON that AdaptDL's library sends to its supervisor."
    )
    progress: Annotated[float, Field(ge=0, le=1)] | None = Field(
        None, description="The fraction of its epochs that are done, from 0 to 1."
    )

    @model_validator(mode="after")
    def _check_report(self) -> Self:
        if self.hints_ and self.speedup:
            raise Fault("give this or speedup, not both", "hints")
        if self.speedup_multi_node and not self.speedup:
            raise Fault("this needs speedup beside it", "speedup_multi_node")
        if not (self.speedup or self.hints_) and self.progress is None:
            raise Fault("expected speedup, hints or progress")
        return self

    def to_event(self) -> Row:
        curves = self.hints_.curves() if self.hints_ else (self.speedup, self.speedup_multi_node)
        return inputs.CurveReported(self.job_id, *curves, round((self.progress or 0) * inputs.WHOLE_PROGRESS))


RAW_EVENTS: dict[str, type[RawEvent]] = {
    "job_submitted": RawJobSubmitted,
    "job_cancelled": RawJobCancelled,
    "job_reprioritized": RawJobReprioritized,
    "configured": RawConfigured,
    "node_reported": RawNodeReported,
    "node_cordoned": RawNodeCordoned,
    "node_removed": RawNodeRemoved,
    "foreign_pod_reported": RawForeignPodReported,
    "foreign_pod_gone": RawForeignPodGone,
    "pod_started": RawPodStarted,
    "pod_ended": RawPodEnded,
    "curve_reported": RawCurveReported,
    "input_set_aside": RawInputSetAside,
}


def raw_events_of(stream: Stream | None) -> dict[str, type[RawEvent]]:
    return {name: model for name, model in RAW_EVENTS.items() if stream in (None, model.stream)}


def parse_event(data: object, stream: Stream | None = None) -> RawEvent:
    """Raises Fault, also for an event that `stream` does not take."""
    if not isinstance(data, dict):
        raise Fault("expected an event: keys and values, with a type")
    name = data.get("type")
    if not isinstance(name, str):
        raise Fault(f"this key is required; {suggestion('', raw_events_of(stream))}", "type")
    if (model := RAW_EVENTS.get(name)) is None:
        raise Fault(f"unknown type; {suggestion(name, raw_events_of(stream))}", "type")
    if stream is not None and model.stream != stream:
        raise Fault(f"{name} belongs on the {model.stream} stream, not on {stream}", "type")
    # Before the other keys, which a later version may have changed.
    if data.get("version") not in (None, VERSION, str(VERSION)):
        raise Fault(f"this fairlog reads only version {VERSION} of {name}", "version")
    return model.parse(data)


class _Schema(GenerateJsonSchema):
    def default_schema(self, schema: Any) -> Any:
        """Leaves out empty defaults, which are in their stored form and not as they would be written."""
        return (
            self.generate_inner(schema["schema"])
            if schema.get("default", ()) in ((), "")
            else super().default_schema(schema)
        )

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema(stream: Stream | None = None) -> dict[str, Any]:
    """JSON Schema for a message: one event, or a list of them."""
    models = raw_events_of(stream)
    references, schema = models_json_schema([(m, "validation") for m in models.values()], schema_generator=_Schema)
    definitions = schema["$defs"]
    for name, model in models.items():
        definitions[model.__name__]["properties"]["type"] = {"const": name}
    definitions["Event"] = {"oneOf": list(references.values())}
    event = {"$ref": "#/$defs/Event"}
    return {
        "$schema": _Schema.schema_dialect,
        "title": f"A fairlog message, version {VERSION}",
        "anyOf": [event, {"type": "array", "items": event, "minItems": 1}],
        "$defs": definitions,
    }
