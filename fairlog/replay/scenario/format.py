"""The keys of a scenario file. A new kind of step is a field of `Step` and a method of the runner."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, model_validator

from fairlog.events.requests import (
    ConfigFile,
    ConfigRequest,
    Duration,
    Fault,
    ForeignPodRequest,
    JobRequest,
    Name,
    QueueRequest,
    Request,
    Resources,
    Text,
    units,
)
from fairlog.events.requests.fields import NOT_BOOL, Natural
from fairlog.replay.limits import MAX_JOBS
from fairlog.replay.scenario.decisions import ExpectedDecision
from fairlog.replay.scenario.published import Published
from fairlog.replay.scenario.starting import StartingState
from fairlog.replay.simulation.node_groups import NodeGroup

MAX_CYCLES = 1_000_000
SETTLE = "settle"
JobState = Literal["pending", "queued", "running", "succeeded", "failed", "cancelled", "rejected"]


def _whole(value: object) -> int | None:
    text = str(value).strip().removesuffix(".0")
    return int(text) if text.isdecimal() and len(text) < 19 else None


def _bounds(value: object) -> tuple[int, int]:
    ends = list(map(_whole, value if isinstance(value, list) else [value, value]))
    if len(ends) != 2 or ends[0] is None or ends[1] is None or ends[0] > ends[1]:
        raise ValueError("expected a count, or a range [low, high]")
    return ends[0], ends[1]


def _cycles(value: object) -> int | str:
    if str(value).strip().lower() == SETTLE:
        return SETTLE
    if not (count := _whole(value)) or count > MAX_CYCLES:
        raise ValueError(f"expected {SETTLE}, or a number of cycles from 1 to {MAX_CYCLES:,}")
    return count


def _downtime(value: object) -> int:
    return 0 if str(value).strip().lower() == "true" else units.duration_ms(value)


def _node_names(value: object) -> str | list[str]:
    if not all(type(name) in (str, int) for name in (value if isinstance(value, list) else [value])):
        raise ValueError("expected a node's name, or a list with one for each pod")
    return list(map(str, value)) if isinstance(value, list) else str(value)


Bounds = Annotated[tuple[int, int], PlainValidator(_bounds)]


class NodeStep(NodeGroup):
    resources: Resources = ()
    removed: bool = False


class ForeignPodStep(ForeignPodRequest):
    resources: Resources = ()
    gone: bool = False


class SubmitStep(JobRequest):
    name: Name
    count: Annotated[int, Field(ge=0, le=MAX_JOBS), NOT_BOOL] | None = None
    running_on: Annotated[str | list[str], PlainValidator(_node_names)] | None = None

    @property
    def size(self) -> int:
        return 1 if self.count is None else self.count


class JobsStep(Request):
    job: Text
    count: Natural | None = None  # None: all


class ExecutorStep(Request):
    start_pods: bool | None = None
    stop_pods: bool | None = None
    heartbeats: bool | None = None


class ExpectStep(Request):
    running: dict[Text, Bounds] = Field(default_factory=dict)
    preempted: dict[Text, Bounds] | None = None
    nodes: dict[Text, dict[Text, Bounds]] = Field(default_factory=dict)
    state: dict[Text, JobState] = Field(default_factory=dict)
    decisions: tuple[ExpectedDecision, ...] | None = None


class Step(Request):
    submit: SubmitStep | None = None
    publish: Published | None = None
    cycle: Annotated[int | str, PlainValidator(_cycles)] | None = None
    expect: ExpectStep | None = None
    finish: JobsStep | None = None
    fail: JobsStep | None = None
    cancel: JobsStep | None = None
    advance: Duration | None = None
    config: ConfigRequest | None = None
    queue: QueueRequest | None = None
    node: NodeStep | None = None
    foreign_pod: ForeignPodStep | None = None
    executor: ExecutorStep | None = None
    restart: Annotated[int, PlainValidator(_downtime)] | None = None

    @model_validator(mode="after")
    def _check_step(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise Fault("a step has exactly one key, with a value; start each step with its own dash")
        return self

    @property
    def action(self) -> tuple[str, Any]:
        [kind] = self.model_fields_set
        return kind, getattr(self, kind)


class Scenario(ConfigFile):
    about: Text = ""
    source: Text = ""
    differs: Text = ""
    nodes: tuple[NodeGroup, ...] = ()
    state: StartingState | None = None
    steps: Annotated[tuple[Step, ...], Field(min_length=1)]
