"""The `publish` step: one input, as a producer or an executor would send it. A job's name stands for its id."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BeforeValidator, PlainValidator

from fairlog.events import inputs
from fairlog.events.catalog import Row
from fairlog.events.requests import Duration, Fault, JobRequest, Name, QueueRequest, Request, Text
from fairlog.events.requests.base import suggestion
from fairlog.events.requests.config import ConfigRequest
from fairlog.events.requests.raw import RAW_EVENTS
from fairlog.events.specs import pack_payload
from fairlog.replay.scenario.decisions import Spot, node_alone
from fairlog.replay.scenario.spelling import Moment

Spots = tuple[Annotated[Spot, BeforeValidator(node_alone)], ...]


def stored_spots(spots: Spots) -> tuple[tuple[int, str], ...]:
    return tuple((spot.task, spot.node) for spot in spots)


class NamedJob(JobRequest):
    """One job, whose id is its name."""

    name: Name
    count: None = None

    def submitted(self) -> inputs.JobSubmitted:
        return self.to_event(self.name)._replace(payload=pack_payload({"command": ("simulated",), **self.payload()}))


class _Event(Request):
    type: str


class _JobSubmitted(NamedJob, _Event):
    pass


class _Configured(_Event):
    """Unlike the raw event, it leaves it to the scheduler to refuse a tree that cannot work."""

    config: ConfigRequest | None = None
    queues: tuple[QueueRequest, ...] = ()

    def to_event(self) -> Row:
        config = self.config.to_change() if self.config else {}
        return inputs.Configured(config, tuple(queue.to_change() for queue in self.queues))


class _PodsAdopted(_Event):
    job_id: Name
    pods: Spots
    leased_at: Moment | None = None

    def to_event(self) -> Row:
        return inputs.PodsAdopted(self.job_id, stored_spots(self.pods), self.leased_at)


class _InputRejected(_Event):
    reason: Text = "not valid"

    def to_event(self) -> Row:
        return inputs.InputRejected(self.reason, "")


class _InputWithheld(_Event):
    job_id: Text = ""

    def to_event(self) -> Row:
        return inputs.InputWithheld(self.job_id, "input", "")


class _ExecutorObserved(_Event):
    executor: Name
    status: Literal["alive", "silent", "expired"]
    silent: Duration = 0

    def to_event(self) -> Row:
        return inputs.ExecutorObserved(self.executor, self.status, self.silent)


_MODELS: dict[str, type[Request]] = {
    **RAW_EVENTS,
    "job_submitted": _JobSubmitted,
    "configured": _Configured,
    "pods_adopted": _PodsAdopted,
    "input_rejected": _InputRejected,
    "input_withheld": _InputWithheld,
    "executor_observed": _ExecutorObserved,
}


def _read(data: object) -> Row:
    if not isinstance(data, dict):
        raise Fault("expected an event: keys and values, with a type")
    if (model := _MODELS.get(name := str(data.get("type", "")))) is None:
        raise Fault(f"unknown type; {suggestion(name, _MODELS)}", "type")
    request = model.parse(data)
    event: Row = request.submitted() if isinstance(request, NamedJob) else request.to_event()  # type: ignore[attr-defined]
    return event


Published = Annotated[Row, PlainValidator(_read)]


def with_ids(event: Row, ids: Mapping[str, str]) -> Row:
    """`ids` has the jobs of `submit` steps, whose ids are not their names."""

    def each(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(ids.get(name, name) for name in names)

    match event:
        case inputs.JobSubmitted():
            return event._replace(depends_on=each(event.depends_on))
        case inputs.JobsCancelled() | inputs.JobsReprioritized():
            return event._replace(selector=event.selector._replace(job_ids=each(event.selector.job_ids)))
        case inputs.PodStarted() | inputs.PodEnded() | inputs.PodsAdopted() | inputs.CurveReported():
            return event._replace(job_id=ids.get(event.job_id, event.job_id))
    return event
